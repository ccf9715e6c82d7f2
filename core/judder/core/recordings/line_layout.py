"""What a board's lines look like with their numbers taken out, and the units that they name."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from judder.core.recordings.names import is_unit
from judder.core.units import is_acceleration

LEARN_SHARE = 0.6
MAX_LINES_PER_SAMPLE = 8
JOINT = b"\v"  # between the lines of one sample: white space, but no end of a line
_AXES = 3

_NUMBER = rb"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf|ovf)\b)"
_VALUE = re.compile(rb"(?<![\w^./])(?<![a-z]/s)" + _NUMBER + rb"(?!\w*+[ \t]*+[:=])")
_DECIMAL_COMMAS = re.compile(rb"[^.]*\d[;\t] *[-+]?\d+,\d[^.]*")
_VARIABLE = b"0123456789.+- "  # what may differ between two lines of one layout
_BLANK_LABELS = bytes(byte if byte in _VARIABLE + b"\n" else ord(" ") for byte in range(256))
_UNIT_AFTER = re.compile(r"[(\[]?([^\s,;|)\]}\"]+)(?!\S*\s*[:=])")  # and is no label, as `g:` is
_LABEL = re.compile(r"(\w+)\W*[:=]$")
_UNIT_IN_LABEL = re.compile(r"[(\[_]([^\s()\[\]_]+?)[)\]]?[\s\":=]*$")


class LineLayout:
    """The fixed text around and between a line's numbers."""

    def __init__(self, literals: tuple[bytes, ...], decimal_commas: bool) -> None:
        self.columns = len(literals) - 1
        texts = [text.decode(errors="replace") for text in literals]
        self.units = _units(texts)
        self.labels = [match[1] if (match := _LABEL.search(text)) else "" for text in texts[:-1]]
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
    def learn(cls, lines: list[bytes]) -> "LineLayout | None":
        commas = sum(bool(_DECIMAL_COMMAS.fullmatch(line[:100])) for line in lines) > len(lines) / 2
        shapes = Counter(_shape(line.replace(b",", b".") if commas else line) for line in lines)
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


def find_cycle(lines: Sequence[bytes]) -> list[LineLayout]:
    """The layouts of the lines that make one sample together, in order; [] if there is no cycle.

    A stream does not show where its cycle starts, and channels must be the same after every
    restart. So it starts at the line that speaks of acceleration, or else at the first by name.
    """
    shapes = [_shape(line) for line in lines]
    for count in range(2, MAX_LINES_PER_SAMPLE + 1):
        runs = Counter(tuple(shapes[at : at + count]) for at in range(0, len(shapes), count))
        cycle, times = runs.most_common(1)[0]
        distinct = len(set(cycle)) == count and all(len(shape) > 1 for shape in cycle)
        if distinct and times * count >= LEARN_SHARE * len(lines):
            layouts = [LineLayout(shape, False) for shape in cycle]
            ranks = [
                (not any(layout.units), b"acc" not in shape[0].lower(), shape)
                for layout, shape in zip(layouts, cycle, strict=True)
            ]
            first = ranks.index(min(ranks))
            return layouts[first:] + layouts[:first]
    return []


def _shape(line: bytes) -> tuple[bytes, ...]:
    return tuple(map(bytes.strip, _VALUE.split(line)))


def _units(literals: Sequence[str]) -> tuple[str | None, ...]:
    """Each number's unit of acceleration: in its label, after it, or after its sensor's axes."""
    units: list[str | None] = []
    unclaimed = 0
    for label, after in pairwise(literals):
        own, following = _UNIT_IN_LABEL.search(label), _UNIT_AFTER.match(after)
        units.append(own[1] if own and is_acceleration(own[1]) else None)
        unclaimed = 0 if units[-1] else min(unclaimed + 1, _AXES)
        if following and is_acceleration(following[1]):
            units[len(units) - unclaimed :] = [following[1]] * unclaimed
        if following and is_unit(following[1]):
            unclaimed = 0
    return tuple(units)
