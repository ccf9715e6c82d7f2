"""Attention-weighted prototypes, and the rejection of what matches none of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from judder.core.dsp.signal import Floats

# A verdict rests on the mean of many windows, which lies well inside the scatter of single ones.
_RADIUS_PER_SCATTER = 1.5
_STRAY_PER_SCATTER = 1.5  # in many dimensions, a label's own windows hardly ever lie so far out


@dataclass(frozen=True)
class Neighbour:
    label: str
    distance: float
    """In units of the prototype's radius: a match is 1 or less."""


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Points in embedding space. A label may have several."""

    labels: tuple[str, ...]
    centres: Floats
    """(prototypes, D)"""
    radii: Floats
    """(prototypes,): a query farther than this from its nearest prototype is unknown."""

    def neighbours(self, embedding: Floats) -> list[Neighbour]:
        """Every prototype, nearest to the (D,) embedding first."""
        distances = np.linalg.norm(self.centres - embedding, axis=-1)
        return [
            Neighbour(self.labels[i], float(distances[i] / self.radii[i]))
            for i in np.argsort(distances)
        ]

    def widened(self, most: float) -> "Prototypes":
        """Each radius reaches half way to another label, but grows by at most this factor."""
        apart = self._to_rivals(np.linalg.norm(self.centres[:, None] - self.centres, axis=-1))
        halves = np.where(np.isfinite(apart), apart / 2, 0)
        return replace(self, radii=np.clip(halves, self.radii, most * self.radii))

    def contested(self, embedding: Floats, lead: float, core: float = 0.0) -> "Prototypes":
        """With radii too narrow to match unless the (D,) embedding is within `lead` of its distance
        to every other label: what lies between two labels is more likely a third. The `core` share
        of each radius always stays."""
        next_best = self._to_rivals(np.linalg.norm(self.centres - embedding, axis=-1))
        least = np.maximum(core * self.radii, 1e-6)
        return replace(self, radii=np.clip(lead * next_best, least, self.radii))

    def _to_rivals(self, distances: Floats) -> Floats:
        """For each prototype, the least of the distances to those of other labels."""
        labels = np.array(self.labels)
        rivals = np.where(labels[:, None] != labels, distances, np.inf)
        return np.asarray(rivals.min(axis=1, initial=np.inf))


def matched(neighbours: Sequence[Neighbour]) -> str | None:
    """The nearest prototype's label, unless the query lies outside its radius."""
    return neighbours[0].label if neighbours and neighbours[0].distance <= 1 else None


def weighted_centre(embeddings: Floats, scores: Floats) -> Floats:
    """(K, D) embeddings and their (K,) attention scores to a (D,) prototype: TS-SSML eq. 12-13."""
    weights = np.exp(scores - scores.max())
    centre: Floats = weights @ embeddings / weights.sum()
    return centre


def enrol(embeddings: Floats, scores: Floats, labels: Sequence[str], reach: float) -> Prototypes:
    """One prototype per label from (N, D) embeddings, no smaller in radius than `reach`.

    An example that lies far from the rest of its label and nearer to another is taken to be
    mislabelled, and left out. An attention score cannot see that: it knows one example alone.
    """
    names = tuple(dict.fromkeys(labels))
    of_row = np.asarray(labels)
    centres = np.empty((len(names), embeddings.shape[-1]), np.float32)
    radii = np.empty(len(names), np.float32)
    middles = np.array([np.median(embeddings[of_row == name], axis=0) for name in names])
    for i, name in enumerate(names):
        rows = np.flatnonzero(of_row == name)
        apart = np.linalg.norm(embeddings[rows, None] - middles, axis=-1)
        far = apart[:, i] > _STRAY_PER_SCATTER * np.median(apart[:, i])
        rows = rows[~far | (apart.argmin(axis=1) == i)]
        members = embeddings[rows]
        centres[i] = weighted_centre(members, scores[rows])
        scatter = np.median(np.linalg.norm(members - centres[i], axis=-1))
        radii[i] = max(reach, _RADIUS_PER_SCATTER * scatter)
    return Prototypes(names, centres, radii)
