"""A thread that reads one source into a bounded backlog, and reopens the source when it fails."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from judder.core.errors import JudderError
from judder.edge.config.sources import SourceConfig
from judder.edge.messages import now_ms
from judder.edge.sources.base import BLOCK_S, PROMPT_BLOCK_S, Block, SourceError
from judder.edge.sources.factory import make_source

MAX_LAG_S = 30.0  # outlasts a model swap or a slow disk, and keeps an alarm timely
MAX_BACKLOG_BYTES = 64 << 20
FILE_BACKLOG_S = 4.0
ROUND_S = 2.0  # signal taken at a time, so that one source cannot starve the others
RETRY_S = (0.25, 5.0)

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Arrival:
    block: Block
    at_s: float
    """When its last sample came, on the monotonic clock."""
    stamps: tuple[tuple[float, int], ...]
    """Where each of its parts starts in the stream, and the wall time at which that part came."""

    @classmethod
    def now(cls, block: Block) -> "Arrival":
        return cls(block, time.monotonic(), ((block.start_s, now_ms()),))

    def ts(self, t_s: float) -> int:
        """The wall time of the sample that ends at `t_s`."""
        return next((ts for start_s, ts in self.stamps[::-1] if start_s < t_s), self.stamps[0][1])

    @property
    def duration_s(self) -> float:
        return float(self.block.samples.shape[1] / self.block.rate_hz)


def _joined(arrivals: list[Arrival]) -> list[Arrival]:
    """Each unbroken run as one block, since every machine pays for every block."""
    runs: list[list[Arrival]] = []
    for arrival in arrivals:
        new, old = arrival.block, runs[-1][-1].block if runs else None
        if old is None or old.last or new.gap or _form(old) != _form(new):
            runs.append([])
        runs[-1].append(arrival)
    return [run[0] if len(run) == 1 else _join(run) for run in runs]


def _form(block: Block) -> tuple[int, float, str]:
    return len(block.samples), block.rate_hz, block.concern


def _join(run: list[Arrival]) -> Arrival:
    samples = np.hstack([arrival.block.samples for arrival in run])
    block = replace(run[0].block, samples=samples, last=run[-1].block.last)
    return Arrival(block, run[-1].at_s, tuple(stamp for one in run for stamp in one.stamps))


class Intake:
    def __init__(
        self,
        name: str,
        config: SourceConfig,
        wake: threading.Event,
        known_rate_hz: float | None = None,
    ) -> None:
        """Raises JudderError if it is a file that cannot be read. A device may come later."""
        self.name, self.config = name, config
        self._source, self._wake = make_source(config, known_rate_hz), wake
        self.live = self._source.live
        self.failure = ""
        """Why no samples come, until they do again."""
        self.failed_at_s = 0.0
        self.fatal = False
        self.eager = False
        """An alarm may be a frame away: read short blocks, and wake the analysis for each."""
        self.concern = ""
        self.rate_hz = known_rate_hz
        self.gaps = 0
        """How often the source itself has lost samples."""
        self.shed_s = 0.0
        """How much was dropped here."""
        self.expected_from_s = 0.0
        """When samples were first due, on the monotonic clock."""
        self._backlog: deque[Arrival] = deque()
        self._backlog_s, self._backlog_bytes = 0.0, 0
        self._latest: Arrival | None = None
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"source {name}", daemon=True)
        self._after_gap = self._ended = False
        self.channel_count: int | None = None
        if not self.live:
            self._source.open()
            if block := self._source.read(PROMPT_BLOCK_S):
                self.channel_count = len(block.samples)
                self._put(Arrival.now(block))

    def start(self, replacing: bool = False) -> None:
        """`replacing`: the pipelines hold the end of another stream under this source's name."""
        self._after_gap = replacing
        self.expected_from_s = time.monotonic() + getattr(self.config, "settle_s", 0.0)
        self._thread.start()

    def stop(self) -> None:
        """Asks the thread to end; `join` waits for it."""
        self._stopping.set()
        with self._changed:
            self._changed.notify()

    def join(self) -> None:
        self._thread.join(3)

    @property
    def empty(self) -> bool:
        return not self._backlog

    @property
    def due(self) -> bool:
        """The backlog should not wait for the next tick."""
        return not self.empty and (self.eager or self._backlog_s >= ROUND_S / 2 or self._ended)

    @property
    def finished(self) -> bool:
        """No block is left, and none will come."""
        return self._ended and self.empty

    def take(self) -> list[Arrival]:
        taken, taken_s = [], 0.0
        with self._changed:
            while self._backlog and taken_s < ROUND_S:
                taken.append(self._pop())
                taken_s += taken[-1].duration_s
            if taken and self._after_gap:
                self._after_gap = False
                taken[0] = replace(taken[0], block=replace(taken[0].block, gap=True))
            self._changed.notify()
        return _joined(taken)

    def _pop(self) -> Arrival:
        arrival = self._backlog.popleft()
        self._backlog_s -= arrival.duration_s
        self._backlog_bytes -= arrival.block.samples.nbytes
        return arrival

    def _run(self) -> None:
        wait_s = RETRY_S[0]
        while not self._stopping.is_set():
            try:
                self._source.open()
                while not self._stopping.is_set():
                    if block := self._source.read(PROMPT_BLOCK_S if self.eager else BLOCK_S):
                        self._put(Arrival.now(block))
                        self.failure, self.concern, wait_s = "", block.concern, RETRY_S[0]
            except EOFError:
                break
            except Exception as error:  # a driver's surprise must end in a retry, not in silence
                self._fail(error)
                if self.fatal:
                    break
            finally:
                self._end_run()
                with suppress(Exception):
                    self._source.close()
            self._stopping.wait(wait_s)
            wait_s = min(2 * wait_s, RETRY_S[1])
        self._ended = True
        self._wake.set()

    def _end_run(self) -> None:
        """Tell the pipelines that no more follows, so that they judge the unfinished frame."""
        if self.live and self._latest and not self._latest.block.last:
            block = self._latest.block
            end_s = block.start_s + self._latest.duration_s
            ending = replace(
                block, samples=block.samples[:, :0], start_s=end_s, gap=False, last=True
            )
            self._put(Arrival.now(ending))

    def _fail(self, error: Exception) -> None:
        log.debug("source %s failed", self.name, exc_info=True)
        explained = isinstance(error, JudderError)
        if not self.failure:
            self.failed_at_s = time.monotonic()
        self.failure = f"sources.{self.name}: {error if explained else repr(error)}"
        self.fatal = not self.live or (explained and not isinstance(error, SourceError))

    def _put(self, arrival: Arrival) -> None:
        with self._changed:
            if not self.live:
                self._changed.wait_for(
                    lambda: self._backlog_s < FILE_BACKLOG_S or self._stopping.is_set()
                )
            self._backlog.append(arrival)
            self._latest = arrival
            self.gaps += arrival.block.gap
            self.rate_hz = arrival.block.rate_hz
            self._backlog_s += arrival.duration_s
            self._backlog_bytes += arrival.block.samples.nbytes
            lag_s = arrival.at_s - self._backlog[0].at_s
            if self.live and (lag_s > MAX_LAG_S or self._backlog_bytes > MAX_BACKLOG_BYTES):
                self._shed()
        if self.due:
            self._wake.set()

    def _shed(self) -> None:
        """Drop the older half at once: what is left is one run, long enough to be analysed."""
        for _ in range(len(self._backlog) // 2):
            self.shed_s += self._pop().duration_s
        self._after_gap = True
