"""The four plots that an analyst reads: envelope, velocity, acceleration and the waveform."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.machine.faults import ROTOR_FAULTS
from judder.edge.analysis.findings import Finding
from judder.edge.store.spectra import Curve, Kind
from judder.edge.web.plots.cursors import Family, cursors, families, own_shaft_hz
from judder.edge.web.plots.plot import Cursor, Mark, Plot, Trace, extremes
from judder.edge.web.plots.study import CLEAR_DB, Study

_VELOCITY_FROM_HZ = 10.0  # lower down, integrated noise dwarfs the lines
_SKI_SLOPE_FROM_HZ = 2.0  # for a sensor in doubt, that noise is the evidence
_VELOCITY_ORDERS = 12.5  # shown at first: looseness reaches ten
_ENVELOPE_HARMONICS = 5.5  # shown at first
_ACCELERATION_RANGE_DB = 90.0
_TURNS_AT_FIRST, _SECONDS_AT_FIRST = 10, 0.5  # few enough that single impacts show
_MOST_SAMPLES = 32_768
_QUIETER = 0.6  # a baseline so much smaller would be hidden, and so is drawn on top
_PEAKS_LISTED, _PEAK_WIDTH_BINS = 4, 4


@dataclass(frozen=True, eq=False)
class Comparison:
    """Spectra beside earlier ones, whose orders are lined up with theirs."""

    now: Mapping[Kind, Curve]
    before: Mapping[Kind, Curve]
    families: list[Family]
    shaft_hz: float | None
    names: tuple[str, str] = ("this record", "baseline")
    band: tuple[float, float] | None = None
    """Of the envelope; None for the mean of all."""
    instrument: bool = False

    def traces(self, kind: Kind) -> list[Trace]:
        now, before = self.now[kind], self.before.get(kind)
        traces = [Trace(self.names[0], "now", now.db)]
        if before:
            db = before.coarser(now.line_hz, len(now.db)).db
            db[now.hz > before.hz[-1] + now.line_hz] = np.nan
            traces.insert(0, Trace(self.names[1], "before", db))
        return traces


def compare(study: Study, name: str = "this record") -> Comparison:
    case, now, before = study.case, study.now, study.before
    curves: dict[Kind, Curve | None] = {
        "envelope": None if case.instrument else now.envelope(study.band),
        "velocity": Curve.velocity(now.spectrum, case.rpm),
        "acceleration": (acceleration := Curve.acceleration(now.spectrum)),
    }
    earlier: dict[Kind, Curve | None] = {}
    if before:
        earlier["envelope"] = stretched(before.envelope(study.band), study.stretch)
        earlier["velocity"] = stretched(Curve.velocity(before.spectrum, before.rpm), study.stretch)
        earlier["acceleration"] = Curve.acceleration(before.spectrum, acceleration.line_hz)
    return Comparison(
        {kind: curve for kind, curve in curves.items() if curve and len(curve.db) > 1},
        {kind: curve for kind, curve in earlier.items() if curve and len(curve.db) > 1},
        families(case.train, case.point, study.shaft_hz, case.finding),
        study.shaft_hz,
        (name, "baseline"),
        None if case.instrument else study.band,
        case.instrument,
    )


def stretched(curve: Curve | None, ratio: float) -> Curve | None:
    return curve and Curve(curve.db, curve.line_hz * ratio)


def spectra(shown: Comparison) -> list[Plot]:
    makers = {"envelope": _envelope, "velocity": _velocity, "acceleration": _acceleration}
    return [makers[kind](shown) for kind in shown.now]


def figures(study: Study) -> list[Plot]:
    """The most telling first. A record too short for spectra has only its waveform."""
    plots = [*(spectra(compare(study)) if study.now.has_spectra else ()), waveform(study)]
    finding = study.case.finding
    first = "waveform" if study.case.instrument else most_telling(finding, plots)
    return with_units(study, sorted(plots, key=lambda plot: plot.key != first))


def with_units(study: Study, plots: list[Plot]) -> list[Plot]:
    """They are true only if somebody has stated the signal's."""
    doubt = " No unit is stated for this signal, so its g and mm/s are only relative."
    return plots if study.case.scaled else [replace(p, caption=p.caption + doubt) for p in plots]


def most_telling(finding: Finding | None, plots: list[Plot]) -> Kind:
    if finding is None:
        return "envelope"
    if finding.line:
        reach = [p.x_step * len(p.traces[0].y) for p in plots if p.key == "velocity"]
        plain: Kind = "velocity" if finding.line.hz < max(reach, default=0) else "acceleration"
        return "envelope" if finding.line.envelope_hz else plain
    if finding.fault in ROTOR_FAULTS or (finding.excess and finding.excess.zone):
        return "velocity"
    return "acceleration" if finding.band or finding.excess else "envelope"


