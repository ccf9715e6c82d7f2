"""Whether a machine stands still, in a hall where others may run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judder.core.dsp.spectra import BAND_CENTRES_HZ, total_db
from judder.core.features.observation import POOLED_FRAMES, Observation
from judder.core.speed.tones import Fate, fate, is_toneful, slide, unshared
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.plausibility import fading_sensor, uniform_gain_db, wrong_gain
from judder.edge.analysis.baseline.reference import BANDS, Baseline
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Duty, Measurement, speed_gap
from judder.edge.analysis.findings import LOW_HZ
from judder.edge.analysis.gate import is_bare_noise, is_knocked
from judder.edge.analysis.measured import LEAST_OBSERVED_S, Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import OpState
from judder.edge.config.machine import MachineConfig

_FOUND_AGAIN = 0.5  # the correlation of tones that have slid; another shaft's harmonics give less


@dataclass
class Hall:
    """What a point has heard while its machine stood still."""

    level_g: float = 0.0
    """Of the present stop; 0 once the machine runs."""
    followed_running: bool = False
    """The machine has been heard to grow quiet, so what was learned before was running."""
    since_s: float = math.inf
    """Since it last stood still, or ran up or down from running that was heard in full."""
    ran: Observation | None = None
    """The machine when it last ran as a baseline knows it, with the neighbours that it had."""
    faded: bool = False
    """Its latest steady frame was fainter than a sound sensor makes it."""

    def excuses(self, faded: bool, policy: Policy) -> bool:
        """Whether a faint signal may be a neighbour's, which steadies a slow start or stop."""
        self.faded = faded
        return faded and self.since_s < policy.run_up_s

    def note(self, found: Measured, baselines: Sequence[Baseline], policy: Policy) -> None:
        ramping = not (found.motion.steady or found.motion.stepped or self.faded)
        passing = ramping or found.op_state == OpState.STOPPED
        self.since_s = 0.0 if passing else self.since_s + found.since_s
        if found.steady:
            self.level_g = 0.0
            if found.measurement and found.change and _is_alike(found.change, policy):
                self.ran = found.measurement.observed
        elif found.op_state == OpState.STOPPED:
            loudest_db = max((baseline.rms_db for baseline in baselines), default=-math.inf)
            quieter_g = 10 ** ((loudest_db - policy.level_step_db) / 20)
            self.followed_running |= found.levels.acc_rms_g < quieter_g
            if self.is_exceeded(found, policy) and not is_knocked(found.frame.samples):
                self.level_g = found.levels.acc_rms_g

    def is_exceeded(self, found: Measured, policy: Policy) -> bool:
        """No machine starts without growing louder: until then, any speed is a neighbour's."""
        return found.levels.acc_rms_g > self.level_g * 10 ** (policy.level_step_db / 20)

    def may_be_all_learned(
        self, baselines: Sequence[Baseline], scaled: bool, policy: Policy
    ) -> bool:
        """Whether the baselines may be only the plant around a machine that is yet to start."""

        def doubtful(baseline: Baseline) -> bool:
            faint = scaled and baseline.rms_db < 20 * np.log10(policy.hall_g)
            turning = baseline.typical.sure_of_speed or baseline.typical.tracked
            return not turning and (faint or baseline.learned_s < policy.run_up_s)

        return all(map(doubtful, baselines)) and not (baselines and self.followed_running)


def is_inaudible(
    found: Measured, baselines: Sequence[Baseline], machine: MachineConfig, policy: Policy
) -> bool:
    """Stopped, by signs that need no comparison."""
    rms_g = found.levels.acc_rms_g
    # Noise that is louder than running has drowned the machine's tones, and is no standstill.
    # Nor do a short snapshot's tones always stand clear, so there the level alone decides.
    short = baselines and found.cut.signal.duration_s < LEAST_TONEFUL_S
    excused = short or found.is_loud(baselines, policy)
    if found.duty.running is False or (
        not excused and is_bare_noise(found.frame, found.levels.kurtosis)
    ):
        return True
    if stated_g := machine.gate.stopped_below_g:
        return rms_g < stated_g
    if not baselines:  # a machine that is known to run may be very slow
        return found.cut.scaled and rms_g < policy.stopped_g / (4 if found.duty.running else 1)
    quietest = min(baselines, key=lambda baseline: baseline.rms_db)
    if found.duty.running or rms_g >= 10 ** ((quietest.rms_db - policy.inaudible_db) / 20):
        return False
    if found.cut.signal.duration_s < LEAST_OBSERVED_S:
        return True
    # However faint, the machine's own tones are worth a closer look.
    faint = replace(quietest.typical.observed, tones=found.frame.tones)
    gap = speed_gap(quietest.typical, replace(quietest.typical, observed=faint), policy)
    return gap.likeness < policy.same_tones or abs(gap.log_ratio) > policy.same_speed


