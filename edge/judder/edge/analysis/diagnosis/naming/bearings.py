"""Which bearing a family of lines belongs to, from its rate and from where it is loudest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judder.core.features.cursor import SPEED_ERROR
from judder.core.features.families import LEAST_BINS
from judder.core.machine.faults import BEARING, ELEMENTS
from judder.core.machine.train import Forcing
from judder.edge.analysis.diagnosis.naming.impacts import (
    BEARING_ORDERS,
    CAGE_ORDERS,
    Cursors,
    Impact,
)
from judder.edge.analysis.diagnosis.naming.scene import FAINTER_DB, Named, Scene

# What speaks for or against a place, in dB of loudness at its shaft.
_DESCRIBED_DB = 5.0  # the rate is that of a described element; less at the edge of its slip
_UNDECLARED_DB = 2.0  # the description lists no bearing on this shaft
_ALL_KNOWN_DB = 8.0  # every bearing on this shaft is known, and none has this rate
_IMPLAUSIBLE_DB = 12.0  # no bearing has such an order
_SIDEBANDS_DB = 6.0  # the lines have the sidebands that they would have here
_BARE_DB = 2.0  # they have none, though this element passes through the load zone
_CLEAR_SIDEBANDS = 0.4  # of the family's height
_SMEARED_DB = 4.0
_UNDESCRIBED_LINE = "a family of lines"


@dataclass(frozen=True)
class _Place:
    against_db: float
    fault: str
    line: str
    component: str
    shaft: str


def name_bearing(scene: Scene, impact: Impact, cursors: Cursors) -> Named:
    heard = impact.everywhere(cursors)
    loudness_db = {one.heard.point: one.loudness_db for one in heard}
    sidebands = _Sidebands(impact, cursors)
    places = [*_described(scene, impact, loudness_db, sidebands)]
    # Fainter lines were believed only because they fit a described bearing where they are heard.
    near = any(
        scene.remoteness_db(one.shaft, loudness_db) < scene.policy.level_step_db for one in places
    )
    if not near or impact.family.height_db >= scene.policy.clear_family_db:
        places += _undescribed(scene, impact, loudness_db, sidebands)
    place = min(places, key=lambda place: place.against_db)
    clear = (one for one in heard if one.family.height_db >= impact.family.height_db / 2)
    best, turn = next(clear), scene.train.shaft(place.shaft).order
    line, point = best.line(place.line, turn), best.heard.point
    if (
        impact.forcing
        and impact.forcing.kind == place.fault == "ball"
        and line.height_db < _SMEARED_DB
    ):
        # A ball that skids smears its own line, but its blows come and go with the cage.
        cage = cursors[best.heard].near(impact.forcing.sidebands[0], 2 * impact.forcing.slack)
        line = max(line, Impact(best.heard, cage).line("FTF", turn), key=lambda one: one.height_db)
    others = frozenset(loudness_db) - {point}
    beside = frozenset(p for p in others if scene.lag_db([p], loudness_db) < FAINTER_DB)
    return Named(place.fault, place.component, place.shaft, point, line, others, beside)


@dataclass(frozen=True, eq=False)
class _Sidebands:
    impact: Impact
    cursors: Cursors

    def favour_db(self, spacing: float) -> float:
        family = self.impact.family
        if spacing < LEAST_BINS * self.impact.heard.contrast.now.resolution:
            return 0.0  # so near, a line's own skirts would pass for them
        beside = np.add.outer(family.order * np.array([1, 2]), [-spacing, spacing]).ravel()
        heights_db = self.cursors[self.impact.heard].now.at(beside)[family.group]
        return _SIDEBANDS_DB * bool(np.sort(heights_db)[1] > _CLEAR_SIDEBANDS * family.height_db)

    def own_db(self, forcing: Forcing) -> float:
        """What tells one bearing's elements apart where their rates coincide. A ball strikes one
        race harder than the other, so it has lines halfway between its own."""
        halfway = [self.impact.family.order / 2] * (forcing.kind == "ball")
        return max(map(self.favour_db, (*forcing.sidebands, *halfway)), default=0.0) / 2


def _described(
    scene: Scene, impact: Impact, loudness_db: dict[str, float], sidebands: _Sidebands
) -> Iterator[_Place]:
    speed_error = SPEED_ERROR[impact.heard.contrast.certain]
    for forcing in scene.of_kind(*ELEMENTS):
        # A ball that strikes one race harder than the other shows best at half its rate.
        rates = impact.family.order * np.array([1, 2] if forcing.kind == "ball" else [1])
        miss = float(np.abs(rates / forcing.order - 1).min()) / (forcing.slack + speed_error)
        if miss <= 1 or forcing == impact.forcing:
            turn = scene.train.shaft(forcing.shaft).order
            favour_db = max(sidebands.favour_db(spacing) for spacing in (turn, *forcing.sidebands))
            against_db = (
                _remoteness_db(scene, forcing, loudness_db)
                - _DESCRIBED_DB * (1 - min(miss, 1) ** 2 / 2)
                - favour_db
                - sidebands.own_db(forcing)
                + _BARE_DB * bool(forcing.sidebands and not favour_db)
            )
            halved = impact.family.order < 0.75 * forcing.order
            name = "BSF" if halved else forcing.name
            yield _Place(against_db, forcing.kind, name, forcing.component, forcing.shaft)


def _remoteness_db(scene: Scene, forcing: Forcing, loudness_db: dict[str, float]) -> float:
    bearing = forcing.component.rpartition("/")[2]
    if bearing in scene.train.mounts and scene.shaft_of(bearing).name == forcing.shaft:
        return scene.lag_db([bearing], loudness_db)  # a point of its name sits on this very bearing
    return scene.remoteness_db(forcing.shaft, loudness_db)


def _undescribed(
    scene: Scene, impact: Impact, loudness_db: dict[str, float], sidebands: _Sidebands
) -> Iterator[_Place]:
    point = max(loudness_db, key=loudness_db.__getitem__)
    for shaft in scene.train.shafts:
        bearings = [(c, b) for c, on, b in scene.train.bearings(point) if on is shaft]
        unknown = [component for component, bearing in bearings if bearing.orders is None]
        order = impact.family.order / shaft.order
        plausible = any(low <= order <= high for low, high in (CAGE_ORDERS, BEARING_ORDERS))
        against_db = (
            scene.remoteness_db(shaft.name, loudness_db)
            + (0.0 if unknown else _ALL_KNOWN_DB if bearings else _UNDECLARED_DB)
            + _IMPLAUSIBLE_DB * (not plausible)
            - sidebands.favour_db(shaft.order)
        )
        own = [c for c in unknown if len(unknown) == 1 or c.rpartition("/")[2] == point]
        yield _Place(
            against_db,
            BEARING,
            _UNDESCRIBED_LINE,
            own[0] if own else shaft.name or point,
            shaft.name,
        )
