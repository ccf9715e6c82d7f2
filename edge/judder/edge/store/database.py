"""The SQLite file: its transactions, and what its failures mean."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from judder.edge.store.folder import StoreError
from judder.edge.store.opening import open_copy, open_file, verify

DATABASE_FILE = "judder.db"
RESERVE_BYTES = 2 << 20  # about a thousand alarm events
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

T = TypeVar("T")


class Database:
    """If the disk has no room to open the file, a copy stands in, and refuses every write."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.damage: set[str] = set()
        """A sentence on each kind of record that has been found unreadable."""
        self._path = folder / DATABASE_FILE
        self._lock = threading.RLock()
        self._no_room: sqlite3.OperationalError | None = None
        with self.reporting():
            try:
                self._connection = (open_copy if read_only else open_file)(self._path)
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF not in _NO_ROOM:
                    raise
                self._connection, self._no_room = open_copy(self._path), error

    def recover(self) -> None:
        """Go back from the copy to the file. Raises StoreError while that cannot be done."""
        with self._lock, self.reporting():
            if self._no_room:
                copy, self._connection = self._connection, open_file(self._path)
                self._no_room = None
                copy.close()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a failure of the disk or the file into a StoreError."""
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise StoreError.unusable(self._path.parent, self._no_room or error) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self._path} is damaged ({error}); restore it from a backup, "
                "or move it away to start afresh"
            ) from error

    def verify(self) -> None:
        with self.reporting():
            verify(self._path)

    def parsed(self, what: str, parse: Callable[[Any], T], stored: Iterable[Any]) -> list[T]:
        """A damaged record is left out and noted, so that it hides no other."""
        records = []
        for one in stored:
            try:
                records.append(parse(one))
            except ValueError:  # as pydantic's and json's errors are
                self.damage.add(
                    f"{self._path} holds a damaged {what}, which is left out; check the disk, "
                    "and restore the file from a backup if you need that record"
                )
        return records

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """On disk, whole or not at all, when the outermost one ends."""
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.run("BEGIN IMMEDIATE")
            try:
                yield
                self.run("COMMIT")
            finally:
                self._connection.rollback()

    def run(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._lock, self.reporting():
            return self._connection.execute(sql, parameters).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(), self.reporting():
            self._connection.executemany(sql, rows)

    def insert(self, table: str, **columns: object) -> int:
        """Returns the row's id."""
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})"
        with self._lock:
            self.run(sql, *columns.values())
            return int(self.value("SELECT last_insert_rowid()"))

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.run(sql, *parameters)
        return rows[0][0] if rows else None

    @property
    def uid(self) -> str:
        """Tells this state folder from every other."""
        return str(self.value("SELECT value FROM meta WHERE key = 'uid'"))

    @property
    def revision(self) -> int:
        """Counts people's actions, which is how the daemon learns of them."""
        return int(self.value("SELECT value FROM meta WHERE key = 'revision'"))

    def revise(self) -> None:
        self.run("UPDATE meta SET value = value + 1 WHERE key = 'revision'")

    def used_bytes(self) -> int:
        return self._bytes("page_count") - self._bytes("freelist_count")

    def spare_bytes(self) -> int:
        return self._bytes("freelist_count")

    def _bytes(self, pages: str) -> int:
        return int(self.value(f"PRAGMA {pages}") * self.value("PRAGMA page_size"))

    def reserve(self) -> None:
        """Grow the file and its log by free pages, so that alarms still fit on a full disk.

        With too little room for both, only the log: pages that the file cannot take would stay in
        the log, which could then never be used again.
        """
        with self.reporting():
            roomy = shutil.disk_usage(self._path.parent).free > 3 * RESERVE_BYTES
        size = RESERVE_BYTES if roomy else min(RESERVE_BYTES, self.spare_bytes()) * 9 // 10
        self.run("INSERT INTO reserve VALUES (zeroblob(?))", size)
        self.run("DELETE FROM reserve")

    def close(self) -> None:
        with self._lock:
            self._connection.close()
