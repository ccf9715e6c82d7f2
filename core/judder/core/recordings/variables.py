"""Named arrays and nested structs, as MAT, HDF5 and NumPy files hold them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from judder.core.recordings.contents import (
    HEAD_ROWS,
    SPECTRUM,
    Block,
    Column,
    Contents,
    Series,
    check_channels,
    in_blocks,
)
from judder.core.recordings.names import Facts, split_unit
from judder.core.recordings.table import from_table

# Beside a waveform, an array this many times shorter than it is a list of settings or results.
_SETTINGS_RATIO = 100
_TITLE = re.compile(r"(channel_?)?name|label", re.IGNORECASE)


@dataclass(frozen=True)
class _Line:
    """One column or row of an array that may be on disk, along its longest axis."""

    array: Any
    index: int

    def __len__(self) -> int:
        return int(max(self.array.shape))

    def __getitem__(self, part: slice) -> Block:
        shape = self.array.shape
        along = int(np.argmax(shape))
        key = [part if i == along else min(self.index, n - 1) for i, n in enumerate(shape)]
        return np.asarray(self.array[tuple(key)])


@dataclass(frozen=True)
class _Found:
    column: Column
    series: Series
    in_matrix: bool


def from_variables(variables: Mapping[str, Any]) -> Contents:
    """Each vector is a channel, and so is each column of a matrix, in the file's order.

    A value is a mapping, a list, a string, or anything sliced like an array. A scalar or string
    that states a rate or a unit holds for its own struct and those within it. A rate holds
    everywhere if the file states no other; so does a unit that stands apart from the arrays.
    """
    stated: list[Facts] = []
    found = list(_walk(variables, "", Facts(), stated))
    speeds = [facts.rpm for facts in stated if facts.rpm]
    rates = {facts.rate_hz for facts in stated if facts.rate_hz}
    unclaimed = {facts.unit for facts in stated} - {None}
    if any(one.column.unit in unclaimed for one in found):
        unclaimed.clear()
    whole_file = Facts(_only(rates), None, _only(unclaimed))
    check_channels(len(found))
    longest = max((len(one.series) for one in found), default=0)
    by_length: dict[int, list[int]] = defaultdict(list)
    for i, one in enumerate(found):
        if len(one.series) * _SETTINGS_RATIO > longest:
            by_length[len(one.series)].append(i)

    columns: dict[int, Column] = {}
    for members in by_length.values():
        table = _as_table([found[i] for i in members], whole_file)
        speeds += [table.rpm] if table.rpm else []
        for i, column in zip(members, table.columns, strict=True):
            columns[i] = replace(column, name=found[i].column.name)

    # A separate time vector is no channel, so it takes no index ahead of one.
    order = sorted(columns, key=lambda i: (bool(columns[i].not_signal) > found[i].in_matrix, i))
    return Contents(
        [columns[i] for i in order],
        lambda indices: in_blocks([found[order[i]].series for i in indices]),
        speeds[0] if speeds else None,
    )


def _only(values: set[Any]) -> Any:
    return next(iter(values)) if len(values) == 1 else None


def _as_table(found: Sequence[_Found], facts: Facts) -> Contents:
    return from_table(
        [replace(one.column, name=one.column.name.rpartition(".")[2]) for one in found],
        [one.series[:HEAD_ROWS].real for one in found],
        lambda indices: in_blocks([found[i].series for i in indices]),
        facts,
    )


def _walk(
    struct: Mapping[str, Any], prefix: str, facts: Facts, stated: list[Facts]
) -> Iterator[_Found]:
    members = {name: value for name, value in struct.items() if not name.startswith("__")}
    for name, value in members.items():
        facts = _told(facts, name, value)
    stated.append(facts)
    arrays = [name for name, value in members.items() if _is_array(value)]
    title = next((v for k, v in members.items() if _TITLE.fullmatch(k) and isinstance(v, str)), "")
    for name, value in members.items():
        if (inner := _members(value)) is not None:
            yield from _walk(inner, f"{prefix}{name}.", facts, stated)
        elif name in arrays:
            path = (prefix + name).removesuffix(".")
            # One of a list of structs, each with a name and its data.
            titled = title and len(arrays) == 1 and prefix[-2:-1].isdigit()
            yield from _lines(title if titled else path, path, value, facts)


def _is_array(value: Any) -> bool:
    return hasattr(value, "dtype") and value.dtype.kind in "fiuc" and np.prod(value.shape) > 1


def _told(facts: Facts, name: str, value: Any) -> Facts:
    if hasattr(value, "shape") and np.prod(value.shape) == 1:
        value = np.asarray(value[...]).item()
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return facts.told(name, value)
    return facts.told(name, float(value)) if isinstance(value, int | float) else facts


def _members(value: Any) -> Mapping[str, Any] | None:
    """The parts of a struct, a cell array or a record array."""
    if isinstance(value, Mapping):
        return value
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {name: value[name] for name in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel())
    return {str(i): part for i, part in enumerate(value)} if isinstance(value, list) else None


def _lines(name: str, path: str, array: Any, facts: Facts) -> Iterator[_Found]:
    sizes = [n for n in array.shape if n > 1]
    unit = split_unit(name.rpartition(".")[2])[1] or facts.unit
    column = Column(name, facts.rate_hz, unit, length=max(sizes), alias=path)
    if array.dtype.kind == "c":
        column = replace(column, not_signal=f"complex: {SPECTRUM}")
    if len(sizes) > 2:
        column = replace(column, not_signal=f"an array of {len(sizes)} dimensions")
    if len(sizes) != 2:
        yield _Found(column, _Line(array, 0), in_matrix=False)
        return
    check_channels(min(sizes))
    for i in range(min(sizes)):
        yield _Found(
            replace(column, name=f"{name}[{i}]", alias=f"{path}[{i}]"),
            _Line(array, i),
            in_matrix=True,
        )
