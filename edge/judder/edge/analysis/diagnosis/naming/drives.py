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
_POLE_PASS, _RUN_OUT = 0.5, 0.15  # of their line: the most for its sidebands
_RESONANCE_SHARE = 0.1  # of its frequency, either way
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
        reported &= heard.in_state and heard.changed and {1, 2} <= harmonics
        reported &= _leads(cited, lines)
    if forcing.fixed_hz:  # a motor's slip gives its line sidebands; the lower is a shaft harmonic
        found += _sidebands(order, order % (2 * shaft.order), 0.0, lines, cited, _POLE_PASS)
    elif forcing.kind == "vane_pass":  # no impeller runs quite true
        found += _sidebands(order, shaft.order, forcing.slack, lines, cited, _RUN_OUT)
    # Within a wide slip, one line can lie on the mark by chance.
    doubt = _LONE_LINE if len(harmonics) == 1 and forcing.kind in ("belt", *ELEMENTS) else 1.0
    doubt *= _UNRUNG if forcing.kind in ELEMENTS else 1.0
    return Claim(forcing.kind, forcing.component, shaft.name, found, cited, line, doubt, reported)


def _leads(cited: Hit, lines: Sequence[Grown]) -> bool:
    """Sound bearings show their lines too when a heavy load turns in them."""
    return cited.grown.peak.added >= max(line.peak.added for line in lines)


def _sidebands(
    order: float, spacing: float, slack: float, lines: Sequence[Grown], cited: Hit, most: float
) -> list[Hit]:
    """The lines beside one, up to the share `most` of its velocity."""
    beside = hits(lines, order + spacing * _SIDEBANDS[: 2 * _NEAR], slack)
    return [hit for hit in beside if hit.grown.peak.mm_s < most * cited.grown.peak.mm_s]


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
            worn &= _stand_out(found, lines, cited, gear.order)
            yield Claim("gear_wear", gear.name, gear.name, found, cited, line, reported=worn)
        elif own := [hit for hit in found if hit.index < len(centres)]:
            line = own[0].grown.line(mesh.name, gear.order)
            yield Claim("gear_wear", gear.name, gear.name, own, own[0], line, reported=False)


def _stand_out(found: Sequence[Hit], lines: Sequence[Grown], cited: Hit, turn: float) -> bool:
    """Among the many lines of a resonance that something rings, a few fit any gear by chance."""
    heard, order = cited.grown.heard, cited.grown.peak.order
    reach = max(_SIDEBANDS.max() * turn, _RESONANCE_SHARE * order)
    around = [one for one in lines if one.heard is heard and abs(one.peak.order - order) < reach]
    own = {hit.grown for hit in found}
    return sum(one.peak.added for one in around if one in own) >= sum(
        one.peak.added for one in around if one not in own
    )


def _beyond_load(mesh: Forcing, sidebands: Sequence[Hit], cited: Hit) -> bool:
    contrast = cited.grown.heard.contrast
    assert contrast.typical
    now, before = (line_mm_s(s, mesh.order, mesh.slack) for s in (contrast.now, contrast.typical))
    mesh_db = float(decibels(np.array(now**2 / before**2))) if before else 0.0
    rises_db = sorted(hit.grown.peak.rise_db for hit in sidebands)
    notable = max(hit.grown.peak.mm_s for hit in sidebands) >= _LEAST_SIDEBAND * now
    return notable and rises_db[-2] >= min(mesh_db + _OVER_MESH_DB, _BEYOND_LOAD_DB)
