"""Each machine's votes for and against its alarms, so that a restart forgets none."""

from judder.edge.messages import now_ms
from judder.edge.store.database import Database


class Votes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, machine: str) -> tuple[bytes | None, float]:
        """What was saved, and how many seconds ago."""
        rows = self._db.run("SELECT CAST(dumped AS BLOB), ts FROM votes WHERE machine = ?", machine)
        return (rows[0][0], max(now_ms() - rows[0][1], 0) / 1000) if rows else (None, 0.0)

    def save(self, machine: str, dumped: bytes) -> None:
        self._db.run("REPLACE INTO votes VALUES (?, ?, ?)", machine, now_ms(), dumped)
