"""Matching frames against a site's own examples."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.dsp.spectra import USABLE_TOP
from judder.core.features.observation import FRAME_S, POOLED_FRAMES, Frame
from judder.core.features.signature import signature
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import MAIN_VIEW, Model
from judder.core.model.masking import Masked, outline, through_noise
from judder.core.model.prototypes import Neighbour, Prototypes, enrol, matched
from judder.core.speed.tones import slide
from judder.edge.analysis.duty import Measurement
from judder.edge.analysis.policy import Policy

# A signature drifts with speed, fast at first and then slowly: this much more radius for the root
# of the gap, which is the log of the ratio of speeds.
_STRETCH, _WIDEST_GAP, _UNKNOWN_GAP = 1.5, 0.5, 0.25
_WIDEST = 1.5  # a radius may grow so much toward another label's prototype
_CLEAR_LEAD = 0.95  # of the distance to the next label; any nearer to it is a toss-up
_CHANCE_S = 0.4  # over a record's length, the squared distance by which its signature scatters
SHOWN = 3

Embedded = tuple[Floats, Floats]
"""Embeddings (B, D) and their attention scores (B,)."""


@dataclass(eq=False)
class Shot:
    """An example as one matcher hears it."""

    label: str
    frames: list[Signal]
    """Each has one channel for each of the matcher's points."""
    rpm: float | None
    tones: Floats | None = None
    textbook: str | None = None
    """The name that its lines alone earn, if any."""
    embedded: dict[float, Embedded] = field(default_factory=dict)


@dataclass(frozen=True)
class Match:
    taught: str | None = None
    """The site's label."""
    trained: str | None = None
    """The model's own label."""
    neighbours: tuple[Neighbour, ...] = ()
    between: bool = False
    """A trained model gives it no label, but puts it nearest to a fault's prototype."""


class Matcher(ABC):
    """For one point, or for the pair of points that a two-sensor model takes."""

    def __init__(self, model: Model, policy: Policy) -> None:
        self._model, self._policy = model, policy
        self._shots: list[Shot] = []
        self._enrolled: dict[tuple[str, float], Prototypes] = {}
        self._recent: deque[Floats] = deque(maxlen=POOLED_FRAMES)
        self._view, self._top_hz = MAIN_VIEW, 0.0

    @property
    def taught_faults(self) -> bool:
        return any(shot.label != HEALTHY for shot in self._shots)

    @property
    @abstractmethod
    def has_labels(self) -> bool:
        """If not, there is nothing to embed a frame for."""

    @abstractmethod
    def match(self, now: Measurement | None, textbook: str | None) -> Match:
        """Of the frames heard since `forget`. `textbook` is the name that their lines earn."""

    @abstractmethod
    def _run(self, windows: Floats, frame: Frame) -> Embedded: ...

    def teach(self, shots: Sequence[Shot]) -> None:
        if list(shots) != self._shots:
            self._shots = list(shots)
            self._enrolled.clear()

    def forget(self) -> None:
        self._recent.clear()

    def hear(self, frames: Sequence[Frame | None]) -> bool:
        """Embed the next frame of each point, None for a failed one. False if it is too short."""
        sound = [frame for frame in frames if frame]
        view = MAIN_VIEW if len(sound) == len(frames) else f"sensor{frames.index(sound[0])}"
        rates_hz = [sound[0].rate_hz, *(shot.frames[0].rate_hz for shot in self._shots)]
        top_hz = USABLE_TOP * min(rates_hz)
        if (view, top_hz) != (self._view, self._top_hz):
            self._view, self._top_hz = view, top_hz
            self.forget()
        embedded = self._embed([frame or sound[0] for frame in frames])
        if embedded:
            self._recent.append(embedded[0].mean(axis=0))
        return embedded is not None

    @property
    def _embedding(self) -> Floats:
        return np.asarray(np.median(self._recent, axis=0)[self._model.card.views[self._view].part])

    def _prototypes(self, groups: Sequence[str]) -> Prototypes:
        """One for each group; `groups` has an entry for each shot."""
        key = (self._view, self._top_hz)
        if key not in self._enrolled:
            view = self._model.card.views[self._view]
            embeddings, scores = zip(*map(self._embed_shot, self._shots), strict=True)
            self._enrolled[key] = enrol(
                np.concatenate(embeddings)[:, view.part],
                np.concatenate(scores),
                np.repeat(groups, [len(s) for s in scores]).tolist(),
                view.reach,
            )
        return self._enrolled[key]

    def _embed_shot(self, shot: Shot) -> Embedded:
        if self._top_hz not in shot.embedded:
            every = ([Frame(row, s.rate_hz) for row in s.samples] for s in shot.frames)
            embeddings, scores = zip(*filter(None, map(self._embed, every)), strict=True)
            shot.embedded[self._top_hz] = np.concatenate(embeddings), np.concatenate(scores)
        return shot.embedded[self._top_hz]

    def _embed(self, frames: Sequence[Frame]) -> Embedded | None:
        together = Signal(np.stack([frame.samples for frame in frames]), frames[0].rate_hz)
        windows = self._model.front_end.windows(together)
        return self._run(windows, frames[0]) if len(windows) else None


