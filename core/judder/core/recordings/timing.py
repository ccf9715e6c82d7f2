"""The sample rate behind a rounded time step or a column of times."""

from collections.abc import Iterable

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings.contents import Block

GIVE_RATE = "give the sample rate in Hz (--rate, or rate_hz:)"

# Converters divide a binary or decimal clock: 1,024, 12,000, 12,800, 20,480, 25,600 and so on.
_USUAL_RATES_HZ = np.array(
    [m * 2.0**a * 5**b for m in (1, 3) for a in range(21) for b in range(7)] + [22050, 44100]
)
_MAX_ROUNDING = 0.005  # a rate is never moved further than this share, however coarse the times
_MAX_DOUBT = 0.015  # beyond this, defect lines would fall outside the usual slip
_SIX_DIGITS = 1e-5
_GAP_STEPS = 2.5  # rounded times give steps of one and two ticks; anything longer is a gap
_LOST_DIGIT_STEPS = 10.5  # past 10 s or 100 s, times of fixed length lose a digit, and repeat


def rate_from_step(step_s: float) -> float | None:
    """The rate for a step that a header may have rounded: 0.000977 s is 1,024 Hz."""
    if not 0 < step_s < np.inf or step_s == 1:  # LabVIEW writes 1 when it has none
        return None
    six_places = 5e-7 / step_s if round(step_s, 6) == step_s else 0
    return _usual(1 / step_s, max(six_places, _SIX_DIGITS))


def rate_from_times(blocks: Iterable[Block]) -> float | None:
    """The rate for every sample's time in seconds. Gaps and steps back are refused."""
    count, span_s, tick_s, shortest_s, longest_s = 0, 0.0, 0.0, np.inf, 0.0
    previous = np.empty(0)
    for block in blocks:
        times = np.concatenate([previous, block])
        steps, previous = np.diff(times), times[-1:]
        rising = steps[steps > 0]
        tick_s = max(tick_s, np.median(rising)) if rising.size else tick_s
        repeats_next = np.append(steps[1:] == 0, np.any(steps == 0))[: len(steps)]
        longest = tick_s * np.where(repeats_next, _LOST_DIGIT_STEPS, _GAP_STEPS)
        if (uneven := np.flatnonzero(~((steps >= 0) & (steps <= longest)))).size:
            raise JudderError(
                f"the time column is uneven: it goes from {times[uneven[0]]:.9g} to "
                f"{times[uneven[0] + 1]:.9g} s at sample {count + uneven[0] + 1:,}; use an "
                f"unbroken part or, if only the times are wrong, {GIVE_RATE}"
            )
        count += steps.size
        span_s += steps.sum()
        shortest_s, longest_s = steps.min(initial=shortest_s), steps.max(initial=longest_s)
    if span_s == 0:
        return None
    if (doubt := (longest_s - shortest_s) / span_s) > _MAX_DOUBT:
        raise JudderError(
            f"the time column is too coarse to say more than about {count / span_s:.0f} Hz; "
            + GIVE_RATE
        )
    return _usual(count / span_s, max(doubt, 1e-9))


def _usual(rate_hz: float, tolerance: float) -> float:
    nearest = _USUAL_RATES_HZ[np.abs(_USUAL_RATES_HZ - rate_hz).argmin()]
    return float(
        nearest if abs(nearest / rate_hz - 1) <= min(tolerance, _MAX_ROUNDING) else rate_hz
    )
