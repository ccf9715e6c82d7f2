"""Naming the textbook faults: the built-in model proposes, and the lines must bear it out."""

from dataclasses import dataclass

import numpy as np

from judder.core.features.evidence import evidence, evidence_input
from judder.core.features.observation import Lines, Observation
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.file import TEXTBOOK_VIEW, Model
from judder.core.model.prototypes import Neighbour, matched
from judder.edge.analysis.baseline import Change
from judder.edge.analysis.proof import SHAFT_LINES, bearing_proof, shaft_proof

_LEAST_FRAME_S, _LEAST_TURNS = 0.9, 5.0  # the shortest records that the model was trained on
# `unknown` is better than a wrong name, and a name with no change behind it needs to be surer.
_SURE, _SURE_UNSTIRRED, _SURE_ALONE, _SURE_ELSEWHERE = 0.75, 0.85, 0.9, 0.97
_SURE_SINGLED_OUT = 0.5  # one family has grown, in a machine that has otherwise barely changed
_HARDLY = 0.02
_STIRRED_LOG_ODDS = 3.0  # against `healthy`


@dataclass(frozen=True)
class Naming:
    label: str | None = None
    words: str = ""
    neighbours: tuple[Neighbour, ...] = ()
    suspect: str | None = None
    """The fault that clear lines point to, even where that is not sure enough for a name."""


class Textbook:
    def __init__(self, model: Model, orders: Orders | None) -> None:
        self._model, self._orders = model, orders
        self._prototypes = model.prototypes(TEXTBOOK_VIEW)
        self._part = model.card.views[TEXTBOOK_VIEW].part
        front_end = model.front_end
        # The textbook view does not depend on the pictures, but the graph needs one.
        self._blank = front_end.features(np.zeros((1, 1, front_end.window), np.float32))

    def name(self, now: Observation, change: Change | None = None) -> Naming:
        if now.lines is None:
            return Naming(words="no speed is known, so no textbook fault can be named")
        if now.frame_s < max(_LEAST_FRAME_S, _LEAST_TURNS / now.lines.speed.shaft_hz):
            return Naming(words="the record holds too few turns to name a fault")
        stirred = change is not None and change.stirred
        if change and change.in_state and not (stirred or change.grown):
            return Naming()
        before = change.baseline.typical if change else None
        inputs = evidence_input(named_by=evidence(now, before))
        embedding = self._model.run({"features": self._blank, "evidence": inputs[None]})[0]
        embedding = embedding[0, self._part]
        neighbours = tuple(self._prototypes.neighbours(embedding))
        label, chance, healthy = self._likeliest(embedding, stirred)
        proof = self._proof(label, now.lines, change if before and before.lines else None)
        if proof and chance >= _needed(label, change) and matched(neighbours):
            return Naming(label, proof, neighbours, suspect=label)
        if proof and change is None and healthy < _HARDLY:
            return Naming(None, f"the lines fit no single fault, but {proof}", neighbours, label)
        blind = "no bearing is given, so its faults cannot be named"
        return Naming(None, "" if self._orders else blind, neighbours)

    def _proof(self, label: str, now: Lines, change: Change | None) -> str | None:
        if label in SHAFT_LINES:
            return shaft_proof(label, now, change)
        return self._orders and bearing_proof(label, self._orders, now, change)

    def _likeliest(self, embedding: np.ndarray, stirred: bool) -> tuple[str, float, float]:
        """The likeliest fault, its chance, and that of none.

        The model was trained so that minus the squared distance is a log-probability.
        """
        labels = self._prototypes.labels
        logits = -np.square(self._prototypes.centres - embedding).sum(axis=1)
        if stirred:  # the baseline knows the machine's own scatter, which the model does not
            logits[labels.index(HEALTHY)] -= _STIRRED_LOG_ODDS
        chances = np.exp(logits - logits.max())
        faults = [i for i, label in enumerate(labels) if label not in (HEALTHY, UNKNOWN)]
        best = max(faults, key=chances.__getitem__)
        chances /= chances.sum()
        return labels[best], float(chances[best]), float(chances[labels.index(HEALTHY)])


def _needed(label: str, change: Change | None) -> float:
    if change is None:
        return _SURE_ALONE
    if not change.stirred:
        return _SURE_UNSTIRRED if change.in_state else _SURE_ELSEWHERE
    return _SURE_SINGLED_OUT if change.score <= 1 and change.grown == {label} else _SURE
