"""A file's contents with the user's options applied: chosen channels, one rate, values in g."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from judder.core import units
from judder.core.dsp.signal import Floats, Signal
from judder.core.errors import JudderError
from judder.core.recordings.contents import Column, Contents
from judder.core.recordings.formats import read_contents
from judder.core.recordings.names import split_unit
from judder.core.recordings.timing import GIVE_RATE, rate_from_times

RATE_RANGE_HZ = (100.0, 2e6)  # below: a trend log, not a waveform; above: no accelerometer
MAX_SIGNAL_SAMPLES = 1 << 28  # 1 GB as float32; `blocks` has no such limit
_MAX_NAMES_SHOWN = 8


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. The rate and unit override the file's own.

    With no `channels` named, the first `count` signal channels are read (None: all of them).
    """

    rate_hz: float | None = None
    unit: str | None = None
    sensitivity_mv_per_g: float | None = None
    channels: tuple[str | int, ...] = ()
    count: int | None = 1
    counts_per_g: float | None = None


class Recording:
    """Some channels of one file. The samples are read on demand, as often as asked."""

    def __init__(self, path: Path, contents: Contents, options: ReadOptions) -> None:
        self.path = path
        self.rpm = contents.rpm
        self._read = contents.read
        self._indices = _choose(contents.columns, options)
        columns = [contents.columns[i] for i in self._indices]
        self.channels = tuple(column.name for column in columns)
        scales = [_g_per_value(column, options) for column in columns]
        self.scaled = None not in scales
        """The file or the options state the unit. If not, the values are as stored."""
        self._g_per_value = np.array([[scale or 1.0] for scale in scales])
        self.rate_hz = _rate_hz(columns, options)

    def blocks(self) -> Iterator[Floats]:
        """The samples in order, as float32 (channels, n) arrays in g. A missing one is NaN."""
        with _naming(self.path):
            empty = True
            for block in self._read(self._indices):
                if block.size:
                    empty = False
                    with np.errstate(over="ignore", invalid="ignore"):
                        in_g = (block * self._g_per_value).astype(np.float32, order="C")
                    yield in_g
            if empty:
                raise JudderError("holds no samples; record it again")

    def signal(self) -> Signal:
        """All the samples at once."""
        blocks, total = [], 0
        for block in self.blocks():
            blocks.append(block)
            total += block.size
            if total > MAX_SIGNAL_SAMPLES:
                raise JudderError(
                    f"{self.path}: over {MAX_SIGNAL_SAMPLES:,} samples is too long to hold at "
                    "once; use a shorter part, or replay it as a file source"
                )
        return Signal(np.concatenate(blocks, axis=1), self.rate_hz)


def open_recording(path: str | Path, options: ReadOptions = ReadOptions()) -> Recording:
    """Open a recording in any supported format, or raise a JudderError that names the file."""
    path = Path(path)
    with _naming(path):
        return Recording(path, read_contents(path), options)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except JudderError as error:
        raise JudderError(f"{path}: {error}") from error
    except OSError as error:
        if error.errno is None:
            raise _damaged(path, error) from error
        raise JudderError(
            f"{path}: {error.strerror}; check the path and its permissions"
        ) from error
    except Exception as error:  # on a damaged file, the format libraries raise every kind
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> JudderError:
    cause = " ".join(str(error).replace(str(path), path.name).split())[:120]
    return JudderError(f"{path}: damaged or cut short ({cause}); copy or export it again")


def _choose(columns: Sequence[Column], options: ReadOptions) -> list[int]:
    if options.channels:
        return [_find(columns, wanted) for wanted in options.channels]
    signals = [i for i, column in enumerate(columns) if not column.not_signal]
    if not signals:
        found = f"{columns[0].name!r} is {columns[0].not_signal}" if columns else "no samples"
        raise JudderError(f"holds no waveform ({found}); export the acceleration against time")
    if options.unit is None:  # a force or a temperature beside an acceleration is passed over
        signals = [i for i in signals if units.is_known(columns[i].unit or "g")] or signals
    first = columns[signals[0]]
    return [i for i in signals if columns[i].pairs_with(first)][: options.count]


def _find(columns: Sequence[Column], wanted: str | int) -> int:
    text = str(wanted).strip()
    names = [column.name for column in columns]
    by_index = text.isdecimal() and int(text) < len(columns)
    found = [int(text)] if by_index else _named(names, text)
    if len(found) != 1:
        listed = [f"{i} ({names[i]})" if names[i] != str(i) else str(i) for i in range(len(names))]
        shown = [listed[i] for i in found] or listed
        raise JudderError(
            f"has {'more than one' if found else 'no'} channel {wanted!r}; choose from "
            + ", ".join(shown[:_MAX_NAMES_SHOWN])
            + (f" ... {len(names) - 1}" if len(shown) > _MAX_NAMES_SHOWN else "")
        )
    if what := columns[found[0]].not_signal:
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


def _rate_hz(columns: Sequence[Column], options: ReadOptions) -> float:
    if not all(column.pairs_with(columns[0]) for column in columns):
        raise JudderError("the chosen channels differ in rate or length; read them one at a time")
    rate_hz = columns[0].rate_hz if options.rate_hz is None else options.rate_hz
    if rate_hz is None and columns[0].seconds:
        rate_hz = rate_from_times(columns[0].seconds())
    if rate_hz is None:
        raise JudderError(f"states no sample rate; {GIVE_RATE}")
    low, high = RATE_RANGE_HZ
    if not low <= rate_hz <= high:
        raise JudderError(
            f"a rate of {rate_hz:g} Hz is outside {low:g} to {high:,.0f} Hz; {GIVE_RATE}"
        )
    return float(rate_hz)


def _g_per_value(column: Column, options: ReadOptions) -> float | None:
    stated = units.Scale(options.unit, options.sensitivity_mv_per_g, options.counts_per_g)
    try:
        return stated.g_per_value(column.unit)
    except JudderError as error:
        raise JudderError(f"channel {column.name!r}: {error}") from error
