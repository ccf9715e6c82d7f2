"""What a point hears while its machine stands still. That is the plant's, and no fault."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, decibels, total_db
from judder.core.features.lines import shaft_lines
from judder.core.features.observation import Frame, Observation
from judder.core.features.orders import cell_power
from judder.edge.analysis.baseline.comparison import Change, share_of_limit
from judder.edge.analysis.baseline.reference import SHAFT, Baseline, profile
from judder.edge.analysis.policy import Policy

_TONE = 8.0  # over the floor, which noise all but never reaches twice in one bin
_SCATTER = 1.5  # in power: a neighbour's load changes too, and its tones beat with the machine's


@dataclass(frozen=True, eq=False)
class _Sound:
    bands_db: Floats
    floor_db: Floats
    tones: Spectrum

    @classmethod
    def of(cls, frame: Frame) -> Self:
        spectrum = frame.spectrum_in_hz
        tones = Spectrum(spectrum.power * (spectrum.prominence > _TONE), spectrum.bin_hz)
        return cls(frame.bands_db, frame.floor_db, tones)

    def fits(self, other: Self) -> bool:
        ours, theirs = self.tones, other.tones
        return len(ours.power) == len(theirs.power) and abs(ours.bin_hz / theirs.bin_hz - 1) < 1e-3

    def joined(self, other: Self, how: np.ufunc) -> Self:
        tones = replace(other.tones, power=how(self.tones.power, other.tones.power))
        return type(self)(
            how(self.bands_db, other.bands_db), how(self.floor_db, other.floor_db), tones
        )


class Background:
    """The most that two stopped frames in a row have held, which leaves out knocks and the tail of
    a coast-down."""

    def __init__(self) -> None:
        self._most: _Sound | None = None
        self._last: _Sound | None = None

    def hear(self, stopped: Frame | None, baselines: Sequence[Baseline], policy: Policy) -> None:
        """None for a frame of any other state. What is about as loud as running is never taken."""
        last, self._last = self._last, _Sound.of(stopped) if stopped and baselines else None
        if not (last and self._last and last.fits(self._last)):
            return
        more = heard = last.joined(self._last, np.minimum)
        if self._most and self._most.fits(heard):
            more = self._most.joined(heard, np.maximum)
        most_db = max(baselines, key=lambda b: b.frames).rms_db - policy.level_step_db
        quiet = (sound for sound in (more, heard) if total_db(sound.bands_db) < most_db)
        self._most = next(quiet, self._most)

    def discounted(self, change: Change, now: Observation) -> Change:
        """With room for all of it on top of what the baseline predicts."""
        contrast, most = change.contrast, self._most
        if most is None or not (change.changed or (contrast and contrast.grown_tones)):
            return change
        levels = profile(now)
        hall = profile(replace(now, bands_db=most.bands_db, floor_db=most.floor_db))
        if now.speed:
            hall[SHAFT] = shaft_lines(most.tones, now.speed)[0]
        excess = {}
        for group, rise_db in change.rise.items():
            both = 10 ** ((levels[group] - rise_db) / 10) + np.nan_to_num(10 ** (hall[group] / 10))
            over_db = levels[group] - decibels(_SCATTER * both)
            excess[group] = np.minimum(change.excess[group], over_db)
        if contrast and contrast.typical and contrast.ceiling:
            tones = _SCATTER * cell_power(most.tones, contrast.now.shaft_hz)
            typical, ceiling = (
                replace(spectra, power=spectra.power + np.nan_to_num(tones))
                for spectra in (contrast.typical, contrast.ceiling)
            )
            contrast = replace(contrast, typical=typical, ceiling=ceiling)
        # Nothing so quiet explains a change in the signal as a whole.
        score = min(change.score, max(change.whole_score, share_of_limit(change.rise, excess)))
        return replace(change, excess=excess, contrast=contrast, score=score)
