"""Instrument health per NAMUR NE 107: can this frame of samples be believed?

A finding makes the verdict `unavailable`, so each check asks for something that a machine cannot
do to a sound sensor, however coarse, noisy or hard hit that sensor is.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from judder.core.signal import Floats

PARTS = 8  # a lasting fault shows in most eighths of a frame; a hammer blow does not
MIN_SAMPLES = 32  # fewer give no statistics

FLAT_RMS_G = 1e-7  # a tenth of the noise of a seismic accelerometer
MAX_RMS_G = 60.0  # the usual sensor ends at 50 g, and a real small motor has shown 52
MAX_WHITE_RMS_G = 8.0  # a machine that violent has resonances or impacts; bare noise has none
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

FILLED_SHARE = 0.005  # fewer add less noise than the sensor does
FILLED_SAMPLES = 2048  # of each quarter of a frame; enough to count them
FILLED_EXCESS = 4.0  # by chance, a step of zero is half as common as a step of one bit

SPLICE_SAMPLES = 4096  # the part that is searched for a period; the whole frame then confirms it
SPLICE_PERIODS = np.arange(7, 33)  # shorter ones look like a tone locked to the sample clock
COMMONEST_SPLICE = 9  # one in ten is tried on the whole frame, even if the search misses it
SPLICE_CONTRAST = 3.0  # tones and spikes disturb two places or more
SPLICE_SIGMAS = 8.0  # never by chance, in years of frames
# The lowest and highest harmonic of each period: splices raise both, a machine only the lowest.
_SPLICE_BINS = np.rint(
    SPLICE_SAMPLES / SPLICE_PERIODS * [np.ones_like(SPLICE_PERIODS), SPLICE_PERIODS // 2]
).astype(int)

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
    under_reads: bool = False
    """The true levels are higher than those measured, so a limit that these exceed is exceeded."""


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
        self.mean = _mean(samples)
        self.centred = samples - self.mean
        self.rms = float(np.sqrt(self.centred @ self.centred / len(samples)))
        self.steps = samples[1:] - samples[:-1]
        self.step_sizes = np.abs(self.steps)
        self.repeats = self.steps == 0


def _quantum(step_sizes: Floats) -> float:
    """The smallest step that is not zero: the converter's resolution, or more."""
    return float(np.where(step_sizes > 0, step_sizes, np.inf).min())


def _mean(values: Floats) -> Any:
    """Along the last axis. As a product it is several times as fast as `mean`."""
    return values @ np.full(values.shape[-1], 1 / values.shape[-1], values.dtype)


