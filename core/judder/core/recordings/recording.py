"""A file's contents with the user's options applied: chosen channels, one rate, values in g."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from judder.core import units
from judder.core.dsp.signal import Floats, Signal
from judder.core.errors import JudderError
from judder.core.recordings.choice import find, likeliest
from judder.core.recordings.contents import Column, Contents
from judder.core.recordings.formats import read_contents
from judder.core.recordings.gravity import misread_gravity
from judder.core.recordings.timing import GIVE_RATE, rate_from_times

# Below: a trend log, not a waveform (a nominal 100 Hz may run slow). Above: no accelerometer.
RATE_RANGE_HZ = (90.0, 2e6)
MAX_SIGNAL_SAMPLES = 1 << 28  # 1 GB as float32; `blocks` has no such limit


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file. The rate and unit override the file's own.

    With no `channels` named, the first `count` signal channels are read (None: all of them).
    `full_scale_g` scales integer audio. With `companions`, `channels` may name a tacho or a
    temperature, whose values are left as they are.
    """

    rate_hz: float | None = None
    unit: str | None = None
    sensitivity_mv_per_g: float | None = None
    channels: tuple[str | int, ...] = ()
    count: int | None = 1
    counts_per_g: float | None = None
    full_scale_g: float | None = None
    companions: bool = False


class Recording:
    """Some channels of one file. The samples are read on demand, as often as asked."""

    def __init__(self, path: Path, contents: Contents, options: ReadOptions) -> None:
        self.path = path
        self.rpm = contents.rpm
        self._read, self._columns = contents.read, contents.columns
        self._indices = [
            find(contents.columns, wanted, options.companions) for wanted in options.channels
        ] or likeliest(contents.columns, options.count, any_unit=options.unit is not None)
        columns = [contents.columns[i] for i in self._indices]
        self.channels = tuple(column.name for column in columns)
        scales = [_g_per_value(column, options) for column in columns]
        self.scaled = None not in scales
        """The file or the options state the unit. If not, the values are as stored."""
        self.g_per_value = tuple(scale or 1.0 for scale in scales)
        """What each channel's stored values are multiplied by."""
        self.rate_hz = _rate_hz(columns, options)

    @property
    def scale_advice(self) -> str:
        """What to say of a recording that is not `scaled`."""
        if self._columns[self._indices[0]].full_scale_counts:
            return (
                "the file states no unit, so there is no zone and no level alarm; give the "
                "sensor's range with --full-scale, or the unit of full scale with --unit"
            )
        return (
            "the file states no unit, so there is no zone and no level alarm; --unit gives them, "
            "as do --sensitivity for volts and --counts-per-g for counts"
        )

    @cached_property
    def concern(self) -> str:
        """Why the values cannot be in g, by the gravity on any of the sensor's axes; or ''."""
        first = self._columns[self._indices[0]]
        axes = [c for c in self._columns if not c.not_signal and c.unit == first.unit]
        heads = [c.head for c in axes if c.head is not None and c.head.size]
        return misread_gravity(heads) if heads and self.g_per_value[0] == 1 else ""

    def blocks(self) -> Iterator[Floats]:
        """The samples in order, as float32 (channels, n) arrays in g. A missing one is NaN."""
        with _naming(self.path):
            empty = True
            for block in self._read(self._indices):
                if block.size:
                    empty = False
                    yield units.to_g(block, self.g_per_value)
            if empty:
                raise JudderError("holds no samples; record it again")

    def signal(self, max_samples: int = MAX_SIGNAL_SAMPLES) -> Signal:
        """All the samples at once."""
        blocks, total = [], 0
        for block in self.blocks():
            blocks.append(block)
            total += block.size
            if total > max_samples:
                raise JudderError(
                    f"{self.path}: over {max_samples:,} samples is too long to hold at "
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


def _rate_hz(columns: Sequence[Column], options: ReadOptions) -> float:
    if not all(column.pairs_with(columns[0]) for column in columns):
        raise JudderError("the chosen channels differ in rate or length; read them one at a time")
    rate_hz = columns[0].rate_hz if options.rate_hz is None else options.rate_hz
    low, high = RATE_RANGE_HZ
    remedy = GIVE_RATE if options.rate_hz is None else "judder needs a waveform sampled within that"
    if rate_hz is None and columns[0].seconds:
        rate_hz = rate_from_times(columns[0].seconds())
        # Times that name no unit are taken as seconds; a logger may have meant a smaller one.
        for unit, per_s in (("microseconds", 1e6), ("milliseconds", 1e3)):
            if rate_hz and rate_hz < low <= rate_hz * per_s <= high:
                remedy = f"if the times are in {unit}, give --rate {rate_hz * per_s:g} (rate_hz:)"
    if rate_hz is None:
        raise JudderError(f"states no sample rate; {GIVE_RATE}")
    if not low <= rate_hz <= high:
        raise JudderError(
            f"a rate of {rate_hz:g} Hz is outside {low:g} to {high:,.0f} Hz; {remedy}"
        )
    return float(rate_hz)


def _g_per_value(column: Column, options: ReadOptions) -> float | None:
    """None if neither the file nor the options state it."""
    if column.not_signal:
        return 1.0
    stated = units.Scale(options.unit, options.sensitivity_mv_per_g, options.counts_per_g)
    try:
        if column.calibration:
            full_scale, unit = column.calibration
            return full_scale * units.g_per_unit(unit, options.sensitivity_mv_per_g)
        factor = stated.g_per_value(column.unit)
    except JudderError as error:
        raise JudderError(f"channel {column.name!r}: {error}") from error
    if not column.full_scale_counts or options.sensitivity_mv_per_g:
        return factor
    if options.counts_per_g:
        return column.full_scale_counts / options.counts_per_g
    if options.full_scale_g is not None and not 0 < options.full_scale_g < np.inf:
        raise JudderError("give the sensor's full scale in g as a number above 0")
    return options.full_scale_g or factor
