"""The built-in model with one of its parts blanked, to show what each one earns."""

import copy
from collections.abc import Mapping

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.model.file import Model
from judder.core.model.frontend import FrontEnd

MSWT = "MSWT"
INPUTS = (MSWT, "signature")
NAMER = "namer"


def without(model: Model, what: str) -> Model:
    """`what` is one of INPUTS, or NAMER, which leaves the physics to name faults alone."""
    ablated = copy.copy(model)
    if what == NAMER and model.namer:
        ablated.namer = copy.copy(model.namer)
        labels = len(model.namer.prototypes.labels)
        ablated.namer.chances = lambda embeddings: np.zeros((len(embeddings), labels))  # type: ignore[method-assign]
        return ablated

    if what == MSWT:
        return with_front_end(model, _Blank)

    def run(inputs: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        return model.run({**inputs, "evidence": 0 * inputs["evidence"]})

    ablated.run = run  # type: ignore[method-assign]
    return ablated


def with_front_end(model: Model, kind: type[FrontEnd]) -> Model:
    """The model with other images in place of the MSWT's."""
    changed = copy.copy(model)
    changed.front_end = kind(**dict(model.front_end))
    return changed


class _Blank(FrontEnd):
    def features(self, windows: Floats) -> Floats:
        return 0 * super().features(windows)
