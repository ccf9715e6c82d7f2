"""What a board printed, saved to a file: lines such as `x:0.1 y:0.2` or `(0.1, 0.2)`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings.contents import HEAD_ROWS, Block, Column, Contents, check_channels
from judder.core.recordings.line_layout import LineLayout
from judder.core.recordings.names import Facts
from judder.core.recordings.table import from_table
from judder.core.text import open_text, whole_lines

_LAYOUT_LINES = 300
_MAX_STRAY_LINES = 3  # in a row, between samples. A serial source bridges as many


def read(path: Path) -> Contents | None:
    """None if most of its first lines have no one layout."""
    lines = next(_chunks(path), [])[:_LAYOUT_LINES]
    if len(lines) < 2 or (layout := LineLayout.learn(lines)) is None:
        return None
    check_channels(layout.columns)
    columns = [
        Column(label or str(i), unit=unit)
        for i, (label, unit) in enumerate(zip(layout.labels, layout.units, strict=True))
    ]

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        return (rows.T[list(indices)] for rows in _rows(path, layout))

    head = next(_rows(path, layout))[:HEAD_ROWS].T
    return from_table(columns, list(head), blocks, Facts())


def _chunks(path: Path) -> Iterator[list[bytes]]:
    with open_text(path) as file:
        while text := whole_lines(file):
            if lines := list(filter(bytes.strip, text.encode().splitlines())):
                yield lines


def _rows(path: Path, layout: LineLayout) -> Iterator[Block]:
    begun, strays = False, list[bytes]()
    for lines in _chunks(path):
        if not strays and (table := layout.parse_all(lines)) is not None:
            begun = True
            yield table
            continue
        rows = []
        for line in lines:
            if (row := layout.parse(line)) is None:
                strays = [*strays[:_MAX_STRAY_LINES], line]
                continue
            if begun and len(strays) > _MAX_STRAY_LINES:
                raise JudderError(
                    f"the samples break off at {strays[0][:40].decode(errors='replace')!r}; "
                    "use an unbroken part"
                )
            begun, strays = True, []
            rows.append(row)
        yield np.array(rows).reshape(-1, layout.columns)
