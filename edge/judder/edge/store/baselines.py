"""Each machine's learned baselines. A relearn starts a new generation and leaves the old."""

from judder.edge.store.database import Database


class Baselines:
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, machine: str, generation: int) -> bytes | None:
        sql = "SELECT dumped FROM baselines WHERE machine = ? AND generation = ?"
        dumped: bytes | None = self._db.value(sql, machine, generation)
        return dumped

    def save(self, machine: str, generation: int, dumped: bytes) -> None:
        if dumped != self.load(machine, generation):  # a frozen baseline wears no disk
            self._db.run("REPLACE INTO baselines VALUES (?, ?, ?)", machine, generation, dumped)
