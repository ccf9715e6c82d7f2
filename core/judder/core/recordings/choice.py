"""Which of a file's columns to read: those that the user names, or else the likeliest."""

import re
from collections.abc import Callable, Sequence

from judder.core import units
from judder.core.errors import JudderError
from judder.core.recordings.contents import SPEED, TEMPERATURE, Column
from judder.core.recordings.names import says_vibration, split_unit

_MAX_NAMES_SHOWN = 8


def likeliest(columns: Sequence[Column], count: int | None, any_unit: bool) -> list[int]:
    """The first `count` channels of vibration; with None, every signal in the file's order."""
    signals = [i for i, column in enumerate(columns) if not column.not_signal]
    if not signals:
        found = f"{columns[0].name!r} is {columns[0].not_signal}" if columns else "no samples"
        raise JudderError(f"holds no waveform ({found}); export the acceleration against time")
    if not any_unit:  # a force or a pressure beside an acceleration is passed over
        signals = [i for i in signals if units.is_known(columns[i].unit or "g")] or signals
    likely = [i for i in signals if not columns[i].unlikely] or signals
    likely.sort(key=lambda i: not says_vibration(columns[i].name))
    chosen = signals if count is None else likely
    return [i for i in chosen if columns[i].pairs_with(columns[likely[0]])][:count]


def is_companion(column: Column) -> bool:
    """Whether it is a tacho's pulses or a temperature, which a source may carry as they are."""
    return column.not_signal == TEMPERATURE or (column.not_signal == SPEED and column.unlikely)


def find(columns: Sequence[Column], wanted: str | int, companions: bool) -> int:
    text = str(wanted).strip()
    names = [column.name for column in columns]
    by_index = text.isdecimal() and int(text) < len(columns)
    found = [int(text)] if by_index else _named(names, text)
    found = found or _named([column.alias for column in columns], text)
    if len(found) != 1:
        listed = [f"{i} ({names[i]})" if names[i] != str(i) else str(i) for i in range(len(names))]
        shown = [listed[i] for i in found] or listed
        raise JudderError(
            f"has {'more than one' if found else 'no'} channel {wanted!r}; choose from "
            + ", ".join(shown[:_MAX_NAMES_SHOWN])
            + (f" ... {len(names) - 1}" if len(shown) > _MAX_NAMES_SHOWN else "")
        )
    column = columns[found[0]]
    if (what := column.not_signal) and not (companions and is_companion(column)):
        raise JudderError(f"channel {wanted!r} is {what}; choose another (--channel, or channels:)")
    return found[0]


def _named(names: Sequence[str], text: str) -> list[int]:
    """The closest matches: exact; in any case; without the unit; as whole words of the name."""
    words = re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])", re.IGNORECASE)
    tests: list[Callable[[str], object]] = [
        lambda name: name == text,
        lambda name: name.casefold().split() == text.casefold().split(),
        lambda name: split_unit(name)[0].casefold() == text.casefold(),
        lambda name: not text.isdecimal() and words.search(name),
    ]
    matches = ([i for i, name in enumerate(names) if test(name)] for test in tests)
    return next(filter(None, matches), [])
