"""The built-in model with one of its parts blanked, to show what each one earns."""

import copy
from collections.abc import Mapping

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.model.file import Model

INPUTS = {"MSWT": "features", "signature": "evidence"}
NAMER = "namer"


def without(model: Model, what: str) -> Model:
    """`what` is one of INPUTS, or NAMER, which leaves the physics to name faults alone."""
    ablated = copy.copy(model)
    if what == NAMER and model.namer:
        ablated.namer = copy.copy(model.namer)
        labels = len(model.namer.prototypes.labels)
        ablated.namer.chances = lambda embeddings: np.zeros((len(embeddings), labels))  # type: ignore[method-assign]
        return ablated

    def run(inputs: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        return model.run({**inputs, INPUTS[what]: 0 * inputs[INPUTS[what]]})

    ablated.run = run  # type: ignore[method-assign]
    return ablated
