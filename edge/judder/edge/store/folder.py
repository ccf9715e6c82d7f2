"""Who owns the state folder: its user, and its one daemon."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from judder.core.errors import JudderError

LOCK_FILE = "daemon.lock"
SPARE_FILE = "spare"
SPARE_BYTES = 2_300_000  # what the database's log grows to
_PATIENCE_S = 1.0  # `daemon_running` holds the lock for an instant


class StoreError(JudderError):
    """The state folder could not be read or written."""

    @classmethod
    def unusable(cls, folder: Path, error: Exception) -> "StoreError":
        cause = getattr(error, "strerror", None) or error
        return cls(f"cannot use state_dir {folder}: {cause}; check its owner and free space")


class FileRefusedError(StoreError):
    """A file beside the database could not be written. An open transaction is unharmed."""


def hand_over(path: Path) -> None:
    """Give what root has made to its folder's owner, so that `sudo judder` locks no daemon out."""
    if os.geteuid() == 0:
        with suppress(OSError):
            folder = path.parent.stat()
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def make_folder(folder: Path) -> None:
    folder.mkdir(mode=0o750, parents=True, exist_ok=True)


@contextmanager
def daemon_lock(folder: Path, remedy: str = "give this one its own state_dir") -> Iterator[None]:
    """Held by the one daemon of a state folder. The kernel frees it however that ends.

    Open the store inside it. A database gives up its log when it is closed, so a spare file holds
    that space until the next run, which can then store alarms even if the disk has filled up.
    """
    spare = folder / SPARE_FILE
    with ExitStack() as stack:
        try:
            make_folder(folder)
            stack.enter_context(FileLock(folder / LOCK_FILE, _PATIENCE_S))
            spare.unlink(missing_ok=True)
        except Timeout:
            raise JudderError(
                f"another judder is running on {folder}; stop it, or {remedy}"
            ) from None
        except OSError as error:
            raise StoreError.unusable(folder, error) from error
        hand_over(folder / LOCK_FILE)
        try:
            yield
        finally:
            with suppress(OSError), spare.open("wb", buffering=0) as file:
                file.write(os.urandom(SPARE_BYTES))  # zeros take no room on a disk that compresses


def daemon_running(folder: Path) -> bool:
    """A shared lock, which needs no right to write and does not mistake a second asker for one."""
    try:
        with (folder / LOCK_FILE).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
