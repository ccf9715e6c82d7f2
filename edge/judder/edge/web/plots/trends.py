"""A point's indicators and levels over time, with the forecast and what people did."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.alarms.alarm import Alarm
from judder.edge.analysis.findings import TEMPERATURE
from judder.edge.analysis.policy import POLICY
from judder.edge.config.temperature import TemperatureConfig
from judder.edge.store.indicators import HEADROOM, IndicatorTrend
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.lessons import Lesson
from judder.edge.store.trends import Trend
from judder.edge.web.plots.plot import Cursor, Mark, Outlook, Plot, Trace
from judder.edge.web.words import spoken

_STEPS = {10: "10 s", 300: "5 minutes", 3600: "an hour", 86_400: "a day"}
_GAP_STEPS = 3.5  # a trend that skips more of its usual steps is broken there
_MOST_TRACES = 6  # of a component; more cannot be told apart
_STEADYING_STEPS = 3  # the wedge starts from their median
_HOUR_MS = 3_600_000


@dataclass(frozen=True, eq=False)
class Timeline:
    """What a point's trends share."""

    to_ms: int
    """The axis runs to here, so that a machine long silent shows its gap."""
    alarms: Sequence[AlarmRecord] = ()
    lessons: Sequence[Lesson] = ()

    def cursors(self, component: str | None = None) -> list[Cursor]:
        own = [r for r in self.alarms if component in (None, r.alarm.component)]
        kept = [one for one in self.lessons if one.state == "active"]
        marks = {
            ("raised", "alarms"): [Mark(r.raised_ms, spoken(r.alarm.diagnosis)) for r in own],
            ("relearn", "repairs and relearns"): [
                Mark(one.ts, f"relearned: {one.note[:30]}" if one.note else "relearned")
                for one in kept
                if one.origin == "relearn"
            ],
        }
        return [Cursor(*names, found) for names, found in marks.items() if found]

    def plot(
        self,
        key: str,
        title: str,
        unit: str,
        trend: Trend | IndicatorTrend,
        traces: list[Trace],
        limits: Iterable[Mark] = (),
        caption: str = "",
        component: str | None = None,
        outlook: Outlook | None = None,
    ) -> Plot:
        steps = np.diff(trend.ts)
        gaps = np.flatnonzero(steps > _GAP_STEPS * (np.median(steps) if len(steps) else 0)) + 1
        first_ms = float(trend.ts[0])
        last_ms = max(self.to_ms, float(trend.ts[-1]), first_ms + 60_000)
        if outlook:
            last_ms = min(max(outlook.high_ms, last_ms), last_ms + 2 * (last_ms - first_ms))
        margin_ms = 0.02 * (last_ms - first_ms)  # a lone step must not hide under the frame
        return Plot(
            key,
            title,
            "date",
            unit,
            [Trace(t.name, t.role, np.insert(t.y, gaps, np.nan)) for t in traces],
            ts=np.insert(trend.ts, gaps, trend.ts[gaps] - 1),
            view=(first_ms - margin_ms, last_ms + margin_ms),
            caption=f"{caption} Each step is {_STEPS[trend.step_s]}.".lstrip(),
            cursors=self.cursors(component),
            limits=list(limits),
            from_zero=unit not in ("dB", "°C"),
            outlook=outlook,
        )


def level_plots(
    trend: Trend, timeline: Timeline, zones_mm_s: tuple[float, float, float]
) -> list[Plot]:
    def plot(key: str, title: str, unit: str, *limits: Mark, caption: str = "") -> Plot:
        traces = [Trace("mean" if key not in tops else "highest", "now", trend.values[key])]
        if key == "vel_rms_mm_s":
            traces.insert(0, Trace("highest", "peak", trend.values["vel_max_mm_s"]))
        return timeline.plot(key, title, unit, trend, traces, limits, caption)

    tops = ("acc_peak_g", "rpm")
    zones = [Mark(mm_s, f"zone {zone}") for mm_s, zone in zip(zones_mm_s, "BCD", strict=True)]
    unlike = "How unlike its healthy self it sounds; over 1 is a change."
    plots = [
        plot("vel_rms_mm_s", "Overall velocity", "mm/s", *zones),
        plot("anomaly_score", "Change", "", Mark(1, "changed"), caption=unlike),
        plot("acc_rms_g", "Overall acceleration", "g"),
        plot("acc_peak_g", "Peak acceleration", "g"),
        plot("kurtosis", "Kurtosis", "", Mark(3, "noise"), caption="Impacts raise it."),
    ]
    return [*plots, plot("rpm", "Top speed", "rpm")] if trend.values["rpm"].any() else plots


