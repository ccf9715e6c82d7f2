"""Changes that no fault makes: a machine that has stopped, and a sensor that has gone wrong."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.spectra import BAND_CENTRES_HZ
from judder.core.speed.tones import is_toneful
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import BANDS, FLOOR, FLOOR_CENTRES_HZ, Baseline
from judder.edge.analysis.duty import Measurement
from judder.edge.analysis.findings import LOW_HZ
from judder.edge.analysis.policy import Policy
from judder.edge.instrument import Health, Status

_UNIFORM_DB = 1.5  # a gain moves all bands alike, but for chance
_NEAR_DB = 2.0  # of a power of ten, which a misplaced decimal point gives, and m/s2 read as g
_UPPER_HZ = 1400.0  # a loose mount passes little above it
_CHECK_SCALE = "check the source's sensitivity and unit, or relearn"


def wrong_gain(change: Change, policy: Policy) -> Health | None:
    """The learned spectrum, at some power of ten times its size."""
    if abs(change.overall_db) < policy.plain_db:
        return None
    gain_db = _uniform_db(change, policy)
    decades = round(gain_db / 20) if gain_db else 0
    if not gain_db or not decades or abs(gain_db - 20 * decades) > _NEAR_DB:
        return None
    times = f"{10 ** (gain_db / 20):.3g} times"
    return _doubt(f"the spectrum is the learned one at {times} its size; {_CHECK_SCALE}")


def has_stopped(
    change: Change, now: Measurement, coasted: bool, fixed: bool, policy: Policy
) -> bool:
    """Whether what is left to hear is the rest of the plant.

    `fixed`: the machine has one speed, so that tones which have
    slid are a neighbour's.
    """
    slid = fixed and not (change.in_state or change.gap.stated)
    # A lighter load or a loose mount leaves some of the machine's tones, if it has any.
    comparable = change.in_state and is_toneful(change.baseline.typical.observed.tones)
    tones_gone = comparable and not now.tracked and change.gap.likeness < policy.same_tones / 2
    least_db = policy.least_rise_db if tones_gone and not change.changed else policy.fall_db
    if (-change.overall_db if slid else change.fall_db) <= least_db:
        return False
    if _uniform_db(change, policy) is not None:
        return coasted  # a twin next door, if this one was heard to run down
    low_db = np.nanmedian(change.rise[BANDS][BAND_CENTRES_HZ < LOW_HZ])
    turning = now.sure_of_speed if change.baseline.typical.sure_of_speed else not coasted
    return not (_alike(change, policy) and turning and low_db > -policy.least_rise_db)


def is_at_rest(
    change: Change, now: Measurement, baselines: Sequence[Baseline], policy: Policy
) -> bool:
    """Whether the signal bears out a speed of zero: it is quieter, and not the running machine."""
    usual = max(baselines, key=lambda baseline: baseline.frames)
    return now.rms_db < usual.rms_db - policy.least_rise_db and not _alike(change, policy)


def may_be_hall(baseline: Baseline, scaled: bool, policy: Policy) -> bool:
    """Whether a first baseline may be only the plant around a machine that is yet to start."""
    faint = scaled and baseline.rms_db < 20 * np.log10(policy.hall_g)
    turning = baseline.typical.sure_of_speed or baseline.typical.tracked
    return not turning and (faint or baseline.learned_s < policy.run_up_s)


def has_started(
    change: Change, now: Measurement, ran_up: bool, alarmed: bool, policy: Policy
) -> bool:
    """Out of the hall. A fault adds to the tones that were there; a start brings its own. Once
    an alarm is open, it takes both signs of a start."""
    before = change.baseline.typical.observed.tones
    toneful = now.observed.tones.sum() >= before.sum() / 2
    other = change.gap.likeness < policy.surely_same_tones or not change.in_state
    louder = change.overall_db > policy.level_step_db
    return louder and other and int(now.sure_of_speed) + (ran_up and toneful) > alarmed


def fading_sensor(change: Change, policy: Policy) -> Health | None:
    """For a machine that runs. Damage only ever adds vibration."""
    upper = change.rise[FLOOR][FLOOR_CENTRES_HZ > _UPPER_HZ]
    upper = upper[~np.isnan(upper)]
    if change.in_state and len(upper) and (fall_db := -np.median(upper)) > policy.muffled_db:
        words = f"above {_UPPER_HZ:,.0f} Hz the signal is {fall_db:.0f} dB under its baseline"
    elif change.fall_db > policy.fall_db:
        words = f"the signal is {change.fall_db:.0f} dB under its baseline"
    else:
        return None
    return _doubt(f"{words}; check the sensor's mount and its sensitivity")


def _alike(change: Change, policy: Policy) -> bool:
    return change.in_state and change.gap.likeness > policy.surely_same_tones


def _uniform_db(change: Change, policy: Policy) -> float | None:
    """The gain, if it is all that has changed."""
    if not change.in_state or change.gap.likeness < policy.same_tones:
        return None
    # The louder bands only: a sensor's own noise fills the others, whatever the gain.
    usual_db = np.where(np.isnan(change.rise[BANDS]), np.nan, change.baseline.stats[BANDS].mean)
    rise_db = change.rise[BANDS][usual_db >= np.nanmedian(usual_db)]
    gain_db = float(np.median(rise_db))
    return gain_db if np.std(rise_db) < _UNIFORM_DB else None


def _doubt(reason: str) -> Health:
    return Health(Status.OUT_OF_SPEC, reason, by_comparison=True)
