"""What strikes: the families of envelope lines that have clearly grown, at any of the points.

The strongest is read first, and its lines are taken out at every point, so that a defect's
harmonics and sidebands never pass for a second fault.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.cursor import SPEED_ERROR, Cursor, Family
from judder.core.features.families import HARMONICS, rate_span
from judder.core.features.orders import RINGING_HZ, RUNG_DB, group_hz
from judder.core.machine.faults import BEARING, ELEMENTS
from judder.core.machine.train import Forcing
from judder.edge.analysis.diagnosis.naming.scene import FAINTER_DB, Heard, Scene
from judder.edge.analysis.findings import Line

Cursors = Mapping[Heard, Cursor]

BEARING_ORDERS = (2.2, 20.0)
"""Of its own shaft: from the outer race of six balls to the inner race of some 35 rollers."""
CAGE_ORDERS = (0.3, 0.5)
_RACES = ("outer_race", "inner_race")
_ANY_CAGE, _CAGE_SLACK = 0.405, 0.19  # of its shaft: every cage turns within this
_MOST_FAMILIES = 3
_DESCRIBED_FAVOUR = 1.25  # of thousands of rates, one fits a little better than the true one
_BY_PRODUCT = 0.65  # of a family's height: its lines beat with each other up to about this
_AUDIBLE_DB = 3.0  # of growth, for a family that is known to be there
_LOAD_DB = 4.0  # by which a load may lift one band more than another
_OVER_CEILING_DB = 1.0
_UNRUNG_DB = 13.0  # under the floor: what blows may add to it unnoticed
# Twice and six times the supply: a little over these orders of a motor, at any speed.
_SUPPLY_ORDERS, _MOTOR_SLIP = (2, 4, 6, 8, 12), 0.045
_SIDEBANDS = np.arange(-5, 6)
_SYNCHRONOUS_BINS = 0.3  # from a multiple: nearer, even the fourth harmonic cannot be told from it
_SPARSE_BINS = 16  # between a shaft's multiples: closer, too many rates lie on one by chance


@dataclass(frozen=True)
class Impact:
    heard: Heard
    family: Family
    forcing: Forcing | None = None
    """None for a family that belongs to nothing in the description."""

    @property
    def hz(self) -> float:
        return self.family.order * self.heard.contrast.now.shaft_hz

    @property
    def of_cage(self) -> bool:
        return self.forcing is not None and self.forcing.name == "FTF"

    @property
    def growth_db(self) -> float:
        """A family that was high already can stand no higher: it then lifts its band instead."""
        family, contrast = self.family, self.heard.contrast
        lifted_db = contrast.usual_rise_db(*group_hz(family.group)) - contrast.general_rise_db
        held = self.heard.in_state and family.growth_db > -_AUDIBLE_DB
        return family.growth_db + held * max(lifted_db - _LOAD_DB, 0) - self.unmasked_db

    @property
    def unmasked_db(self) -> float:
        return self.heard.in_state * self.heard.contrast.unmasked_db(*group_hz(self.family.group))

    @property
    def loudness_db(self) -> float:
        """Its level in g. A family's height goes with the square of its share of the noise, and
        levels off once it drowns the rest; the noise then rises instead. That is summed over all
        bands, since two mounts may differ by much in any one."""
        contrast = self.heard.contrast
        least_db = contrast.floor_level_db(RINGING_HZ, np.inf) - _UNRUNG_DB
        return self.family.score / 2 + max(contrast.ringing_db, least_db)

    def in_step_with(self, scene: Scene, parts: int = 1) -> list[str]:
        """The shafts on a multiple of whose speed it lies, or of one of so many `parts` of it."""
        order, resolution = self.family.order, self.heard.contrast.now.resolution
        blur = max(_SYNCHRONOUS_BINS * resolution, SPEED_ERROR[True] / 2 * order)
        return [
            shaft
            for shaft, turn in scene.turns.items()
            if (spacing := turn / parts) > _SPARSE_BINS * resolution
            and abs(order - spacing * round(order / spacing)) < blur
        ]

    @property
    def has_rung(self) -> bool:
        """The noise of its own bands has risen, if only a little."""
        return self.heard.contrast.floor_rise_db(*group_hz(self.family.group)) >= RUNG_DB

    def may_be_beat(self, scene: Scene) -> bool:
        """Whether it may be only tones beating together, as a drive's do with their sidebands.

        Such a line's height turns on how the tones fall among the bins, and is no sign of growth.
        """
        order, contrast = self.family.order, self.heard.contrast
        if not self.heard.compared or self.has_rung:
            return False
        motor = scene.train.motor.order
        spacings = [
            (f.order, f.slack + _MOTOR_SLIP / 2) for f in scene.of_kind("vane_pass", "mesh")
        ]
        spacings += [(n * motor * (1 + _MOTOR_SLIP / 2), _MOTOR_SLIP / 2) for n in _SUPPLY_ORDERS]
        fits = any(abs(order / at - 1) < off for at, off in spacings)
        toneful = contrast.tones_rule(*group_hz(self.family.group))
        # Some drives spread their switching into noise. A described element gets the benefit.
        return fits and toneful if self.forcing else fits or toneful

    def may_have_slid(self, scene: Scene) -> bool:
        """Whether it may be the comb that a shaft always had, after a step in the load: frames at
        two speeds are then pooled, and only one speed's comb is discounted."""
        family, usual = self.family, self.heard.cursor.typical
        if usual is None or self.has_rung:
            return False
        step = scene.policy.speed_step + SPEED_ERROR[True]
        beside_db = usual.combs(rate_span(family.order * (1 - step), family.order * (1 + step)))
        return bool(beside_db[family.group].max() > family.height_db - scene.policy.level_step_db)

    def line(self, name: str, shaft_order: float) -> Line:
        family = self.family
        rise_db = min(self.growth_db, family.height_db) if self.heard.compared else None
        order = family.order / shaft_order
        return Line(name, self.hz, order, family.height_db, rise_db, group_hz(family.group))

    def everywhere(self, cursors: Cursors) -> list["Impact"]:
        """As each point hears it, if it does; the loudest first."""
        found = [self]
        for heard, cursor in cursors.items():
            if heard is not self.heard:
                family = cursor.near(self.hz / cursor.shaft_hz, 2 * SPEED_ERROR[True])
                found += [Impact(heard, family, self.forcing)] * (family.score >= _AUDIBLE_DB)
        return sorted(found, key=lambda impact: -impact.loudness_db)


