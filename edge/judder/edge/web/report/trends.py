"""A point's levels over time, as plots."""

from collections.abc import Sequence

from judder.edge.store.journal import AlarmRecord
from judder.edge.store.trends import Trend
from judder.edge.web.report.plot import Cursor, Mark, Plot, Trace

_STEPS = {10: "10 s", 300: "5 minutes", 3600: "an hour", 86_400: "a day"}


def step_words(trend: Trend) -> str:
    return _STEPS.get(trend.step_s, f"{trend.step_s} s")


def trend_plots(
    trend: Trend,
    to_ms: int,
    zones_mm_s: tuple[float, float, float],
    alarms: Sequence[AlarmRecord] = (),
) -> list[Plot]:
    """The axis runs to `to_ms`, so that a machine long silent shows its gap."""
    raised = [Mark(record.raised_ms, record.alarm.severity) for record in alarms]
    cursors = [Cursor("raised", "alarms", raised)] if raised else []

    def plot(key: str, title: str, unit: str, limits: list[Mark], peak: str = "") -> Plot:
        traces = [Trace("highest", "peak", trend.ts, trend.values[peak])] if peak else []
        traces.append(Trace("mean", "now", trend.ts, trend.values[key]))
        span, step_ms = _span(trend, to_ms), 1000 * trend.step_s
        return Plot(key, title, "date", unit, traces, span, "", cursors, limits, step_ms=step_ms)

    zones = [Mark(mm_s, f"zone {zone}") for mm_s, zone in zip(zones_mm_s, "BCD", strict=True)]
    plots = [
        plot("anomaly_score", "Distance from the baseline", "", [Mark(1, "changed")]),
        plot("vel_rms_mm_s", "Velocity RMS", "mm/s", zones, peak="vel_max_mm_s"),
        plot("acc_rms_g", "Acceleration RMS", "g", []),
        plot("acc_peak_g", "Acceleration peak", "g", []),
        plot("kurtosis", "Kurtosis", "", [Mark(3, "noise")]),
    ]
    return [*plots, plot("rpm", "Top speed", "rpm", [])] if trend.values["rpm"].any() else plots


def sparkline(trends: Sequence[Trend], to_ms: int) -> Plot:
    """Each point's distance from its baseline."""
    traces = [Trace("", "now", trend.ts, trend.values["anomaly_score"]) for trend in trends]
    span = _span(min(trends, key=lambda trend: trend.ts[0]), to_ms)
    return Plot("spark", "", "date", "", traces, span, limits=[Mark(1)])


def _span(trend: Trend, to_ms: int) -> tuple[float, float]:
    first_ms, last_ms = float(trend.ts[0]), max(to_ms, float(trend.ts[-1]) + 1000)
    margin_ms = 0.01 * (last_ms - first_ms)  # a lone step must not hide under the frame
    return first_ms - margin_ms, last_ms + margin_ms
