"""Signs that a file is still being written, though it has not changed for a while."""

import fcntl
import os
import signal
from contextlib import suppress
from functools import partial
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, Self

_MOUNTS = Path("/proc/self/mountinfo")
_SHARES = ("nfs4", "cifs", "smb3")
_READ_BYTES = 1 << 20


def has_a_writer(file: BufferedReader) -> bool:
    """Linux grants no read lease on a file that is open for writing.

    Only the file's owner may ask, or a process with CAP_LEASE. A network share also refuses one
    for reasons of its own, so its answer says nothing.
    """
    try:
        # A writer that comes meanwhile breaks the lease, and the default signal would end us.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
    except (OSError, AttributeError) as error:
        return isinstance(error, BlockingIOError) and not _is_on_a_share(file)
    return False


def _is_on_a_share(file: BufferedReader) -> bool:
    device = os.fstat(file.fileno()).st_dev
    with suppress(OSError):
        for line in _MOUNTS.read_text(errors="replace").splitlines():
            mount, _, system = line.partition(" - ")
            if mount.split()[2] == f"{os.major(device)}:{os.minor(device)}":
                return system.split()[0] in _SHARES
    return False


class Rows(NamedTuple):
    """Of a text file."""

    ended: int
    unended: bool
    """Something follows the last line's end."""

    @classmethod
    def of(cls, file: BufferedReader) -> Self:
        file.seek(0)
        ended, last = 0, b""
        for last in iter(partial(file.read, _READ_BYTES), b""):
            ended += last.count(b"\n")
        return cls(ended, not last.rstrip(b"\0").endswith(b"\n"))

    def look_cut_short(self, before: Self | None) -> bool:
        """A logger's files are of one length. `before` are the rows of its last, if known."""
        return self.ended < before.ended if before else self.unended
