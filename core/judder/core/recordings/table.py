"""Columns of equal length: which is the time, which are signals, and which are neither."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from judder.core.recordings.contents import (
    SPECTRUM,
    SPEED,
    TEMPERATURE,
    TIME,
    Block,
    Column,
    Contents,
)
from judder.core.recordings.names import (
    HZ_PER,
    SECONDS_PER,
    Facts,
    letters,
    says_vibration,
    split_unit,
)
from judder.core.recordings.shapes import is_pulse_train, is_ramp, is_straight

TIME_OF_DAY = "h:m:s"  # the unit of a column of clock readings, given as seconds since midnight

_DAY_S = 86400
_CLOCK_FIELD_S = np.array([3600, 60, 1, 1e-6])
_TIME = re.compile(r"t|ts|time|times|timestamp|datetime|elapsed(time)?|xvalue|zeit|temps|tiempo")
_FREQUENCY = re.compile(r"f$|freq|order")
_COUNTER = re.compile(r"index|idx|n|no|nr|i|id|row|count|counter|sample(s|no|number|index)?")
_OTHER = re.compile(
    r"date|day|label|class|fault|status|marker|event|(machine|asset)(id)?|(sensor|device|run)id"
    r"|(load|torque)\d*"
)
_TEMPERATURE = re.compile(r"(temperature|temp)\d*")
_DEGREES = re.compile(r"(°|deg ?)[cf]")
# Names that only hint at another quantity: `motor_current`, but also `vibration_at_high_pressure`.
_OTHER_QUANTITY = re.compile(
    r"force|current|pressure|torque|temp|tach|keyphasor|trigger|gyr|magnet|strain|sound|microphone"
)

Read = Callable[[Sequence[int]], Iterator[Block]]


def from_table(
    columns: Sequence[Column], head: Sequence[Block], read: Read, facts: Facts
) -> Contents:
    """Classify columns by their names and by `head`, the first values of each."""
    columns = [
        replace(column, unit=column.unit or split_unit(column.name)[1]) for column in columns
    ]
    roles = [
        column.not_signal or _role(column, values, alone=len(columns) == 1)
        for column, values in zip(columns, head, strict=True)
    ]
    clock = _clock_fields(head)
    roles[: len(clock)] = [TIME] * len(clock)
    if not clock and TIME in roles:
        # A logger may put the computer's coarse time beside the sensor's exact one.
        times = [i for i, role in enumerate(roles) if role == TIME]
        at = max(times, key=lambda i: len(np.unique(head[i])))
        clock = {at: _seconds_per(columns[at], head[at])}
    if SPECTRUM in roles and not clock:
        roles = [SPECTRUM] * len(roles)
    wraps = len(clock) > 1 or any(columns[i].unit == TIME_OF_DAY for i in clock)

    def seconds() -> Iterator[Block]:
        previous = np.empty(0)
        for block in filter(np.size, read(list(clock))):
            times = np.array(list(clock.values())) @ block
            if not previous.size:  # a logger may write its first rows before it has a time
                times = times[np.isfinite(times).argmax() :]
            if wraps:
                times = np.unwrap(np.concatenate([previous, times]), period=_DAY_S)[len(previous) :]
            previous = times[-1:]
            yield times

    for column, values, role in zip(columns, head, roles, strict=True):
        if role == SPEED and _is_rpm(column) and len(values):
            facts = facts.told("rpm", float(np.median(values)))
    timed = seconds if clock else None
    return Contents(
        [
            replace(
                column,
                rate_hz=column.rate_hz or facts.rate_hz,
                unit=column.unit or facts.unit,
                seconds=timed,
                not_signal=role,
                unlikely=_is_unlikely(column, values),
                head=values,
            )
            for column, role, values in zip(columns, roles, head, strict=True)
        ],
        read,
        facts.rpm,
    )


def _role(column: Column, values: Block, alone: bool) -> str | None:
    """What a column is, if not a signal."""
    stem, unit = letters(split_unit(column.name)[0]), (column.unit or "").casefold()
    finite = values[np.isfinite(values)]
    ramp = is_ramp(finite)
    rising = ramp or bool(np.all(np.diff(finite.astype(float)) >= 0))
    if unit == TIME_OF_DAY or (rising and (_TIME.fullmatch(stem) or unit in SECONDS_PER)):
        return TIME
    if ramp and not alone and (unit in HZ_PER or _FREQUENCY.match(stem)):
        return SPECTRUM
    if _is_rpm(column) or stem == "speed":
        return SPEED
    if (rising and _COUNTER.fullmatch(stem)) or (ramp and not alone and _whole(values)):
        return "a counter"
    if ramp and not unit and (not alone or is_straight(finite)):
        return TIME
    if _DEGREES.fullmatch(unit) or (_TEMPERATURE.fullmatch(stem) and not unit):
        return TEMPERATURE
    return "not an acceleration" if _OTHER.fullmatch(stem) and not unit else None


def _is_unlikely(column: Column, values: Block) -> bool:
    name = column.name.casefold()
    other = _OTHER_QUANTITY.search(name) and not says_vibration(name)
    return bool(other) or is_pulse_train(values)


def _seconds_per(column: Column, values: Block) -> float:
    """By the unit; or, for Unix time, by the one unit that puts it between 2001 and 2286."""
    if (unit := (column.unit or "").casefold()) in SECONDS_PER:
        return SECONDS_PER[unit]
    first = next(iter(values[np.isfinite(values)]), 0)
    return next((step for step in (1e-3, 1e-6, 1e-9) if 1e9 < first * step < 1e10), 1.0)


def _is_rpm(column: Column) -> bool:
    return "rpm" in f"{column.name} {column.unit}".casefold()


def _whole(values: Block) -> bool:
    return bool(np.all(values == np.round(values)))


def _clock_fields(head: Sequence[Block]) -> dict[int, float]:
    """Seconds per unit of the first four columns, if they are hour, minute, second, microsecond."""
    if len(head) <= len(_CLOCK_FIELD_S) or len({len(values) for values in head[:4]}) > 1:
        return {}
    fields = np.stack(head[:4])
    in_range = np.all((fields >= 0) & (fields <= [[23], [59], [60], [1e6]]))
    if in_range and _whole(fields[:3]) and is_ramp(_CLOCK_FIELD_S @ fields):
        return dict(enumerate(_CLOCK_FIELD_S))
    return {}
