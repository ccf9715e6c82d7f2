"""A state folder, its config and the files that it names, as one ZIP. The daemon may run."""

import os
import re
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from judder.core.errors import JudderError
from judder.edge.store.database import DATABASE_FILE, Database
from judder.edge.store.folder import daemon_lock, hand_over

CONFIG_FILE = "judder.yaml"
_FILES = "files/"
_MEMBER = re.compile(rf"{re.escape(DATABASE_FILE)}|captures/[\w-]+\.wav")
_MOST_CONFIG_BYTES = 1 << 20


def back_up(
    folder: Path, config: bytes, beside: Path, files: Mapping[Path, Path], out: Path
) -> int:
    """Returns the count of waveforms. Only its owner may read it.

    `beside` is the config's folder, and `files` are by the relative path to restore each at.
    """
    if not (folder / DATABASE_FILE).is_file():
        raise JudderError(f"{folder} holds no state yet; run judder first, or check state_dir")
    if out.exists() and not (out.is_file() and zipfile.is_zipfile(out)):
        raise JudderError(f"{out} exists and is no backup; name a file that ends in .zip")
    try:
        with tempfile.TemporaryDirectory(".partial", ".judder-", out.parent) as scratch:
            copy, partial = Path(scratch, DATABASE_FILE), Path(scratch, "backup.zip")
            partial.touch(0o600)
            kept = 0
            with zipfile.ZipFile(partial, "w", strict_timestamps=False) as archive:
                archive.comment = os.fsencode(beside)
                archive.writestr(CONFIG_FILE, config, zipfile.ZIP_DEFLATED)
                for place, file in files.items():
                    archive.write(file, _FILES + place.as_posix())
                # A waveform's file is whole before its row is there, and never changes.
                for name in _snapshot(folder / DATABASE_FILE, copy):
                    with suppress(FileNotFoundError):  # the quota has taken it meanwhile
                        archive.write(folder / "captures" / name, f"captures/{name}")
                        kept += 1
                archive.write(copy, DATABASE_FILE, zipfile.ZIP_DEFLATED, 1)
            _put(partial, out)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise JudderError(f"cannot back {folder} up to {out}: {cause}; check both") from None
    return kept


def saved_config(backup: Path) -> tuple[bytes, Path]:
    """With the folder that it was in."""
    with _opened(backup) as archive, archive.open(CONFIG_FILE) as file:
        return file.read(_MOST_CONFIG_BYTES), Path(os.fsdecode(archive.comment))


def restore(backup: Path, folder: Path, files: Mapping[Path, Path]) -> list[Path]:
    """Into a folder that holds no state. The database comes last, so half a restore is none.

    `files` say where to write each that the backup may hold. Returns those that were written: one
    that exists is kept.
    """
    with _opened(backup) as archive, daemon_lock(folder, "restore into another state_dir"):
        if (folder / DATABASE_FILE).exists():
            raise JudderError(f"{folder} holds a state already; move that folder away first")
        members = [member for member in archive.infolist() if _MEMBER.fullmatch(member.filename)]
        wanted = {_FILES + place.as_posix(): to for place, to in files.items() if not to.exists()}
        named = [member for member in archive.infolist() if member.filename in wanted]
        if (needed := sum(m.file_size for m in members + named)) > shutil.disk_usage(folder).free:
            raise JudderError(f"{backup} needs {needed / 1e6:,.0f} MB in {folder}; make room")
        with tempfile.TemporaryDirectory(".partial", ".judder-", folder) as scratch:
            archive.extractall(scratch, members + named)
            with closing(Database(Path(scratch))) as db:
                if db.value("PRAGMA quick_check") != "ok":
                    raise JudderError(f"{backup} holds a damaged database; use another backup")
                # Two daemons of one identity would throw each other off the broker.
                db.run("UPDATE meta SET value = lower(hex(randomblob(4))) WHERE key = 'uid'")
                db.run("DELETE FROM states")  # it may have been taken seconds ago
            for member in named:
                _install(Path(scratch, member.filename), wanted[member.filename], member)
            (folder / "captures").mkdir(exist_ok=True)
            hand_over(folder / "captures")
            for log in folder.glob(f"{DATABASE_FILE}-*"):  # of a database that was moved away
                log.unlink()
            for member in sorted(members, key=lambda m: m.filename == DATABASE_FILE):
                _put(Path(scratch, member.filename), folder / member.filename)
                hand_over(folder / member.filename)
    return [wanted[member.filename] for member in named]


def _install(file: Path, path: Path, member: zipfile.ZipInfo) -> None:
    """With the permissions that it had. `path` may be on another disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.unlink(missing_ok=True)
    # Made and opened in one step, since the permissions may not allow writing.
    made = os.open(partial, os.O_WRONLY | os.O_CREAT, member.external_attr >> 16 & 0o666)
    with os.fdopen(made, "wb") as copy, file.open("rb") as original:
        shutil.copyfileobj(original, copy)
    _put(partial, path)
    hand_over(path)


def _snapshot(source: Path, copy: Path) -> list[str]:
    """Copies the database as of one moment, and returns the names of its waveforms."""
    with closing(sqlite3.connect(source, timeout=10)) as live, closing(sqlite3.connect(copy)) as db:
        live.backup(db)
        return [name for (name,) in db.execute("SELECT file FROM captures")]


def _put(partial: Path, path: Path) -> None:
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(path)


@contextmanager
def _opened(backup: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(backup) as archive:
            if not {DATABASE_FILE, CONFIG_FILE} <= set(archive.namelist()):
                raise JudderError(f"{backup} is no backup; give a file that `judder backup` wrote")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise JudderError(f"{backup} is damaged, or no backup ({error}); copy it again") from None
    except OSError as error:
        raise JudderError(
            f"cannot restore {backup}: {error.strerror}; check it and state_dir"
        ) from None
