"""Text lines as Arduino-style boards print them: one sample a line, in whatever layout.

The layout is learned from the stream. It is what most lines look like with their numbers taken
out, so `0.1,0.2`, `x:0.1<TAB>y:0.2` and `X = 0.1 m/s^2` need no setting, and banners, headers and
broken lines are the ones that look different.
"""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from judder.edge.sources.decoder import Run

MAX_LINE_BYTES = 4096
LEARN_LINES = 128  # more than a banner or a progress count; a quarter of a second at 500 Hz
LEARN_SHARE = 0.6
# A sample or two lost now and then shifts no line of a spectrum, whereas a gap costs a whole frame.
BRIDGED_LINES = 3

_NUMBER = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf|ovf)\b)"
_VALUE = re.compile(rb"(?<![\w^./])(?<![a-z]/s)" + _NUMBER + rb"(?!\w*+[ \t]*+[:=])")
_DECIMAL_COMMAS = re.compile(rb"[^.]*\d[;\t] *[-+]?\d+,\d[^.]*")
_DIGIT = re.compile(rb"\d")
_VARIABLE = b"0123456789.+- "  # what may differ between two lines of one layout
_BLANK_LABELS = bytes(byte if byte in _VARIABLE + b"\n" else ord(" ") for byte in range(256))


class _Layout:
    """The fixed text around and between a line's numbers."""

    def __init__(self, literals: tuple[bytes, ...], decimal_commas: bool) -> None:
        self.columns = len(literals) - 1
        self._decimal_commas = decimal_commas
        first, *between, last = (rb"\s*+".join(map(re.escape, t.split())) for t in literals)
        joints = [rb"\s*+%b\s*+" % text if text else rb"\s++" for text in between]
        value = b"(%b)" % _NUMBER
        body = value + b"".join(joint + value for joint in joints)
        self._pattern = re.compile(rb"\s*+%b\s*+%b\s*+%b\s*+" % (first, body, last))
        separators = set(literals[1:-1]) or {b""}
        self._plain = not (first or last) and separators in ({b""}, {b","}, {b";"})
        self._delimiter = separators.pop().decode("latin-1") or None

    @classmethod
    def learn(cls, lines: list[bytes]) -> "_Layout | None":
        commas = sum(bool(_DECIMAL_COMMAS.fullmatch(line[:100])) for line in lines) > len(lines) / 2
        shapes = Counter(
            tuple(map(bytes.strip, _VALUE.split(line.replace(b",", b".") if commas else line)))
            for line in lines
        )
        literals, count = shapes.most_common(1)[0]
        return (
            cls(literals, commas)
            if len(literals) > 1 and count >= LEARN_SHARE * len(lines)
            else None
        )

    def parse_all(self, lines: list[bytes]) -> np.ndarray | None:
        """(n, columns) at the speed of C, if all the lines fit and look alike."""
        text = b"\n".join(lines)
        if self._decimal_commas:
            text = text.replace(b",", b".")
        if self._plain:
            return _table(text, self._delimiter, (len(lines), self.columns))
        first = text[: len(lines[0])]
        match = self._pattern.fullmatch(first)
        labels = (first + b"\n").translate(None, _VARIABLE)
        if not match or (text + b"\n").translate(None, _VARIABLE) != labels * len(lines):
            return None
        # With the labels blanked, their digits make columns too, as in `a1:0.5 m/s^2`.
        spans = [word.span() for word in re.finditer(rb"\S+", first.translate(_BLANK_LABELS))]
        wanted = [spans.index(span) for span in match.regs[1:] if span in spans]
        rows = _table(text.translate(_BLANK_LABELS), None, (len(lines), len(spans)))
        return rows[:, wanted] if rows is not None and len(wanted) == self.columns else None

    def parse(self, line: bytes) -> list[float] | None:
        match = self._pattern.fullmatch(line.replace(b",", b".") if self._decimal_commas else line)
        # Arduino prints `ovf` for a float that is too large.
        return match and [float(text.lower().replace(b"ovf", b"nan")) for text in match.groups()]


def _table(text: bytes, delimiter: str | None, shape: tuple[int, int]) -> np.ndarray | None:
    try:
        lines = text.decode("ascii").split("\n")
        if not lines[0].strip():  # loadtxt warns of a table with no rows
            return None
        rows = np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return rows if rows.shape == shape else None


class LineDecoder:
    def __init__(self, counter_column: int | None = None) -> None:
        self.damaged = 0
        self._counter_column = counter_column
        self._count: float | None = None
        self._tail = b""
        self._started = False
        self._layout: _Layout | None = None
        self._strays: list[bytes] = []  # the lines since the last that fitted
        self._broken = False
        self._delivered = False

    def feed(self, data: bytes) -> list[Run]:
        data = self._tail + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        self._tail = data[end : end + MAX_LINE_BYTES + 1]
        lines = data[:end].splitlines()
        if lines and not self._started:
            del lines[0]  # the port may have opened within it, and half a number is a number
            self._started = True
        lines = list(filter(bytes.strip, lines))
        if not lines:
            return []
        rows = None
        if self._layout and not self._strays and max(map(len, lines)) <= MAX_LINE_BYTES:
            rows = self._layout.parse_all(lines)
        runs = self._line_by_line(lines) if rows is None else self._run(rows)
        return [part for run in runs for part in self._by_counter(run)]

    def _line_by_line(self, lines: list[bytes]) -> list[Run]:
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
        layout = _Layout.learn(lines)
        if layout is None:
            return []
        self._layout = layout
        return list(filter(None, map(layout.parse, lines)))

    def _run(self, rows: np.ndarray | list[list[float]]) -> list[Run]:
        if len(rows) == 0:
            return []
        run = Run(np.asarray(rows).T, None if self._broken and self._delivered else 0)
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
            Run(run.values[:, start:end], int(lost[start]) if lost[start] >= 0 else None)
            for start, end in pairwise(cuts)
        ]
