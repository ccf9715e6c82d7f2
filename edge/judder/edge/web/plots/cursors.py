"""A cursor for every family of lines that a point hears, with the finding's own in front."""

from dataclasses import dataclass, replace

from judder.core.machine.faults import ELEMENTS, ROTOR_FAULTS
from judder.core.machine.train import Forcing, Train
from judder.edge.analysis.findings import Finding
from judder.edge.web.plots.plot import Cursor, Mark

_HARMONICS, _SHAFT_HARMONICS, _HARMONICS_WITH_SIDEBANDS = 8, 12, 4
_KINDS = {**dict.fromkeys((*ROTOR_FAULTS, "gear_tooth"), "shaft"), "gear_wear": "mesh"}
"""The family that shows a fault, where it has another name than the fault."""


@dataclass(frozen=True)
class Family:
    forcing: Forcing
    hz: float
    """Where its cursor stands."""
    focus: bool = False
    """The finding rests on it."""

    @property
    def in_envelope(self) -> bool:
        return self.forcing.kind in (*ELEMENTS, "bearing")


def families(
    train: Train, point: str, shaft_hz: float | None, finding: Finding | None = None
) -> list[Family]:
    """Those of the point's own shaft first. Only the focus follows its measured slip."""
    own = train.mount(point).shaft
    forcings = sorted(train.forcings(point), key=lambda f: f.shaft != own) if shaft_hz else []
    found = [Family(forcing, forcing.hz(shaft_hz or 0)) for forcing in forcings]
    if finding is None:
        return found
    line, kind = finding.line, _KINDS.get(finding.fault, finding.fault)
    alike = [f for f in found if f.forcing.kind == kind or (line and f.forcing.name == line.name)]
    focus = min(
        alike,
        key=lambda f: (f.forcing.component != finding.component, f.forcing.kind != kind),
        default=None,
    )
    if focus:
        # A line may be a harmonic, as 9x is of looseness.
        hz = line.hz / max(round(line.hz / focus.hz), 1) if line else focus.hz
        hz = hz if abs(hz / focus.hz - 1) < 0.1 else focus.hz
        return [replace(f, hz=hz, focus=True) if f is focus else f for f in found]
    if line:
        shaft = finding.component.partition("/")[0] if finding.located else own
        unknown = Forcing("bearing", line.name, finding.component, shaft, line.hz / (shaft_hz or 1))
        return [Family(unknown, line.hz, focus=True), *found]
    return found


def own_shaft_hz(found: list[Family]) -> float | None:
    """What orders are read out in: the speed of the finding's shaft, or else of the point's."""
    lead = max(found, key=lambda family: family.focus, default=None)
    shafts = (f for f in found if f.forcing.kind == "shaft")
    return next((f.hz for f in shafts if lead and f.forcing.shaft == lead.forcing.shaft), None)


def cursors(found: list[Family], shaft_hz: float | None, shaft_shown: bool) -> list[Cursor]:
    """The focus is shown, and with `shaft_shown` one shaft's harmonics too."""
    shafts = [family for family in found if family.forcing.kind == "shaft"]
    shaft = max(shafts, key=lambda family: family.focus, default=None) if shaft_shown else None
    return [
        Cursor(
            f.forcing.kind,
            f.forcing.name,
            _marks(f, shaft_hz or 0.0),
            f.focus or f is shaft,
            f.forcing.component,
        )
        for f in found
    ]


def _marks(family: Family, shaft_hz: float) -> list[Mark]:
    forcing, hz = family.forcing, family.hz
    if forcing.kind == "shaft":
        return [Mark(n * hz, f"{n}x") for n in range(1, _SHAFT_HARMONICS + 1)]
    marks = [Mark(n * hz, str(n) if n > 1 else forcing.name) for n in range(1, _HARMONICS + 1)]
    return marks + [
        Mark(mark.at + side * spacing * shaft_hz)
        for mark in marks[:_HARMONICS_WITH_SIDEBANDS]
        for spacing in forcing.sidebands
        for side in (-2, -1, 1, 2)
    ]
