"""Where a text table's data begins, and what the rows above it say."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

from judder.core.errors import JudderError
from judder.core.recordings.contents import Column, check_channels
from judder.core.recordings.dialect import Dialect, find_dialect, is_comment, time_of_day_s
from judder.core.recordings.names import Facts, is_unit
from judder.core.recordings.table import TIME_OF_DAY
from judder.core.text import MISSING, possible_values
from judder.core.units import is_acceleration

EMPTY = "an empty column"

_TITLE_RUN = 3  # a title that happens to be all numbers is followed by text within this many rows
# What may stand before the names in a header row.
_HEADER_LABEL = re.compile(
    r"[#;%/\s]*((legend|headers?|columns?|fields|labels|(channel ?|column ?)?names?):?)?", re.I
)
_DECIMAL = re.compile(r"[-+]?\d+[.,]\d++(?!\.\d)")  # and not a date


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    first_row: int  # counting lines from 0
    columns: Sequence[Column]
    header: Sequence[str]
    facts: Facts


def find_layout(lines: Sequence[str]) -> Layout | None:
    """The layout of a file that begins with these lines; None if no cell holds a number."""
    dialect = find_dialect(lines)
    rows = {i: cells for i, line in enumerate(lines) if any(cells := dialect.cells(line))}
    kinds = {i: _kinds(cells, dialect) for i, cells in rows.items()}
    counts = Counter(kind for kind in kinds.values() if "n" in kind)
    if not counts:
        return None
    # Of equally common shapes, the last: titles come first.
    usual = max(reversed(counts), key=counts.__getitem__)
    check_channels(len(usual))
    first = _first_row(kinds, usual)
    if _is_numbered_header(rows[first]) and len(rows) > 1:
        first += 1
    for i in reversed([i for i in rows if i < first]):
        headed = any(_names_columns(kind, usual) for at, kind in kinds.items() if at < i)
        if Facts().told_in(lines[i]) != Facts() or not _is_spoilt(rows[i], kinds[i], usual, headed):
            break
        first = i

    above = [cells for i, cells in rows.items() if i < first]
    header, unit_row = _header(above, len(usual))
    names = header or _labels(rows.get(first, []))
    if dialect.delimiter == "," and 0 < len(header) < len(usual) - 1:
        _refuse_split_numbers([line for i, line in enumerate(lines) if i >= first], first)
    columns = []
    for i, kind in enumerate(usual):
        unit = _cell(unit_row, i).strip("()[] ") or None
        columns.append(
            Column(
                _cell(names, i) or str(i),
                unit=TIME_OF_DAY if kind == "c" else unit,
                not_signal={"t": "text", " ": EMPTY}.get(kind),
            )
        )
    facts = reduce(Facts.told_in, lines[:first], Facts())
    facts = _under_their_names(facts, above, dialect)
    facts = _beside_samples(facts, [cells for i, cells in rows.items() if i >= first], usual)
    return Layout(dialect, first, columns, header, facts)


def _labels(cells: Sequence[str]) -> list[str]:
    """The names in a row such as `X: 0.1 Y: 0.2`, each in its number's place."""
    return ["", *(cell[:-1] if cell.endswith((":", "=")) else "" for cell in cells)]


def _under_their_names(facts: Facts, above: Sequence[list[str]], dialect: Dialect) -> Facts:
    """Settings that one row names and the next gives, also beside the header."""
    for names, cells in pairwise(above):
        for name, cell in zip(names, cells, strict=False):
            facts = facts.told(name, dialect.value(cell) or cell)
    return facts


def _beside_samples(facts: Facts, rows: Sequence[list[str]], usual: str) -> Facts:
    """Settings in the columns that hold no samples, and a unit that every row repeats."""
    spare = [i for i, kind in enumerate(usual) if kind == " "]
    if spare:
        facts = reduce(Facts.told_in, (";".join(_cell(r, i) for i in spare) for r in rows), facts)
    texts = [{_cell(row, i) for row in rows[:_TITLE_RUN]} for i, k in enumerate(usual) if k == "t"]
    repeated = {cell for cell, *others in texts if not others and is_acceleration(cell)}
    return facts.told("unit", repeated.pop()) if len(repeated) == 1 else facts


def _cell(cells: Sequence[str], i: int) -> str:
    return cells[i] if i < len(cells) else ""


