"""Opening the SQLite file, or a copy of it in memory, at the present schema."""

import os
import sqlite3
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from judder.core.errors import JudderError
from judder.edge.store.folder import hand_over, make_folder
from judder.edge.store.schema import MIGRATIONS

OLDEST_SQLITE = (3, 34)
_HISTORY = ("trends", "indicators", "spectra")
_CHECKPOINT_PAGES = 256  # half the reserve, so the log stays within the space it already has


def open_file(path: Path) -> sqlite3.Connection:
    make_folder(path.parent)
    if not _exists(path):
        _create(path)
    connection = _connect(path)
    try:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        _migrate(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def open_copy(path: Path) -> sqlite3.Connection:
    """All but the history, which can be larger than memory. It refuses writes, and takes no room
    on the disk."""
    try:
        copy = _copy(path, "NORMAL")
    except sqlite3.OperationalError:
        copy = _copy(path, "EXCLUSIVE")  # which needs no file for the log's index
    _migrate(copy, path)
    copy.execute("PRAGMA query_only = ON")
    return copy


def verify(path: Path) -> None:
    """Read every page. Raises sqlite3.DatabaseError if the file's structure is damaged."""
    if _exists(path):
        # With no room for the log's index it cannot be read this way, and a copy will tell.
        with closing(_connect(path)) as file, suppress(sqlite3.OperationalError):
            if (verdict := file.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])


def _exists(path: Path) -> bool:
    """SQLite would take an empty file for a new database, and every baseline would be gone."""
    if path.exists() and not path.stat().st_size:
        raise sqlite3.DatabaseError("it is empty")
    return path.exists()


def _create(path: Path) -> None:
    """Under another name first, so that an empty file is always a damaged one."""
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with closing(_connect(partial)) as connection:
            connection.execute("PRAGMA journal_mode = WAL")
        hand_over(partial)
        if not path.exists():
            partial.rename(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _copy(path: Path, locking: str) -> sqlite3.Connection:
    copy = _connect(":memory:")
    if not _exists(path):
        return copy
    with ExitStack() as on_failure:
        on_failure.callback(copy.close)
        copy.execute(f"PRAGMA locking_mode = {locking}")
        copy.execute("ATTACH ? AS file", [os.fsencode(path)])
        copy.execute("BEGIN")
        parts = "SELECT type, name, sql FROM file.sqlite_master WHERE name NOT GLOB 'sqlite_*'"
        for kind, name, sql in copy.execute(f"{parts} ORDER BY type != 'table'").fetchall():
            copy.execute(sql)
            if kind == "table" and name not in _HISTORY:
                copy.execute(f'INSERT INTO main."{name}" SELECT * FROM file."{name}"')
        version = copy.execute("PRAGMA file.user_version").fetchone()[0]
        copy.executescript(f"PRAGMA main.user_version = {version}; DETACH file")
        on_failure.pop_all()
    return copy


def _connect(path: Path | str) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise JudderError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and judder needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later; install a newer one"
        )
    connection = sqlite3.connect(path, timeout=10, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    # So that a bad byte spoils its own record, and not the whole query.
    connection.text_factory = lambda text: text.decode(errors="replace")
    return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    def version() -> int:
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    if version() == len(MIGRATIONS):
        return
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        if version() > len(MIGRATIONS):
            raise JudderError(f"{path.parent} was written by a newer judder; upgrade this one")
        for migration in MIGRATIONS[version() :]:
            for statement in migration.split(";"):
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
