"""Text lines as Arduino-style boards print them: a line or a few for each sample.

The layout is learned from the stream. It is what most lines look like with their numbers taken
out, so `0.1,0.2`, `x:0.1<TAB>y:0.2` and `X = 0.1 m/s^2` need no setting, and banners, headers and
broken lines are the ones that look different.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from judder.core.recordings.line_layout import JOINT, LineLayout, find_cycle
from judder.edge.sources.decoder import Run

MAX_LINE_BYTES = 4096
LEARN_LINES = 128  # more than a banner or a progress count; a quarter of a second at 500 Hz
# A sample or two lost now and then shifts no line of a spectrum, whereas a gap costs a whole frame.
BRIDGED_LINES = 3

_DIGIT = re.compile(rb"\d")
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")


class LineDecoder:
    def __init__(self, counter_column: int | None = None) -> None:
        self.damaged = 0
        self._counter_column = counter_column
        self._count: float | None = None
        self._tail = b""
        self._started = False
        self._layout: LineLayout | None = None
        self._strays: list[bytes] = []  # the lines since the last that fitted
        self._cycle: list[LineLayout] = []  # of a sample that takes several lines
        self._begun: list[bytes] = []
        self._broken = False
        self._delivered = False

    def feed(self, data: bytes) -> list[Run]:
        data = self._tail + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self._tail = data[end : end + MAX_LINE_BYTES + 1]
        lines = _COLOUR.sub(b"", data[:end]).splitlines()
        if lines and not self._started:
            del lines[0]  # the port may have opened within it, and half a number is a number
            self._started = True
        lines = list(filter(bytes.strip, lines))
        samples: Iterable[bytes] = self._joined(lines)
        rows = None
        if self._layout and not self._strays:
            samples = lines = list(samples) if self._cycle else lines
            if lines and max(map(len, lines)) <= MAX_LINE_BYTES:
                rows = self._layout.parse_all(lines)
        runs = self._line_by_line(samples) if rows is None else self._run(rows)
        return [part for run in runs for part in self._by_counter(run)]

    def _joined(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """One line for each sample. Lazy, since the cycle may be learned on the way."""
        for line in lines:
            if self._cycle and self._cycle[0].parse(line):
                yield from self._begun
                self._begun = [line]
            elif self._begun and self._cycle[len(self._begun)].parse(line):
                self._begun.append(line)
                if len(self._begun) == len(self._cycle):
                    whole, self._begun = JOINT.join(self._begun), []
                    yield whole
            else:
                yield line

    def _line_by_line(self, lines: Iterable[bytes]) -> list[Run]:
        runs: list[Run] = []
        rows: list[list[float]] = []
        for line in lines:
            if len(line) > MAX_LINE_BYTES:
                runs, rows, self._broken = runs + self._run(rows), [], True
            elif self._layout and (row := self._layout.parse(line)):
                if self._strays and self._forget_strays() > BRIDGED_LINES:
                    runs, rows, self._broken = runs + self._run(rows), [], True
                rows.append(row)
            else:
                self._strays.append(line)
                if len(self._strays) == LEARN_LINES:
                    runs, rows = runs + self._run(rows), []
                    rows = self._relearn()
        return runs + self._run(rows)

    def _forget_strays(self) -> int:
        """How many of the stray lines may have been samples, as opposed to remarks."""
        count = sum(bool(_DIGIT.search(line)) and line[:1] != b"#" for line in self._strays)
        self.damaged += count
        self._strays = []
        return count

    def _relearn(self) -> list[list[float]]:
        lines, self._strays, self._broken = self._strays, [], True
        lines = [line for sample in lines for line in sample.split(JOINT)]
        self._cycle, self._begun = [], []
        if (layout := LineLayout.learn(lines)) is None and (cycle := find_cycle(lines)):
            self._cycle = cycle
            lines = list(self._joined(lines))
            layout = LineLayout.learn(lines)
        if layout is None:
            return []
        self._layout = layout
        return list(filter(None, map(layout.parse, lines)))

    def _run(self, rows: np.ndarray | list[list[float]]) -> list[Run]:
        if len(rows) == 0 or self._layout is None:
            return []
        lost = None if self._broken and self._delivered else 0
        run = Run(np.asarray(rows).T, lost, self._layout.units)
        self._broken, self._delivered = False, True
        return [run]

    def _by_counter(self, run: Run) -> list[Run]:
        """Splits a run wherever the board's sample counter does not go up by one."""
        if self._counter_column is None or self._counter_column >= len(run.values):
            return [run]
        counts = np.nan_to_num(run.values[self._counter_column], posinf=0, neginf=0)
        before = np.r_[counts[0] - 1 if self._count is None else self._count, counts[:-1]]
        self._count = counts[-1]
        wrapped = (counts == 0) & np.isin(before, (2**8 - 1, 2**16 - 1, 2**32 - 1))
        lost = np.where(wrapped, 0, counts.clip(-1e18, 1e18) - before.clip(-1e18, 1e18) - 1)
        cuts = sorted({0, *np.flatnonzero(lost).tolist(), len(counts)})
        self.damaged = 0  # the counter accounts for them
        return [
            Run(run.values[:, start:end], int(lost[start]) if lost[start] >= 0 else None, run.units)
            for start, end in pairwise(cuts)
        ]
