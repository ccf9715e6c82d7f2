"""What the built-in model is told of one family of lines: a fixed row of readings.

Every family is read alike, whichever part of whichever machine it belongs to. Nothing here depends
on gain or on sample rate.
"""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.cursor import Cursor, Family
from judder.core.features.families import Heights
from judder.core.features.orders import Contrast, group_hz
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import Forcing

EVIDENCE_SIZE = 76
_HARMONICS = np.arange(1.0, 6)
_HUMP_SHARE = 0.025  # the half-width of the hump that a skidding roller leaves
_SIDES = np.array([-1.0, 1.0])
_UNIT_DB = 4.0  # readings go by the log of their size in these, so that no strength is ever new


def evidence(
    contrast: Contrast, raw: Cursor, cursor: Cursor, bearing: Sequence[Forcing], turn: float
) -> tuple[list[Family], Floats]:
    """The family of each of a bearing's ELEMENTS, and (ELEMENTS, EVIDENCE_SIZE) readings of them.

    `cursor` is `raw` without what is synchronous, and `turn` is the order of the bearing's shaft.
    """
    families = [cursor.read(forcing) for forcing in bearing]
    siblings = [db for family in families for db in (family.height_db, family.typical_db)]
    rows = []
    for i, (forcing, family) in enumerate(zip(bearing, families, strict=True)):
        lines = family.order * _HARMONICS
        spacings = np.multiply.outer(
            [turn, 2 * turn, bearing[-1].order, 2 * bearing[-1].order], _SIDES
        )
        beside = raw.now.at(np.add.outer(lines[:3], spacings).ravel())[family.group]
        readings_db = [
            *_readings(cursor.now, family, forcing),
            *_readings(cursor.typical, family, forcing),
            *raw.now.at(lines[:3])[family.group],
            *beside.reshape(-1, len(_SIDES)).mean(axis=1),
            *raw.now.at(turn * _HARMONICS[:3])[family.group],
            *cursor.now.at(bearing[-1].order * _HARMONICS[:3])[family.group],
            *siblings,
            family.height_db,
            family.typical_db,
            family.ceiling_db,
            cursor.now.noise_db[family.group],
            contrast.floor_rise_db(*group_hz(family.group)),
            contrast.floor_rise_db(),
            contrast.general_rise_db,
        ]
        off_shaft = np.abs(lines[:2] - turn * np.rint(lines[:2] / turn)) / contrast.now.resolution
        context = [
            *np.exp(-off_shaft / 2),
            *np.eye(len(ELEMENTS))[i],
            (family.order / forcing.order - 1) / (forcing.slack + cursor.speed_error),
            np.log(turn / contrast.now.resolution / 50),
            min(cursor.now.top / lines[-1], 1),
            contrast.certain,
            contrast.typical is not None,
            family.group == 0,
        ]
        rows.append([*np.log1p(np.array(readings_db) / _UNIT_DB), *context])
    return families, np.array(rows, np.float32)


def _readings(heights: Heights | None, family: Family, forcing: Forcing) -> Floats:
    """Its lines and its humps, where it is strongest; then its first ones in the best of all."""
    if heights is None:
        return np.zeros(14)
    lines = heights.at(family.order * _HARMONICS)
    humps = 3 * heights.mean_near(forcing.order * _HARMONICS[:3], _HUMP_SHARE)
    own = [lines[family.group], humps[family.group]]
    return np.concatenate([*own, humps.max(axis=0), np.sort(lines[:, :3], axis=0)[-2]])
