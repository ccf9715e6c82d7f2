"""One stored alarm, made ready for its page or its report."""

from dataclasses import dataclass
from functools import cache

from judder.core.errors import JudderError
from judder.edge.alarms.alarm import Kind
from judder.edge.config.machine import Limits
from judder.edge.config.site import SiteConfig
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.captures import Capture
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.trends import DAY_S, Trend
from judder.edge.web.report.html import REPORT, Templates
from judder.edge.web.report.plot import Plot
from judder.edge.web.report.study import Case, Study
from judder.edge.web.report.trends import trend_plots
from judder.edge.web.report.waveforms import alarm_evidence

_LEAD_UP_MS, _AFTERMATH_MS = 80 * DAY_S * 1000, 7 * DAY_S * 1000  # within the hourly trend's reach


@dataclass(frozen=True, eq=False)
class Dossier:
    study: Study | None
    lacking: str
    """Why there is no study."""
    captures: list[Capture]
    trend: Trend | None
    trend_plots: list[Plot]


def dossier(store: Store, config: SiteConfig, record: AlarmRecord) -> Dossier:
    """The machine or the point may have left the config since."""
    alarm, machine = record.alarm, config.machines.get(record.machine)
    point = machine.points.get(alarm.point) if machine else None
    zones_mm_s = (machine.limits if machine else Limits()).zones_mm_s
    study, captures = None, []
    lacking = "No waveform is kept: the sensor gave none, or the storage quota has taken it."
    try:
        found = alarm_evidence(store, record.alarm_id, machine)
    except JudderError as error:
        lacking = f"The waveform cannot be read: {error}."
    else:
        captures = found.captures
        if found.signal:
            case = Case(
                found.signal,
                alarm.diagnosis,
                alarm.evidence,
                alarm.rpm,
                point.defect_orders() if point else None,
                found.baseline,
                found.baseline_rpm,
                alarm.neighbours,
                zones_mm_s,
                instrument=alarm.kind == Kind.INSTRUMENT,
            )
            study = Study(case)
    to_ms = min(now_ms(), record.raised_ms + _AFTERMATH_MS)
    trends = store.trends.read(record.raised_ms - _LEAD_UP_MS, to_ms, record.machine)
    trend = trends.get((record.machine, alarm.point))
    plots = trend_plots(trend, to_ms, zones_mm_s, [record])[:2] if trend else []
    return Dossier(study, lacking, captures, trend, plots)


def alarm_report(store: Store, config: SiteConfig, record: AlarmRecord) -> str:
    return _templates().render(
        "alarm_report.html",
        site=config.site,
        record=record,
        events=store.outbox.of_alarm(record.alarm_id),
        dossier=dossier(store, config, record),
    )


@cache
def _templates() -> Templates:
    return Templates(REPORT)
