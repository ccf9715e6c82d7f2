"""The built-in model's second graph, which places one family of lines among textbook prototypes.

Input: `evidence` (B, EVIDENCE_SIZE). Outputs: `embedding` (B, D) and `prototypes` (labels, D).
"""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from judder.core.dsp.signal import Floats
from judder.core.model.checks import check_evidence
from judder.core.model.prototypes import Prototypes
from judder.core.model.runtime import open_session

_CHECK_TOLERANCE = 0.02  # of any one reading, which are of the order of 1


class NamerCard(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"
    )

    graph: bytes = Field(repr=False)
    labels: tuple[str, ...]
    """`healthy` for a family that shows no damage, then each element."""
    radius: float = Field(gt=0)
    check: tuple[float, ...] = ()
    """The readings of `check_evidence`, and their embeddings."""


class Namer:
    def __init__(self, card: NamerCard) -> None:
        self._card, self._session = card, open_session(card.graph)
        readings = check_evidence()
        embeddings, centres = self._session.run(None, {"evidence": readings})
        self.check: Floats = np.concatenate([readings.ravel(), embeddings.ravel()])
        self.prototypes = Prototypes(card.labels, centres, np.full(len(centres), card.radius))

    @property
    def passes_check(self) -> bool:
        expected = np.array(self._card.check)
        alike = expected.shape == self.check.shape
        return alike and bool(np.abs(self.check - expected).max() <= _CHECK_TOLERANCE)

    def embed(self, evidence: Floats) -> Floats:
        return np.asarray(self._session.run(["embedding"], {"evidence": evidence})[0])

    def chances(self, embeddings: Floats) -> Floats:
        """(B, labels). It was trained so that minus the squared distance is a log-probability."""
        logits = -np.square(embeddings[:, None] - self.prototypes.centres).sum(axis=-1)
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))
