"""Cavitation: at a pump, random noise has risen, and nothing strikes in rhythm to explain it."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.spectra import FLOOR_EDGES_HZ
from judder.core.features.orders import RINGING_HZ
from judder.core.machine.faults import BEARING, ELEMENTS
from judder.edge.analysis.diagnosis.naming.impacts import BEARING_ORDERS, CAGE_ORDERS
from judder.edge.analysis.diagnosis.naming.scene import Heard, Named, Scene

_UPPER = FLOOR_EDGES_HZ[:-1] >= RINGING_HZ
_RINGING = (*ELEMENTS, BEARING, "gear_tooth", "looseness")  # these raise the floor too
_OCTAVE = np.ones(3) / 3  # of the floor's bands
_CLEARLY_DB = 3.0


def cavitation(scene: Scene, found: Sequence[Named]) -> list[Named]:
    """`found` are the machine's other faults."""
    strikers = [named for named in found if named.fault in _RINGING]
    added_db = {heard.point: heard.contrast.ringing_db for heard in scene.points if heard.in_state}
    # A striker's ringing reaches the other shafts too, but no louder.
    least_db = max((added_db.get(s.point, np.inf) + _CLEARLY_DB for s in strikers), default=-np.inf)
    noisy = {
        heard.point: added_db[heard.point]
        for heard in scene.points
        if heard.in_state
        and added_db[heard.point] > least_db
        and _noise_rise_db(heard) >= scene.policy.flow_noise_db
        # Another shaft's noise fills the valleys of the pump's floor, but adds little to its sum.
        and added_db[heard.point] > heard.contrast.floor_level_db(RINGING_HZ, np.inf) - _CLEARLY_DB
    }
    if not strikers and any(_has_rhythm(scene, h) for h in scene.points if h.point in noisy):
        return []
    struck = {striker.shaft for striker in strikers}
    pumps = [s.name for s in scene.train.shafts if s.kind == "pump" and s.name not in struck]
    if not (noisy and pumps):
        return []
    pump = min(pumps, key=lambda name: scene.remoteness_db(name, noisy))
    watched = any(scene.shaft_of(heard.point).name == pump for heard in scene.points)
    if watched and scene.remoteness_db(pump, noisy if strikers else added_db) > _CLEARLY_DB:
        return []
    point = max(noisy, key=noisy.__getitem__)
    return [Named("cavitation", pump, pump, point, None, frozenset(noisy) - {point})]


def _has_rhythm(scene: Scene, heard: Heard) -> bool:
    """A family too faint to name a bearing by still shows that the noise is not the flow's."""
    cursor, turn = heard.cursor.asynchronous(scene.train), scene.shaft_of(heard.point).order
    family = cursor.without_hum().search(CAGE_ORDERS[0] * turn, BEARING_ORDERS[1] * turn)
    return family.lines >= 2 and family.growth_db >= scene.policy.family_growth_db


def _noise_rise_db(heard: Heard) -> float:
    """Of the octave that has risen most; 0 if the whole floor has moved, as by a wrong gain."""
    rises_db = heard.contrast.floor_rises_db
    assert rises_db is not None
    upper_db = rises_db[_UPPER]
    rise_db = float(np.fmax.reduce(np.convolve(upper_db, _OCTAVE, "valid"), initial=0.0))
    return rise_db if rise_db >= np.fmin.reduce(rises_db[:3]) + _CLEARLY_DB else 0.0
