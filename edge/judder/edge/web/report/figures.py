"""The four plots that an analyst reads: envelope, velocity, acceleration and the waveform."""

from collections.abc import Callable

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import decibels
from judder.core.features.lines import FAMILIES
from judder.edge.web.report.plot import Cursor, Mark, Plot, Trace
from judder.edge.web.report.study import CLEAR_DB, SHAFT, Band, Family, Side, Study

_HARMONICS, _SHAFT_HARMONICS, _HARMONICS_WITH_SIDEBANDS = 8, 12, 4
_VELOCITY_FROM_HZ, _VELOCITY_TO_HZ = 10.0, 1000.0  # lower down, integrated noise dwarfs the lines
_SKI_SLOPE_FROM_HZ = 2.0  # for a sensor in doubt, that noise is the evidence
_VELOCITY_ORDERS = 12.5  # shown at first: looseness reaches ten
_ENVELOPE_HARMONICS = 5.5  # shown at first, of the highest defect frequency
_ACCELERATION_LINES = 800  # few enough that two noisy spectra can be told apart
_ACCELERATION_RANGE_DB = 90.0
_TURNS_AT_FIRST, _SECONDS_AT_FIRST = 10, 0.5  # few enough that single impacts show
_QUIETER = 0.6  # a baseline so much smaller would be hidden, and so is drawn on top
_PEAKS_LISTED = 4
_PEAK_WIDTH_BINS = 4

Curve = tuple[Floats, Floats] | None


def figures(study: Study) -> list[Plot]:
    """The most telling first. A record too short for spectra has only its waveform."""
    if study.band is None:
        return [_waveform(study)]
    if study.case.instrument:  # a failing sensor's envelope says nothing of the bearing
        return list(filter(None, (_waveform(study), _velocity(study), _acceleration(study))))
    band = study.band
    plots = (_envelope(study, band), _velocity(study), _waveform(study), _acceleration(study, band))
    return sorted(filter(None, plots), key=lambda plot: plot.key != _most_telling(study))


def _most_telling(study: Study) -> str:
    if study.focus:
        return "envelope"
    if "mm/s" in study.case.words or "x line" in study.case.words:
        return "velocity"
    return "acceleration" if study.before else "envelope"


def _traces(study: Study, curve: Callable[[Side], Curve], stretch: float = 1.0) -> list[Trace]:
    before, now = study.before and curve(study.before), curve(study.now)
    traces = [Trace("baseline", "before", before[0] * stretch, before[1])] if before else []
    return [*traces, Trace("this record", "now", *now)] if now and len(now[0]) > 1 else []


def _waveform(study: Study) -> Plot:
    def curve(side: Side) -> Curve:
        # All of a failing sensor's frames, so that the moment of failure is among them.
        frames = side.frames if study.case.instrument else [side.shown]
        samples = np.concatenate([frame.samples for frame in frames])
        return np.arange(len(samples)) / side.shown.rate_hz, samples - np.median(samples)

    duration_s = study.now.duration_s if study.case.instrument else study.now.frame_s
    turns = duration_s * study.shaft_hz if study.shaft_hz else 0
    traces = _traces(study, curve)
    if traces[1:] and traces[0].y.std() < _QUIETER * traces[-1].y.std():
        traces.reverse()
    first_view = _TURNS_AT_FIRST / turns if turns else _SECONDS_AT_FIRST / duration_s
    return Plot(
        "waveform",
        "Waveform",
        "s",
        "g",
        traces,
        (0, duration_s),
        "Click one impact and point at the next to read the rate at which they come.",
        shaft_hz=study.shaft_hz,
        from_zero=False,
        first_view=1.0 if study.case.instrument else min(first_view, 1.0),
    )


def _envelope(study: Study, band: Band) -> Plot | None:
    def curve(side: Side) -> Curve:
        levels = side.envelope_db(band)
        if levels is None or side.pool is None:
            return None
        return np.arange(len(levels)) * side.pool.envelopes.bin_hz, levels

    if not (traces := _traces(study, curve, study.stretch)):
        return None
    top_hz, first_view = float(traces[-1].x[-1]), 1.0
    if study.shaft_hz and study.case.orders:
        first_view = min(_ENVELOPE_HARMONICS * study.case.orders.bpfi * study.shaft_hz / top_hz, 1)
    treatment = ("tones clipped", "fully whitened")[band.version]
    peaks = _peaks(traces[-1], study, "{:.0f} dB", least=2 * CLEAR_DB)
    return Plot(
        "envelope",
        f"Envelope spectrum, {band.words}",
        "Hz",
        "dB",
        traces,
        (0, top_hz),
        f"{peaks} Heights are over the local noise floor; {treatment} before demodulation.",
        _cursors(study, shaft_shown=study.focus is None),
        shaft_hz=study.shaft_hz,
        first_view=first_view,
    )


