"""Delimited text: CSV, tab- or space-separated, with or without a header. Read in parts."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings import printout
from judder.core.recordings.contents import HEAD_ROWS, Block, Column, Contents, in_blocks
from judder.core.recordings.dialect import find_dialect, is_comment, time_of_day_s
from judder.core.recordings.layout import EMPTY, Layout, find_layout
from judder.core.recordings.table import TIME_OF_DAY, from_table
from judder.core.text import CHUNK_CHARS, open_text, whole_lines

MAX_ROW_CHARS = 4_000_000  # of a file that is one row; a second or two of parsing
_MIN_ROW_SAMPLES = 32
_DIALECT_CHARS = 2000
_LAYOUT_LINES = 300  # title rows may take up a quarter of these
_MAX_FOOTER_ROWS = 20
_EMPTY_ROW = re.compile(r'\n[ \t;,|"]+(?=\n)')
_BRACKETED = re.compile(r"\s*[(\[{].*[)\]}],?\s*")
_CONTROL = re.compile(r"[\x01-\x08]")


def read(path: Path) -> Contents:
    with open_text(path) as file:
        binary = _CONTROL.search(file.read(4096))
        if binary:
            raise JudderError(
                "is not text, nor WAV, FLAC, MAT, HDF5, NumPy, TDMS, LVM or UFF58; "
                "export one of these"
            )
        file.seek(0)
        row = file.readline(MAX_ROW_CHARS)
        alone = len(row) < MAX_ROW_CHARS and not file.read(CHUNK_CHARS).strip()
        if alone and (contents := _one_row(row)):
            return contents
        file.seek(0)
        start = whole_lines(file)
    lines = start.split("\n", _LAYOUT_LINES)[:_LAYOUT_LINES]
    layout = None if _BRACKETED.fullmatch(lines[len(lines) // 2]) else find_layout(lines)
    if layout is None:
        if contents := printout.read(path):
            return contents
        raise JudderError(
            "holds no rows of numbers, nor any format that judder reads; export CSV or WAV"
        )
    columns = list(layout.columns)
    tried = [i for i, column in enumerate(columns) if column.not_signal in (None, EMPTY)]
    first = next(_Rows(layout, tried, tried, strict=False).blocks(path))
    head = np.full((len(columns), first.shape[1]), np.nan)
    head[tried] = first
    for i, filled in enumerate(np.isfinite(head)):
        # Values that only start late make a channel; a few settings beside the samples do not.
        if filled.any() and filled[filled.argmax() :].mean() > 0.5:
            columns[i] = replace(columns[i], not_signal=None)
    numeric = [i for i, column in enumerate(columns) if not column.not_signal]
    return from_table(
        columns,
        list(head[:, :HEAD_ROWS]),
        lambda indices: _Rows(layout, numeric, indices).blocks(path),
        layout.facts,
    )


def _one_row(row: str) -> Contents | None:
    """A file of one row of numbers is one channel."""
    dialect = find_dialect([row[:_DIALECT_CHARS]])
    values = [dialect.value(cell) for cell in dialect.cells(row.rstrip(" \t,;|\n"))]
    if len(values) < _MIN_ROW_SAMPLES or None in values:
        return None
    samples = np.array(values, float)
    return Contents([Column("0")], lambda indices: in_blocks([samples] * len(indices)))


class _Rows:
    """One pass over the rows. NumPy parses each chunk; one that it refuses is read cell by cell."""

    def __init__(
        self, layout: Layout, numeric: Sequence[int], wanted: Sequence[int], strict: bool = True
    ) -> None:
        self._layout, self._numeric, self._wanted, self._strict = layout, numeric, wanted, strict
        # The first column is parsed too: that is where a footer says "Total".
        self._parsed = sorted({numeric[0], *wanted})
        self._text_run = 0
        self._doubtful: list[tuple[int, list[str], list[float | None]]] = []

    def blocks(self, path: Path) -> Iterator[Block]:
        with open_text(path) as file:
            for _ in range(self._layout.first_row):
                file.readline()
            line = self._layout.first_row + 1
            while text := whole_lines(file):
                whole, _, last = text.rpartition("\n")
                if last and len(self._layout.dialect.cells(last)) <= self._numeric[-1]:
                    text = whole  # the recorder stopped in the middle of a line
                rows = self._all_at_once(text)
                if rows is None:
                    rows = np.array(list(self._one_by_one(text, line)))
                rows = rows.reshape(-1, len(self._parsed))
                yield rows.T[[self._parsed.index(i) for i in self._wanted]]
                line += text.count("\n")

    def _all_at_once(self, text: str) -> Block | None:
        dialect, columns = self._layout.dialect, self._layout.columns
        if self._doubtful or (dialect.decimal == "," and dialect.delimiter == ","):
            return None
        text = _EMPTY_ROW.sub("", "\n" + text)
        if dialect.decimal == ",":  # a point may be a thousands mark, so it must not parse
            text = text.replace(".", "_").replace(",", ".")
        clocks: list[int | str] = [i for i in self._parsed if columns[i].unit == TIME_OF_DAY]
        try:
            with warnings.catch_warnings(action="ignore"):  # of a chunk that is all blank
                return np.loadtxt(
                    io.StringIO(text),
                    comments=None,
                    delimiter=dialect.delimiter,
                    converters=dict.fromkeys(clocks, _clock_s),
                    usecols=self._parsed,
                    quotechar='"' if dialect.delimiter else None,
                    ndmin=2,
                )
        except ValueError:
            return None

    def _one_by_one(self, text: str, first_line: int) -> Iterator[list[float | None]]:
        layout = self._layout
        for at, line in enumerate(text.split("\n")):
            cells = layout.dialect.cells(line)
            if not any(cells) or is_comment(cells):
                continue
            if layout.header and cells[: len(layout.header)] == layout.header:
                continue
            cells += [""] * (self._parsed[-1] + 1 - len(cells))
            values = [layout.dialect.value(cells[i]) for i in self._parsed]
            # Text is a footer if no data follows it.
            self._doubtful.append((first_line + at, cells, values))
            self._text_run = self._text_run + 1 if None in values else 0
            if not 0 < self._text_run <= _MAX_FOOTER_ROWS:
                yield from self._settle()

    def _settle(self) -> Iterator[list[float | None]]:
        for line, cells, values in self._doubtful:
            bad = [i for i, value in zip(self._parsed, values, strict=True) if value is None]
            if self._strict and (wrong := [i for i in bad if i in self._wanted]):
                raise JudderError(
                    f"line {line}, column {wrong[0]}: {cells[wrong[0]][:40]!r} is not a number; "
                    "correct it or remove the line"
                )
            yield [np.nan if value is None else value for value in values]
        self._doubtful.clear()


def _clock_s(cell: str) -> float:
    if (seconds := time_of_day_s(cell.replace("_", "."))) is None:
        raise ValueError(cell)
    return seconds