def is_only_the_hall(
    found: Measured,
    hall: Hall,
    baselines: Sequence[Baseline],
    machine: MachineConfig,
    policy: Policy,
) -> bool:
    """Stopped, by how a steady frame compares with its baseline."""
    duty, now, change = found.duty, found.measurement, found.change
    assert now and change
    started = hall.is_exceeded(found, policy)
    if duty.running or (duty.tracked and started) or machine.gate.stopped_below_g:
        return False
    if hall.ran and _has_lost_its_tones(hall.ran, now, change, policy):
        return True
    alike = _is_alike(change, policy)
    usual = max(baselines, key=lambda baseline: baseline.frames)
    quieter = now.rms_db < usual.rms_db - policy.level_step_db
    if (duty.at_rest or not started) and quieter and not alike:
        return True
    turning_db = [baseline.rms_db for baseline in baselines if baseline.typical.sure_of_speed]
    unseen = duty.search and now.observed.speed is None and not alike
    if unseen and now.rms_db < min(turning_db, default=-math.inf) - policy.level_step_db:
        return True  # no shaft turns within the range, and it is quieter than whenever one did
    low_db = np.nanmedian(change.rise[BANDS][BAND_CENTRES_HZ < LOW_HZ])
    low_held = low_db > -policy.least_rise_db  # as it does on a loose mount
    fallen = _has_fallen(change, now, _is_anothers(change, duty, machine), policy)
    if not (fallen or (not low_held and fading_sensor(change, policy))):
        return False
    if wrong_gain(change, policy):
        return False
    coasted = found.motion.coasted or not started
    if uniform_gain_db(change, policy) is not None:
        return coasted  # a twin next door, if this one was heard to run down
    turning = not coasted and (now.sure_of_speed or not change.baseline.typical.sure_of_speed)
    return not (alike and turning and low_held)


def has_started(found: Measured, alarmed: bool, policy: Policy) -> bool:
    """Out of the hall. A fault adds to the tones that were there; a start brings its own. Once
    an alarm is open, it takes both signs of a start. A shaft that comes out of a long ramp need
    not be much louder than the sensor's noise."""
    now, change = found.measurement, found.change
    if not (now and change and found.wary):
        return False
    toneful = now.observed.tones.sum() >= change.baseline.typical.observed.tones.sum() / 2
    other = change.gap.likeness < policy.surely_same_tones or not change.in_state
    plain = now.sure_of_speed and toneful and not (found.motion.stepped or alarmed)
    louder = change.overall_db > (0.0 if plain else policy.level_step_db)
    return louder and other and int(now.sure_of_speed) + (found.motion.ran_up and toneful) > alarmed


def _is_alike(change: Change, policy: Policy) -> bool:
    return change.in_state and change.gap.likeness > policy.surely_same_tones


def _has_lost_its_tones(ran: Observation, now: Measurement, change: Change, policy: Policy) -> bool:
    """Whether they have left their places, and have come to no others. A slower machine's do."""
    new, fall_db = now.observed, total_db(ran.bands_db) - now.rms_db
    heard = new.frames >= POOLED_FRAMES and new.frame_s >= LEAST_TONEFUL_S
    if not heard or fall_db < policy.level_step_db / 2 or (now.sure_of_speed and change.in_state):
        return False
    if fate(change.baseline.typical.observed.tones, new.tones) == Fate.STAYED:
        return False
    if (since := fate(ran.tones, new.tones)) != Fate.REPLACED:
        return since == Fate.VANISHED
    # Those that have come may be a neighbour's, which the machine's own noise had hidden.
    ratio, best, _ = slide(ran.tones, new.tones)
    slid = max(best * (ratio != 1), slide(*unshared(ran.tones, new.tones))[1]) > _FOUND_AGAIN
    return fall_db > policy.fall_db and not (slid or now.sure_of_speed)


def _is_anothers(change: Change, duty: Duty, machine: MachineConfig) -> bool:
    """Whether the tones have slid to a speed that this machine does not have. Any shaft's harmonics
    look like another's at some ratio."""
    if change.in_state or change.gap.stated:
        return False
    if duty.search and (before := change.baseline.typical.observed.speed):
        return not duty.allows(before.rpm * math.exp(change.gap.log_ratio))
    return isinstance(machine.rpm, float)


def _has_fallen(change: Change, now: Measurement, anothers: bool, policy: Policy) -> bool:
    # A lighter load or a loose mount leaves some of the machine's tones, if it has any.
    comparable = change.in_state and is_toneful(change.baseline.typical.observed.tones)
    tones_gone = comparable and not now.tracked and change.gap.likeness < policy.same_tones / 2
    least_db = policy.least_rise_db if tones_gone and not change.changed else policy.fall_db
    return (change.baseline.rms_db - now.rms_db if anothers else change.fall_db) > least_db
