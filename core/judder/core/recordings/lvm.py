"""LabVIEW measurement files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings.contents import (
    SPECTRUM,
    TIME,
    Block,
    Column,
    Contents,
    check_size,
    in_blocks,
)
from judder.core.recordings.timing import rate_from_step
from judder.core.text import open_text

MAX_MB = 50  # several seconds of parsing

_SHARED = ("Channel names", "Y_Unit_Label", "Delta_X")  # by segments that make one record
_ROW = r"[\t,]?(?:[-+]?\d|NaN)"
_BLANK_BEFORE_DATA = re.compile(rf"\n(?:[\t,]*\n)+(?={_ROW}|\Z)")
_NAMES_ROW = re.compile(r"^X_Value.*\n", re.MULTILINE)
# lvm_read keeps a list for each row, and a million of those slow the garbage collector. So it is
# given parts of about this many characters, each of which begins with a row of data.
_PART = re.compile(rf".{{1,8192}}.*?(?:\n(?={_ROW})|\Z)", re.DOTALL)


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "an LVM file")
    parts = list(_parse(_tidy_text(path)))
    segments = [part[i] for part in parts for i in range(part["Segments"]) if len(part[i]["data"])]
    if not segments:
        raise JudderError("holds no samples; record it again")
    first = segments[0]
    if any(segment.get(key) != first.get(key) for segment in segments for key in _SHARED):
        raise JudderError(
            "its segments differ in channels, unit or rate; save each in a file of its own"
        )
    names = [name for name in first["Channel names"] if name not in ("Comment", "")]
    data = np.concatenate([segment["data"][:, : len(names)] for segment in segments]).T

    multi = parts[0].get("X_Columns") == "Multi"
    columns: list[Column] = []
    for i, name in enumerate(names):
        # The header has one entry per channel, or one per column where each has its own times.
        at = i - 1 if multi else sum(column.not_signal != TIME for column in columns)
        timed = name == "X_Value"
        columns.append(Column(name, not_signal=TIME) if timed else _column(name, first, at, data))
    return Contents(columns, lambda indices: in_blocks([data[i] for i in indices]))


def _tidy_text(path: Path) -> str:
    with open_text(path) as file:
        text = "".join(line.rstrip(" \n") + "\n" for line in file)
    text = _BLANK_BEFORE_DATA.sub("\n", text)  # lvm_read would end the segment there
    if "\nSeparator," in text:
        return text
    return text.replace(",", ".")  # older writers use a decimal comma without saying so


def _parse(text: str) -> Iterator[dict[Any, Any]]:
    """Each part of the file, read as if it followed the first header."""
    if not (names := _NAMES_ROW.search(text)):
        raise JudderError("has no row of names that begins with X_Value; export it with its header")
    for part in _PART.finditer(text, names.end()):
        yield lvm_read.read_str(text[: names.end()] + part[0])


def _column(name: str, segment: dict[str, Any], at: int, data: Block) -> Column:
    def stated(key: str) -> Any:
        return next(iter(segment.get(key, [])[at:]), None)

    def seconds() -> Iterator[Block]:
        yield data[0]

    return Column(
        name,
        rate_from_step(stated("Delta_X") or 0),
        stated("Y_Unit_Label") or None,
        seconds if segment["Channel names"][0] == "X_Value" else None,
        SPECTRUM if stated("X_Dimension") == "Frequency" else None,
    )
