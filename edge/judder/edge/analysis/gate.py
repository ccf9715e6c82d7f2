"""The steady-state gate: is the machine stopped, changing, or running steadily?"""

from collections import deque

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.observation import POOLED_FRAMES, Frame
from judder.core.speed.tones import slide
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.readings import OpState
from judder.edge.config.machine import GateConfig

_PARTS = 8
_LEVEL_STEP_DB = 3.0  # a skidding ball moves the typical sample by about 2 dB
_TREND = 0.75  # correlation with time: a ramp has it, and a defect that beats does not
_SPEED_STEP = 0.012  # three cells of a tone print
_SPEED_CREEP = 0.015
_TONEFUL = 6.0  # a tone print's norm with a handful of clear lines
_LEAST_S = 0.5  # shorter frames show no tones to follow
_NOISE_PEAK = 40.0  # over the local median, which noise all but never reaches
_NOISE_RIPPLE_DB = 1.0
_NOISE_KURTOSIS = 3.3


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


class Gate:
    def __init__(self, config: GateConfig) -> None:
        self.config = config
        self.unsettled_s = 0.0
        """How long the machine has run since it was last steady or stopped."""
        self.changed = True
        """Whether the last frame differed from those before, so that they cannot be pooled."""
        self._wait_s = 0.0
        self._levels_db: deque[float] = deque(maxlen=POOLED_FRAMES - 1)
        self._tones: deque[Floats] = deque(maxlen=POOLED_FRAMES - 1)

    def update(self, frame: Frame, cut: Cut, stopped: bool, speed_change: float = 0.0) -> OpState:
        """`speed_change` is within the frame, as a fraction, where a tacho shows it."""
        if stopped:
            self._forget()
            self._wait_s, self.unsettled_s = self.config.settle_s, 0.0
            return OpState.STOPPED
        levels_db = _typical_db(frame.samples)
        early, late = np.sort(levels_db.reshape(2, -1))[:, _PARTS // 4 - 1]
        level_db = float(early + late) / 2
        moving = speed_change > _SPEED_STEP or (
            abs(late - early) > _LEVEL_STEP_DB
            and abs(np.corrcoef(levels_db, range(_PARTS))[0, 1]) > _TREND
        )
        moved = any(abs(level_db - before) > _LEVEL_STEP_DB for before in self._levels_db)
        toneful = cut.signal.duration_s >= _LEAST_S
        if toneful and self._tones:
            moved = moved or _slid(self._tones[-1], frame.tones)
            moved = moved or (len(self._tones) > 1 and _crept(self._tones[0], frame.tones))
        if moving or moved or not self._levels_db:
            self._forget()
        else:
            self.changed = False
        self._levels_db.append(float(late) if moving else level_db)
        if toneful:
            self._tones.append(frame.tones)

        # A snapshot has no past to settle from, and is judged on its own.
        if moving or (moved and cut.contiguous):
            self._wait_s = self.config.settle_s
        elif self._wait_s > cut.fresh_s and cut.contiguous:
            self._wait_s -= cut.fresh_s
        else:
            self._wait_s = self.unsettled_s = 0.0
            return OpState.STEADY
        self.unsettled_s += cut.fresh_s
        return OpState.TRANSIENT

    def _forget(self) -> None:
        self.changed = True
        self._levels_db.clear()
        self._tones.clear()


def _typical_db(samples: Floats) -> Floats:
    """(_PARTS,) size of the median sample in each part, which impacts and knocks barely move."""
    parts = np.resize(samples[::3], (_PARTS, max(len(samples) // 3 // _PARTS, 1)))
    sizes = np.sort(np.abs(parts - parts.mean(axis=1, keepdims=True)))
    # Not the median itself, which jumps between the steps of a coarse converter.
    middle = sizes[:, sizes.shape[1] // 4 : 3 * sizes.shape[1] // 4 + 1]
    return np.asarray(20 * np.log10(middle.mean(axis=1) + 1e-9))


def _slid(before: Floats, after: Floats) -> bool:
    """Whether the tones have moved together, or a sweep has smeared them."""
    ratio, best, same = slide(before, after, 1.3)
    smeared = same < 0.2 and max(np.linalg.norm(before), np.linalg.norm(after)) > _TONEFUL
    return bool(smeared or _apart(ratio, best, same, _SPEED_STEP))


def _crept(oldest: Floats, now: Floats) -> bool:
    """Whether a ramp too slow to show between two frames has moved the tones across the pool."""
    return _apart(*slide(oldest, now, 1.3), _SPEED_CREEP)


def _apart(ratio: float, best: float, same: float, step: float) -> bool:
    return abs(ratio - 1) > step and best > max(0.35, same + 0.2)
