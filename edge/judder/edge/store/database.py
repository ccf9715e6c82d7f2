"""The SQLite file: its connection, transactions, migrations, and the daemon's lock."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from judder.core.errors import JudderError
from judder.edge.store.schema import MIGRATIONS

DATABASE_FILE = "judder.db"
RESERVE_BYTES = 2 << 20  # about a thousand alarm events
_CHECKPOINT_PAGES = 256  # half the reserve, so the log stays within the space it already has


class StoreError(JudderError):
    """The state folder could not be read or written."""


def hand_over(path: Path) -> None:
    """Give what root has made to its folder's owner, so that `sudo judder` locks no daemon out."""
    if os.geteuid() == 0:
        with suppress(OSError):
            folder = path.parent.stat()
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


class Database:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        with self.reporting():
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                folder / DATABASE_FILE, timeout=10, isolation_level=None, check_same_thread=False
            )
            hand_over(folder / DATABASE_FILE)
        self._connection.row_factory = sqlite3.Row
        self.run("PRAGMA journal_mode = WAL")
        self.run("PRAGMA synchronous = FULL")
        self.run(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        if self.value("PRAGMA user_version") != len(MIGRATIONS):
            self._migrate()

    def _migrate(self) -> None:
        with self.transaction():
            version = self.value("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise JudderError(f"{self._folder} was written by a newer judder; upgrade this one")
            for migration in MIGRATIONS[version:]:
                for statement in migration.split(";"):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turns a failure of the disk or the file into a StoreError."""
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise StoreError(
                f"cannot use state_dir {self._folder}: {cause}; check its owner and free space"
            ) from error
        except sqlite3.DatabaseError as error:
            raise StoreError(
                f"{self._folder / DATABASE_FILE} is damaged ({error}); restore it from a backup, "
                "or move it away to start afresh"
            ) from error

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
        """Grow the file and its log by free pages, so that alarms still fit on a full disk."""
        self.run("INSERT INTO reserve VALUES (zeroblob(?))", RESERVE_BYTES)
        self.run("DELETE FROM reserve")

    def close(self) -> None:
        with self._lock:
            self._connection.close()


@contextmanager
def daemon_lock(folder: Path, patience_s: float = 1.0) -> Iterator[None]:
    """Held by the one daemon of a state folder. The kernel frees it however that ends."""
    with (folder / "daemon.lock").open("a") as file:
        hand_over(folder / "daemon.lock")
        deadline = time.monotonic() + patience_s  # `daemon_running` holds it for an instant
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() >= deadline:
                raise JudderError(
                    f"another judder is running on {folder}; stop it, or give this one its own "
                    "state_dir"
                )
            time.sleep(0.05)
        yield


def daemon_running(folder: Path) -> bool:
    try:
        with (folder / "daemon.lock").open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
