"""A machine's textbook faults. Each grown line is given to one fault, whose case for it is best."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from judder.core.features.peaks import grown_peaks
from judder.core.machine.faults import BEARING, ELEMENTS, PARTS
from judder.core.machine.train import Shaft
from judder.core.model.namer import Namer
from judder.edge.analysis.diagnosis.naming.bearings import name_bearing
from judder.edge.analysis.diagnosis.naming.claims import Claim, Grown, hits
from judder.edge.analysis.diagnosis.naming.drives import drive_claims
from judder.edge.analysis.diagnosis.naming.flow import cavitation
from judder.edge.analysis.diagnosis.naming.guesses import Guess, guesses, sharpened
from judder.edge.analysis.diagnosis.naming.impacts import (
    BEARING_ORDERS,
    Impact,
    clear_defects,
    locked_defects,
    parent,
)
from judder.edge.analysis.diagnosis.naming.rotor import rotor_claim
from judder.edge.analysis.diagnosis.naming.scene import Heard, Named, Scene
from judder.edge.analysis.diagnosis.naming.teeth import broken_teeth, name_teeth

_MOST_CLAIMS = 5
_DEFECT_HARMONICS = np.arange(1, 21)
_NOTABLE_DB = 20.0  # under `alone_mm_s`: with no baseline, smaller lines are every machine's


def name_faults(scene: Scene, namer: Namer) -> tuple[list[Named], list[Guess]]:
    """The faults, and what the built-in model made of each bearing."""
    defects, bearings, teeth, guessed = _struck(scene, namer)
    tonal = _tonal(scene, defects)
    both, others = zip(bearings, defects, strict=True), {named.fault for named in tonal}
    bearings = [named for named, defect in both if not _comes_of(scene, defect, named, others)]
    rung = [named for named in tonal if named.fault not in ELEMENTS]
    gears = name_teeth(scene, teeth, [*bearings, *(rung if bearings else tonal)])
    if bearings or gears:  # what is left of their lines in the spectrum is no second bearing
        tonal = rung
    # A broken tooth gives the mesh sidebands too, and its own shaft a row of harmonics.
    struck = {("looseness", named.shaft) for named in gears}
    tonal = [
        named
        for named in tonal
        if not (gears and named.fault == "gear_wear") and (named.fault, named.shaft) not in struck
    ]
    found = [*bearings, *gears, *tonal]
    faults: dict[tuple[str, str], Named] = {}
    for named in (*found, *cavitation(scene, found)):
        faults.setdefault((named.component, PARTS.get(named.fault, named.fault)), named)
    return list(faults.values()), guessed


def _struck(
    scene: Scene, namer: Namer
) -> tuple[list[Impact], list[Named], list[Impact], list[Guess]]:
    """From the envelopes: bearing defects, their names, broken teeth and the model's guesses."""
    if not any(heard.may_strike(scene.policy) for heard in scene.points):
        return [], [], [], []
    raw = {heard: heard.cursor for heard in scene.points}
    teeth = [impact for heard in raw for impact in broken_teeth(scene, heard, raw[heard])]
    cursors = {heard: cursor.asynchronous(scene.train) for heard, cursor in raw.items()}
    for tooth in teeth:
        cursor = cursors[tooth.heard]
        cursors[tooth.heard] = cursor.without(cursor.now.harmonics(tooth.family.order), wider=4)
    defects = clear_defects(scene, cursors, teeth) or locked_defects(scene, raw)
    stirred = {heard: cursor for heard, cursor in cursors.items() if heard.may_strike(scene.policy)}
    guessed = [] if teeth else list(guesses(scene, namer, raw, stirred))
    defects = sharpened(scene, defects, guessed)
    names = [name_bearing(scene, defect, cursors) for defect in defects]
    for index, stray in enumerate(defects):
        if names[index].fault == BEARING and (race := parent(scene, stray, raw[stray.heard])):
            defects[index], names[index] = race, name_bearing(scene, race, cursors)
    return defects, names, teeth, guessed


def _comes_of(scene: Scene, defect: Impact, named: Named, others: Collection[str]) -> bool:
    """Whether a family may come of the `others`. A worn gear's many lines lift the floor as a
    skidding ball does, and the top of a loose part's comb blurs out of step."""
    if "gear_wear" in others and defect.family.height_db < scene.policy.lone_family_db:
        return True
    if "looseness" not in others:
        return False
    too_fast = named.line is not None and named.line.order > BEARING_ORDERS[1]
    in_step = any(defect.in_step_with(scene, parts) for parts in (1, 2))
    return in_step or (named.fault == BEARING and too_fast)


def _tonal(scene: Scene, defects: Sequence[Impact]) -> list[Named]:
    lines = [
        line
        for heard in scene.points
        if heard.contrast.grown_tones
        for line in _grown(scene, heard)
    ]
    for defect in defects:  # a wide defect shakes the rotor at its own rate
        beside = np.outer(defect.forcing.sidebands[:1] if defect.forcing else (), [-1, 1])
        orders = np.add.outer(defect.family.order * _DEFECT_HARMONICS, np.append(beside, 0))
        own = [hit.grown for hit in hits(lines, orders.ravel(), 0.0)]
        lines = [line for line in lines if line not in own]
    named = []
    for _ in range(_MOST_CLAIMS):
        claim = max(_claims(scene, lines), key=lambda claim: claim.weight, default=None)
        if claim is None:
            break
        taken = [hit.grown for hit in claim.hits]
        lines = [line for line in lines if line not in taken]
        if claim.reported:
            point = claim.cited.grown.heard.point
            others = frozenset(line.heard.point for line in taken) - {point}
            cited = replace(claim.line, top_hz=max(line.hz for line in taken))
            named.append(Named(claim.fault, claim.component, claim.shaft, point, cited, others))
    return named


def _grown(scene: Scene, heard: Heard) -> list[Grown]:
    least_db = scene.policy.line_growth_db + heard.contrast.general_rise_db
    peaks = grown_peaks(heard.contrast, least_db)
    least_mm_s = 0.0 if heard.compared else scene.policy.alone_mm_s * 10 ** (-_NOTABLE_DB / 20)
    return [Grown(heard, peak) for peak in peaks if peak.mm_s >= least_mm_s]


def _claims(scene: Scene, lines: Sequence[Grown]) -> Iterator[Claim]:
    if not lines:
        return
    yield from drive_claims(scene, lines)
    coupled: dict[float, list[Shaft]] = {}
    for shaft in scene.train.shafts:
        coupled.setdefault(shaft.order, []).append(shaft)
    yield from filter(None, (rotor_claim(scene, shafts, lines) for shafts in coupled.values()))