def _velocity(study: Study) -> Plot | None:
    def curve(side: Side) -> Curve:
        if side.pool is None:
            return None
        spectrum = side.pool.spectrum
        power = spectrum.velocity_power(min(top_hz, spectrum.top_hz))
        hz = np.arange(len(power)) * spectrum.bin_hz
        # The window spreads a tone over three bins, and their sum is its mean square.
        rms = np.sqrt(np.convolve(power, np.ones(3), "same"))
        return hz[hz >= from_hz], rms[hz >= from_hz]

    shaft_hz = study.shaft_hz
    from_hz = _SKI_SLOPE_FROM_HZ if study.case.instrument else _VELOCITY_FROM_HZ
    from_hz = min(from_hz, shaft_hz / 3) if shaft_hz else from_hz  # the cage turns at about 0.4x
    wanted_hz = _VELOCITY_ORDERS * shaft_hz if shaft_hz else _VELOCITY_TO_HZ
    top_hz = max(_VELOCITY_TO_HZ, wanted_hz)
    if not (traces := _traces(study, curve, study.stretch)):
        return None
    shown_hz = float(traces[-1].x[-1])
    return Plot(
        "velocity",
        "Velocity spectrum",
        "Hz",
        "mm/s",
        traces,
        (0, shown_hz),
        f"{_peaks(traces[-1], study, '{:.2g} mm/s', least=0.01)} A line's height is its RMS.",
        _cursors(study, shaft_shown=True),
        shaft_hz=shaft_hz,
        first_view=min(wanted_hz / shown_hz, 1.0),
    )


def _acceleration(study: Study, band: Band | None = None) -> Plot:
    top_hz = study.now.shown.spectrum.top_hz
    edges_hz = np.linspace(0, top_hz, _ACCELERATION_LINES + 1)

    def curve(side: Side) -> Curve:
        if side.pool is None:
            return None
        edges = edges_hz[edges_hz <= side.pool.spectrum.top_hz * 1.001]
        levels = decibels(side.pool.spectrum.power_between(edges[:-1], edges[1:]))
        floor_db = levels.max(initial=-200) - _ACCELERATION_RANGE_DB
        return (edges[:-1] + edges[1:]) / 2, np.maximum(levels, floor_db)

    ends = zip(band.edges_hz, ("from", "to"), strict=True) if band else ()
    marks = [Mark(min(hz, top_hz), text) for hz, text in ends]
    return Plot(
        "acceleration",
        "Acceleration spectrum",
        "Hz",
        "dB",
        _traces(study, curve),
        (0, top_hz),
        f"In dB re 1 g RMS, in lines {edges_hz[1]:.2g} Hz wide.",
        [Cursor("band", "envelope band", marks)] if marks else [],
        shaft_hz=study.shaft_hz,
        from_zero=False,
    )


def _cursors(study: Study, shaft_shown: bool) -> list[Cursor]:
    shown = [study.focus and study.focus.index, SHAFT if shaft_shown else None]
    return [Cursor(f.key, f.name, _marks(study, f), f.index in shown) for f in study.families]


def _marks(study: Study, family: Family) -> list[Mark]:
    """Only the focus's cursor follows the slip: the others would be fitted to its sidebands."""
    shaft_hz, orders = study.shaft_hz or 0.0, study.case.orders
    hz = shaft_hz * (family.found_order if family == study.focus else family.order)
    if family.index == SHAFT:
        return [Mark(n * hz, f"{n}x") for n in range(1, _SHAFT_HARMONICS + 1)]
    marks = [Mark(n * hz, str(n) if n > 1 else family.name) for n in range(1, _HARMONICS + 1)]
    # What passes through the load zone is modulated at the rate at which it does so.
    passing = {"inner_race": 1.0, "ball": orders.ftf if orders else 0.0}
    if spacing_hz := shaft_hz * passing.get(FAMILIES[family.index], 0.0):
        harmonics = marks[:_HARMONICS_WITH_SIDEBANDS]
        marks += [Mark(m.at + side * spacing_hz) for m in harmonics for side in (-2, -1, 1, 2)]
    return marks


def _peaks(trace: Trace, study: Study, height: str, least: float) -> str:
    """The highest lines, as a sentence."""
    left, found = trace.y.copy(), list[int]()
    left[trace.x < _PEAK_WIDTH_BINS * (trace.x[1] - trace.x[0])] = 0  # a drifting level is no line
    while len(found) < _PEAKS_LISTED and left.max() >= least:
        found.append(at := int(left.argmax()))
        left[max(at - _PEAK_WIDTH_BINS, 0) : at + _PEAK_WIDTH_BINS + 1] = 0
    lines = [
        f"{trace.x[at]:.1f} Hz"
        + (f" ({trace.x[at] / study.shaft_hz:.2f}x)" if study.shaft_hz else "")
        + f" at {height.format(trace.y[at])}"
        for at in sorted(found)
    ]
    return f"Highest lines: {'; '.join(lines)}." if lines else "No line stands out."
