"""Matching frames against a site's own examples, and against a trained model's prototypes."""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.dsp.spectra import USABLE_TOP
from judder.core.features.evidence import evidence_input
from judder.core.features.observation import POOLED_FRAMES, Frame
from judder.core.features.signature import signature
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import MAIN_VIEW, Model
from judder.core.model.prototypes import Neighbour, Prototypes, enrol, matched
from judder.core.speed.tones import slide
from judder.edge.analysis.duty import CLEAR_MATCH
from judder.edge.analysis.states import Sighting

# A signature drifts with speed, fast at first and then slowly: this much more radius for the root
# of the gap, which is the log of the ratio of speeds.
_STRETCH, _WIDEST_GAP, _UNKNOWN_GAP = 1.5, 0.5, 0.25
_WIDEST = 1.5
_CLEAR_LEAD = 0.95
# A trained model knows no speed, so its radii are wide. Over five methods on CWRU, these raise
# the untaught faults turned away from a third to half, and cost one known fault in fifty its name.
_TRAINED_LEAD, _TRAINED_CORE = 0.9, 0.8
_SHOWN = 3


@dataclass(eq=False)
class Lesson:
    """An example as one matcher hears it."""

    label: str
    frames: list[Signal]
    """Each has one channel for each of the matcher's points."""
    rpm: float | None
    tones: Floats | None = None
    textbook: str | None = None
    """The name that its lines alone earn, if any."""
    embedded: dict[float, tuple[Floats, Floats]] = field(default_factory=dict)


@dataclass(frozen=True)
class Match:
    taught: str | None = None
    """The site's label."""
    trained: str | None = None
    """The model's own label."""
    beats_healthy: bool = False
    """A healthy example was there to be matched."""
    neighbours: tuple[Neighbour, ...] = ()
    between: tuple[str, ...] = ()
    """A trained model's two nearest labels, if both are faults and it is within reach."""


