"""Matching frames with a model from `judder-train`: its own labels, and a site's examples."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from judder.core.dsp.signal import Floats
from judder.core.features.observation import POOLED_FRAMES, Frame
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import Model
from judder.core.model.fingerprint import SHORTEST_S, Fingerprint, top_for
from judder.core.model.prototypes import Prototypes, matched
from judder.core.model.references import Prints, Reference, References, with_radii
from judder.edge.analysis.diagnosis.labels import SHOWN, Embedded, Match, Matcher, Shot
from judder.edge.analysis.duty import Measurement
from judder.edge.analysis.policy import Policy

# With no fingerprints, the outer fifth of a radius counts only if other labels are a tenth farther.
# On CWRU that turns away half of the untaught faults, and one taught fault in fifty.
_LEAD, _CORE = 0.9, 0.8


@dataclass
class _Heard:
    """One frame of each sensor that works, by its position."""

    frames: dict[int, Frame]
    _prints: dict[float, Prints] = field(default_factory=dict)

    @property
    def duration_s(self) -> float:
        return min(len(frame.samples) / frame.rate_hz for frame in self.frames.values())

    def prints(self, top_hz: float) -> Prints:
        if top_hz not in self._prints:
            self._prints[top_hz] = {
                i: Fingerprint.of(f.samples, f.rate_hz, top_hz) for i, f in self.frames.items()
            }
        return self._prints[top_hz]


class TrainedMatcher(Matcher):
    """Fingerprints say which labels a frame may have; the nearest prototype picks among them."""

    def __init__(self, model: Model, policy: Policy) -> None:
        super().__init__(model, policy)
        self._heard: deque[_Heard] = deque(maxlen=POOLED_FRAMES)
        self._taught: References | None = None

    @property
    def has_labels(self) -> bool:
        return True

    def teach(self, shots: Sequence[Shot]) -> None:
        if list(shots) != self._shots:
            super().teach(shots)
            self._taught = _references(shots) if self.taught_faults else None

    def forget(self) -> None:
        super().forget()
        self._heard.clear()

    def hear(self, frames: Sequence[Frame | None]) -> bool:
        if heard := super().hear(frames):
            self._heard.append(_Heard({i: frame for i, frame in enumerate(frames) if frame}))
        return heard

    def match(self, now: Measurement | None, textbook: str | None) -> Match:
        rpm = now.rpm if now else None
        own = self._model.prototypes(self._view)
        trained = self._label(own, self._model.card.references, rpm)
        taught, shown = None, own
        if self.taught_faults:
            shown = self._prototypes([shot.label for shot in self._shots])
            taught = self._label(shown, self._taught, rpm)
        near = shown.neighbours(self._embedding)
        faulty = not (taught or trained) and matched(near) not in (None, HEALTHY)
        return Match(taught, trained, tuple(near[:SHOWN]), faulty)

    def _label(
        self, prototypes: Prototypes, references: References | None, rpm: float | None
    ) -> str | None:
        embedding = self._embedding
        if references is None or sum(one.duration_s for one in self._heard) < SHORTEST_S:
            return matched(prototypes.contested(embedding, _LEAD, _CORE).neighbours(embedding))
        each = [one.prints(references.top_hz) for one in self._heard]
        pooled = {i: Fingerprint.mean([prints[i] for prints in each]) for i in each[-1]}
        allowed = references.allowed(pooled, rpm)
        return matched([one for one in prototypes.neighbours(embedding) if one.label in allowed])

    def _run(self, windows: Floats, frame: Frame) -> Embedded:
        return self._model.embed(windows)


def _references(shots: Sequence[Shot]) -> References | None:
    if any(sum(frame.duration_s for frame in shot.frames) < SHORTEST_S for shot in shots):
        return None
    top_hz = top_for(shot.frames[0].rate_hz for shot in shots)
    each = [Reference.of(shot.label, shot.frames, shot.rpm, top_hz) for shot in shots]
    return References(top_hz=top_hz, recordings=tuple(with_radii(each)))
