"""Checks for a sensor that is dead, overdriven, unsettled, wrongly scaled or unplugged."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.recordings.shapes import is_pulse_train, is_ramp, is_straight
from judder.edge.instrument.channel import LIVELY_QUANTA, Channel, mean_of, parts, quantum_of
from judder.edge.instrument.health import Health, Status

FLAT_RMS_G = 1e-7  # a tenth of the noise of a seismic accelerometer
MAX_RMS_G = 60.0  # the usual sensor ends at 50 g, and a real small motor has shown 52
MAX_WHITE_RMS_G = 8.0  # a machine that violent has resonances or impacts; bare noise has none
MAX_OFFSET_G = 8.0  # gravity and a poor zero stay under this; gravity in m/s2 does not

STUCK_S = 0.025  # longer than a blow holds a sensor at its rail
STUCK_SAMPLES = 25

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

_OTHER_CHANNEL = "choose the channel that holds the acceleration (`channel`, or --channel)"


def flat(channel: Channel) -> Health | None:
    if channel.high > channel.low and channel.rms > FLAT_RMS_G:
        return None
    return Health(Status.FAILURE, f"flat line at {channel.mean:.3g} g; check sensor and cable")


def pulses(channel: Channel) -> Health | None:
    # One blow that holds a sensor at its rail is no train.
    if not is_pulse_train(channel.samples) or not all(
        map(is_pulse_train, parts(channel.samples, 2))
    ):
        return None
    return Health(Status.OUT_OF_SPEC, f"pulses, as from a tacho; {_OTHER_CHANNEL}")


def clipping(channel: Channel) -> Health | None:
    samples = channel.samples
    span = channel.high - channel.low
    clipped = _on_rail(channel.centred, channel.high - channel.mean, span)
    clipped |= _on_rail(-channel.centred, channel.mean - channel.low, span)
    if channel.full_scale_g:
        clipped |= np.abs(samples) >= NEAR_FULL_SCALE * channel.full_scale_g
    share = np.count_nonzero(clipped) / len(samples)
    if share < CLIPPED_SHARE or np.median(parts(clipped).mean(axis=1)) < CLIPPED_SHARE / 2:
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


def stuck(channel: Channel) -> Health | None:
    """A coarse sensor also rests on one value, but it sinks into the rest; a stuck one stops."""
    shortest = max(STUCK_SAMPLES, round(STUCK_S * channel.rate_hz))
    # Such a run covers at least one whole piece of half its length.
    if not parts(channel.repeats, len(channel.repeats) // (shortest // 2) or 1).all(axis=1).any():
        return None
    edges = np.flatnonzero(np.diff(channel.repeats, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    longest = np.argmax(ends - starts)
    start, end = starts[longest], ends[longest]
    if end - start < shortest:
        return None
    lively = channel.step_sizes > LIVELY_QUANTA * quantum_of(channel.step_sizes)
    # With nothing before the run, all that follows must be lively: a blow dies away.
    around = lively[:start][::-1][:64] if start >= 4 else lively[end:]
    if len(around) == 0 or min(around[:6].mean(), around.mean()) < 0.5:
        return None
    return Health(
        Status.FAILURE,
        f"stuck at {channel.samples[start]:.3g} g for {(end - start) / channel.rate_hz:.2f} s; "
        "check sensor and cable",
    )


def implausible(channel: Channel) -> Health | None:
    remedy = "check the unit and the sensitivity"
    if channel.rms > MAX_WHITE_RMS_G:
        centred = channel.centred
        white = abs(centred[1:] @ centred[:-1]) < 0.1 * (centred @ centred)
        white = white and np.abs(centred).mean() > 0.77 * channel.rms  # 0.8 if there are no impacts
        if np.median(parts(centred).std(axis=1)) > (MAX_WHITE_RMS_G if white else MAX_RMS_G):
            return Health(Status.OUT_OF_SPEC, f"implausible level of {channel.rms:.3g} g; {remedy}")
    if abs(channel.mean) > MAX_OFFSET_G:
        return Health(Status.OUT_OF_SPEC, f"implausible offset of {channel.mean:.3g} g; {remedy}")
    return None


def ski_slope(channel: Channel) -> Health | None:
    count = int(len(channel.samples) / channel.rate_hz / DRIFT_S)
    if count < 2:
        return None
    means = mean_of(parts(channel.centred, count))
    drift = np.sqrt(means @ means / count)
    if drift < max(DRIFT_G, DRIFT_SHARE * channel.rms):
        return None
    if is_ramp(channel.samples) and is_straight(channel.samples):
        return Health(Status.OUT_OF_SPEC, f"counts up, as a clock does; {_OTHER_CHANNEL}")
    return Health(
        Status.OUT_OF_SPEC,
        f"ski-slope: {drift:.2g} g of drift below 2 Hz; let the sensor settle, or check its mount",
    )


def hum(channel: Channel) -> Health | None:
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
