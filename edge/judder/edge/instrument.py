"""Instrument health per NAMUR NE 107: can this frame of samples be believed?

A finding makes the verdict `unavailable`, so each check asks for something that a machine cannot
do to a sound sensor, however coarse, noisy or hard hit that sensor is.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from judder.core.signal import Floats

PARTS = 8  # a lasting fault shows in most eighths of a frame; a hammer blow does not
MIN_SAMPLES = 32  # fewer give no statistics

FLAT_RMS_G = 1e-7  # a tenth of the noise of a seismic accelerometer
MAX_RMS_G = 50.0  # the whole range of the usual 100 mV/g sensor
MAX_OFFSET_G = 8.0  # gravity and a poor zero stay under this; gravity in m/s2 does not

STUCK_S = 0.025  # longer than a blow holds a sensor at its rail
STUCK_SAMPLES = 25
LIVELY_QUANTA = 3.5  # steps this large are signal, not a converter's last bit

CLIPPED_SHARE = 0.02  # under this, levels and defect lines are still nearly right
RAIL_WIDTH = 0.005  # of the span: a rail is blurred by noise added after it
RAIL_PILE_UP = 6.0  # a pure tone dwells 2.4 times longer at its peak than just below
NEAR_FULL_SCALE = 0.98

DRIFT_S = 0.25  # means over this long keep what lies below about 2 Hz
DRIFT_G = 0.05  # 39 mm/s at 2 Hz, which no machine survives
DRIFT_SHARE = 0.45  # of the RMS; a tone at 3 Hz or more leaks at most 0.3 into the means

MAINS_HZ = (50.0, 60.0)
MAINS_REPEAT_S = 0.1  # whole cycles of either
MAINS_TOLERANCE_HZ = 0.055  # grids hold 0.05 Hz; a two-pole motor slips by more
HUM_SHARE = 0.95
HUM_MIN_G = 0.003  # a sound sensor on a stopped machine may pick up this much
HUM_MIN_S = 0.5  # a shorter frame cannot tell the grid from a slipping motor

FILLED_SHARE = 0.005
FILLED_EXCESS = 4.0  # by chance, a step of zero is half as common as a step of one bit

COPY_RESIDUAL = 0.01  # two sensors never agree this well, sample by sample


class Status(IntEnum):
    OK = 0
    FAILURE = 1
    FUNCTION_CHECK = 2
    OUT_OF_SPEC = 3
    MAINTENANCE = 4


@dataclass(frozen=True)
class Health:
    status: Status = Status.OK
    reason: str = ""


def inspect(frame: Floats, rate_hz: float, full_scale_g: float | None = None) -> list[Health]:
    """The health of each channel of `frame`, (channels, n) in g with its offset."""
    found = []
    sound: list[_Channel] = []
    for row in frame:
        health = _unusable(row)
        if health is None and len(row) >= MIN_SAMPLES:
            channel = _Channel(row, rate_hz, full_scale_g)
            health = next(filter(None, (check(channel) for check in _CHECKS)), None)
            health = health or _copy(channel, sound)
            if health is None:
                sound.append(channel)
        found.append(health or Health())
    return found


class _Channel:
    """One channel of a frame, with the statistics that several checks share."""

    def __init__(self, samples: Floats, rate_hz: float, full_scale_g: float | None) -> None:
        self.samples = samples
        self.rate_hz = rate_hz
        self.full_scale_g = full_scale_g
        self.low, self.high = samples.min(), samples.max()
        self.mean = samples.mean()
        self.centred = samples - self.mean
        self.rms = float(np.sqrt(self.centred @ self.centred / len(samples)))
        self.steps = samples[1:] - samples[:-1]
        self.repeats = self.steps == 0

    @cached_property
    def quanta(self) -> Floats:
        """The smallest step in each part of the frame: the converter's resolution, or more."""
        sizes = _parts(np.abs(self.steps))
        return np.where(sizes > 0, sizes, np.inf).min(axis=1)  # type: ignore[no-any-return]


