"""Naming a machine's textbook faults, and telling each point of those that it hears.

Lines that have clearly grown name themselves. The built-in model may name weaker ones, but cannot
overrule them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from judder.core.features.lines import SHAFT_ORDERS
from judder.core.features.observation import Observation
from judder.core.features.orders import Contrast
from judder.core.features.peaks import share_gone
from judder.core.machine.faults import BEARING
from judder.core.machine.train import Train
from judder.core.model.namer import Namer
from judder.core.model.prototypes import Neighbour
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import SHAFT
from judder.edge.analysis.diagnosis.naming.machine import name_faults
from judder.edge.analysis.diagnosis.naming.scene import Heard, Named, Scene
from judder.edge.analysis.findings import Caveat, Line
from judder.edge.analysis.policy import Policy

# In fewer turns, a bearing's lines blur into the shaft's harmonics. A record of under a second also
# has few bins, and needs a baseline to tell its lines from chance.
_LEAST_TURNS, _LEAST_S, _LEAST_ALONE_S = 5.0, 0.2, 0.9
_MOST_LINES_GONE = 0.5


@dataclass(frozen=True, eq=False)
class Seen:
    """One point's frames, and how they compare with its baseline."""

    observed: Observation
    change: Change | None = None
    scaled: bool = True
    tracked: bool = False

    @property
    def caveat(self) -> Caveat | None:
        now = self.observed
        if now.speed is None:
            return Caveat.NO_SPEED
        least_s = _LEAST_S if self.change and self.change.in_state else _LEAST_ALONE_S
        short = now.frame_s < max(least_s, _LEAST_TURNS / now.speed.shaft_hz)
        return Caveat.FEW_TURNS if short else None

    def heard(self, point: str) -> Heard | None:
        lines, change = self.observed.lines, self.change
        if self.caveat or not (lines and lines.spectra):
            return None
        if change and change.contrast and change.contrast.typical:
            states = change.in_state, change.risen, change.changed
            return Heard(point, change.contrast, *states, self.scaled, self.tracked)
        alone = Contrast(lines.spectra, lines.speed.certainty >= 1, self.observed.floor_db)
        return Heard(point, alone, scaled=self.scaled)

    @property
    def stray(self) -> Line | None:
        """The first shaft's line that is furthest over its limit, if any is."""
        lines, change = self.observed.lines, self.change
        if not (lines and change and SHAFT in change.excess and (change.excess[SHAFT] > 0).any()):
            return None
        at = int(np.nanargmax(change.excess[SHAFT]))
        order, (level_db, height_db) = float(SHAFT_ORDERS[at]), lines.shaft[:, at].tolist()
        hz, rise_db = order * lines.speed.shaft_hz, float(change.rise[SHAFT][at])
        mm_s = 10 ** (level_db / 20) if self.scaled else None
        return Line(f"{order:g}x", hz, order, height_db, rise_db, mm_s=mm_s)


@dataclass(frozen=True)
class Naming:
    """For one point."""

    faults: tuple[Named, ...] = ()
    """Those that it hears; first those that it hears best."""
    caveat: Caveat | None = None
    neighbours: tuple[Neighbour, ...] = ()
    stray: Line | None = None
    """A line that has grown, to cite where no fault is named."""

    @property
    def fault(self) -> str | None:
        """The first name that rules others out. A damaged ball can show any element's lines."""
        return next((n.fault for n in self.faults if n.fault not in (BEARING, "ball")), None)


@dataclass(frozen=True, eq=False)
class Textbook:
    train: Train
    namer: Namer
    policy: Policy

    def name(self, points: Mapping[str, Seen]) -> dict[str, Naming]:
        faults, neighbours = self._faults(points)
        # A baseline that showed a fault's lines from the start excuses none of them.
        suspect = [p for p, seen in points.items() if seen.change and seen.change.baseline.suspect]
        if suspect and not faults:
            faults, neighbours = self._faults({p: replace(points[p], change=None) for p in suspect})
        return {
            point: Naming(
                (
                    *(named for named in faults if named.point == point),
                    *(named for named in faults if point in named.also_at),
                ),
                seen.caveat,
                neighbours.get(point, ()),
                seen.stray,
            )
            for point, seen in points.items()
        }

    def name_alone(self, point: str, observed: Observation, scaled: bool = True) -> Naming:
        """By one point's lines, with nothing to compare them with."""
        return self.name({point: Seen(observed, None, scaled)})[point]

    def _faults(
        self, points: Mapping[str, Seen]
    ) -> tuple[list[Named], dict[str, tuple[Neighbour, ...]]]:
        heard = [one for point, seen in points.items() if (one := seen.heard(point))]
        if not any(one.contrast.grown_tones or one.may_strike(self.policy) for one in heard):
            return [], {}
        # The speed that is stated for a baseline or a frame may be wrong.
        heard = [
            replace(one, in_state=one.in_state and share_gone(one.contrast) < _MOST_LINES_GONE)
            for one in heard
        ]
        faults, guesses = name_faults(Scene(self.train, heard, self.policy), self.namer)
        by_chance = sorted(guesses, key=lambda guess: guess.chance)
        return faults, {guess.impact.heard.point: guess.neighbours for guess in by_chance}
