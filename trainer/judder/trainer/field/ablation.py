"""The built-in model with one of its inputs blanked, to show what each one earns."""

import copy
from collections.abc import Mapping

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.evidence import CONTEXT_SIZE, EVIDENCE_SIZE, LINES_SIZE
from judder.core.model.file import Model

# What to blank: an input, and a part of its last axis.
INPUTS = {
    "MSWT": ("features", slice(None)),
    "signature": ("evidence", slice(EVIDENCE_SIZE, None)),
    "envelope lines": ("evidence", slice(LINES_SIZE)),
    "shaft lines": ("evidence", slice(LINES_SIZE, EVIDENCE_SIZE - CONTEXT_SIZE)),
}


def without(model: Model, what: str) -> Model:
    name, part = INPUTS[what]

    def run(inputs: Mapping[str, Floats]) -> tuple[Floats, Floats]:
        blanked = np.array(inputs[name])
        blanked[..., part] = 0
        return model.run({**inputs, name: blanked})

    ablated = copy.copy(model)
    ablated.run = run  # type: ignore[method-assign]
    return ablated
