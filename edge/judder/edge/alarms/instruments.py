"""The alarm on one point's instrument. It never names a fault of the machine."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from judder.core.machine.faults import UNKNOWN
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event, Kind
from judder.edge.alarms.votes import Tally
from judder.edge.analysis.findings import Finding, Priority
from judder.edge.analysis.readings import Condition
from judder.edge.instrument import Health, Status

# Three frames outlast a gap or a shock; ten keep a loose connector from chattering.
RAISE_AFTER, CLEAR_AFTER = 3, 10
_ACTION = "Check the sensor, its mount, its cable and its settings: this point is not watched."


@dataclass
class Instrument:
    alarm: Alarm | None = None
    tally: Tally = field(default_factory=Tally)
    by_comparison: bool = False
    """Its latest trouble showed only beside the baseline."""

    def hear(
        self,
        point: str,
        health: Health | None,
        t_s: float,
        clock_s: float,
        new_id: Callable[[], str],
    ) -> AlarmEvent | None:
        """`health` is None for a frame that can neither show a fault nor rule it out."""
        if health is None or health.status == Status.FUNCTION_CHECK:
            self.tally.neither(clock_s, RAISE_AFTER)
            return None
        if health.status == Status.OK:
            self.tally.good(clock_s, RAISE_AFTER)
            if self.tally.good_run < CLEAR_AFTER:
                return None
            return self.clear(t_s, f"back to normal for {CLEAR_AFTER} frames in a row")
        self.by_comparison = health.by_comparison
        priority = Priority.PLAN if health.status == Status.FAILURE else Priority.WATCH
        self.tally.bad(Finding(point, point, priority=priority), False, clock_s, RAISE_AFTER)
        before = self.alarm
        if before and before.priority.rank >= priority.rank:
            self.alarm = (
                replace(before, evidence=health.reason) if before.priority == priority else before
            )
            return None
        if not self.tally.carried(RAISE_AFTER, lambda f: not before or f.priority == priority):
            return None
        self.alarm = Alarm(
            before.alarm_id if before else new_id(),
            Kind.INSTRUMENT,
            Condition.of(priority),
            UNKNOWN,
            health.reason,
            point,
            frozenset([point]),
            component=point,
            priority=priority,
            action=_ACTION,
        )
        return AlarmEvent(Event.UPDATED if before else Event.RAISED, self.alarm, t_s, bool(before))

    def clear(self, t_s: float, reason: str) -> AlarmEvent | None:
        alarm, self.alarm = self.alarm, None
        return AlarmEvent(Event.CLEARED, alarm, t_s, reason=reason) if alarm else None
