"""Naming the textbook faults: the built-in model proposes, and the lines must bear it out."""

from dataclasses import dataclass

import numpy as np

from judder.core.bearings import Orders
from judder.core.envelope import BANDS_HZ
from judder.core.evidence import evidence, evidence_input, telling_bands
from judder.core.lines import (
    FAMILIES,
    FAMILY_NAMES,
    SHAFT_ORDERS,
    SLIP,
    family_orders,
    strength,
    strength_db,
)
from judder.core.model import TEXTBOOK_VIEW, Model
from judder.core.observation import Observation
from judder.core.prototypes import HEALTHY, UNKNOWN, Neighbour
from judder.edge.analysis.baseline import Change

_LEAST_FRAME_S, _LEAST_TURNS = 0.9, 5.0  # the shortest records that the model was trained on
# `unknown` is better than a wrong name, and a name with no change behind it needs to be surer.
_SURE, _SURE_UNSTIRRED, _SURE_ALONE = 0.8, 0.97, 0.9
_GROWTH_DB, _GROWTH_UNSTIRRED_DB = 2.0, 6.0
_ALONE_DB = 12.0  # healthy bearings show lines up to about here
_SHAFT_GROWTH_DB = 5.0
_SHAFT_LEAST_MM_S = 0.25
_SHAFT_ALONE_MM_S = 2.3  # out of zone A, for most machines
_SHAFT_LINES = {
    "unbalance": SHAFT_ORDERS == 1,
    "misalignment": np.isin(SHAFT_ORDERS, (2, 3)),
    "looseness": SHAFT_ORDERS >= 3,
}


@dataclass(frozen=True)
class Naming:
    label: str | None = None
    words: str = ""
    neighbours: tuple[Neighbour, ...] = ()


class Textbook:
    def __init__(self, model: Model, orders: Orders | None) -> None:
        self._model, self._orders = model, orders
        self._prototypes = model.prototypes(TEXTBOOK_VIEW)
        self._part = model.card.views[TEXTBOOK_VIEW].part
        front_end = model.front_end
        # The textbook view does not depend on the pictures, but the graph needs one.
        self._blank = front_end.features(np.zeros((1, 1, front_end.window), np.float32))

    def name(self, now: Observation, change: Change | None = None) -> Naming:
        if now.speed is None:
            return Naming(words="no speed is known, so no textbook fault can be named")
        if now.frame_s < max(_LEAST_FRAME_S, _LEAST_TURNS / now.speed.shaft_hz):
            return Naming(words="the record holds too few turns to name a fault")
        before = change.baseline.typical if change and change.baseline.typical.speed else None
        stirred = change is not None and change.stirred
        inputs = evidence_input(named_by=evidence(now, before))
        embedding = self._model.run({"features": self._blank, "evidence": inputs[None]})[0]
        embedding = embedding[0, self._part]
        neighbours = tuple(self._prototypes.neighbours(embedding))
        label, chance = self._likeliest(embedding, stirred)
        needed = _SURE if stirred else _SURE_UNSTIRRED if before else _SURE_ALONE
        if chance >= needed and neighbours[0].distance <= 1:
            shaft = label in _SHAFT_LINES
            words = (
                _shaft(label, now, before) if shaft else self._bearing(label, now, before, stirred)
            )
            if words:
                return Naming(label, words, neighbours)
        blind = "no bearing is given, so its faults cannot be named"
        return Naming(None, "" if self._orders else blind, neighbours)

    def _likeliest(self, embedding: np.ndarray, stirred: bool) -> tuple[str, float]:
        """The model was trained so that minus the squared distance is a log-probability."""
        labels = self._prototypes.labels
        logits = -np.square(self._prototypes.centres - embedding).sum(axis=1)
        if stirred:  # the baseline knows the machine's own scatter, which the model does not
            logits[labels.index(HEALTHY)] -= 3
        chances = np.exp(logits - logits.max())
        faults = [i for i, label in enumerate(labels) if label not in (HEALTHY, UNKNOWN)]
        best = max(faults, key=chances.__getitem__)
        return labels[best], float(chances[best] / chances.sum())

    def _bearing(
        self, label: str, now: Observation, before: Observation | None, stirred: bool
    ) -> str:
        if self._orders is None or now.lines is None or now.speed is None:
            return ""
        family = FAMILIES.index(label)
        was = None if before is None else before.lines
        bands = telling_bands(now.lines, was)[:, family]
        at = (np.arange(2), bands, family)
        heights = strength(now.lines)[at]
        old = np.zeros(2) if was is None else np.nan_to_num(strength(was)[at], nan=0.4)
        version = int((heights - old).argmax())
        height_db = strength_db(heights[version])
        growth_db = height_db - strength_db(old[version])
        needed_db = _ALONE_DB if was is None else _GROWTH_DB if stirred else _GROWTH_UNSTIRRED_DB
        if growth_db < needed_db:
            return ""
        order = family_orders(self._orders)[family] * (1 + now.lines[at][version, SLIP])
        low_hz, high_hz = BANDS_HZ[bands[version]]
        return (
            f"{FAMILY_NAMES[family]} at {order * now.speed.shaft_hz:.1f} Hz ({order:.2f}x) and its "
            f"harmonics stand {height_db:.0f} dB over the floor of the {low_hz:,.0f}-{high_hz:,.0f} "
            "Hz envelope"
            + ("" if was is None else f", {growth_db:.0f} dB more than in the baseline")
        )


def _shaft(label: str, now: Observation, before: Observation | None) -> str:
    if now.shaft is None or now.speed is None:
        return ""
    line = int(np.where(_SHAFT_LINES[label], now.shaft[0], -np.inf).argmax())
    order, mm_s = SHAFT_ORDERS[line], 10 ** (now.shaft[0, line] / 20)
    words = f"the {order:g}x line at {order * now.speed.shaft_hz:.1f} Hz is {mm_s:.2f} mm/s"
    if before is None or before.shaft is None:
        return words if mm_s >= _SHAFT_ALONE_MM_S else ""
    growth_db = now.shaft[0, line] - before.shaft[0, line]
    if growth_db < _SHAFT_GROWTH_DB or mm_s < _SHAFT_LEAST_MM_S:
        return ""
    return f"{words}, {growth_db:.0f} dB more than in the baseline"
