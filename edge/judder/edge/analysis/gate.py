"""The gate: is a machine that can be heard changing, or running steadily?"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.observation import POOLED_FRAMES, Frame
from judder.core.speed.tones import is_toneful, slide
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Duty
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.policy import Policy

_PARTS = 8
_TREND = 0.75  # correlation with time: a ramp has it, and a defect that beats does not
_CREEP = 1.25  # of a step in speed: over a whole pool, a steady machine wanders a little more
_NOISE_PEAK = 40.0  # over the local median, which noise all but never reaches
_NOISE_RIPPLE_DB = 1.0  # of an anti-alias filter
_NOISE_KURTOSIS = 3.3  # 3, and the scatter of a short frame
_KNOCK_RATIO = 3.0  # of one part's power over the median part's; a lasting fault fills them alike


def is_bare_noise(frame: Frame, kurtosis: float) -> bool:
    """Whether the frame is flat or falling noise with no tone, resonance or impact: a sensor."""
    if kurtosis > _NOISE_KURTOSIS:
        return False
    spectrum = frame.spectrum
    power = spectrum.power[4 : int(spectrum.top_hz / spectrum.bin_hz)]
    if len(power) < 256:
        return False
    bands = power[: len(power) // 16 * 16].reshape(16, -1).mean(axis=1)
    ripple_db = _NOISE_RIPPLE_DB + 30 / np.sqrt(len(power) / 16)  # and that of chance
    rise_db = 10 * np.log10(bands / np.minimum.accumulate(bands)).max()
    peak = spectrum.prominence[4 : 4 + len(power)].max()
    return bool(rise_db < ripple_db and peak < _NOISE_PEAK)


def is_knocked(samples: Floats) -> bool:
    """Whether one moment of the frame is far louder than the rest."""
    powers = np.resize(samples, (_PARTS, max(len(samples) // _PARTS, 1))).var(axis=1)
    return bool(powers.max() > _KNOCK_RATIO * np.median(powers))


@dataclass(frozen=True)
class Motion:
    """What the gate makes of one frame."""

    steady: bool = False
    changed: bool = True
    """It differs from the frames before it, so that they cannot be pooled."""
    moving: bool = False
    """The level or the speed moves within it."""
    ramp: int = 0
    """How many changes in a row, up to the latest, have gone the same way."""
    rising: bool = False
    coasted: bool = False
    """The latest changes held a coast-down, and no run-up after it."""

    @property
    def ran_up(self) -> bool:
        """The latest change was a run-up, and not a step."""
        return self.ramp > 1 and self.rising

    @property
    def stepped(self) -> bool:
        """The latest change may be a step, which can fall across two frames."""
        return self.ramp <= 2

    def loud_db(self, policy: Policy) -> float:
        """How far over its baseline an unsteady frame must be to count. A ramp may be a run-up to
        a speed that is not yet known."""
        return policy.least_rise_db if self.stepped else policy.plain_db


class Gate:
    def __init__(self) -> None:
        self.unsettled_s = 0.0
        """How long the machine has run since it was last steady or stopped."""
        self._wait_s, self._tracked = 0.0, False
        self._ramp, self._rising, self._ramping = 0, False, False
        self._coasted = False
        self._levels_db: deque[float] = deque(maxlen=POOLED_FRAMES - 1)
        self._tones: deque[Floats] = deque(maxlen=POOLED_FRAMES - 1)

    def stop(self, settle_s: float) -> Motion:
        self._forget()
        self._wait_s, self.unsettled_s, self._ramping = settle_s, 0.0, False
        return Motion()

    def pass_tracked(self) -> Motion:
        """A speed that is followed can be judged, however its level and tones move with it."""
        changed = not self._tracked
        self._forget()
        self._wait_s, self.unsettled_s, self._ramp, self._ramping = 0.0, 0.0, 0, False
        self._tracked, self._coasted = True, False
        return Motion(True, changed)

    def update(
        self,
        frame: Frame,
        cut: Cut,
        duty: Duty,
        settle_s: float,
        policy: Policy,
        wary: bool,
        speed_seen: bool,
    ) -> Motion:
        """`wary`: the machine may be starting for the first time, so even a slow climb is no steady
        running. Where nothing gives the speed, the level must, so no slow climb or fall is."""
        levels_db = _typical_db(frame.samples)
        early, late = np.sort(levels_db.reshape(2, -1))[:, _PARTS // 4 - 1]
        level_db = float(early + late) / 2
        toneful = cut.signal.duration_s >= LEAST_TONEFUL_S  # else each impact moves the level
        moving = duty.speed_change > policy.speed_step or bool(
            toneful
            and abs(late - early) > policy.level_step_db
            and abs(np.corrcoef(levels_db, range(_PARTS))[0, 1]) > _TREND
        )
        moved = any(abs(level_db - before) > policy.level_step_db for before in self._levels_db)
        moved = moved or (toneful and self._tones_moved(frame.tones, policy.speed_step))
        known = duty.reach and (speed_seen or duty.live or not cut.contiguous)
        creep_db = _creep_db([*self._levels_db, level_db], 3) if wary or not known else 0.0
        crept = (creep_db if known else abs(creep_db)) > 2 * policy.climbing_db
        moved = moved or crept
        changed = moving or moved or not self._levels_db
        step_db = late - (self._levels_db[0] if self._levels_db and not moving else early)
        rising = step_db > 0 if crept or abs(step_db) > policy.level_step_db / 2 else self._rising
        if changed:
            self._forget()
        self._levels_db.append(float(late) if moving else level_db)
        if toneful:
            self._tones.append(frame.tones)

        # A snapshot has no past to settle from, and is judged on its own.
        if moving or (moved and cut.contiguous):
            self._wait_s = settle_s
            self._ramp = self._ramp + 1 if self._ramping and rising == self._rising else 1
            self._coasted = not rising if self._ramp > 1 else self._coasted and self._ramping
            self._rising, self._ramping = bool(rising), True
        elif not cut.contiguous or self._settled(cut.fresh_s, policy.climbing_db):
            self._wait_s, self.unsettled_s, self._ramping = 0.0, 0.0, False
            return Motion(True, changed, False, self._ramp, self._rising, self._coasted)
        self.unsettled_s += cut.fresh_s
        return Motion(False, changed, moving, self._ramp, self._rising, self._coasted)

    def _settled(self, fresh_s: float, climbing_db: float) -> bool:
        """The wait after a change is over once its time is up and the level has stopped moving."""
        if self._wait_s > fresh_s:
            self._wait_s -= fresh_s
            return False
        return not (self._wait_s and abs(_creep_db(list(self._levels_db), 2)) > climbing_db)

    def _tones_moved(self, tones: Floats, step: float) -> bool:
        """Whether they have slid together, been smeared by a sweep, or crept across the pool."""
        if not self._tones:
            return False
        ratio, best, same = slide(self._tones[-1], tones, 1.3)
        smeared = same < 0.2 and (is_toneful(self._tones[-1]) or is_toneful(tones))
        if smeared or _apart(ratio, best, same, step):
            return True
        return len(self._tones) > 1 and _apart(*slide(self._tones[0], tones, 1.3), _CREEP * step)

    def _forget(self) -> None:
        self._tracked = False
        self._levels_db.clear()
        self._tones.clear()


def _typical_db(samples: Floats) -> Floats:
    """(_PARTS,) size of the median sample in each part, which impacts and knocks barely move."""
    parts = np.resize(samples[::3], (_PARTS, max(len(samples) // 3 // _PARTS, 1)))
    sizes = np.sort(np.abs(parts - parts.mean(axis=1, keepdims=True)))
    # Not the median itself, which jumps between the steps of a coarse converter.
    middle = sizes[:, sizes.shape[1] // 4 : 3 * sizes.shape[1] // 4 + 1]
    return np.asarray(20 * np.log10(middle.mean(axis=1) + 1e-9))


def _creep_db(levels_db: Sequence[float], steps: int) -> float:
    """The sum of the last so many steps, if they all go one way."""
    steps_db = np.diff(levels_db)[-steps:]
    return float(steps_db.sum()) if abs(np.sign(steps_db).sum()) == steps else 0.0


def _apart(ratio: float, best: float, same: float, step: float) -> bool:
    return abs(ratio - 1) > step and best > max(0.35, same + 0.2)
