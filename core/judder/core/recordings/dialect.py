"""How a text table separates its cells and spells its numbers, judged from its first lines."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from judder.core.errors import JudderError
from judder.core.text import MISSING, parse_number

_CLOCK = re.compile(r"(?<![\d:])(\d\d?):(\d\d):(\d\d(?:[.,]\d+)?)")
_SPREADSHEET_ERROR = re.compile(r"#N/A|#[A-Z/0]+[!?]")
_QUOTED = re.compile(r'"[^"]*"')
_SPACED_CELL = re.compile(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]])?')  # `Time (s)` is one cell
_COMMA_NUMBER = r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?"
_COMMA_NUMBERS = re.compile(rf"{_COMMA_NUMBER}(\s+{_COMMA_NUMBER})*")
_ONLY_A_FRACTION = re.compile(r"^-0,|,0\d|,\d+[eE]")
_NUMBER_THEN_MARK = re.compile(r"[-+]?\d*(\.\d+([eE][-+]?\d+)?,|[\d.,]+[\t;|])")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Dialect:
    delimiter: str | None  # None: any run of white space
    decimal: str = "."

    def cells(self, line: str) -> list[str]:
        if self.delimiter is None:
            return [cell.strip('"') for cell in _SPACED_CELL.findall(line)]
        rows = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(rows)]

    def value(self, cell: str) -> float | None:
        """A number; a clock reading in seconds; NaN if it is missing; None if it is text."""
        if (number := parse_number(cell, self.decimal)) is not None:
            return number
        return math.nan if cell.casefold() in MISSING else time_of_day_s(cell)


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not _SPREADSHEET_ERROR.fullmatch(cells[0])


def time_of_day_s(cell: str) -> float | None:
    """Seconds since midnight in a time stamp, however its date is written."""
    if not (match := _CLOCK.search(cell)):
        return None
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3].replace(",", "."))


def find_dialect(lines: Sequence[str]) -> Dialect:
    """The dialect of a file that begins with these lines."""
    filled = [line for line in lines if line.strip(' \t;,|"\n')]
    rows = [line for line in filled if _mostly_numbers(line)] or filled
    rows = rows[len(rows) // 4 :]  # past any title rows
    bare = [_QUOTED.sub("q", row).strip(" \n") for row in rows]
    common = [mark for mark in "\t;|," if 2 * sum(mark in row for row in bare) > len(bare)]
    delimiter = common[0] if common else None
    if delimiter == "," and _commas_are_decimal(bare, filled):
        delimiter = None
    if delimiter is None and _one_column(rows):
        # The mark before a stray note, if any. Not white space, which would split the header.
        stray = next(filter(None, map(_NUMBER_THEN_MARK.match, filled)), None)
        delimiter = stray[0][-1] if stray else ";"
    cells = [cell for row in rows for cell in Dialect(delimiter).cells(row)]
    return Dialect(delimiter, _decimal_mark(cells))


def _mostly_numbers(line: str) -> bool:
    return not line.lstrip().startswith("#") and sum(map(str.isdigit, line)) > sum(
        map(str.isalpha, line)
    )


def _one_column(rows: Sequence[str]) -> bool:
    return 2 * sum(len(row.split()) == 1 for row in rows) > len(rows)


def _commas_are_decimal(rows: Sequence[str], lines: Sequence[str]) -> bool:
    """`0,25` is one number or two."""
    numbers = [row for row in rows if _COMMA_NUMBERS.fullmatch(row)]
    if 10 * len(numbers) < 9 * len(rows):
        return False
    if any(" " in row or "," not in row or _ONLY_A_FRACTION.search(row) for row in numbers):
        return True
    before = [line for line in lines[: len(lines) // 2 + 1] if not _mostly_numbers(line)]
    if before:
        return "," not in before[-1]  # the header has as many cells as a row
    firsts = [float(row.partition(",")[0]) for row in numbers]
    if len(set(firsts)) == len(firsts) > 1 and firsts == sorted(firsts):
        return False  # a counter
    raise JudderError(
        f"{numbers[0]!r} may be one number with a decimal comma, or two columns; "
        "add a header row that names each column"
    )


def _decimal_mark(cells: Sequence[str]) -> str:
    votes: Counter[str] = Counter()
    for cell in cells:
        marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
        if len(marks) == 1:
            votes[marks[0]] += 1
    if votes:
        return votes.most_common(1)[0][0]
    # Every number with a mark reads both ways. Three digits with none betray a thousands mark.
    doubtful = [cell for cell in cells if _THOUSANDS.fullmatch(cell)]
    if doubtful and any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells):
        raise JudderError(
            f"{doubtful[0]!r} may have a decimal comma or a thousands mark; "
            "save the numbers without thousands marks"
        )
    return "," if doubtful else "."