def _parts(values: np.ndarray, count: int = PARTS) -> np.ndarray:
    return values[: len(values) // count * count].reshape(count, -1)


def _unusable(samples: Floats) -> Health | None:
    peak = np.abs(samples).max(initial=0)
    if not np.isfinite(peak):
        return Health(Status.FAILURE, "samples are NaN or infinite; check the sensor's driver")
    if peak > 1e9:  # the squares below would overflow
        return Health(Status.OUT_OF_SPEC, f"implausible level of {peak:.3g} g; check the format")
    return None


def _flat(channel: _Channel) -> Health | None:
    if channel.high > channel.low and channel.rms > FLAT_RMS_G:
        return None
    return Health(Status.FAILURE, f"flat line at {channel.mean:.3g} g; check sensor and cable")


def _clipping(channel: _Channel) -> Health | None:
    samples = channel.samples
    clipped = _on_rail(channel.centred, channel.high - channel.mean, channel.high - channel.low)
    clipped |= _on_rail(-channel.centred, channel.mean - channel.low, channel.high - channel.low)
    if channel.full_scale_g:
        clipped |= np.abs(samples) >= NEAR_FULL_SCALE * channel.full_scale_g
    share = np.count_nonzero(clipped) / len(samples)
    if share < CLIPPED_SHARE or np.median(_parts(clipped).mean(axis=1)) < CLIPPED_SHARE / 2:
        return None
    return Health(
        Status.OUT_OF_SPEC,
        f"clipping in {share:.0%} of samples; the machine may be violent, or the range too small",
    )


def _on_rail(centred: Floats, peak: float, span: float) -> np.ndarray:
    """Marks the samples at the top, if they pile up there as those of no waveform do."""
    width = RAIL_WIDTH * span
    top = centred >= peak - width
    count = np.count_nonzero(top)
    if count > CLIPPED_SHARE / 4 * len(centred):
        below = centred[~top].max()
        beside = np.count_nonzero(centred >= below - width) - count
        if count > RAIL_PILE_UP * beside and peak > 2 * (peak - below):
            return top
    return np.zeros_like(top)


def _stuck(channel: _Channel) -> Health | None:
    """A coarse sensor also rests on one value, but it sinks into the rest; a stuck one stops."""
    shortest = max(STUCK_SAMPLES, STUCK_S * channel.rate_hz)
    if np.count_nonzero(channel.repeats) < shortest:
        return None
    edges = np.flatnonzero(np.diff(channel.repeats, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    longest = np.argmax(ends - starts)
    start, end = starts[longest], ends[longest]
    if end - start < shortest:
        return None
    lively = np.abs(channel.steps) > LIVELY_QUANTA * channel.quanta.min()
    # With nothing before the run, all that follows must be lively: a blow dies away.
    around = lively[max(0, start - 16) : start] if start >= 4 else lively[end:]
    if len(around) == 0 or around.mean() < 0.5:
        return None
    return Health(
        Status.FAILURE,
        f"stuck at {channel.samples[start]:.3g} g for {(end - start) / channel.rate_hz:.2f} s; "
        "check sensor and cable",
    )


def _implausible(channel: _Channel) -> Health | None:
    remedy = "check the unit and the sensitivity"
    if channel.rms > MAX_RMS_G and np.median(_parts(channel.centred).std(axis=1)) > MAX_RMS_G:
        return Health(Status.OUT_OF_SPEC, f"implausible level of {channel.rms:.3g} g RMS; {remedy}")
    if abs(channel.mean) > MAX_OFFSET_G:
        return Health(Status.OUT_OF_SPEC, f"implausible offset of {channel.mean:.3g} g; {remedy}")
    return None


def _ski_slope(channel: _Channel) -> Health | None:
    count = int(len(channel.samples) / channel.rate_hz / DRIFT_S)
    if count < 2:
        return None
    drift = _parts(channel.centred, count).mean(axis=1).std()
    if drift < max(DRIFT_G, DRIFT_SHARE * channel.rms):
        return None
    return Health(
        Status.OUT_OF_SPEC,
        f"ski-slope: {drift:.2g} g of drift below 2 Hz; let the sensor settle, or check its mount",
    )


def _hum(channel: _Channel) -> Health | None:
    centred, lag = channel.centred, round(MAINS_REPEAT_S * channel.rate_hz)
    duration_s = len(centred) / channel.rate_hz
    if duration_s < HUM_MIN_S or channel.rms < HUM_MIN_G:
        return None
    # Hum repeats itself, which one product shows; most frames need no transform.
    if centred[lag:] @ centred[:-lag] < 0.9 * channel.rms**2 * (len(centred) - lag):
        return None
    spectrum = np.fft.rfft(centred)
    size = np.abs(2 * spectrum[1:-1] - spectrum[:-2] - spectrum[2:])  # Hann window, from bin 1
    peak = int(np.argmax(size[1:-1])) + 1
    left, middle, right = size[peak - 1 : peak + 2]
    tone_bin = peak + 1 + 2 * (right - left) / (left + 2 * middle + right)
    mains_hz = min(MAINS_HZ, key=lambda hz: abs(hz - tone_bin / duration_s))
    if abs(tone_bin / duration_s - mains_hz) > MAINS_TOLERANCE_HZ:
        return None
    harmonics = np.rint(np.arange(tone_bin, len(size) - 2, tone_bin)[:40]).astype(int) - 1
    if np.square(size[harmonics[:, None] + np.arange(-2, 3)]).sum() < HUM_SHARE * (size @ size):
        return None
    return Health(Status.FAILURE, f"only {mains_hz:g} Hz mains hum; check for an open cable")


def _filled(channel: _Channel) -> Health | None:
    """Lost samples that a driver replaced with zeros or with the sample before."""
    samples = channel.samples
    for filler, values in (("zeros", samples[1:]), ("repeats", channel.steps)):
        marked = values == 0
        if np.count_nonzero(marked) < FILLED_SHARE * len(samples):
            continue
        marked &= (samples[1:] > channel.low) & (samples[1:] < channel.high) | (filler == "zeros")
        quanta = channel.quanta[:, None]
        counts = _parts(marked).sum(axis=1)
        by_chance = (_parts(np.abs(values)) < 1.5 * quanta).sum(axis=1) - _parts(values == 0).sum(1)
        if (counts <= FILLED_EXCESS * (by_chance / 2 + 1)).any():
            continue
        lively = (_parts(np.abs(channel.steps)) > LIVELY_QUANTA * quanta).mean(axis=1)
        bends = np.abs(np.diff(channel.steps))
        if lively.min() > 0.2 and bends[marked[:-1]].mean() > 0.25 * bends.mean():
            return Health(
                Status.OUT_OF_SPEC,
                f"{marked.mean():.0%} of samples are missing, filled with {filler}; check the link",
            )
    return None


def _copy(channel: _Channel, earlier: list[_Channel]) -> Health | None:
    """The same signal, at any gain, as on an earlier channel."""
    for other in earlier:
        a, b = channel.steps[:256], other.steps[:256]
        if float(a @ b) ** 2 < (1 - COPY_RESIDUAL) * float(a @ a) * float(b @ b):
            continue
        gain = (channel.steps @ other.steps) / (other.steps @ other.steps)
        if np.abs(channel.steps - gain * other.steps).mean() < (
            COPY_RESIDUAL * np.abs(channel.steps).mean()
        ):
            return Health(Status.OUT_OF_SPEC, "duplicate of another channel; check the wiring")
    return None


_CHECKS = (_flat, _clipping, _stuck, _ski_slope, _implausible, _hum, _filled)