def _kinds(cells: Sequence[str], dialect: Dialect) -> str:
    """A letter for each cell: number, clock or text; a space where it is empty."""

    def kind(cell: str) -> str:
        if not cell:
            return " "
        if dialect.value(cell) is None or cell == "-":
            # `0.3 g` marks a column of numbers, to be refused as such rather than passed over.
            number, _, unit = cell.rpartition(" ")
            return "n" if is_unit(unit) and possible_values(number) else "t"
        return "c" if ":" in cell and time_of_day_s(cell) is not None else "n"

    return "t" if is_comment(cells) else "".join(map(kind, cells)).rstrip()


def _numeric(kinds: str) -> list[int]:
    return [i for i, kind in enumerate(kinds) if kind in "nc"]


def _names_columns(kind: str, usual: str) -> bool:
    return kind.count("t") >= len(_numeric(usual)) and "n" not in kind


def _first_row(kinds: dict[int, str], usual: str) -> int:
    numeric = _numeric(usual)

    def is_data(kind: str) -> bool:
        found = [kind[i : i + 1].strip() for i in numeric]
        return len(kind) > numeric[0] and "t" not in found and found.count("") <= len(found) // 2

    def is_title(at: int) -> bool:
        below = rows[at + 1 : at + 1 + _TITLE_RUN]
        return len(usual) > 1 and any(_names_columns(kind, usual) for _, kind in below)

    rows = list(kinds.items())
    return next(
        line
        for at, (line, kind) in enumerate(rows)
        if kind == usual or (is_data(kind) and not is_title(at))
    )


def _is_spoilt(cells: Sequence[str], kind: str, usual: str, headed: bool) -> bool:
    """Whether a row just above the sound ones is data too. `headed`: a header stands above it."""
    numeric = _numeric(usual)
    begins_as_data = kind.startswith(usual[: numeric[0] + 1])
    if not headed:
        return begins_as_data and len(kind) == len(usual)
    has_sample = any(_DECIMAL.match(_cell(cells, i)) for i in numeric)
    return begins_as_data or (has_sample and not is_comment(cells))


def _is_numbered_header(cells: Sequence[str]) -> bool:
    """pandas heads unnamed columns 0, 1, 2."""
    named = cells[1:] if not cells[0] else cells
    return (len(cells) > 2 or not cells[0]) and named == [str(i) for i in range(len(named))]


def _header(above: Sequence[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The names and the units of the columns, from the rows nearest the data. Either may be []."""
    unit_row: list[str] = []
    candidates: list[list[str]] = []
    for row in reversed(above):
        label = _HEADER_LABEL.fullmatch(row[0]) if row[0] else None
        if label:  # it stands before the first column, or over it
            cells = _trimmed(row)[1:] if len(_trimmed(row)) > width else ["", *row[1:]]
        elif row[0].casefold().rstrip("s:") == "unit" and len(_trimmed(row)) > width:
            cells = row[1:]
        else:
            cells = [row[0].lstrip("#;% "), *row[1:width]]
        filled = [cell for cell in cells if cell.casefold() not in MISSING]
        words = " ".join(filled)
        spans_columns = len(filled) >= min(2, width) or (filled and (label or not cells[0]))
        if not spans_columns or any(map(_DECIMAL.fullmatch, words.split())):
            continue
        nearest = not unit_row and not candidates
        if nearest and len(above) > 1 and all(map(is_unit, filled[1:] or filled)):
            unit_row = [cell if is_unit(cell) else "" for cell in cells]
        elif label and label[1]:
            return _trimmed(cells), unit_row
        elif Facts().told_in(words) == Facts():
            candidates.append(_trimmed(cells))
    # A row of settings repeats itself, as in `On/Off ON ON`; names seldom do.
    distinct = [cells for cells in candidates if len(set(cells)) == len(cells)]
    return next(iter(distinct + candidates), []), unit_row


def _trimmed(cells: Sequence[str]) -> list[str]:
    return list(cells[: max(i for i, cell in enumerate(cells) if cell) + 1])


def _refuse_split_numbers(rows: Sequence[str], first: int) -> None:
    if not any("." in row or '"' in row for row in rows):
        raise JudderError(
            f"line {first + 1} has more cells than the header, so commas may be both separator "
            "and decimal mark; save it with semicolons or decimal points"
        )
