"""Each machine's votes for and against its alarms, so that a restart forgets none."""

from judder.edge.store.database import Database


class Votes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, machine: str) -> tuple[bytes | None, int]:
        """What was saved, and when the last frame that it counts was recorded."""
        rows = self._db.run("SELECT CAST(dumped AS BLOB), ts FROM votes WHERE machine = ?", machine)
        return (rows[0][0], rows[0][1]) if rows else (None, 0)

    def save(self, machine: str, dumped: bytes, recorded_ms: int) -> None:
        self._db.run("REPLACE INTO votes VALUES (?, ?, ?)", machine, recorded_ms, dumped)