def clear_defects(scene: Scene, cursors: Cursors, teeth: Sequence[Impact]) -> list[Impact]:
    """Of bearings. The cursors have lost all that is synchronous."""
    cursors = dict(cursors)
    least_db = dict.fromkeys(cursors, 0.0)
    found: list[Impact] = []
    cage, stronger = None, sorted(teeth, key=lambda tooth: -tooth.loudness_db)[:1]
    for _ in range(_MOST_FAMILIES):
        clear = [
            impact
            for heard, cursor in cursors.items()
            if heard.may_strike(scene.policy)
            for impact in _candidates(scene, heard, cursor)
            if is_clear(scene, impact) and impact.family.height_db > least_db[heard]
            if not impact.may_have_slid(scene)
            if impact.forcing or not _is_a_shafts(scene, impact, cursors)
            if impact.forcing or not _is_left_over(scene, impact, stronger, cursors)
        ]
        if not clear:
            break
        combs = [one for one in clear if _is_cage_comb(scene, one, cursors[one.heard])]
        best = max(combs or clear, key=_merit)
        if best.of_cage:
            cage = cage or best
        else:
            found.append(best)
            stronger.append((heard_as := best.everywhere(cursors))[0])
            for one in heard_as:
                least_db[one.heard] = max(least_db[one.heard], _BY_PRODUCT * one.family.height_db)
        cursors = {heard: _without(scene, best, cursor) for heard, cursor in cursors.items()}
    return found or ([cage] if cage and cage.family.height_db >= scene.policy.cage_db else [])


