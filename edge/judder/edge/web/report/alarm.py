"""One stored alarm, made ready for its page or its report."""

from dataclasses import dataclass, replace

from judder.core.errors import JudderError
from judder.core.machine.faults import OVERHEATING
from judder.core.machine.train import Train
from judder.edge.alarms.alarm import Alarm, Kind
from judder.edge.analysis.findings import TEMPERATURE, Finding
from judder.edge.config.machine import Limits, MachineConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.trends import DAY_S
from judder.edge.web.plots.plot import Plot
from judder.edge.web.plots.study import Case, Side
from judder.edge.web.report.evidence import Evidence
from judder.edge.web.report.html import report_templates
from judder.edge.web.report.waveforms import alarm_baseline, states_unit, telling_capture
from judder.edge.web.views.alarm import read_alarm
from judder.edge.web.views.point import Point

_LEAD_UP_MS, _AFTERMATH_MS = 30 * DAY_S * 1000, 7 * DAY_S * 1000


@dataclass(frozen=True, eq=False)
class Grounds:
    evidence: Evidence | None = None
    ts: int = 0
    """When its waveform was recorded."""
    lacking: str = "No waveform is kept: the sensor gave none, or the storage quota has taken it."
    has_baseline: bool = False
    rpm: float | None = None


def grounds(store: Store, machine: MachineConfig | None, record: AlarmRecord) -> Grounds:
    """The machine or the point may have left the config since."""
    alarm, capture = record.alarm, telling_capture(store, record)
    if capture is None:
        return Grounds()
    try:
        signal, healthy = capture.signals()[alarm.point], alarm_baseline(store, record, machine)
    except JudderError as error:
        return Grounds(lacking=f"The waveform cannot be read: {error}.")
    rpm, train = capture.rpm or alarm.rpm, machine.train() if machine else Train()
    case = Case(
        signal,
        alarm.point,
        train,
        rpm,
        _finding_at(alarm, rpm),
        Side(healthy.signal, healthy.rpm, train.slowest) if healthy else None,
        alarm.neighbours,
        (machine.limits if machine else Limits()).zones_mm_s,
        instrument=alarm.kind == Kind.INSTRUMENT,
        scaled=alarm.finding is None or states_unit(capture),
    )
    return Grounds(Evidence.of(case), capture.ts, "", healthy is not None, rpm)


def course(store: Store, machine: MachineConfig | None, record: AlarmRecord) -> list[Plot]:
    """Its component's trend with the forecast, and the overall levels."""
    if machine is None:
        return []
    to_ms = min(now_ms(), record.cleared_ms + _AFTERMATH_MS) if record.cleared_ms else now_ms()
    point = Point(store, record.machine, machine, record.alarm.point)
    plots = {plot.key: plot for plot in point.trends(record.raised_ms - _LEAD_UP_MS, to_ms)}
    own = [f"{kind} {record.alarm.component}" for kind in ("forecast", "component")]
    own = [] if record.alarm.diagnosis == OVERHEATING else own
    return [
        plots[key] for key in (*own, TEMPERATURE, "vel_rms_mm_s", "anomaly_score") if key in plots
    ]


def alarm_report(store: Store, config: SiteConfig, record: AlarmRecord) -> str:
    machine = config.machines.get(record.machine)
    return report_templates().render(
        "alarm_report.html",
        view=read_alarm(store, record),
        grounds=grounds(store, machine, record),
        course=course(store, machine, record),
    )


def _finding_at(alarm: Alarm, rpm: float | None) -> Finding | None:
    """The finding is current, and the waveform may be from another speed."""
    finding = alarm.finding
    if finding is None:
        return Finding(alarm.point, alarm.point, alarm.diagnosis)
    if finding.line and rpm and alarm.rpm and finding.fault != "electrical":
        return replace(finding, line=replace(finding.line, hz=finding.line.hz * rpm / alarm.rpm))
    return finding
