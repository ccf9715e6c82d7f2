"""Findings in an analyst's words, and what a fitter should do about them."""

from judder.core.machine.faults import ACTIONS, BEARING, PARTS, REPLACE_BEARING, UNKNOWN
from judder.edge.analysis.findings import (
    TEMPERATURE,
    Basis,
    Caveat,
    Excess,
    Finding,
    Line,
    Priority,
)

CAVEATS = {
    Caveat.NO_SPEED: "no speed is known, so no textbook fault can be named",
    Caveat.FEW_TURNS: "the record holds too few turns to name a fault",
    Caveat.BETWEEN_LABELS: "it is nearest to one of the model's faults, but fits none of them",
    Caveat.NEVER_SETTLES: "the machine has run for a long time without settling",
}
_WHEN = {
    Priority.WATCH: "At the next round",
    Priority.PLAN: "At the next opportunity",
    Priority.URGENT: "Now, since failure may be near",
}
_NOTABLE_DB = 3.0  # a smaller rise of the RMS is left out


def evidence(finding: Finding) -> str:
    parts = []
    if finding.label:
        whose = "the model's prototype" if finding.from_model else "this site's example"
        parts.append(f"it matches {whose} of {finding.label}")
    if finding.caveat and not finding.label:
        parts.append(CAVEATS[finding.caveat])
    elif finding.diagnosis == UNKNOWN and finding.basis != Basis.NONE:
        parts.append("the change fits no known fault")
    if finding.line:
        parts.append(line(finding.line))
    if band := finding.band:
        elsewhere = " in the nearest learned state" if finding.basis == Basis.NEAREST else ""
        parts.append(
            f"{_at(band.point, finding)}the {band.hz:,.0f} Hz band is {band.rise_db:.1f} dB over "
            f"its baseline{elsewhere}"
        )
    if finding.overall_db >= _NOTABLE_DB:
        parts.append(f"the RMS is {finding.overall_db:.0f} dB up")
    if finding.excess:
        parts.append(_at(finding.excess.point, finding) + excess(finding.excess))
    if finding.also_at:
        parts.append(f"also heard at {', '.join(sorted(finding.also_at))}")
    return "; ".join(parts)


def _at(point: str, finding: Finding) -> str:
    return "" if point in ("", finding.point) else f"at {point}, "


def action(finding: Finding) -> str:
    what = ACTIONS.get(finding.diagnosis) or f"Repair it as the last {finding.label} was repaired"
    if finding.caveat == Caveat.NEVER_SETTLES:
        what = "Find out why its speed or level keeps moving, since it cannot be judged so"
    elif finding.priority == Priority.URGENT and PARTS.get(finding.fault) == BEARING:
        what = REPLACE_BEARING
    elif finding.fault != UNKNOWN:
        what = ACTIONS[finding.fault]
    sentence = f"{_WHEN[finding.priority]}: {what[0].lower()}{what[1:]}."
    if finding.excess and finding.diagnosis == UNKNOWN:
        sentence += " If this level is normal for the machine, set its `limits`."
    return sentence


def line(line: Line) -> str:
    if line.envelope_hz:
        words = (
            f"{line.name} at {line.hz:.1f} Hz ({line.order:.2f}x) and its harmonics stand "
            f"{line.height_db:.0f} dB over the floor of the "
            "{:,.0f}-{:,.0f} Hz envelope".format(*line.envelope_hz)
        )
    else:
        size = f"{line.mm_s:.2f} mm/s" if line.mm_s else f"{line.height_db:.0f} dB over the floor"
        name = "twice-line-frequency" if line.name == "2x line" else line.name
        words = f"the {name} line at {line.hz:.1f} Hz is {size}"
    return (
        words
        if line.rise_db is None
        else f"{words}, {line.rise_db:.0f} dB more than in the baseline"
    )


def excess(excess: Excess) -> str:
    if excess.zone:
        return f"velocity of {excess.value:.1f} mm/s RMS is in zone {excess.zone}"
    kind = "alarm" if excess.priority == Priority.URGENT else "warning"
    if excess.level == TEMPERATURE:
        return f"{excess.value:.1f} °C is over its {kind} limit of {excess.limit:g} °C"
    return f"{excess.level} of {excess.value:.3g} is over its {kind} limit of {excess.limit:g}"
