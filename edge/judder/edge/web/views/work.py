"""The work list, and the one word for how a machine stands. A site and a fleet share both."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from math import inf
from typing import Self

from pydantic import BaseModel

from judder.edge.alarms.alarm import Kind
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Condition, OpState
from judder.edge.messages import AlarmMessage, StateMessage, now_ms
from judder.edge.store.journal import AlarmRecord


class Standing(StrEnum):
    """Worst first. A machine that judder cannot see comes before one that is merely stopped."""

    URGENT = "urgent"
    PLAN = "plan"
    SENSOR_FAULT = "sensor fault"
    WATCH = "watch"
    IN_DOUBT = "in doubt"
    """Of a part, while its machine shows a change that nothing explains."""
    UNAVAILABLE = "unavailable"
    SETTLING = "settling"
    STOPPED = "stopped"
    LEARNING = "learning"
    HEALTHY = "healthy"

    @property
    def place(self) -> int:
        return _PLACES[self]


_PLACES = {standing: place for place, standing in enumerate(Standing)}
_UNJUDGED = {OpState.STOPPED: Standing.STOPPED, OpState.TRANSIENT: Standing.SETTLING}


def _of_alarm(priority: Priority, severity: str) -> Standing:
    """An older daemon, in a fleet, gives only a severity."""
    if priority == Priority.NONE:
        return Standing.PLAN if severity == Condition.ALARM else Standing.WATCH
    return Standing(priority.value)


def standing_of(state: StateMessage, watched: bool) -> Standing:
    """An open alarm shows even if the machine is no longer `watched`; nothing else does."""
    if state.alarm_id:
        return _of_alarm(state.priority, state.condition)
    if not watched:
        return Standing.UNAVAILABLE
    if state.has_sensor_fault:
        return Standing.SENSOR_FAULT
    if state.condition in (Condition.HEALTHY, Condition.LEARNING):
        return Standing(state.condition.value)
    # Before its first frame a machine reads `transient` too, with no speed and nothing learned.
    heard = state.op_state == OpState.STOPPED or state.rpm or state.learned_pct
    return _UNJUDGED.get(state.op_state, Standing.UNAVAILABLE) if heard else Standing.UNAVAILABLE


def counted(standings: Iterable[Standing]) -> dict[Standing, int]:
    return dict(sorted(Counter(standings).items(), key=lambda pair: pair[0].place))


class Job(BaseModel):
    """One alarm, as a line of the work list."""

    site: str
    machine: str
    alarm_id: str
    standing: Standing
    component: str
    diagnosis: str
    evidence: str
    action: str = ""
    growth_db_per_day: float = 0.0
    urgent_in_h: float = -1.0
    urgent_in_low_h: float = -1.0
    urgent_in_high_h: float = -1.0
    point: str = ""
    raised_ms: int = 0
    """0 where it is not known."""
    cleared_ms: int = 0
    """0 while it is open."""
    acknowledged: bool = False
    shelved_until_ms: int = 0
    label: str = ""
    note: str = ""

    @classmethod
    def of_record(cls, site: str, record: AlarmRecord) -> Self:
        alarm = record.alarm
        return cls(
            **vars(alarm) | vars(alarm.forecast) | {"component": alarm.component or alarm.point},
            site=site,
            machine=record.machine,
            standing=_of_alarm(alarm.priority, alarm.severity)
            if alarm.kind == Kind.MACHINE
            else Standing.SENSOR_FAULT,
            raised_ms=record.raised_ms,
            cleared_ms=record.cleared_ms or 0,
            acknowledged=record.acknowledged,
            shelved_until_ms=record.shelved_until_ms,
            label=record.label,
            note=record.note,
        )

    @classmethod
    def of_event(cls, event: AlarmMessage, raised_ms: int) -> Self:
        return cls(
            **vars(event) | {"component": event.component or event.point},
            standing=_of_alarm(event.priority, event.severity)
            if event.kind == Kind.MACHINE
            else Standing.SENSOR_FAULT,
            raised_ms=raised_ms,
            cleared_ms=0 if event.active else event.ts,
        )

    @property
    def of_sensor(self) -> bool:
        return self.standing == Standing.SENSOR_FAULT

    @property
    def is_open_fault(self) -> bool:
        return not (self.cleared_ms or self.of_sensor)

    @property
    def shelved(self) -> bool:
        return self.shelved_until_ms > now_ms()


def most_urgent_first(jobs: Iterable[Job]) -> list[Job]:
    """Acknowledging and shelving move nothing: the work is still there, and so is the button."""
    return sorted(
        jobs,
        key=lambda job: (
            bool(job.cleared_ms),
            job.standing.place,
            job.urgent_in_h if job.urgent_in_h >= 0 else inf,
            job.raised_ms,
            job.site,
            job.machine,
        ),
    )
