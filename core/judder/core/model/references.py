"""Fingerprints of labelled recordings, and the labels that they allow a new recording to have."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    PlainSerializer,
)
from pydantic.types import Base64Encoder

from judder.core.dsp.signal import Floats, Signal
from judder.core.machine.faults import HEALTHY
from judder.core.model.fingerprint import Fingerprint

_LEAD = 0.8  # what is no nearer than this to one label than to another is more likely a third
_ALIKE = 0.55  # as near as one fault at two loads: such labels differ in tones, if in anything
_SAME_RHYTHM = 0.4  # one fault at two speeds scores 0.45 and up; the other race, mostly less
_FAULT_RADIUS = 0.95  # holds 99 in 100 recordings of one fault at other loads and speeds
_HEALTHY_RADIUS = 0.85  # it changes less with speed than a fault, and is the worse wrong answer
_RADIUS_PER_GAP = 1.1  # a new recording may lie a little farther out than those seen

Prints = Mapping[int, Fingerprint]
"""By sensor. A failed one is left out."""


def _decoded(value: object) -> object:
    if isinstance(value, str):
        return Fingerprint.from_bytes(Base64Encoder.decode(value.encode()))
    return value


_Stored = Annotated[
    InstanceOf[Fingerprint],
    BeforeValidator(_decoded),
    PlainSerializer(lambda one: Base64Encoder.encode(one.to_bytes()).decode()),
]


class Reference(BaseModel):
    """Some seconds of one recording."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str
    rpm: float | None = Field(default=None, gt=0)
    sensors: tuple[_Stored, ...]
    radius: float = 1.0

    @classmethod
    def of(
        cls,
        label: str,
        frames: Sequence[Signal],
        rpm: float | None,
        top_hz: float,
        radius: float = 1.0,
    ) -> Self:
        """Each frame has a channel for each sensor."""
        prints = [[Fingerprint.of(row, f.rate_hz, top_hz) for row in f.samples] for f in frames]
        sensors = tuple(map(Fingerprint.mean, zip(*prints, strict=True)))
        return cls(label=label, rpm=rpm, sensors=sensors, radius=radius)


class References(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    top_hz: float = Field(gt=0)
    """Of every fingerprint that is compared with these."""
    recordings: tuple[Reference, ...] = Field(min_length=1)

    def allowed(self, prints: Prints, rpm: float | None) -> set[str]:
        """The labels that sound like `prints`, and clearly more so than any unlike label does."""
        distances = _distances(prints, self.recordings)
        nearest: dict[str, tuple[Reference, float]] = {}
        for row in np.argsort(distances):
            reference = self.recordings[row]
            nearest.setdefault(reference.label, (reference, distances[row]))
        allowed = set()
        for label, (reference, distance) in nearest.items():
            if distance > reference.radius or not _same_rhythm(reference, prints, rpm):
                continue
            rivals = [r for r, d in nearest.values() if r.label != label and distance > _LEAD * d]
            own = {sensor: reference.sensors[sensor] for sensor in prints}
            if not rivals or _distances(own, rivals).max() < _ALIKE:
                allowed.add(label)
        return allowed


def with_radii(references: Sequence[Reference]) -> list[Reference]:
    """Each label's radius is wider if its own recordings usually lie that far apart."""
    radii = {}
    for label in {reference.label for reference in references}:
        own = [reference for reference in references if reference.label == label]
        apart = np.sort([_distances(dict(enumerate(r.sensors)), own) for r in own])
        gap = np.median(apart[:, 1]) if len(own) > 1 else 0
        radii[label] = max(
            _HEALTHY_RADIUS if label == HEALTHY else _FAULT_RADIUS, _RADIUS_PER_GAP * float(gap)
        )
    return [r.model_copy(update={"radius": radii[r.label]}) for r in references]


def _distances(prints: Prints, references: Sequence[Reference]) -> Floats:
    each = [one.distances([r.sensors[i] for r in references]) for i, one in prints.items()]
    return np.asarray(np.sqrt(np.mean(np.square(each), axis=0)))


def _same_rhythm(reference: Reference, prints: Prints, rpm: float | None) -> bool:
    """Two defects of one bearing may ring the same resonances, but not at the same rate. A small
    one hardly changes the floor, so it is by its impacts that it differs from a healthy machine."""
    if reference.label == HEALTHY and any(
        one.has_new_rhythm(reference.sensors[i]) for i, one in prints.items()
    ):
        return False
    if not (rpm and reference.rpm):
        return True
    ratio = rpm / reference.rpm
    matches = [reference.sensors[i].rhythm_match(one, ratio) for i, one in prints.items()]
    return max(matches) >= _SAME_RHYTHM