def locked_defects(scene: Scene, raw: Cursors) -> list[Impact]:
    """A race whose rollers have fallen into step with the shaft, so that its lines and their
    sidebands are all shaft harmonics. Its own still stand over their neighbours."""
    found = [
        Impact(heard, cursor.locked(forcing, scene.train.shaft(forcing.shaft).order), forcing)
        for heard, cursor in raw.items()
        for forcing in scene.train.forcings(heard.point)
        if forcing.kind in _RACES
    ]
    return sorted((one for one in found if is_clear(scene, one)), key=_merit)[-1:]


def parent(scene: Scene, stray: Impact, raw: Cursor) -> Impact | None:
    """The described race of which it is a harmonic or a sideband, if any. That race's own lines
    may have been taken out with a shaft's or a cage's."""
    policy, blur = scene.policy, raw.now.resolution / 2 + SPEED_ERROR[True] * stray.family.order
    for forcing in scene.train.forcings(stray.heard.point):
        if forcing.kind in _RACES and (family := raw.read(forcing)).lines > 2:
            turn = scene.train.shaft(forcing.shaft).order
            kin = np.add.outer(family.order * HARMONICS[:3], [-turn, 0, turn])
            grown = family.growth_db >= policy.family_growth_db + policy.doubt_db
            if grown and np.abs(kin - stray.family.order).min() < blur:
                return Impact(stray.heard, family, forcing)
    return None


def _candidates(scene: Scene, heard: Heard, cursor: Cursor) -> Iterator[Impact]:
    """The family of each described element, then the best of any other cage and any other rate."""
    train = scene.train
    forcings = [f for f in train.forcings(heard.point) if f.kind in ELEMENTS]
    for shaft in train.shafts:
        known = [b.orders for _, on, b in train.bearings(heard.point) if on is shaft]
        if not (known and all(known)):
            slack = _CAGE_SLACK + shaft.slack
            forcings.append(Forcing(BEARING, "FTF", "", shaft.name, _ANY_CAGE * shaft.order, slack))
    unknown = any(forcing.kind == BEARING for forcing in forcings)
    turns = [shaft.order for shaft in train.shafts]
    low, high = BEARING_ORDERS[0] * min(turns), BEARING_ORDERS[1] * max(turns)
    for forcing in forcings:
        family = cursor.read(forcing)
        # A ball strikes each race once a spin, so its family does have lines between.
        whole = forcing.kind == "ball" or family.height_db < scene.policy.lone_family_db
        if whole or cursor.fundamental(family, low, turns) is family:
            yield Impact(heard, family, forcing)
    if not (heard.compared or unknown):  # only growth could show that a given geometry is wrong
        return
    family = cursor.fundamental(cursor.without_hum().search(low, high), low, turns)
    # With a speed in doubt, a baseline's lines are smeared, and any that is now sharp seems grown.
    if heard.contrast.certain or heard.risen or not heard.compared:
        yield Impact(heard, family)


def _is_a_shafts(scene: Scene, impact: Impact, cursors: Cursors) -> bool:
    """It lies on a multiple of a shaft's speed, and is about as loud there as anywhere."""
    loudness_db = {one.heard.point: one.loudness_db for one in impact.everywhere(cursors)}
    watched = {scene.shaft_of(heard.point).name for heard in scene.points}
    return any(
        shaft not in watched or scene.remoteness_db(shaft, loudness_db) < FAINTER_DB
        for shaft in impact.in_step_with(scene)
    )


def _is_left_over(scene: Scene, impact: Impact, others: Sequence[Impact], cursors: Cursors) -> bool:
    """In what a strong family leaves behind, the search finds some rate nearly as high. That one
    stands highest where the strong one is loudest, and a second fault's at its own shaft."""
    if not others or len({scene.shaft_of(heard.point).name for heard in cursors}) < 2:
        return False
    best = max(impact.everywhere(cursors), key=lambda one: one.family.height_db)
    return any(
        scene.shaft_of(best.heard.point) is scene.shaft_of(other.heard.point)
        and best.family.height_db < other.family.height_db
        for other in others
    )


