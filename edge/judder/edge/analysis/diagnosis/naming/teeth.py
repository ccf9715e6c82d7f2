"""Broken teeth, by the long comb that one blow in each turn leaves in an envelope."""

from collections.abc import Sequence
from dataclasses import replace

from judder.core.features.cursor import Cursor, Family
from judder.core.features.orders import group_hz
from judder.core.machine.faults import BEARING, ELEMENTS
from judder.core.machine.train import ROLLER_SLIP, Forcing
from judder.edge.analysis.diagnosis.naming.impacts import Impact, is_clear
from judder.edge.analysis.diagnosis.naming.scene import Heard, Named, Scene


def broken_teeth(scene: Scene, heard: Heard, cursor: Cursor) -> list[Impact]:
    """The slowest shaft comes first, since its comb may hold a faster one's."""
    geared = {name for s in scene.train.shafts if s.teeth for name in (s.name, s.driven_by)}
    geared |= {shaft.name for shaft in scene.train.shafts if shaft.kind == "gearbox"}
    found: list[Impact] = []
    for forcing in sorted(scene.of_kind("shaft"), key=lambda forcing: forcing.order):
        if forcing.shaft in geared:
            impact = Impact(heard, cursor.blows(forcing.order, forcing.slack), forcing)
            if is_clear(scene, impact) and not _is_beside(impact.family, forcing, cursor):
                found.append(impact)
                cursor = cursor.without(cursor.now.harmonics(impact.family.order))
    return found


def _is_beside(comb: Family, shaft: Forcing, cursor: Cursor) -> bool:
    """Whether the comb is truly at a slightly other rate, as a faster shaft's cage may be."""
    true = cursor.blows(shaft.order, shaft.slack + ROLLER_SLIP)
    apart = abs(true.order / comb.order - 1) > 2 * cursor.speed_error
    return apart and true.height_db > comb.height_db


def name_teeth(scene: Scene, teeth: Sequence[Impact], others: Sequence[Named]) -> list[Named]:
    """A damaged bearing swells once a turn too. A loose shaft rattles so, but spares the mesh."""
    worn = {named.shaft: named for named in others if named.fault == "gear_wear"}
    explained = {
        scene.train.shaft(named.shaft).order
        for named in others
        if named.fault in (BEARING, *ELEMENTS)
        or (named.fault == "looseness" and named.shaft not in worn)
    }
    named: dict[str, Named] = {}
    for impact in sorted(teeth, key=lambda impact: -impact.loudness_db):
        assert impact.forcing
        shaft, point = impact.forcing.shaft, impact.heard.point
        if shaft in named:
            named[shaft] = replace(named[shaft], also_at=named[shaft].also_at | {point})
        elif impact.forcing.order not in explained and not _beats(scene, impact, worn.get(shaft)):
            line = impact.line("1x", impact.forcing.order)
            named[shaft] = Named("gear_tooth", shaft, shaft, point, line)
    return list(named.values())


def _beats(scene: Scene, comb: Impact, wear: Named | None) -> bool:
    """Whether a faint comb is only a worn gear's sidebands, beating in their own band."""
    low_hz, high_hz = group_hz(comb.family.group)
    within = wear is not None and wear.line is not None and low_hz <= wear.line.hz <= high_hz
    return within and comb.family.height_db < scene.policy.clear_family_db
