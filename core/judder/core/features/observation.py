"""What judder measures of a few frames of steady running, before any comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from judder.core.dsp.angular import Resampler, stretch
from judder.core.dsp.envelope import Envelopes, without_whine
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, amplitudes, under_hann
from judder.core.features.lines import shaft_lines
from judder.core.features.orders import BAND_GROUPS, OrderSpectra
from judder.core.speed.harmonics import Speed
from judder.core.speed.tones import tone_print
from judder.core.speed.track import Track

FRAME_S = 2.0
POOLED_FRAMES = 5  # averaging brings out weak lines, and outvotes a knock
_SAME_LEVELS = 0.015  # of the speed: a line climbs no resonance by much within it
_KNOCK_SPIKINESS = 0.1  # by which a knock lifts a frame's; chance and load move it by less


@dataclass(frozen=True, eq=False)
class Frame:
    """The spectra of about two seconds of one channel, each computed when first needed.

    With a track, lines are in orders, and lie where the frame's mean speed would put them. Levels
    in bands stay in Hz.
    """

    samples: Floats
    rate_hz: float
    track: Track | None = None

    def along(self, track: Track) -> "Frame":
        """With a track. It shares the one transform from which that was found."""
        tracked = replace(self, track=track)
        tracked.__dict__["amplitudes"] = self.amplitudes
        return tracked

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """Under no window and with no track. Only a moving speed needs them."""
        return amplitudes(self.samples - self.samples.mean())

    @cached_property
    def _straight(self) -> Floats:
        return self._resampled(self.track, self.amplitudes) if self.track else self.samples

    def _resampled(self, track: Track, spectrum: np.ndarray) -> Floats:
        return Resampler(spectrum, self.length).at_equal_angles(track.turns)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self._straight, self.rate_hz)

    @cached_property
    def spectrum_in_hz(self) -> Spectrum:
        if self.track is None:
            return self.spectrum
        return Spectrum.of_windowed(under_hann(self.amplitudes), self.spectrum.bin_hz)

    @cached_property
    def envelopes(self) -> Envelopes:
        bin_hz = self.rate_hz / self.length
        if self.track and (quiet := without_whine(self.amplitudes, bin_hz)) is not None:
            return Envelopes.of(self._resampled(self.track, quiet), self.rate_hz)
        return Envelopes.of(self._straight, self.rate_hz)

    @cached_property
    def bands_db(self) -> Floats:
        return self.spectrum_in_hz.bands_db()

    @cached_property
    def floor_db(self) -> Floats:
        floor_db = self.spectrum_in_hz.floor_db()
        # A smeared tone passes for floor: the shaft's are smeared in Hz, and fixed ones in orders.
        return np.minimum(floor_db, self.spectrum.floor_db()) if self.track else floor_db

    @cached_property
    def tones(self) -> Floats:
        return tone_print(self.spectrum)

    @cached_property
    def grouped(self) -> Envelopes:
        """The envelopes as they are pooled."""
        return self.envelopes.merged(BAND_GROUPS)

    @property
    def length(self) -> int:
        return len(self.samples)

    def kept(self) -> "Frame | KeptFrame":
        """For later pools. It needs its samples only until one has read it."""
        if "grouped" not in self.__dict__:
            return self
        spectra = replace(self.spectrum), replace(self.grouped)  # without what they have cached
        return KeptFrame(
            self.length, self.rate_hz, *spectra, self.bands_db, self.floor_db, self.tones
        )


@dataclass(frozen=True, eq=False)
class KeptFrame:
    """All that a pool reads of a frame."""

    length: int
    rate_hz: float
    spectrum: Spectrum
    grouped: Envelopes
    bands_db: Floats
    floor_db: Floats
    tones: Floats

    def kept(self) -> "KeptFrame":
        return self


@dataclass(frozen=True, eq=False)
class Lines:
    """What the cursors read at one speed."""

    speed: Speed
    shaft: Floats
    """From `shaft_lines`."""
    spectra: OrderSpectra | None
    """None only in a baseline that was learned without them, and has no frames left."""


@dataclass(frozen=True, eq=False)
class Observation:
    frames: float
    frame_s: float
    bands_db: Floats
    floor_db: Floats
    tones: Floats
    spikiness: float
    """Of the envelope, over all bands. Damage raises it, and speed does not."""
    lines: Lines | None
    """None without a speed."""

    @property
    def speed(self) -> Speed | None:
        return self.lines.speed if self.lines else None


class Pool:
    """The average spectra of frames of one length and rate."""

    def __init__(
        self, frames: Sequence[Frame | KeptFrame], shafts_hz: Sequence[float] = ()
    ) -> None:
        """Given each frame's speed, lines are pooled by order, as at the last one's speed.

        Levels then come from the frames near that speed alone, since a resonance may lie between.
        """
        self._count, self._moved = len(frames), bool(shafts_hz)
        ratios = [shafts_hz[-1] / hz for hz in shafts_hz] or [1.0] * len(frames)
        near = [i for i, ratio in enumerate(ratios) if abs(ratio - 1) <= _SAME_LEVELS]
        self._frames = [frames[i] for i in near[-POOLED_FRAMES:]]
        last = frames[-1]
        self.spectrum, self.envelopes = last.spectrum, last.grouped
        if len(near) > 1:
            power = _mean([stretch(frames[i].spectrum.power, ratios[i]) for i in near])
            self.spectrum = replace(last.spectrum, power=power)
        if len(frames) > 1:
            every = [frame.grouped for frame in frames]
            self.envelopes = replace(
                last.grouped,
                ratio=_mean([stretch(e.ratio, r) for e, r in zip(every, ratios, strict=True)]),
                spikiness=_mean([e.spikiness for e in every]),
            )

    @property
    def tones(self) -> Floats:
        return self._frames[-1].tones if self._moved else _mean([f.tones for f in self._frames])

    def observe(self, speed: Speed | None) -> Observation:
        frames = self._frames
        spikiness = np.array([frame.grouped.shares @ frame.grouped.spikiness for frame in frames])
        # Knocks that come close together outvote the rest, but tell nothing of a frame with none.
        knocked = spikiness > spikiness[-1] + _KNOCK_SPIKINESS
        if 2 * knocked.sum() > len(frames):
            frames, spikiness = list(compress(frames, ~knocked)), spikiness[~knocked]
        return Observation(
            frames=self._count,
            frame_s=1 / self.spectrum.bin_hz,
            bands_db=_lower_median([frame.bands_db for frame in frames]),
            floor_db=_lower_median([frame.floor_db for frame in frames]),
            tones=self.tones,
            spikiness=float(_lower_median(spikiness)),
            lines=self.read(speed) if speed else None,
        )

    def read(self, speed: Speed) -> Lines:
        spectra = OrderSpectra.of(self.spectrum, self.envelopes, speed.shaft_hz)
        return Lines(speed, shaft_lines(self.spectrum, speed), spectra)


def heard_together(parts: Sequence[Frame | Pool]) -> tuple[Spectrum, Envelopes]:
    """The lines of several synchronous channels at once, each over its own floor."""
    spectrum, envelopes = parts[0].spectrum, parts[0].envelopes
    if len(parts) == 1:
        return spectrum, envelopes
    return (
        replace(spectrum, power=_mean([part.spectrum.prominence for part in parts])),
        replace(envelopes, ratio=_mean([part.envelopes.ratio for part in parts])),
    )


def _lower_median(values: Sequence[Floats] | Floats) -> Floats:
    """So that a knock in one frame of two does not count."""
    return np.asarray(np.sort(values, axis=0)[(len(values) - 1) // 2])


def _mean(arrays: Sequence[Floats]) -> Floats:
    total = arrays[0].copy()
    for array in arrays[1:]:
        total += array
    total /= len(arrays)
    return total