def _lacks_geometry(scene: Scene, heard: Heard) -> bool:
    """None of the bearings of the point's own shaft is known."""
    shaft = scene.shaft_of(heard.point)
    return not any(b.orders for _, on, b in scene.train.bearings(heard.point) if on is shaft)


def _merit(impact: Impact) -> float:
    described = impact.forcing is not None and impact.forcing.kind in ELEMENTS
    return impact.family.score * (_DESCRIBED_FAVOUR if described else 1)


def _is_cage_comb(scene: Scene, impact: Impact, cursor: Cursor) -> bool:
    """A cage's blows leave a long comb, on which any other rate could find its lines."""
    least_db = scene.policy.clear_family_db
    return impact.of_cage and cursor.blows(impact.family.order, 0.0).height_db >= least_db


def is_clear(scene: Scene, impact: Impact) -> bool:
    family = impact.family
    height_db, growth_db = _needed_db(scene, impact)
    beyond_scatter = impact.growth_db > family.ceiling_db - family.typical_db + _OVER_CEILING_DB
    tall = family.lines >= 2 and family.height_db >= height_db
    return (
        tall and impact.growth_db >= growth_db and beyond_scatter and not impact.may_be_beat(scene)
    )


def _needed_db(scene: Scene, impact: Impact) -> tuple[float, float]:
    """The height and the growth that make a family a finding by themselves."""
    policy, family, heard, forcing = scene.policy, impact.family, impact.heard, impact.forcing
    tooth = forcing is not None and forcing.kind == "shaft"
    searched = forcing is None or forcing.kind == BEARING
    height_db = policy.clear_teeth_db if tooth else policy.clear_family_db
    quiet = heard.in_state and heard.contrast.floor_rise_db() < policy.level_step_db
    new = family.height_db > family.ceiling_db + policy.level_step_db
    # A great rise that has spared the family's own bands is another fault's, and bears out nothing.
    risen = heard.risen and (impact.has_rung or not heard.changed)
    if quiet and risen and new and not searched:
        height_db = min(height_db, policy.lone_family_db)
    # Rough surfaces show faint lines of the wrong element, which is no harm where none is named.
    if forcing is None and risen and not quiet and heard.in_state and _lacks_geometry(scene, heard):
        height_db -= policy.doubt_db
    # A healthy machine has many rhythms that nobody has described.
    doubts = 0 if heard.in_state else 3 if searched or tooth else 1
    doubts += 2 * (searched and not heard.compared)
    if forcing is None and heard.in_state and not (heard.changed or _lacks_geometry(scene, heard)):
        doubts += 2  # it fits none of the bearings here and lifts nothing, so it may be next door's
    doubts += 2 * (not tooth and bool(impact.in_step_with(scene, parts=2)))
    growth_doubts = doubts + searched + (heard.in_state and not risen)
    growth_db = policy.family_growth_db + policy.doubt_db * growth_doubts
    return height_db + policy.doubt_db * doubts, growth_db


def _without(scene: Scene, impact: Impact, cursor: Cursor) -> Cursor:
    forcing, order = impact.forcing, impact.hz / cursor.shaft_hz
    if impact.of_cage:  # BPFO is a multiple of cage rate: only what stands out of its comb is more
        return cursor.discounting(cursor.blows(order, SPEED_ERROR[True]))
    shaft = scene.train.shaft(forcing.shaft) if forcing else scene.shaft_of(impact.heard.point)
    lines: list[Floats] = [cursor.now.harmonics(order, shaft.order * _SIDEBANDS)]
    if forcing and forcing.kind == "ball":  # it strikes each race once a spin, and rides the cage
        lines.append(cursor.now.harmonics(order / 2, forcing.sidebands[0] * _SIDEBANDS))
    return cursor.without(np.concatenate(lines), wider=2)
