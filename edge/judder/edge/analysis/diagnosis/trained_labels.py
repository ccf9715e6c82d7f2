"""Matching frames with a model from `judder-train`: its own labels, and a site's examples."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.features.observation import POOLED_FRAMES, Frame
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import Model
from judder.core.model.fingerprint import SHORTEST_S, Fingerprint, joined, top_for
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
    """One frame of the sensors that work."""

    sensors: tuple[int, ...]
    signal: Signal
    _prints: dict[float, list[Fingerprint]] = field(default_factory=dict)

    def prints(self, top_hz: float) -> list[Fingerprint]:
        if top_hz not in self._prints:
            rows, rate_hz = self.signal.samples, self.signal.rate_hz
            self._prints[top_hz] = [Fingerprint.of(row, rate_hz, top_hz) for row in rows]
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
        if not super().hear(frames):
            return False
        sensors, working = zip(*((i, f) for i, f in enumerate(frames) if f), strict=True)
        signal = Signal(np.stack([frame.samples for frame in working]), working[0].rate_hz)
        self._heard.append(_Heard(sensors, signal))
        return True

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
        prints = self._pooled(references.top_hz) if references else None
        if not (references and prints):
            return matched(prototypes.contested(embedding, _LEAD, _CORE).neighbours(embedding))
        allowed = references.allowed(prints, rpm)
        return matched([one for one in prototypes.neighbours(embedding) if one.label in allowed])

    def _pooled(self, top_hz: float) -> Prints | None:
        """None if too little has been heard."""
        heard, last = list(self._heard), self._heard[-1]
        if last.signal.duration_s < SHORTEST_S:
            pieces = [one.signal for one in heard if one.signal.rate_hz == last.signal.rate_hz]
            heard = [_Heard(last.sensors, joined(pieces))]
            if heard[0].signal.duration_s < SHORTEST_S:
                return None
        by_sensor = zip(*(one.prints(top_hz) for one in heard), strict=True)
        return dict(zip(last.sensors, map(Fingerprint.mean, by_sensor), strict=True))

    def _run(self, windows: Floats, frame: Frame) -> Embedded:
        return self._model.embed(windows)


def _references(shots: Sequence[Shot]) -> References | None:
    if any(shot.frames[0].duration_s < SHORTEST_S for shot in shots):
        return None
    top_hz = top_for(shot.frames[0].rate_hz for shot in shots)
    each = [Reference.of(shot.label, shot.frames, shot.rpm, top_hz) for shot in shots]
    return References(top_hz=top_hz, recordings=tuple(with_radii(each)))
