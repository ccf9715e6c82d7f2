"""A folder in which each new file is a snapshot."""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from judder.core.errors import JudderError
from judder.core.recordings import open_recording
from judder.core.recordings.formats import is_rows_of_text
from judder.core.recordings.wav import is_cut_short
from judder.edge.config.sources import FolderSourceConfig
from judder.edge.sources.base import BLOCK_S, BadSnapshotError, Block, Ledger, Receipt, SourceError
from judder.edge.sources.snapshots import Snapshots, digest
from judder.edge.sources.writers import Rows, has_a_writer

SCAN_S = 0.5
MAX_SCAN_SHARE = 0.02  # of a core: a folder that holds very many files is listed less often
REMEMBERED_DAYS = 7  # a file that is moved away and back within this is known again
MAX_FILE_MB = 500
DOUBT_FACTOR = 10  # times `quiet_s`: how long text that looks cut short must stay unchanged
# What programs call a file that they are still copying, and what systems leave about.
_UNFINISHED = re.compile(
    r"(\.|~\$).*|thumbs\.db|desktop\.ini"
    r"|.*(~|\.(tmp|temp|part|partial|filepart|crdownload|tdms_index))",
    re.IGNORECASE,
)

Stamp = tuple[int, int]  # size, and modification time in ns


class _Seen(NamedTuple):
    """A file that has not been taken. The times are on the monotonic clock."""

    stamp: Stamp
    first_s: float
    changed_s: float
    doubted: bool = False
    """As it stands, it looks cut short."""


class FolderSource:
    """A file is taken again only if its contents change."""

    live = False

    def __init__(self, config: FolderSourceConfig, ledger: Ledger | None, channels: int) -> None:
        """With no ledger, as for a trial, the newest file comes first and none is remembered."""
        self._config, self._ledger = config, ledger
        self._snapshots = Snapshots(channels)
        self._taken: dict[bytes, Receipt] = {}
        self._seen: dict[bytes, _Seen] = {}
        self._waiting: deque[bytes] = deque()
        self._scan_at_s = 0.0
        self._rows: Rows | None = None
        """Of the last text file that was taken."""

    def open(self) -> None:
        if self._ledger and not self._taken:
            self._taken = {receipt.name: receipt for receipt in self._ledger.receipts()}
        self._scan()

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        if time.monotonic() >= self._scan_at_s:
            self._scan()
        while self._waiting:
            name, now_s, quiet_s = self._waiting[0], time.monotonic(), self._config.quiet_s
            quiet = now_s - self._seen[name].changed_s >= quiet_s
            # Those behind it wait too, to keep the order, unless it grows on and on as a log does.
            if not quiet and now_s - self._seen[name].first_s < 2 * quiet_s:
                break
            self._waiting.popleft()
            doubted = self._seen[name].doubted and self._may_grow(name)
            if quiet and not doubted and (block := self._take(name)):
                return block
        time.sleep(block_s)
        return None

    def close(self) -> None:
        """Nothing is held open."""

    def _may_grow(self, name: bytes) -> bool:
        """A writer that has gone on to another file has finished this one."""
        unchanged_s = time.monotonic() - self._seen[name].changed_s
        newest = self._ledger is not None and not self._waiting
        return newest and unchanged_s < DOUBT_FACTOR * self._config.quiet_s

    def _scan(self) -> None:
        began_s, seen, gone = time.thread_time(), {}, set(self._taken)
        for name, stamp in self._listing():
            gone.discard(name)
            if (taken := self._taken.get(name)) and (taken.size, taken.made_ns) == stamp:
                continue
            now_s = time.monotonic()
            before = self._seen.get(name) or _Seen(stamp, now_s, now_s)
            seen[name] = before if before.stamp == stamp else _Seen(stamp, before.first_s, now_s)
        self._seen, by_time = seen, self._config.order == "time"
        names = sorted(seen, key=lambda name: (by_time and seen[name].stamp[1], _natural(name)))
        self._waiting = deque(names if self._ledger else reversed(names))
        empty = not seen and len(gone) == len(self._taken)
        if not empty:  # which may be a share that is not mounted
            self._forget(gone)
        cpu_s = time.thread_time() - began_s
        self._scan_at_s = time.monotonic() + max(SCAN_S, cpu_s / MAX_SCAN_SHARE)

    def _forget(self, gone: set[bytes]) -> None:
        before_ns = time.time_ns() - REMEMBERED_DAYS * 86_400 * 10**9
        if self._ledger and (old := [n for n in gone if self._taken[n].came_ns < before_ns]):
            self._ledger.forget(old)
            for name in old:
                del self._taken[name]

    def _listing(self) -> Iterator[tuple[bytes, Stamp]]:
        folder = self._config.path
        try:
            os.scandir(folder).close()  # glob keeps quiet about a folder that it cannot read
            for path in folder.glob(self._config.pattern):
                parts = path.parts[len(folder.parts) :]
                if not any(map(_UNFINISHED.fullmatch, parts)) and (stamp := _stamp(path)):
                    yield os.fsencode("/".join(parts)), stamp
        except OSError as error:
            raise SourceError(
                f"{folder}: {error.strerror}; check the folder, its mount and its permissions"
            ) from error

    def _take(self, name: bytes) -> Block | None:
        """None for a file that is not ready after all, or that holds nothing new."""
        path, stamp = self._config.path / os.fsdecode(name), self._seen[name].stamp
        receipt, problem = Receipt(name, "", *stamp, time.time_ns()), ""
        try:
            with path.open("rb") as file:
                if _stamp(path) != stamp or has_a_writer(file):
                    return None
                if stamp[0] > MAX_FILE_MB * 1e6:
                    raise JudderError(f"{path}: over {MAX_FILE_MB} MB is too large; split it")
                came_ns = os.fstat(file.fileno()).st_ctime_ns
                receipt = replace(receipt, digest=digest(file), came_ns=came_ns)
                rows = Rows.of(file) if is_rows_of_text(path) else None
            if (taken := self._taken.get(name)) and taken.digest == receipt.digest:
                self._taken[name] = receipt
                return None
            if rows and rows.look_cut_short(self._rows) and self._may_grow(name):
                self._seen[name] = self._seen[name]._replace(doubted=True)
                return None
            if is_cut_short(path):
                raise JudderError(f"{path}: is cut short; copy it again")
            block = self._snapshots.block(open_recording(path, self._config.read_options), receipt)
        except FileNotFoundError:
            return None
        except OSError as error:  # that may pass, so it is tried again after the next listing
            raise BadSnapshotError(f"{path}: {error.strerror}; check its permissions") from error
        except JudderError as error:
            problem = str(error)
        if _stamp(path) != stamp:
            return None
        self._taken[name] = receipt
        if problem:
            # With no receipt in the store, it is tried again after the config has been mended.
            raise BadSnapshotError(problem)
        self._rows = rows or self._rows
        return block


def _stamp(path: Path) -> Stamp | None:
    """None for what is gone, or is no plain file."""
    try:
        status = path.stat()
    except OSError:
        return None
    made_ns = min(status.st_mtime_ns, (1 << 63) - 1)  # the most that the store holds
    return (status.st_size, made_ns) if stat.S_ISREG(status.st_mode) else None


def _natural(name: bytes) -> bytes:
    """Sorts `run9` before `run10`."""
    return re.sub(rb"\d+", lambda digits: digits[0].zfill(20), name)