class SignatureMatcher(Matcher):
    """The built-in model: one prototype for each example, whose radius allows for speed.

    In noise that the examples lack, the MSWT's outline decides instead.
    """

    @property
    def has_labels(self) -> bool:
        return self.taught_faults

    def match(self, now: Measurement | None, textbook: str | None) -> Match:
        if now is None:
            return Match()
        each = self._prototypes([str(i) for i in range(len(self._shots))])
        # Spectra alone may confuse two faults whose lines tell them apart.
        keep = [textbook is None or shot.textbook in (None, textbook) for shot in self._shots]
        gaps = np.array([self._gap(shot, now) for shot in self._shots])
        radii = each.radii * (1 + _STRETCH * np.sqrt(np.minimum(gaps, _WIDEST_GAP)))
        heard = _chance(now.observed.frame_s, len(self._recent))
        taught = np.array([_chance(s.frames[0].duration_s, len(s.frames)) for s in self._shots])
        radii = np.sqrt(radii**2 + heard + taught)
        labels = tuple(shot.label for shot in itertools.compress(self._shots, keep))
        kept = replace(each, labels=labels, centres=each.centres[keep], radii=radii[keep])
        embedding = self._embedding
        near = kept.widened(_WIDEST).contested(embedding, _CLEAR_LEAD).neighbours(embedding)
        masked = self._through_noise(list(itertools.compress(self._shots, keep)))
        if masked and masked.buried:
            near = []
        if masked and masked.match and not matched(near):
            near = [masked.match, *(one for one in near if one.label != masked.match.label)]
        return Match(matched(near), neighbours=tuple(near[:SHOWN]))

    def _through_noise(self, shots: Sequence[Shot]) -> Masked | None:
        if not shots:
            return None
        own = slice(self._model.card.views[MAIN_VIEW].stop, None)
        examples = np.stack([self._embed_shot(shot)[0][:, own].mean(axis=0) for shot in shots])
        query, labels = np.median(self._recent, axis=0)[own], [shot.label for shot in shots]
        return through_noise(query, examples, labels, self._model.front_end, self._top_hz)

    def _run(self, windows: Floats, frame: Frame) -> Embedded:
        """The frame's outline follows its embedding."""
        images = self._model.front_end.features(windows).swapaxes(0, 1)
        embedding, score = self._model.run(
            {"features": images, "evidence": signature(frame, self._top_hz)[None]}
        )
        return np.hstack([embedding, outline(windows, images[0])[None]]), score

    def _gap(self, shot: Shot, now: Measurement) -> float:
        rpm = now.rpm or (now.observed.speed and now.observed.speed.rpm)
        if shot.rpm and rpm:
            return abs(float(np.log(rpm / shot.rpm)))
        if shot.tones is not None:
            ratio, best, _ = slide(shot.tones, now.observed.tones)
            if best > self._policy.same_tones:
                return abs(float(np.log(ratio)))
        return _UNKNOWN_GAP


def _chance(frame_s: float, frames: int) -> float:
    """The squared distance that short snapshots add, beyond the scatter of whole frames."""
    return _CHANCE_S * max(1 / frame_s - 1 / FRAME_S, 0) / frames
