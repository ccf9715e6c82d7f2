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

MAX_MB = 50  # lvm_read holds about 25 times the file's size

_BLANK_BEFORE_DATA = re.compile(r"^(?:[\t, ]*\n)+(?=[\t,]?[-+]?\d|\Z)", re.MULTILINE)


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "an LVM file")
    with open_text(path) as file:
        text = _BLANK_BEFORE_DATA.sub("", file.read())  # lvm_read would end the segment there
    if not re.search(r"^Separator,", text, re.MULTILINE):
        text = text.replace(",", ".")  # older writers use a decimal comma without saying so
    parsed = lvm_read.read_str(text)
    segments = [parsed[i] for i in range(parsed["Segments"])]
    first = segments[0]
    if any(segment["Channel names"] != first["Channel names"] for segment in segments):
        raise JudderError("its segments hold different channels; save each in a file of its own")
    names = [name for name in first["Channel names"] if name not in ("Comment", "")]
    data = np.concatenate([segment["data"][:, : len(names)] for segment in segments]).T

    columns: list[Column] = []
    for i, name in enumerate(names):
        # The header has one entry per channel, or one per column where each has its own times.
        multi = parsed.get("X_Columns") == "Multi"
        at = i - 1 if multi else sum(column.not_signal != TIME for column in columns)
        timed = name == "X_Value"
        columns.append(Column(name, not_signal=TIME) if timed else _column(name, first, at, data))
    return Contents(columns, lambda indices: in_blocks([data[i] for i in indices]))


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
