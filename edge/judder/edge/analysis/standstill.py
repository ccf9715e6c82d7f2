"""Whether a machine stands still, in a hall where others may run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judder.core.dsp.spectra import BAND_CENTRES_HZ
from judder.core.speed.tones import is_toneful
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.plausibility import uniform_gain_db, wrong_gain
from judder.edge.analysis.baseline.reference import BANDS, Baseline
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Measurement, speed_gap
from judder.edge.analysis.findings import LOW_HZ
from judder.edge.analysis.gate import is_bare_noise, is_knocked
from judder.edge.analysis.measured import LEAST_OBSERVED_S, Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import OpState
from judder.edge.config.machine import MachineConfig


@dataclass
class Hall:
    """What a point has heard while its machine stood still."""

    level_g: float = 0.0
    """Of the present stop; 0 once the machine runs."""
    followed_running: bool = False
    """The machine has been heard to grow quiet, so what was learned before was running."""
    since_s: float = math.inf
    """Since it last stood still."""

    def note(self, found: Measured, baselines: Sequence[Baseline], policy: Policy) -> None:
        self.since_s = 0.0 if found.op_state == OpState.STOPPED else self.since_s + found.since_s
        if found.steady:
            self.level_g = 0.0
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
    alike = change.in_state and change.gap.likeness > policy.surely_same_tones
    usual = max(baselines, key=lambda baseline: baseline.frames)
    quieter = now.rms_db < usual.rms_db - policy.level_step_db
    if (duty.at_rest or not started) and quieter and not alike:
        return True
    turning_db = [baseline.rms_db for baseline in baselines if baseline.typical.sure_of_speed]
    unseen = duty.search and now.observed.speed is None and not alike
    if unseen and now.rms_db < min(turning_db, default=-math.inf) - policy.level_step_db:
        return True  # no shaft turns within the range, and it is quieter than whenever one did
    fixed = isinstance(machine.rpm, float)
    if not _has_fallen(change, now, fixed, policy) or wrong_gain(change, policy):
        return False
    coasted = found.motion.coasted
    if uniform_gain_db(change, policy) is not None:
        return coasted  # a twin next door, if this one was heard to run down
    low_db = np.nanmedian(change.rise[BANDS][BAND_CENTRES_HZ < LOW_HZ])
    turning = not coasted and (now.sure_of_speed or not change.baseline.typical.sure_of_speed)
    return not (alike and turning and low_db > -policy.least_rise_db)


def has_started(found: Measured, alarmed: bool, policy: Policy) -> bool:
    """Out of the hall. A fault adds to the tones that were there; a start brings its own. Once
    an alarm is open, it takes both signs of a start."""
    now, change = found.measurement, found.change
    if not (now and change and found.wary):
        return False
    toneful = now.observed.tones.sum() >= change.baseline.typical.observed.tones.sum() / 2
    other = change.gap.likeness < policy.surely_same_tones or not change.in_state
    louder = change.overall_db > policy.level_step_db
    return louder and other and int(now.sure_of_speed) + (found.motion.ran_up and toneful) > alarmed


def _has_fallen(change: Change, now: Measurement, fixed: bool, policy: Policy) -> bool:
    """`fixed`: the machine has one speed, so that tones which have slid are a neighbour's."""
    slid = fixed and not (change.in_state or change.gap.stated)
    # A lighter load or a loose mount leaves some of the machine's tones, if it has any.
    comparable = change.in_state and is_toneful(change.baseline.typical.observed.tones)
    tones_gone = comparable and not now.tracked and change.gap.likeness < policy.same_tones / 2
    least_db = policy.least_rise_db if tones_gone and not change.changed else policy.fall_db
    return (-change.overall_db if slid else change.fall_db) > least_db