def indicator_plots(trend: IndicatorTrend, timeline: Timeline) -> list[Plot]:
    """The forecast of each open alarm; then each component, first those with an alarm open."""
    components: dict[str, dict[str, Floats]] = defaultdict(dict)
    for (component, name), db in trend.db.items():
        if name not in (HEADROOM, TEMPERATURE):
            components[component][name] = db
    faults = {r.alarm.component: r.alarm for r in reversed(timeline.alarms) if r.active}
    forecasts = [
        _forecast(alarm, trend, timeline)
        for component, alarm in faults.items()
        if (component, HEADROOM) in trend.db
    ]
    return forecasts + [
        _component(name, components[name], trend, timeline, faults.get(name))
        for name in sorted(components, key=lambda name: (name not in faults, name))
    ]


def temperature_plots(
    trend: IndicatorTrend, timeline: Timeline, point: str, config: TemperatureConfig | None
) -> list[Plot]:
    if config is None or (celsius := trend.db.get((point, TEMPERATURE))) is None:
        return []
    limits = {"warning": config.warning_c, "alarm": config.alarm_c}
    marks = [Mark(limit_c, name) for name, limit_c in limits.items() if limit_c is not None]
    traces = [Trace("mean", "now", celsius)]
    return [timeline.plot(TEMPERATURE, "Temperature", "°C", trend, traces, marks)]


def _forecast(alarm: Alarm, trend: IndicatorTrend, timeline: Timeline) -> Plot:
    size_db, forecast, outlook = -trend.db[alarm.component, HEADROOM], alarm.forecast, None
    found, urgent_db = np.flatnonzero(~np.isnan(size_db)), 0.0
    caption = "The fault alone, without the machine's usual sound."
    if forecast.urgent_in_h >= 0:
        now_ms = min(int(trend.ts[found[-1]]) + 500 * trend.step_s, timeline.to_ms)
        hours = (forecast.urgent_in_low_h, forecast.urgent_in_h, forecast.urgent_in_high_h)
        now_db = float(np.median(size_db[found[-_STEADYING_STEPS:]]))
        if forecast.growth_db_per_day >= POLICY.fast_db_per_day:  # it is then urgent sooner
            urgent_db = min(now_db + forecast.growth_db_per_day * forecast.urgent_in_h / 24, 0)
        outlook = Outlook(now_ms, now_db, urgent_db, *(now_ms + h * _HOUR_MS for h in hours))
        caption += " Four times in five it gets there within the wedge, if it grows as it has."
    since = IndicatorTrend(trend.step_s, trend.ts[found[0] :], {})
    return timeline.plot(
        f"forecast {alarm.component}",
        f"{alarm.component}: the way to urgent",
        "dB",
        since,
        [Trace(spoken(alarm.diagnosis), "now", size_db[found[0] :])],
        [Mark(urgent_db, "urgent")],
        caption,
        alarm.component,
        outlook,
    )


def _component(
    component: str,
    series: Mapping[str, Floats],
    trend: IndicatorTrend,
    timeline: Timeline,
    alarm: Alarm | None,
) -> Plot:
    cited = alarm.finding.line.name if alarm and alarm.finding and alarm.finding.line else None
    highest = sorted(series, key=lambda name: (name != cited, -np.nanmax(series[name])))
    shown = sorted(highest[:_MOST_TRACES], key=lambda name: (name == cited, name))
    return timeline.plot(
        f"component {component}",
        f"{component}: over its baseline",
        "dB",
        trend,
        [Trace(name, "now" if name == cited else "other", series[name]) for name in shown],
        [Mark(0)],
        "At the same speed and load; 6 dB is twice as much.",
        component,
    )


def sparkline(trends: Sequence[Trend], key: str, least_top: float) -> list[str]:
    """A path for each point, in a box 100 wide and 20 high."""
    first_ms, last_ms = min(t.ts[0] for t in trends), max(t.ts[-1] for t in trends)
    top = max(least_top, *(float(t.values[key].max()) for t in trends))
    paths = []
    for trend in trends:
        across = 100 * (trend.ts - first_ms) / max(last_ms - first_ms, 1)
        down = 19 - 18 * trend.values[key] / top
        points = [f"{x:.1f},{y:.1f}" for x, y in zip(across.tolist(), down.tolist(), strict=True)]
        paths.append(f"M{points[0]} {' '.join(points)}")
    return paths
