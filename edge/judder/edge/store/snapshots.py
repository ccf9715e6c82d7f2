"""Which snapshots each source has had judged, and how often they come."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, astuple

from judder.edge.sources.base import Receipt
from judder.edge.sources.rhythm import Rhythm
from judder.edge.store.database import Database
from judder.edge.store.folder import StoreError


class SnapshotLedger:
    def __init__(self, db: Database, source: str, place: str, others: Iterable[str]) -> None:
        """`place` is the folder or topic, by which a source is known after it has been renamed.

        `others` are the config's other sources, whose receipts are their own.
        """
        self._db, self._source, self._place, self._others = db, source, place, set(others)

    def receipts(self) -> list[Receipt]:
        rows = self._db.run(
            "SELECT source, name, digest, size, made_ns, came_ns FROM receipts "
            "WHERE source = ? OR place = ? ORDER BY came_ns",
            self._source,
            self._place,
        )
        return [Receipt(*row[1:]) for row in map(tuple, rows) if row[0] not in self._others]

    def keep(self, receipts: Iterable[Receipt], rhythm: Rhythm) -> None:
        with self._db.transaction():
            self._db.run_many(
                "REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(self._source, self._place, *astuple(receipt)) for receipt in receipts],
            )
            self._db.run("REPLACE INTO meta VALUES (?, ?)", self._key, json.dumps(asdict(rhythm)))

    def forget(self, names: Iterable[bytes]) -> None:
        with suppress(StoreError):  # they go after the next start
            self._db.run_many(
                "DELETE FROM receipts WHERE source = ? AND name = ?",
                [(self._source, name) for name in names],
            )

    def rhythm(self) -> Rhythm:
        with suppress(TypeError, ValueError):  # none yet, or a damaged one: it is learned again
            return Rhythm(
                **json.loads(self._db.value("SELECT value FROM meta WHERE key = ?", self._key))
            )
        return Rhythm()

    @property
    def _key(self) -> str:
        return f"rhythm {self._source}"