def _parts(values: np.ndarray, count: int = PARTS) -> np.ndarray:
    return values[: len(values) // count * count].reshape(count, -1)


def _unusable(samples: Floats) -> Health | None:
    peak = np.maximum(samples.max(initial=0), -samples.min(initial=0))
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
    span = channel.high - channel.low
    clipped = _on_rail(channel.centred, channel.high - channel.mean, span)
    clipped |= _on_rail(-channel.centred, channel.mean - channel.low, span)
    if channel.full_scale_g:
        clipped |= np.abs(samples) >= NEAR_FULL_SCALE * channel.full_scale_g
    share = np.count_nonzero(clipped) / len(samples)
    if share < CLIPPED_SHARE or np.median(_parts(clipped).mean(axis=1)) < CLIPPED_SHARE / 2:
        return None
    return Health(
        Status.OUT_OF_SPEC,
        f"clipping in {share:.0%} of samples; the machine may be violent, or the range too small",
        under_reads=True,
    )


def _on_rail(centred: Floats, peak: float, span: float) -> np.ndarray:
    """Marks the samples at the top, if they pile up there as those of no waveform do."""
    width = RAIL_WIDTH * span
    top = centred >= peak - width
    count = np.count_nonzero(top)
    if count > CLIPPED_SHARE / 4 * len(centred):
        below = np.where(top, -span, centred).max()
        beside = np.count_nonzero(centred >= below - width) - count
        if count > RAIL_PILE_UP * beside and peak > 2 * (peak - below):
            return top
    return np.zeros_like(top)


def _stuck(channel: _Channel) -> Health | None:
    """A coarse sensor also rests on one value, but it sinks into the rest; a stuck one stops."""
    shortest = max(STUCK_SAMPLES, round(STUCK_S * channel.rate_hz))
    # Such a run covers at least one whole piece of half its length.
    if not _parts(channel.repeats, len(channel.repeats) // (shortest // 2) or 1).all(axis=1).any():
        return None
    edges = np.flatnonzero(np.diff(channel.repeats, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    longest = np.argmax(ends - starts)
    start, end = starts[longest], ends[longest]
    if end - start < shortest:
        return None
    lively = channel.step_sizes > LIVELY_QUANTA * _quantum(channel.step_sizes)
    # With nothing before the run, all that follows must be lively: a blow dies away.
    around = lively[:start][::-1][:64] if start >= 4 else lively[end:]
    if len(around) == 0 or min(around[:6].mean(), around.mean()) < 0.5:
        return None
    return Health(
        Status.FAILURE,
        f"stuck at {channel.samples[start]:.3g} g for {(end - start) / channel.rate_hz:.2f} s; "
        "check sensor and cable",
    )


def _implausible(channel: _Channel) -> Health | None:
    remedy = "check the unit and the sensitivity"
    if channel.rms > MAX_WHITE_RMS_G:
        centred = channel.centred
        white = abs(centred[1:] @ centred[:-1]) < 0.1 * (centred @ centred)
        white = white and np.abs(centred).mean() > 0.77 * channel.rms  # 0.8 if there are no impacts
        if np.median(_parts(centred).std(axis=1)) > (MAX_WHITE_RMS_G if white else MAX_RMS_G):
            return Health(Status.OUT_OF_SPEC, f"implausible level of {channel.rms:.3g} g; {remedy}")
    if abs(channel.mean) > MAX_OFFSET_G:
        return Health(Status.OUT_OF_SPEC, f"implausible offset of {channel.mean:.3g} g; {remedy}")
    return None


def _ski_slope(channel: _Channel) -> Health | None:
    count = int(len(channel.samples) / channel.rate_hz / DRIFT_S)
    if count < 2:
        return None
    means = _mean(_parts(channel.centred, count))
    drift = np.sqrt(means @ means / count)
    if drift < max(DRIFT_G, DRIFT_SHARE * channel.rms):
        return None
    return Health(
        Status.OUT_OF_SPEC,
        f"ski-slope: {drift:.2g} g of drift below 2 Hz; let the sensor settle, or check its mount",
    )


def _hum(channel: _Channel) -> Health | None:
    centred = channel.centred
    duration_s = len(centred) / channel.rate_hz
    if duration_s < HUM_MIN_S or channel.rms < HUM_MIN_G:
        return None
    # Hum repeats itself, which two products show; most frames need no transform.
    for repeats in (1, min(10, int(duration_s / 2 / MAINS_REPEAT_S))):
        lag = round(repeats * MAINS_REPEAT_S * channel.rate_hz)
        if centred[lag:] @ centred[:-lag] < 0.85 * channel.rms**2 * (len(centred) - lag):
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
    samples = channel.samples[1:]
    for filler, values in (("zeros", samples), ("repeats", channel.steps)):
        quarters = (_parts(each, 4)[:, :FILLED_SAMPLES] for each in (values, channel.step_sizes))
        if not all(map(_too_often_zero, *quarters)):
            continue
        marked = values == 0
        if filler == "repeats":  # a few clipped peaks repeat, too
            marked &= (samples > channel.low) & (samples < channel.high)
        # A filler breaks the waveform; the zero crossings of a pure tone do not.
        bends = np.abs(np.diff(channel.steps))
        if marked.mean() > FILLED_SHARE and bends[marked[:-1]].mean() > bends.mean() / 4:
            return Health(
                Status.OUT_OF_SPEC,
                f"{marked.mean():.0%} of samples are missing, filled with {filler}; check the link",
            )
    return None


def _too_often_zero(values: Floats, step_sizes: Floats) -> bool:
    """Whether zero is far more common than the values next to it, in a signal that moves."""
    zeros = np.count_nonzero(values == 0)
    if zeros < FILLED_SHARE * len(values):
        return False
    sizes = np.abs(values)
    quantum = min(_quantum(step_sizes), _quantum(sizes))
    by_chance = (np.count_nonzero(sizes < 1.5 * quantum) - zeros) / 2
    lively = np.count_nonzero(step_sizes > LIVELY_QUANTA * quantum)
    return bool(zeros > FILLED_EXCESS * by_chance + 2 and lively > len(values) / 5)


def _spliced(channel: _Channel) -> Health | None:
    """Every k-th sample left out. The step across each splice spans two sample times, so when
    the steps are folded at the right period, one place in the fold differs and no other does.
    """
    sizes = channel.step_sizes
    if len(sizes) < SPLICE_SAMPLES:
        return None
    comb = np.abs(np.fft.rfft(sizes[:SPLICE_SAMPLES])[_SPLICE_BINS]).min(axis=0)
    order = comb.argsort()
    likeliest = order[-2:][comb[order[-2:]] > 2.5 * comb[order[len(order) // 2]]]
    for period in sorted({COMMONEST_SPLICE, *SPLICE_PERIODS[likeliest].tolist()}):
        folded = sizes[: len(sizes) // period * period].reshape(-1, period)
        means = _mean(folded.T)
        usual = np.sort(means)[period // 2]
        runner_up, odd = np.sort(np.abs(means - usual))[-2:]
        # Two steps are at most twice one step; a train of impacts gives more.
        if SPLICE_CONTRAST * runner_up < odd < 1.3 * usual and odd > SPLICE_SIGMAS * (
            sizes.std() / np.sqrt(len(folded))
        ):
            return Health(
                Status.OUT_OF_SPEC, f"one sample in {period + 1} is missing; check the link"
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
            COPY_RESIDUAL * channel.step_sizes.mean()
        ):
            return Health(Status.OUT_OF_SPEC, "duplicate of another channel; check the wiring")
    return None


_CHECKS = (_flat, _clipping, _stuck, _ski_slope, _implausible, _hum, _filled, _spliced)
