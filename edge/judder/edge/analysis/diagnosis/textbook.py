"""Naming the textbook faults. Lines that have clearly grown name themselves; the built-in model
may choose between them, or name weaker ones, but cannot overrule them."""

from dataclasses import dataclass

import numpy as np

from judder.core.features.evidence import evidence, evidence_input
from judder.core.features.observation import Lines, Observation
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import ELEMENTS, HEALTHY, ROTOR_FAULTS, UNKNOWN
from judder.core.model.file import TEXTBOOK_VIEW, Model
from judder.core.model.prototypes import Neighbour, matched
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.diagnosis.lines import (
    clear_element,
    clear_rotor_fault,
    element_lines,
    element_shown,
    risen_shaft_line,
    rotor_shown,
)
from judder.edge.analysis.findings import Caveat, Line
from judder.edge.analysis.policy import Policy

_LEAST_FRAME_S, _LEAST_TURNS = 0.9, 5.0  # the shortest records that the model was trained on
# `unknown` is better than a wrong name, and a name with no change behind it needs to be surer.
_SURE, _SURE_UNRISEN, _SURE_ALONE, _SURE_ELSEWHERE = 0.75, 0.85, 0.9, 0.97
_SURE_SINGLED_OUT = 0.5  # one family has grown, in a machine that has otherwise barely changed
_HARDLY = 0.02
_RISEN_LOG_ODDS = 3.0  # against `healthy`


@dataclass(frozen=True)
class Named:
    fault: str
    """`unknown` where the lines are clear, but fit no single fault."""
    line: Line


@dataclass(frozen=True)
class Naming:
    faults: tuple[Named, ...] = ()
    """At most one of the bearing, and one of the rotor."""
    caveat: Caveat | None = None
    neighbours: tuple[Neighbour, ...] = ()
    stray: Line | None = None
    """A shaft line that is over its limit, whether or not it earns a name."""

    @property
    def fault(self) -> str | None:
        return next((named.fault for named in self.faults if named.fault != UNKNOWN), None)


@dataclass(frozen=True)
class _Guess:
    fault: str
    sure: bool
    surely_unwell: bool
    neighbours: tuple[Neighbour, ...]


class Textbook:
    def __init__(self, model: Model, orders: Orders | None, policy: Policy) -> None:
        self._model, self._orders, self._policy = model, orders, policy
        self._prototypes = model.prototypes(TEXTBOOK_VIEW)
        self._part = model.card.views[TEXTBOOK_VIEW].part
        front_end = model.front_end
        # The textbook view does not depend on the pictures, but the graph needs one.
        self._blank = front_end.features(np.zeros((1, 1, front_end.window), np.float32))

    def name(self, now: Observation, change: Change | None = None, scaled: bool = True) -> Naming:
        if now.lines is None:
            return Naming(caveat=Caveat.NO_SPEED)
        if now.frame_s < max(_LEAST_FRAME_S, _LEAST_TURNS / now.lines.speed.shaft_hz):
            return Naming(caveat=Caveat.FEW_TURNS)
        if change and change.in_state and not (change.risen or change.grown):
            return Naming()
        guess = self._guess(now, change)
        if change and not change.baseline.typical.observed.lines:
            change = None
        found = (
            self._bearing(now.lines, change, guess),
            self._rotor(now.lines, change, guess, scaled),
        )
        caveat = None if self._orders else Caveat.NO_BEARING
        stray = risen_shaft_line(now.lines, change, scaled)
        return Naming(tuple(filter(None, found)), caveat, guess.neighbours, stray)

    def _bearing(self, now: Lines, change: Change | None, guess: _Guess) -> Named | None:
        if self._orders is None:
            return None
        was = change.baseline.typical.observed.lines if change else None
        lines = element_lines(self._orders, now, was)
        shown = guess.fault in ELEMENTS and element_shown(guess.fault, lines, change, self._policy)
        if shown and guess.sure:
            return Named(guess.fault, shown)
        if clear := clear_element(lines, self._policy):
            return Named(clear[0] or UNKNOWN, clear[1])
        return Named(UNKNOWN, shown) if shown and guess.surely_unwell and not change else None

    def _rotor(
        self, now: Lines, change: Change | None, guess: _Guess, scaled: bool
    ) -> Named | None:
        proposed = guess.fault if guess.sure and guess.fault in ROTOR_FAULTS else None
        for fault in filter(None, (proposed, clear_rotor_fault(now, change))):
            if line := rotor_shown(fault, now, change, scaled, self._policy):
                return Named(fault, line)
        return None

    def _guess(self, now: Observation, change: Change | None) -> _Guess:
        """The model was trained so that minus the squared distance is a log-probability."""
        before = change.baseline.typical.observed if change else None
        inputs = evidence_input(named_by=evidence(now, before))
        embedding = self._model.run({"features": self._blank, "evidence": inputs[None]})[0]
        embedding, labels = embedding[0, self._part], self._prototypes.labels
        logits = -np.square(self._prototypes.centres - embedding).sum(axis=1)
        if change and change.risen:  # the baseline knows this machine's scatter; the model does not
            logits[labels.index(HEALTHY)] -= _RISEN_LOG_ODDS
        weights = np.exp(logits - logits.max())
        chances = dict(zip(labels, weights / weights.sum(), strict=True))
        fault = max((*ELEMENTS, *ROTOR_FAULTS), key=chances.__getitem__)
        neighbours = tuple(self._prototypes.neighbours(embedding))
        sure = chances[fault] >= _needed(fault, change) and matched(neighbours) is not None
        return _Guess(fault, sure, chances[HEALTHY] < _HARDLY, neighbours)


def _needed(fault: str, change: Change | None) -> float:
    if change is None:
        return _SURE_ALONE
    if not change.risen:
        return _SURE_UNRISEN if change.in_state else _SURE_ELSEWHERE
    return _SURE_SINGLED_OUT if not change.changed and change.grown == {fault} else _SURE
