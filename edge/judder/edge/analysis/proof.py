"""The lines that bear a textbook name out, in an analyst's words. No lines, no name."""

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ
from judder.core.features.evidence import telling_bands
from judder.core.features.lines import (
    FAMILIES,
    FAMILY_NAMES,
    NOISE_STRENGTH,
    SHAFT_ORDERS,
    SLIP,
    family_orders,
    strength,
    strength_db,
)
from judder.core.features.observation import Lines
from judder.core.machine.bearings import Orders
from judder.edge.analysis.baseline import Change

SHAFT_LINES = {
    "unbalance": SHAFT_ORDERS == 1,
    "misalignment": np.isin(SHAFT_ORDERS, (2, 3)),
    "looseness": SHAFT_ORDERS >= 3,
}

_GROWTH_DB, _GROWTH_UNSTIRRED_DB = 2.0, 6.0
_ALONE_DB = 12.0  # healthy bearings show envelope lines up to about here
_CAGE_DB = 12.0  # a damaged ball also shows at cage rate, and is far more common
_SHAFT_GROWTH_DB = 5.0
# A shaft line may be small if it alone has grown. If the whole spectrum has, it must reach zone B
# of the smallest machines; with nothing to compare at this speed, that of most machines.
_SINGLED_OUT_DB = 3.0
_SINGLED_OUT_MM_S, _AMONG_OTHERS_MM_S, _ALONE_MM_S = 0.25, 1.4, 2.3


def bearing_proof(label: str, orders: Orders, now: Lines, change: Change | None) -> str | None:
    was, needed_db = None, _ALONE_DB
    if change:
        was = change.baseline.typical.lines
        needed_db = _GROWTH_DB if change.stirred else _GROWTH_UNSTIRRED_DB
    if label == "cage":
        needed_db = max(needed_db, _CAGE_DB)
    family = FAMILIES.index(label)
    found = _in_envelope(family, orders, now, was, needed_db)
    if not found and label == "ball":  # a skidding ball smears its own line, but not the cage's
        cage = _in_envelope(FAMILIES.index("cage"), orders, now, was, needed_db)
        found = cage and f"irregular impacts come and go with the cage: {cage}"
    return found


def _in_envelope(
    family: int, orders: Orders, now: Lines, was: Lines | None, needed_db: float
) -> str | None:
    earlier = None if was is None else was.envelope
    for version, band in enumerate(telling_bands(now.envelope, earlier)[:, family]):
        at = (version, band, family)
        height_db = growth_db = strength_db(float(strength(now.envelope[at])))
        if earlier is not None:
            growth_db -= strength_db(
                float(np.nan_to_num(strength(earlier[at]), nan=NOISE_STRENGTH))
            )
        if growth_db >= needed_db:
            order = family_orders(orders)[family] * (1 + now.envelope[at][SLIP])
            low_hz, high_hz = BANDS_HZ[band]
            return (
                f"{FAMILY_NAMES[family]} at {order * now.speed.shaft_hz:.1f} Hz ({order:.2f}x) and "
                f"its harmonics stand {height_db:.0f} dB over the floor of the {low_hz:,.0f}-"
                f"{high_hz:,.0f} Hz envelope"
                + ("" if was is None else f", {growth_db:.0f} dB more than in the baseline")
            )
    return None


def shaft_proof(label: str, now: Lines, change: Change | None) -> str | None:
    line = int(np.where(SHAFT_LINES[label], now.shaft[0], -np.inf).argmax())
    order, mm_s = SHAFT_ORDERS[line], 10 ** (now.shaft[0, line] / 20)
    words = f"the {order:g}x line at {order * now.speed.shaft_hz:.1f} Hz is {mm_s:.2f} mm/s"
    needed_mm_s = _ALONE_MM_S
    if change and (was := change.baseline.typical.lines):
        growth_db = now.shaft[0, line] - was.shaft[0, line]
        if growth_db < _SHAFT_GROWTH_DB:
            return None
        words += f", {growth_db:.0f} dB more than in the baseline"
        if change.in_state:
            singled_out = change.typical_db < _SINGLED_OUT_DB
            needed_mm_s = _SINGLED_OUT_MM_S if singled_out else _AMONG_OTHERS_MM_S
    return words if mm_s >= needed_mm_s else None
