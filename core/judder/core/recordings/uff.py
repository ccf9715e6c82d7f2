"""Universal File Format, data set 58: text or binary, one channel per set."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyuff

from judder.core.errors import JudderError
from judder.core.recordings.contents import (
    SPECTRUM,
    Block,
    Column,
    Contents,
    check_size,
    in_blocks,
)
from judder.core.recordings.timing import rate_from_step
from judder.core.text import open_text
from judder.core.units import g_per_unit

MAX_MB = 200  # pyuff holds about five times a set's size

_FUNCTION_SET = 58
_UNITS_SET = 164
_UNITS = ("m/s2", "cm/s2", "mm/s2", "in/s2", "ft/s2")
_ACCELERATION = 12
_BINARY_SET = re.compile(rb"\n    58[bB]")
_TIME_FUNCTIONS = (0, 1)  # "general or unknown", and "time response"
_FREQUENCY_AXIS = 18
_REAL_VALUES = (2, 4)
_QUANTITIES = {8: "displacement", 11: "velocity", 13: "force", 15: "pressure", 21: "sound pressure"}


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "a UFF file")
    with _opened(path) as file:
        kinds = file.get_set_types()
        sets = [i for i, kind in enumerate(kinds) if kind == _FUNCTION_SET]
        headers = [file.read_sets(at, header_only=True) for at in sets]
        systems = [file.read_sets(i) for i, kind in enumerate(kinds) if kind == _UNITS_SET]
    if not sets:
        raise JudderError("holds no whole data set 58; export the time record as UFF58")

    def series(axis: str, indices: Sequence[int]) -> list[Block]:
        with _opened(path) as file:
            return [_whole(file.read_sets(sets[i]), axis) for i in indices]

    unit = _acceleration_unit(systems[0]["length"]) if systems else None
    return Contents(
        [_column(header, i, partial(series, "x", [i]), unit) for i, header in enumerate(headers)],
        lambda indices: in_blocks(series("data", indices)),
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """pyuff takes only a path, and trips on spaces at the ends of lines: it gets a tidy copy."""
    if _BINARY_SET.search(path.read_bytes()):
        yield pyuff.UFF(str(path))
        return
    # pyuff counts a line's end towards its last field, so CR LF stands in for that field's padding.
    with open_text(path) as file, NamedTemporaryFile("w", encoding="utf-8") as copy:
        copy.writelines(line.rstrip() + "\r\n" for line in file)
        copy.flush()
        yield pyuff.UFF(copy.name)


def _whole(function: dict[str, Any], axis: str) -> Block:
    values: Block = function[axis]
    if len(values) < function["num_pts"]:
        raise EOFError(f"{len(values)} of {function['num_pts']} samples")
    return values[: function["num_pts"]]


def _acceleration_unit(lengths_per_m: float) -> str | None:
    """Data set 164 gives the file's unit of length by how many of it make a metre."""
    ratios = {unit: lengths_per_m * g_per_unit(unit) / g_per_unit("m/s2") for unit in _UNITS}
    return next((unit for unit, ratio in ratios.items() if abs(ratio - 1) < 0.001), None)


def _column(
    header: dict[str, Any], index: int, seconds: Callable[[], list[Block]], file_unit: str | None
) -> Column:
    def stated(key: str) -> str:
        text: str = header.get(key, "").strip()
        return "" if text.upper() == "NONE" else text

    timed = (
        header["func_type"] in _TIME_FUNCTIONS
        and header["abscissa_spec_data_type"] != _FREQUENCY_AXIS
        and header["ord_data_type"] in _REAL_VALUES
    )
    quantity = header["ordinate_spec_data_type"]
    step_s = header["abscissa_inc"] * (1e-3 if stated("abscissa_axis_units_lab") == "ms" else 1)
    # A binary set's header is read as UTF-8; the one other character in a unit is Latin-1's ².
    unit = stated("ordinate_axis_units_lab").replace("\N{REPLACEMENT CHARACTER}", "²")
    return Column(
        stated("id1") or stated("rsp_ent_name") or str(index),
        rate_from_step(step_s) if header["abscissa_spacing"] else None,
        unit or (file_unit if quantity == _ACCELERATION else _QUANTITIES.get(quantity)),
        None if header["abscissa_spacing"] else seconds,
        None if timed else SPECTRUM,
        header["num_pts"],
    )