def waveform(study: Study, name: str = "this record") -> Plot:
    now, before = study.now, study.before
    # All of a failing sensor's frames, so that the moment of failure is among them.
    samples = now.frames.ravel() if study.case.instrument else now.frames[-1]
    t_s = np.arange(len(samples)) / now.rate_hz
    shown: list[tuple[str, Literal["now", "before"], Floats]] = [(name, "now", samples)]
    if before:
        was = before.frames[-1]
        was = np.interp(t_s, np.arange(len(was)) / before.rate_hz, was, right=np.nan)
        shown.insert(int(np.nanstd(was) < _QUIETER * samples.std()), ("baseline", "before", was))
    size = 2 * -(-len(samples) // _MOST_SAMPLES)
    case = study.case
    own_hz = own_shaft_hz(families(case.train, case.point, study.shaft_hz, case.finding))
    first_s = _TURNS_AT_FIRST / own_hz if own_hz else _SECONDS_AT_FIRST
    return Plot(
        "waveform",
        "Waveform",
        "s",
        "g",
        [Trace(name, role, extremes(y - np.nanmedian(y), size)) for name, role, y in shown],
        size / 2 / now.rate_hz,
        view=None if study.case.instrument else (0, first_s),
        caption="Click one impact and point at the next to read the rate at which they come.",
        shaft_hz=own_hz,
        from_zero=False,
    )


def _envelope(shown: Comparison) -> Plot:
    curve, focus = shown.now["envelope"], [f for f in shown.families if f.focus]
    highest_hz = max((f.hz for f in focus + shown.families[:6] if f.in_envelope), default=0)
    where = "{:,.0f}-{:,.0f} Hz".format(*shown.band) if shown.band else "all bands"
    return Plot(
        "envelope",
        f"Envelope spectrum, {where}",
        "Hz",
        "dB",
        shown.traces("envelope"),
        curve.line_hz,
        view=(0, _ENVELOPE_HARMONICS * highest_hz) if highest_hz else None,
        caption=f"{_peaks(curve.db, curve.line_hz, shown, '{:.0f} dB', 2 * CLEAR_DB)} "
        "Impacts that repeat show here, as heights over the noise.",
        cursors=cursors(shown.families, shown.shaft_hz, shaft_shown=not focus),
        shaft_hz=own_shaft_hz(shown.families),
    )


def _velocity(shown: Comparison) -> Plot:
    curve, shaft_hz = shown.now["velocity"], shown.shaft_hz
    from_hz = _SKI_SLOPE_FROM_HZ if shown.instrument else _VELOCITY_FROM_HZ
    shafts_hz = [f.hz for f in shown.families if f.forcing.kind == "shaft" or f.focus]
    from_hz = min(from_hz, min(shafts_hz, default=np.inf) / 3)  # a cage turns at about 0.4x
    traces = [
        Trace(trace.name, trace.role, np.where(curve.hz >= from_hz, 10 ** (trace.y / 20), np.nan))
        for trace in shown.traces("velocity")
    ]
    wanted = [1.5 * f.hz for f in shown.families if f.focus]
    peaks = _peaks(traces[-1].y, curve.line_hz, shown, "{:.2g} mm/s", 0.01)
    return Plot(
        "velocity",
        "Velocity spectrum",
        "Hz",
        "mm/s",
        traces,
        curve.line_hz,
        view=(0, max([_VELOCITY_ORDERS * shaft_hz, *wanted])) if shaft_hz else None,
        caption=f"{peaks} A line's height is its RMS.",
        cursors=cursors(shown.families, shaft_hz, shaft_shown=True),
        shaft_hz=own_shaft_hz(shown.families),
    )


def _acceleration(shown: Comparison) -> Plot:
    curve = shown.now["acceleration"]
    floor_db = curve.db.max() - _ACCELERATION_RANGE_DB
    high = [f for f in shown.families if f.forcing.kind in ("mesh", "vane_pass")]
    marks = [Mark(*end) for end in zip(shown.band or (), ("from", "to"), strict=False)]
    return Plot(
        "acceleration",
        "Acceleration spectrum",
        "Hz",
        "dB",
        [Trace(t.name, t.role, np.maximum(t.y, floor_db)) for t in shown.traces("acceleration")],
        curve.line_hz,
        caption=f"In dB re 1 g RMS, in lines {curve.line_hz:.2g} Hz wide.",
        cursors=cursors(high, shown.shaft_hz, shaft_shown=False)
        + ([Cursor("band", "envelope band", marks)] if marks else []),
        shaft_hz=own_shaft_hz(shown.families),
        from_zero=False,
    )


def _peaks(heights: Floats, line_hz: float, shown: Comparison, form: str, least: float) -> str:
    """The highest lines, as a sentence."""
    left, found = np.nan_to_num(heights), list[int]()
    left[:_PEAK_WIDTH_BINS] = 0  # a drifting level is no line
    while len(found) < _PEAKS_LISTED and left.max() >= least:
        found.append(at := int(left.argmax()))
        left[max(at - _PEAK_WIDTH_BINS, 0) : at + _PEAK_WIDTH_BINS + 1] = 0
    own_hz = own_shaft_hz(shown.families)
    lines = [
        f"{at * line_hz:.1f} Hz"
        + (f" ({at * line_hz / own_hz:.2f}x)" if own_hz else "")
        + f" at {form.format(heights[at])}"
        for at in sorted(found)
    ]
    return f"Highest lines: {'; '.join(lines)}." if lines else "No line stands out."
