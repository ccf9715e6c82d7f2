"""Cavitation: at a pump, random noise has risen, and nothing strikes in rhythm to explain it."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.spectra import FLOOR_EDGES_HZ, decibels
from judder.edge.analysis.diagnosis.naming.scene import Heard, Named, Scene

_UPPER = FLOOR_EDGES_HZ[:-1] >= 500  # from about 1 kHz at usual speeds, and lower on a slow pump
_OCTAVE = np.ones(3) / 3  # of the floor's bands
_CLEARLY_DB = 3.0


def cavitation(scene: Scene, strikers: Sequence[Named]) -> list[Named]:
    """`strikers` are the faults found so far that ring the structure, and so raise its floor."""
    added_db = {heard.point: _added_db(heard) for heard in scene.points if heard.in_state}
    # A striker's ringing reaches the other shafts too, but no louder.
    least_db = max((added_db.get(s.point, np.inf) + _CLEARLY_DB for s in strikers), default=-np.inf)
    noisy = {
        heard.point: added_db[heard.point]
        for heard in scene.points
        if heard.in_state
        and added_db[heard.point] > least_db
        and _noise_rise_db(heard) >= scene.policy.flow_noise_db
    }
    struck = {striker.shaft for striker in strikers}
    pumps = [s.name for s in scene.train.shafts if s.kind == "pump" and s.name not in struck]
    if not (noisy and pumps):
        return []
    pump = min(pumps, key=lambda name: scene.remoteness_db(name, noisy))
    watched = any(scene.shaft_of(heard.point).name == pump for heard in scene.points)
    if watched and scene.remoteness_db(pump, noisy) > _CLEARLY_DB:
        return []
    point = max(noisy, key=noisy.__getitem__)
    return [Named("cavitation", pump, pump, point, None, frozenset(noisy) - {point})]


def _added_db(heard: Heard) -> float:
    """The power that its upper floor has gained."""
    contrast = heard.contrast
    assert contrast.floor_rises_db is not None
    added = 10 ** (contrast.floor_db / 10) * (1 - 10 ** (-contrast.floor_rises_db / 10))
    return float(decibels(np.nansum(np.maximum(added[_UPPER], 0))))


def _noise_rise_db(heard: Heard) -> float:
    """Of the octave that has risen most; 0 if the whole floor has moved, as by a wrong gain."""
    rises_db = heard.contrast.floor_rises_db
    assert rises_db is not None
    upper_db = rises_db[_UPPER]
    rise_db = float(np.fmax.reduce(np.convolve(upper_db, _OCTAVE, "valid"), initial=0.0))
    return rise_db if rise_db >= np.fmin.reduce(rises_db[:3]) + _CLEARLY_DB else 0.0
