"""Changes that no fault makes: those of a sensor that has gone wrong."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import FLOOR_EDGES_HZ
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import BANDS, FLOOR, FLOOR_CENTRES_HZ
from judder.edge.analysis.policy import Policy
from judder.edge.instrument import Health, Status

_UNIFORM_DB = 1.5  # a gain moves all bands alike, but for chance
_NEAR_DB = 2.0  # of a power of ten, which a misplaced decimal point gives, and m/s2 read as g
_UPPER_HZ = 1400.0  # a loose mount passes little above it
_TOP_BANDS = 3  # an octave
_CHECK_SCALE = "check the source's sensitivity and unit, or relearn"


def wrong_gain(change: Change, policy: Policy) -> Health | None:
    """The learned spectrum, at some power of ten times its size."""
    if abs(change.overall_db) < policy.plain_db:
        return None
    gain_db = uniform_gain_db(change, policy)
    decades = round(gain_db / 20) if gain_db else 0
    if not gain_db or not decades or abs(gain_db - 20 * decades) > _NEAR_DB:
        return None
    times = f"{10 ** (gain_db / 20):.3g} times"
    return _doubt(f"the spectrum is the learned one at {times} its size; {_CHECK_SCALE}")


def fading_sensor(change: Change, policy: Policy) -> Health | None:
    """For a machine that runs. Damage only ever adds vibration."""
    if change.in_state and (muffled := _muffled(change.rise[FLOOR], policy)):
        words = "above {:,.0f} Hz the signal is {:.0f} dB under its baseline".format(*muffled)
    elif change.fall_db > policy.fall_db:
        words = f"the signal is {change.fall_db:.0f} dB under its baseline"
    else:
        return None
    return _doubt(f"{words}; check the sensor's mount and its sensitivity")


def _muffled(rise_db: Floats, policy: Policy) -> tuple[float, float] | None:
    """From what frequency up the floor has fallen, and by how much. The top bands may be all that
    a stiffer mount has lost, or may hold only the sensor's own noise."""
    upper = np.flatnonzero((FLOOR_CENTRES_HZ > _UPPER_HZ) & ~np.isnan(rise_db))
    if (rise_db[upper] < -policy.muffled_db).any():
        for part in (upper, upper[-_TOP_BANDS:]):
            if (fall_db := -float(np.median(rise_db[part]))) > policy.muffled_db:
                return float(FLOOR_EDGES_HZ[part[0]]), fall_db
    return None


def uniform_gain_db(change: Change, policy: Policy) -> float | None:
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
