"""The frequency table of `judder check`: where each part's lines lie, and what could hide them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from judder.core.dsp.envelope import TOP_HZ
from judder.core.dsp.spectra import USABLE_TOP
from judder.core.features.families import LEAST_BINS
from judder.core.machine.bearings import CATALOGUE_SOURCE
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import Forcing
from judder.edge.analysis.framing import frame_length_s
from judder.edge.config.machine import MachineConfig, SpeedRange

COLUMNS = ("component", "line", "order", "Hz", "note")
_APART_BINS = 2
_SHAFT_HARMONICS = 10
_OTHER_HARMONICS = 2
_MOST_LOOK_ALIKES = 3
_RINGING_HZ = 2000.0  # few housings ring well below it


@dataclass(frozen=True)
class FrequencyTable:
    title: str
    rows: list[tuple[str, ...]]
    remarks: list[str]


def frequency_table(
    name: str, machine: MachineConfig, rates_hz: Mapping[str, float]
) -> FrequencyTable:
    """`rates_hz` has the sample rate of each source for which it is known."""
    train = machine.train()
    rpm = machine.rpm.max if isinstance(machine.rpm, SpeedRange) else machine.rpm
    shaft_hz = rpm / 60 if isinstance(rpm, float) else None
    known_hz = [rates_hz[p.source] for p in machine.points.values() if p.source in rates_hz]
    top_hz = USABLE_TOP * max(known_hz, default=float("inf"))
    forcings = train.forcings()
    bin_hz = 1 / frame_length_s(shaft_hz and 60 * shaft_hz, slowest=train.slowest)
    rows = []
    for forcing in forcings:
        hz = forcing.hz(shaft_hz or 0.0)
        order = forcing.order or (hz / shaft_hz if shaft_hz else 0.0)
        notes = _notes(forcing, forcings, shaft_hz, top_hz, bin_hz) if shaft_hz else ()
        figures = (f"{figure:.4g}" if figure else "-" for figure in (order, hz))
        rows.append((forcing.component or "shaft", forcing.name, *figures, "; ".join(notes)))
    speed = f"at {rpm:g} rpm" if shaft_hz else "in multiples of the first shaft's speed"
    remarks = [f"{name}: {remark}" for remark in _remarks(machine, top_hz)]
    return FrequencyTable(f"{name}, {speed}:", rows, remarks)


def _notes(
    forcing: Forcing, forcings: tuple[Forcing, ...], shaft_hz: float, top_hz: float, bin_hz: float
) -> Iterator[str]:
    hz = forcing.hz(shaft_hz)
    # A bearing is known by two lines of an envelope at least, and a gear by its mesh's sidebands.
    if forcing.kind in ELEMENTS and 2 * hz > min(TOP_HZ, top_hz):
        yield "too fast to read in an envelope"
    elif hz + max(forcing.sidebands, default=0) * shaft_hz > top_hz:
        yield f"beyond the sensor, which reaches {top_hz:,.0f} Hz"
    elif hz < LEAST_BINS * bin_hz:
        yield f"under {LEAST_BINS * bin_hz:.2g} Hz, too slow to read"
    elif alike := list(_look_alikes(forcing, forcings, shaft_hz, bin_hz)):
        yield f"cannot be told from {', '.join(alike[:_MOST_LOOK_ALIKES])}"


def _look_alikes(
    forcing: Forcing, forcings: tuple[Forcing, ...], shaft_hz: float, bin_hz: float
) -> Iterator[str]:
    """Other parts' lines that lie on this one, or may slip onto it."""
    hz = forcing.hz(shaft_hz)
    for other in forcings:
        # Vane pass and mesh are their own shaft's harmonics, and BPFO is its own cage's.
        kin = other.shaft == forcing.shaft and forcing.kind in ("vane_pass", "mesh")
        kin |= other.kind == "shaft" and forcing.kind in ("vane_pass", "mesh") and not forcing.slack
        # Only a shaft shows both in the spectrum and in the envelopes.
        apart = other.kind != "shaft" and (other.kind in ELEMENTS) != (forcing.kind in ELEMENTS)
        if other is forcing or kin or apart:
            continue
        harmonic = round(hz / other.hz(shaft_hz))
        most = _SHAFT_HARMONICS if other.kind == "shaft" else _OTHER_HARMONICS
        slack = 0.0 if forcing.kind == other.kind == "shaft" else max(forcing.slack, other.slack)
        miss_hz = abs(hz - harmonic * other.hz(shaft_hz))
        if 1 <= harmonic <= most and miss_hz < max(_APART_BINS * bin_hz, slack * hz):
            times = "" if harmonic == 1 else f"{harmonic} x "
            line = f"{harmonic}x" if other.kind == "shaft" else f"{times}{other.name}"
            yield f"{line} of {other.component or 'the shaft'}"


def _remarks(machine: MachineConfig, top_hz: float) -> Iterator[str]:
    train = machine.train()
    if machine.rpm is None:
        yield "add its rpm, and judder can name faults too"
    for component, _, bearing in train.bearings():
        if bearing.orders is None:
            yield (
                f"the geometry of {component} is not known, so its lines are searched for; "
                "give the maker's `orders` to have the element named too"
            )
        elif bearing.designation:
            yield f"the geometry of {component} ({bearing.designation}) is {CATALOGUE_SOURCE}"
    if top_hz < _RINGING_HZ:
        yield f"its sensors reach {top_hz:,.0f} Hz, so bearing and tooth damage will show late"
    watched = {mount.shaft for mount in train.mounts.values()}
    if unwatched := [shaft.name for shaft in train.shafts if shaft.name not in watched]:
        yield f"no point is on {', '.join(unwatched)}; what is heard there is placed by rate alone"
    if train.line_hz and isinstance(machine.rpm, float) and (poles := train.motor.poles):
        synchronous, rpm = 120 * train.line_hz / poles, machine.rpm * train.motor.order
        if not 0.9 * synchronous <= rpm <= synchronous:
            yield (
                f"a {poles}-pole motor on {train.line_hz:g} Hz turns just under "
                f"{synchronous:g} rpm, not at {rpm:g}; check rpm and poles, and on a drive "
                "remove line_hz"
            )
