"""Every check in turn, on every channel of a frame."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.instrument.channel import Channel
from judder.edge.instrument.health import Health, Status
from judder.edge.instrument.losses import filled, spliced
from judder.edge.instrument.sensor import clipping, flat, hum, implausible, pulses, ski_slope, stuck

MIN_SAMPLES = 32  # fewer give no statistics
COPY_RESIDUAL = 0.01  # two sensors never agree this well, sample by sample

_CHECKS = (flat, pulses, clipping, stuck, ski_slope, implausible, hum, filled, spliced)


def inspect(
    frame: Floats, rate_hz: float, full_scale_g: float | None = None, scaled: bool = True
) -> list[Health]:
    """The health of each channel of `frame`, (channels, n) in g with its offset.

    Samples that nobody has `scaled` are in an unknown unit, so no level of theirs is implausible.
    """
    checks = [check for check in _CHECKS if scaled or check is not implausible]
    found = []
    sound: list[Channel] = []
    for row in frame:
        health = _unusable(row)
        if health is None and len(row) >= MIN_SAMPLES:
            channel = Channel(row, rate_hz, full_scale_g if scaled else None)
            health = next(filter(None, (check(channel) for check in checks)), None)
            health = health or _copy(channel, sound)
            if health is None:
                sound.append(channel)
        found.append(health or Health())
    return found


def _unusable(samples: Floats) -> Health | None:
    peak = np.maximum(samples.max(initial=0), -samples.min(initial=0))
    if not np.isfinite(peak):
        return Health(Status.FAILURE, "samples are NaN or infinite; check the sensor's driver")
    if peak > 1e9:  # the squares below would overflow
        return Health(Status.OUT_OF_SPEC, f"implausible level of {peak:.3g} g; check the format")
    return None


def _copy(channel: Channel, earlier: list[Channel]) -> Health | None:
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