class Matcher:
    """For one point, or for the pair of points that a two-sensor model takes."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._lessons: list[Lesson] = []
        self._enrolled: dict[tuple[str, float], Prototypes] = {}
        self._recent: deque[Floats] = deque(maxlen=POOLED_FRAMES)
        self._view, self._top_hz = MAIN_VIEW, 0.0

    @property
    def knows_faults(self) -> bool:
        return any(lesson.label != HEALTHY for lesson in self._lessons)

    @property
    def needs_spectra(self) -> bool:
        return self._model.front_end.evidence

    def teach(self, lessons: Sequence[Lesson]) -> None:
        if list(lessons) != self._lessons:
            self._lessons = list(lessons)
            self._enrolled.clear()

    def forget(self) -> None:
        self._recent.clear()

    def hear(self, frames: Sequence[Frame | None]) -> bool:
        """Embed the next frame of each point, None for a failed one. False if it is too short."""
        sound = [frame for frame in frames if frame]
        view = MAIN_VIEW if len(sound) == len(frames) else f"sensor{frames.index(sound[0])}"
        rates_hz = [sound[0].rate_hz, *(lesson.frames[0].rate_hz for lesson in self._lessons)]
        top_hz = USABLE_TOP * min(rates_hz)
        if (view, top_hz) != (self._view, self._top_hz):
            self._view, self._top_hz = view, top_hz
            self.forget()
        embedded = self._embed([frame or sound[0] for frame in frames])
        if embedded:
            self._recent.append(embedded[0].mean(axis=0))
        return embedded is not None

    def match(self, sighting: Sighting | None, textbook: str | None) -> Match:
        """Of the frames heard since `forget`. `textbook` is the name that their lines earn."""
        part = self._model.card.views[self._view].part
        embedding = np.median(self._recent, axis=0)[part]
        site, own = [], []
        between: tuple[str, ...] = ()
        if self.knows_faults:
            site = self._site_prototypes(embedding, sighting, textbook).neighbours(embedding)
        if not self._model.front_end.evidence:
            trained = self._model.prototypes(self._view)
            own = trained.contested(embedding, _TRAINED_LEAD, _TRAINED_CORE).neighbours(embedding)
            between = _between((self._prototypes() if site else trained).neighbours(embedding))
        beats_healthy = any(neighbour.label == HEALTHY for neighbour in site)
        shown = tuple((site or own)[:_SHOWN])
        return Match(matched(site), matched(own), beats_healthy, shown, between)

    def _site_prototypes(
        self, embedding: Floats, sighting: Sighting | None, textbook: str | None
    ) -> Prototypes:
        prototypes = self._prototypes()
        if not (self._model.front_end.evidence and sighting):
            return prototypes.contested(embedding, _TRAINED_LEAD, _TRAINED_CORE)
        # Spectra alone may confuse two faults whose lines tell them apart.
        keep = [textbook is None or le.textbook in (None, textbook) for le in self._lessons]
        gaps = np.array([_gap(lesson, sighting) for lesson in self._lessons])
        labels = tuple(itertools.compress(prototypes.labels, keep))
        radii = prototypes.radii * (1 + _STRETCH * np.sqrt(np.minimum(gaps, _WIDEST_GAP)))
        kept = Prototypes(labels, prototypes.centres[keep], radii[keep])
        return kept.widened(_WIDEST).contested(embedding, _CLEAR_LEAD)

    def _prototypes(self) -> Prototypes:
        """One for each label; but for each example where speed is taken into account."""
        key = (self._view, self._top_hz)
        if key not in self._enrolled:
            view, apart = self._model.card.views[self._view], self._model.front_end.evidence
            embeddings, scores = zip(*map(self._embed_lesson, self._lessons), strict=True)
            names = [str(i) if apart else le.label for i, le in enumerate(self._lessons)]
            prototypes = enrol(
                np.concatenate(embeddings)[:, view.part],
                np.concatenate(scores),
                np.repeat(names, [len(s) for s in scores]).tolist(),
                view.reach,
            )
            labels = tuple(le.label for le in self._lessons) if apart else prototypes.labels
            self._enrolled[key] = replace(prototypes, labels=labels)
        return self._enrolled[key]

    def _embed_lesson(self, lesson: Lesson) -> tuple[Floats, Floats]:
        if self._top_hz not in lesson.embedded:
            every = ([Frame(row, s.rate_hz) for row in s.samples] for s in lesson.frames)
            embeddings, scores = zip(*filter(None, map(self._embed, every)), strict=True)
            lesson.embedded[self._top_hz] = np.concatenate(embeddings), np.concatenate(scores)
        return lesson.embedded[self._top_hz]

    def _embed(self, frames: Sequence[Frame]) -> tuple[Floats, Floats] | None:
        front_end = self._model.front_end
        windows = front_end.windows(
            Signal(np.stack([f.samples for f in frames]), frames[0].rate_hz)
        )
        if not len(windows):
            return None
        if not front_end.evidence:
            return self._model.embed(windows)
        told_apart_by = signature(frames[0], self._top_hz)
        return self._model.run(
            {
                "features": front_end.features(windows).swapaxes(0, 1),
                "evidence": evidence_input(told_apart_by=told_apart_by)[None],
            }
        )


def _between(neighbours: list[Neighbour]) -> tuple[str, ...]:
    labels = tuple(neighbour.label for neighbour in neighbours[:2])
    return labels if matched(neighbours) and HEALTHY not in labels else ()


def _gap(lesson: Lesson, sighting: Sighting) -> float:
    rpm = sighting.rpm or (sighting.now.speed and sighting.now.speed.rpm)
    if lesson.rpm and rpm:
        return abs(float(np.log(rpm / lesson.rpm)))
    if lesson.tones is not None:
        ratio, best, _ = slide(lesson.tones, sighting.now.tones)
        if best > CLEAR_MATCH:
            return abs(float(np.log(ratio)))
    return _UNKNOWN_GAP
