"""Universal File Format, data set 58: text or binary, one channel per set."""

from collections.abc import Iterator, Sequence
from pathlib import Path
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

MAX_MB = 200  # pyuff holds about five times a set's size

_FUNCTION_SET = 58
_TIME_FUNCTIONS = (0, 1)  # "general or unknown", and "time response"
_FREQUENCY_AXIS = 18
_REAL_VALUES = (2, 4)
_QUANTITIES = {8: "displacement", 11: "velocity", 13: "force", 15: "pressure", 21: "sound pressure"}


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "a UFF file")
    file = pyuff.UFF(str(path))
    sets = [i for i, kind in enumerate(file.get_set_types()) if kind == _FUNCTION_SET]
    if not sets:
        raise JudderError("holds no whole data set 58; export the time record as UFF58")

    def values(at: int) -> Block:
        function = file.read_sets(at)
        if len(function["data"]) < function["num_pts"]:
            raise EOFError(f"{len(function['data'])} of {function['num_pts']} samples")
        data: Block = function["data"][: function["num_pts"]]
        return data

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        return in_blocks([values(sets[i]) for i in indices])

    return Contents([_column(file, at, i) for i, at in enumerate(sets)], blocks)


def _column(file: Any, at: int, index: int) -> Column:
    header = file.read_sets(at, header_only=True)

    def stated(key: str) -> str:
        text: str = header.get(key, "").strip()
        return "" if text.upper() == "NONE" else text

    timed = (
        header["func_type"] in _TIME_FUNCTIONS
        and header["abscissa_spec_data_type"] != _FREQUENCY_AXIS
        and header["ord_data_type"] in _REAL_VALUES
    )
    step_s = header["abscissa_inc"] * (1e-3 if stated("abscissa_axis_units_lab") == "ms" else 1)
    # pyuff reads UTF-8, and the one other character that a unit holds is Latin-1's superscript 2.
    unit = stated("ordinate_axis_units_lab").replace("\N{REPLACEMENT CHARACTER}", "²")
    return Column(
        stated("id1") or stated("rsp_ent_name") or str(index),
        rate_from_step(step_s) if header["abscissa_spacing"] else None,
        unit or _QUANTITIES.get(header["ordinate_spec_data_type"]),
        None if header["abscissa_spacing"] else lambda: [file.read_sets(at)["x"]],
        None if timed else SPECTRUM,
        header["num_pts"],
    )
