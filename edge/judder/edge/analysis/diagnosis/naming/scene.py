"""What naming is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from judder.core.features.cursor import Cursor
from judder.core.features.orders import Contrast
from judder.core.machine.train import Forcing, Shaft, Train
from judder.edge.analysis.findings import Line
from judder.edge.analysis.policy import Policy

_DB_PER_STEP = 3.0  # taken to be lost at each coupling, mesh or belt, where no sensor can say
FAINTER_DB = 5.0
"""More than two sensors on one housing differ by."""
_LEAST_CELLS = 2  # a family has two lines at least
_UNHEARD_DB = 12.0  # below the loudest, for a point that does not hear a fault at all


@dataclass(frozen=True, eq=False)
class Heard:
    """The latest frames of one point."""

    point: str
    contrast: Contrast
    in_state: bool = False
    """It has a baseline of this speed and load."""
    risen: bool = False
    """Its spectrum has risen beyond its scatter."""
    changed: bool = False
    """It has left its baseline."""
    scaled: bool = True
    """Its unit is known, so its velocities mean something by themselves."""
    tracked: bool = False
    """Its speed moves."""

    @property
    def compared(self) -> bool:
        return self.contrast.typical is not None

    @cached_property
    def cursor(self) -> Cursor:
        return Cursor.of(self.contrast)

    def may_strike(self, policy: Policy) -> bool:
        """A quick test that spares a healthy machine the search of its envelopes."""
        contrast = self.contrast
        return (
            contrast.grown_impacts >= _LEAST_CELLS
            or contrast.floor_rise_db() >= policy.level_step_db
        )


@dataclass(frozen=True)
class Named:
    fault: str
    component: str
    """Empty for the one shaft of a machine that is not described."""
    shaft: str
    point: str
    """Where it is heard best."""
    line: Line | None
    also_at: frozenset[str] = frozenset()
    beside: frozenset[str] = frozenset()
    """Those of them that hear it about as well, as the axes of one sensor do."""

    @property
    def compared(self) -> bool:
        """It was found by its growth over a baseline."""
        return self.line is None or self.line.rise_db is not None


@dataclass(frozen=True, eq=False)
class Scene:
    train: Train
    points: Sequence[Heard]
    policy: Policy

    @cached_property
    def turns(self) -> dict[str, float]:
        """Each shaft's true order: behind a belt, that of the comb in its nearest envelope. With no
        comb it is left out, since some speed within a belt's slip has a harmonic on any line."""
        turns = {shaft.name: shaft.order for shaft in self.train.shafts if not shaft.slack}
        for shaft in (shaft for shaft in self.train.shafts if shaft.slack):
            heard = min(
                self.points, key=lambda h: self.train.steps(shaft.name, self.shaft_of(h.point).name)
            )
            if (comb := heard.cursor.blows(shaft.order, shaft.slack)).height_db > 0:
                turns[shaft.name] = comb.order
        return turns

    def of_kind(self, *kinds: str) -> list[Forcing]:
        return [forcing for forcing in self.train.forcings() if forcing.kind in kinds]

    def shaft_of(self, point: str) -> Shaft:
        return self.train.shaft(self.train.mount(point).shaft)

    def remoteness_db(self, shaft: str, loudness_db: dict[str, float]) -> float:
        """How much less of a fault is heard at a shaft than at the point that hears most of it."""
        loudest = max(loudness_db, key=loudness_db.__getitem__)
        own = [heard.point for heard in self.points if self.shaft_of(heard.point).name == shaft]
        if not own:
            return _DB_PER_STEP * self.train.steps(shaft, self.shaft_of(loudest).name)
        return self.lag_db(own, loudness_db)

    @staticmethod
    def lag_db(points: Iterable[str], loudness_db: dict[str, float]) -> float:
        """How far the best of these points is behind the best of all."""
        most_db = max(loudness_db.values())
        return min(most_db - max(loudness_db.get(p, -1e9) for p in points), _UNHEARD_DB)
