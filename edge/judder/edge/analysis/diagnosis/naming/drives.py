"""Gears, belts, vanes, the supply and wide bearing defects, by their lines in the spectrum."""

from collections.abc import Iterator, Sequence

import numpy as np

from judder.core.dsp.spectra import decibels
from judder.core.features.peaks import line_mm_s
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import Forcing
from judder.edge.analysis.diagnosis.naming.claims import Claim, Grown, Hit, hits, largest, matters
from judder.edge.analysis.diagnosis.naming.scene import Scene

_HARMONICS = {"vane_pass": 4, "belt": 6, "electrical": 3} | dict.fromkeys(ELEMENTS[:3], 5)
_MESH_HARMONICS = np.arange(1, 4)
_SIDEBANDS = np.array([-1, 1, -2, 2, -3, 3, -4, 4, -5, 5])
_NEAR = 2  # of those: the first on each side, which tell one gear from its mate
_OVER_MESH_DB = 3.0  # a load lifts the mesh and its sidebands alike; wear lifts the sidebands more
_BEYOND_LOAD_DB = 12.0
_LEAST_SIDEBAND = 0.05  # of the mesh: any striking part lifts fainter ones out of the noise
_LONE_LINE = 0.5
_UNRUNG = 0.7  # a bearing seldom shows in the spectrum and not in an envelope
_UNCOMPARED = 2.0  # times a shaft line's least velocity: healthy vanes and belts are often loud


def drive_claims(scene: Scene, lines: Sequence[Grown]) -> Iterator[Claim]:
    for forcing in scene.of_kind(*_HARMONICS):
        if claim := _harmonics(scene, forcing, lines):
            yield claim
    for mesh in scene.of_kind("mesh"):
        yield from _gears(scene, mesh, lines)


def _harmonics(scene: Scene, forcing: Forcing, lines: Sequence[Grown]) -> Claim | None:
    shaft, shaft_hz = scene.train.shaft(forcing.shaft), lines[0].heard.contrast.now.shaft_hz
    order = forcing.hz(shaft_hz) / shaft_hz
    found = hits(lines, order * np.arange(1, _HARMONICS[forcing.kind] + 1), forcing.slack)
    harmonics = {hit.index + 1 for hit in found}
    if not harmonics or min(harmonics) > (1 if forcing.fixed_hz else 2):
        return None
    cited = largest(found)
    name = forcing.name if cited.index == 0 else f"{cited.index + 1} x {forcing.name}"
    line, heard = cited.grown.line(name, shaft.order), cited.grown.heard
    loud = heard.scaled and cited.grown.peak.mm_s >= _UNCOMPARED * scene.policy.alone_mm_s
    reported = matters(scene, cited, found) and (heard.in_state or loud)
    if forcing.kind in ELEMENTS:
        reported &= heard.in_state and {1, 2} <= harmonics and _leads(cited, lines)
    if forcing.fixed_hz:
        found += _pole_pass(order, shaft.order, lines, cited)
    # Within a wide slip, one line can lie on the mark by chance.
    doubt = _LONE_LINE if len(harmonics) == 1 and forcing.kind in ("belt", *ELEMENTS) else 1.0
    doubt *= _UNRUNG if forcing.kind in ELEMENTS else 1.0
    return Claim(forcing.kind, forcing.component, shaft.name, found, cited, line, doubt, reported)


def _leads(cited: Hit, lines: Sequence[Grown]) -> bool:
    """Sound bearings show their lines too when a heavy load turns in them."""
    return cited.grown.peak.added >= max(line.peak.added for line in lines)


def _pole_pass(order: float, turn: float, lines: Sequence[Grown], cited: Hit) -> list[Hit]:
    """The sidebands that a motor's slip gives the supply's line. The lower is a shaft harmonic."""
    spacing = order % (2 * turn)
    beside = hits(lines, order + spacing * np.array([-2, -1, 1, 2]), 0.0)
    return [hit for hit in beside if hit.grown.peak.mm_s < cited.grown.peak.mm_s / 2]


def _gears(scene: Scene, mesh: Forcing, lines: Sequence[Grown]) -> Iterator[Claim]:
    """For each of the two gears, the sidebands at its speed."""
    driven = scene.train.shaft(mesh.shaft)
    centres = mesh.order * _MESH_HARMONICS
    for gear in (scene.train.shaft(driven.driven_by or ""), driven):
        offsets = np.concatenate([[0], gear.order * _SIDEBANDS])
        found = hits(lines, np.add.outer(offsets, centres).ravel(), mesh.slack)
        beside = [hit for hit in found if hit.index >= len(centres)]
        near = [hit for hit in beside if hit.index < (1 + _NEAR) * len(centres)]
        if len({hit.index for hit in near}) >= 2:
            cited = max(near, key=lambda hit: hit.grown.peak.rise_db)
            line = cited.grown.line("mesh sideband", gear.order)
            worn = cited.grown.heard.in_state and _beyond_load(mesh, near, cited)
            yield Claim("gear_wear", gear.name, gear.name, found, cited, line, reported=worn)
        elif own := [hit for hit in found if hit.index < len(centres)]:
            line = own[0].grown.line(mesh.name, gear.order)
            yield Claim("gear_wear", gear.name, gear.name, own, own[0], line, reported=False)


def _beyond_load(mesh: Forcing, sidebands: Sequence[Hit], cited: Hit) -> bool:
    contrast = cited.grown.heard.contrast
    assert contrast.typical
    now, before = (line_mm_s(s, mesh.order, mesh.slack) for s in (contrast.now, contrast.typical))
    mesh_db = float(decibels(np.array(now**2 / before**2))) if before else 0.0
    rises_db = sorted(hit.grown.peak.rise_db for hit in sidebands)
    notable = max(hit.grown.peak.mm_s for hit in sidebands) >= _LEAST_SIDEBAND * now
    return notable and rises_db[-2] >= min(mesh_db + _OVER_MESH_DB, _BEYOND_LOAD_DB)
