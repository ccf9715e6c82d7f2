"""Which bearing a family of lines belongs to, from its rate and from where it is loudest."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from judder.core.features.cursor import SPEED_ERROR
from judder.core.machine.faults import BEARING, ELEMENTS
from judder.core.machine.train import Forcing
from judder.edge.analysis.diagnosis.naming.impacts import BEARING_ORDERS, Cursors, Impact
from judder.edge.analysis.diagnosis.naming.scene import Named, Scene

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
    # Fainter lines were believed only because they fit a described bearing.
    if not places or impact.family.height_db >= scene.policy.clear_family_db:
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
    return Named(
        place.fault, place.component, place.shaft, point, line, frozenset(loudness_db) - {point}
    )


@dataclass(frozen=True, eq=False)
class _Sidebands:
    impact: Impact
    cursors: Cursors

    def favour_db(self, spacing: float) -> float:
        family = self.impact.family
        beside = np.add.outer(family.order * np.array([1, 2]), [-spacing, spacing]).ravel()
        heights_db = self.cursors[self.impact.heard].now.at(beside)[family.group]
        return _SIDEBANDS_DB * bool(np.sort(heights_db)[1] > _CLEAR_SIDEBANDS * family.height_db)


def _described(
    scene: Scene, impact: Impact, loudness_db: dict[str, float], sidebands: _Sidebands
) -> Iterator[_Place]:
    speed_error = SPEED_ERROR[impact.heard.contrast.certain]
    for forcing in scene.of_kind(*ELEMENTS):
        miss = abs(impact.family.order / forcing.order - 1) / (forcing.slack + speed_error)
        if miss <= 1 or forcing == impact.forcing:
            turn = scene.train.shaft(forcing.shaft).order
            favour_db = max(sidebands.favour_db(spacing) for spacing in (turn, *forcing.sidebands))
            against_db = (
                _remoteness_db(scene, forcing, loudness_db)
                - _DESCRIBED_DB * (1 - min(miss, 1) ** 2 / 2)
                - favour_db
                + _BARE_DB * bool(forcing.sidebands and not favour_db)
            )
            yield _Place(against_db, forcing.kind, forcing.name, forcing.component, forcing.shaft)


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
        plausible = (
            0.3 < order < 0.5 if impact.of_cage else BEARING_ORDERS[0] <= order <= BEARING_ORDERS[1]
        )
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
