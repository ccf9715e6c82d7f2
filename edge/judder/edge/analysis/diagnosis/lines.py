"""The lines that bear a textbook name out, and the names that they force by themselves."""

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
from judder.core.machine.faults import ELEMENTS
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import SHAFT
from judder.edge.analysis.findings import Line
from judder.edge.analysis.policy import Policy

_ROTOR_LINES = {
    "unbalance": SHAFT_ORDERS == 1,
    "misalignment": np.isin(SHAFT_ORDERS, (2, 3)),
    "looseness": SHAFT_ORDERS >= 3,
}
_LONG_ROW = 4  # harmonics from the third up, each within _ROW_DB of the largest line
_ROW_DB = 18.0


def growth_db(line: Line) -> float:
    return line.height_db if line.rise_db is None else line.rise_db


def element_lines(orders: Orders, now: Lines, was: Lines | None) -> dict[str, Line]:
    """Each element's family, in the envelope where it has grown most."""
    earlier = None if was is None else was.envelope
    bands, found = telling_bands(now.envelope, earlier), {}
    for element in ELEMENTS:
        family, lines = FAMILIES.index(element), []
        for version, band in enumerate(bands[:, family]):
            at = (version, band, family)
            height_db, rise_db = strength_db(float(strength(now.envelope[at]))), None
            if earlier is not None:
                before = np.nan_to_num(strength(earlier[at]), nan=NOISE_STRENGTH)
                rise_db = height_db - strength_db(float(before))
            order = float(family_orders(orders)[family] * (1 + now.envelope[at][SLIP]))
            low_hz, high_hz = BANDS_HZ[band].tolist()
            hz = order * now.speed.shaft_hz
            lines.append(
                Line(FAMILY_NAMES[family], hz, order, height_db, rise_db, (low_hz, high_hz))
            )
        found[element] = max(lines, key=growth_db)
    return found


def element_shown(
    element: str, lines: dict[str, Line], change: Change | None, policy: Policy
) -> Line | None:
    """The line that bears out a network's name for a bearing fault, if any does."""
    needed_db = policy.clear_line_db
    if change and element != "cage":  # a damaged ball shows at cage rate too, and is more common
        needed_db = policy.line_growth_db if change.risen else policy.lone_growth_db
    # A skidding ball smears its own line, but not the cage's.
    own = (element, "cage") if element == "ball" else (element,)
    return next((lines[name] for name in own if growth_db(lines[name]) >= needed_db), None)


def clear_element(lines: dict[str, Line], policy: Policy) -> tuple[str | None, Line] | None:
    """The family that has clearly grown, if any has, with its element if no other rivals it."""
    (element, line), (_, rival) = sorted(lines.items(), key=lambda pair: -growth_db(pair[1]))[:2]
    least_db = policy.clear_line_db + (policy.clear_lead_db if line.rise_db is None else 0)
    if line.height_db < least_db or growth_db(line) < policy.clear_growth_db:
        return None
    return element if growth_db(line) - growth_db(rival) >= policy.clear_lead_db else None, line


def shaft_line(at: int, now: Lines, change: Change | None, scaled: bool) -> Line:
    """Of SHAFT_ORDERS[at]."""
    order, (level_db, height_db) = float(SHAFT_ORDERS[at]), now.shaft[:, at].tolist()
    rise_db = float(change.rise[SHAFT][at]) if change and SHAFT in change.rise else None
    mm_s = 10 ** (level_db / 20) if scaled else None
    return Line(f"{order:g}x", order * now.speed.shaft_hz, order, height_db, rise_db, mm_s=mm_s)


def risen_shaft_line(now: Lines, change: Change | None, scaled: bool) -> Line | None:
    """The one that is furthest over its limit, if any is."""
    excess_db = np.nan_to_num(change.excess.get(SHAFT, np.zeros(1))) if change else np.zeros(1)
    return shaft_line(int(excess_db.argmax()), now, change, scaled) if excess_db.max() > 0 else None


def rotor_shown(
    fault: str, now: Lines, change: Change | None, scaled: bool, policy: Policy
) -> Line | None:
    """The line that bears out a rotor fault, if any does."""
    at = int(np.where(_ROTOR_LINES[fault], now.shaft[0], -np.inf).argmax())
    line, (alone, among_others, uncompared) = shaft_line(at, now, change, scaled), policy.least_mm_s
    if change is None or line.rise_db is None:
        return line if (line.mm_s or 0) >= uncompared else None
    like_for_like = change.gap.stated or change.gap.likeness > policy.same_tones
    singled_out = change.typical_db < policy.level_step_db and change.excess[SHAFT][at] > 0
    needed_mm_s = alone * scaled if singled_out and like_for_like else among_others
    grown = line.rise_db >= policy.lone_growth_db and (
        change.in_state or change.excess[SHAFT][at] > 0
    )
    # A line that has only risen with the floor around it says nothing of the rotor.
    was = change.baseline.typical.observed.lines
    taller_db = line.height_db - float(was.shaft[1, at]) if was else 0.0
    grown = grown and max(taller_db, line.rise_db - change.typical_db) >= policy.clear_lead_db
    return line if grown and 10 ** (now.shaft[0, at] / 20) >= needed_mm_s else None


def clear_rotor_fault(now: Lines, change: Change | None) -> str | None:
    """By the pattern of what has been added to the shaft's lines, if any is over its limit."""
    if change is None or not (change.excess.get(SHAFT, np.zeros(1)) > 0).any():
        return None
    added = 10 ** (now.shaft[0] / 10) * (1 - 10 ** (-np.maximum(change.rise[SHAFT], 0) / 10))
    added *= np.nan_to_num(change.excess[SHAFT], nan=-np.inf) > -change.rise[SHAFT] / 2
    row = (added > added.max() * 10 ** (-_ROW_DB / 10)) & _ROTOR_LINES["looseness"]
    if row.sum() >= _LONG_ROW:
        return "looseness"
    largest = int(added.argmax())
    if SHAFT_ORDERS[largest] not in (1, 2):
        return None
    coupling = added[_ROTOR_LINES["misalignment"]].sum()
    return "misalignment" if 2 * coupling > added[_ROTOR_LINES["unbalance"]].sum() else "unbalance"
