"""Readings made to order, for testing what follows the pipeline."""

from dataclasses import replace

import numpy as np

from judder.core.dsp.levels import Levels
from judder.core.dsp.signal import Signal
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event, Kind
from judder.edge.analysis.findings import Finding, Priority
from judder.edge.analysis.readings import Condition, OpState, Reading, Verdict
from judder.edge.instrument import Health
from judder.edge.store.journal import new_event_id

FRAME = Signal(np.sin(np.arange(2000, dtype=np.float32))[None], 1000.0)


def reading(point="de", t_s=2.0, condition="healthy", diagnosis="unknown", **fields):
    defaults = {
        "signal": FRAME,
        "contiguous": True,
        "levels": Levels(0.7, 1.0, 1.4, 1.5, 1.0),
        "instrument": Health(),
        "verdict": Verdict(Condition(condition), diagnosis, f"{diagnosis} at {t_s:g} s"),
        "rpm": 1800.0,
        "load": None,
        "analysed_s": t_s,
        "learned": 1.0,
        "provisional": False,
    }
    if condition in ("warning", "alarm"):
        priority = Priority.PLAN if condition == "alarm" else Priority.WATCH
        finding = Finding(
            point, point, diagnosis, priority=priority, fleeting=diagnosis == "unknown"
        )
        defaults["findings"] = (replace(finding, **fields.pop("finding", {})),)
    op_state = OpState(fields.pop("op_state", "steady"))
    return Reading(point=point, t_s=t_s, op_state=op_state, **(defaults | fields))


def store_alarm(store, machine="pump", severity="warning", evidence="a line grew", ts=1000):
    """Raise an alarm straight into the store, and return its id."""
    point = ("de", frozenset({"de"}))
    alarm = Alarm(new_event_id()[:12], Kind.MACHINE, Condition(severity), "ball", evidence, *point)
    priority = Priority.PLAN if severity == "alarm" else Priority.WATCH
    finding = Finding("de", "de", "ball", priority=priority)
    alarm = replace(alarm, component="de", priority=priority, finding=finding)
    store.alarms.record(machine, AlarmEvent(Event.RAISED, alarm, 8.0), new_event_id(), ts)
    return alarm.alarm_id
