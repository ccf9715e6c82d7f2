"""The blocks that a source has delivered and the analysis has not yet taken."""

import threading
import time
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from judder.edge.messages import now_ms
from judder.edge.sources.base import Block

MAX_LAG_S = 30.0  # outlasts a model swap or a slow disk, and keeps an alarm timely
MAX_BACKLOG_BYTES = 64 << 20
ROUND_S = 2.0  # signal taken at a time, so that one source cannot starve the others
ROUND_BYTES = 8 << 20  # and no more than about this, since a round is held several times over


@dataclass(frozen=True, eq=False)
class Arrival:
    block: Block
    at_s: float
    """When its last sample came, on the monotonic clock."""
    stamps: tuple[tuple[float, int], ...]
    """Where each of its parts starts in the stream, and the wall time at which that part came."""

    @classmethod
    def now(cls, block: Block) -> "Arrival":
        """A snapshot that has waited for judder keeps the time at which it came."""
        ts = min(now_ms(), block.receipt.came_ns // 1_000_000) if block.receipt else now_ms()
        return cls(block, time.monotonic(), ((block.start_s, ts),))

    def ts(self, t_s: float) -> int:
        """The wall time of the sample that ends at `t_s`."""
        return next((ts for start_s, ts in self.stamps[::-1] if start_s < t_s), self.stamps[0][1])

    @property
    def duration_s(self) -> float:
        return self.block.duration_s


def _joined(arrivals: list[Arrival]) -> list[Arrival]:
    """Each unbroken run as one block, since every machine pays for every block."""
    runs: list[list[Arrival]] = []
    for arrival in arrivals:
        new, old = arrival.block, runs[-1][-1].block if runs else None
        if old is None or old.last or new.gap or _form(old) != _form(new):
            runs.append([])
        runs[-1].append(arrival)
    return [run[0] if len(run) == 1 else _join(run) for run in runs]


def _form(block: Block) -> tuple[object, ...]:
    return len(block.samples), block.rate_hz, block.concern, block.g_per_value


def _join(run: list[Arrival]) -> Arrival:
    samples = np.hstack([arrival.block.samples for arrival in run])
    block = replace(run[0].block, samples=samples, last=run[-1].block.last)
    return Arrival(block, run[-1].at_s, tuple(stamp for one in run for stamp in one.stamps))


def _fills_round(duration_s: float, size_bytes: int) -> bool:
    return duration_s >= ROUND_S or size_bytes >= ROUND_BYTES


class Backlog:
    """One thread puts and another takes. A live source's is shed when full; a file's waits."""

    def __init__(self, live: bool) -> None:
        self.duration_s = 0.0
        self.shed_s = 0.0
        self.after_gap = False
        """The next block to be taken does not continue the last."""
        self._live = live
        self._arrivals: deque[Arrival] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._closed = False

    def __len__(self) -> int:
        return len(self._arrivals)

    @property
    def due(self) -> bool:
        """Enough has gathered for a round."""
        return _fills_round(2 * self.duration_s, self._bytes)

    def put(self, arrival: Arrival) -> None:
        with self._changed:
            if not self._live:  # the next round is ready; more would only take memory
                self._changed.wait_for(
                    lambda: not _fills_round(self.duration_s, self._bytes) or self._closed
                )
            self._arrivals.append(arrival)
            self.duration_s += arrival.duration_s
            self._bytes += arrival.block.samples.nbytes
            lag_s = arrival.at_s - self._arrivals[0].at_s
            if self._live and (lag_s > MAX_LAG_S or self._bytes > MAX_BACKLOG_BYTES):
                self._shed()

    def take(self) -> list[Arrival]:
        taken, taken_s = [], 0.0
        with self._changed:
            held_bytes = self._bytes
            while self._arrivals and not _fills_round(taken_s, held_bytes - self._bytes):
                taken.append(self._pop())
                taken_s += taken[-1].duration_s
                if taken[-1].block.receipt:  # each snapshot's result is stored before the next's
                    break
            if taken and self.after_gap:
                self.after_gap = False
                taken[0] = replace(taken[0], block=replace(taken[0].block, gap=True))
            self._changed.notify()
        return _joined(taken)

    def close(self) -> None:
        """`put` waits no more."""
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _pop(self) -> Arrival:
        arrival = self._arrivals.popleft()
        self.duration_s -= arrival.duration_s
        self._bytes -= arrival.block.samples.nbytes
        return arrival

    def _shed(self) -> None:
        """Drop the older half at once: what is left is one run, long enough to be analysed."""
        for _ in range(len(self._arrivals) // 2):
            self.shed_s += self._pop().duration_s
        self.after_gap = True
