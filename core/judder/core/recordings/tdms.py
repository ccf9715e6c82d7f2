"""NI's TDMS files, scaled as their properties say and read in parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from nptdms import TdmsFile

from judder.core.recordings.contents import HEAD_ROWS, SPECTRUM, Block, Column, Contents, in_blocks
from judder.core.recordings.names import HZ_PER, Facts
from judder.core.recordings.table import from_table
from judder.core.recordings.timing import rate_from_step


def read(path: Path) -> Contents:
    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        with TdmsFile.open(path) as file:
            channels = _channels(file)
            yield from in_blocks([channels[i] for i in indices])

    with TdmsFile.open(path) as file:
        channels = _channels(file)
        uses = Counter(channel.name for channel in channels)
        stated = [_column(channel, uses[channel.name] > 1) for channel in channels]
        facts = Facts()
        for name, value in file.properties.items():
            facts = facts.told(name, value) if isinstance(value, int | float) else facts
        return from_table(stated, [channel[:HEAD_ROWS] for channel in channels], blocks, facts)


def _channels(file: Any) -> list[Any]:
    every = [channel for group in file.groups() for channel in group.channels()]
    return [channel for channel in every if len(channel) and channel.dtype.kind in "fiu"]


def _column(channel: Any, shares_name: bool) -> Column:
    stated = channel.properties
    return Column(
        f"{channel.group_name}/{channel.name}" if shares_name else channel.name,
        rate_from_step(float(stated.get("wf_increment", 0))),
        stated.get("unit_string") or stated.get("NI_UnitDescription") or None,
        not_signal=SPECTRUM if str(stated.get("wf_xunit_string")).lower() in HZ_PER else None,
        length=len(channel),
    )
