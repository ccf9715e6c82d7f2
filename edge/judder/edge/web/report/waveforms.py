"""Everything that is kept about one alarm, gathered for a person to judge it."""

from dataclasses import dataclass
from math import ceil, isclose

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.edge.config.machine import MachineConfig
from judder.edge.messages import AlarmMessage
from judder.edge.store import Store
from judder.edge.store.captures import Capture, baseline_owner
from judder.edge.store.journal import AlarmRecord
from judder.edge.teaching.support import read_support

_BASELINE_S = 10.0  # its spectrum is then as smooth as the alarm's
_SAME_SPEED = 0.025


@dataclass(frozen=True, eq=False)
class Evidence:
    record: AlarmRecord
    """Its `alarm` has the point, the speed, the words and the nearest prototypes."""
    events: list[AlarmMessage]
    captures: list[Capture]
    """The waveforms before, during and after, oldest first. The quota may have taken them."""
    signal: Signal | None
    """The alarm's point: the stretch of bad frames that shows the fault best."""
    baseline: Signal | None
    """The same point when healthy, at the nearest speed: whole frames, put end to end."""
    baseline_rpm: float | None


def alarm_evidence(store: Store, alarm_id: str, machine: MachineConfig | None = None) -> Evidence:
    """With the `machine`'s config, its healthy `support:` files can stand for the baseline too."""
    record = store.alarms.get(alarm_id)
    point, rpm = record.alarm.point, record.alarm.rpm
    captures = [c for c in store.captures.of(record.machine, alarm_id) if c.path.exists()]
    shown = max(
        (c for c in captures if point in c.points),
        key=lambda c: (c.role == "during", c.teachable, min(c.duration_s, 4), c.ts),
        default=None,
    )
    healthy = [c for c in _healthy_captures(store, record) if point in c.points and c.path.exists()]
    baseline = _nearest(healthy, point, rpm) if healthy else _from_support(machine, point)
    signal = shown.signals()[point] if shown else None
    return Evidence(record, store.outbox.of_alarm(alarm_id), captures, signal, *baseline)


def _nearest(healthy: list[Capture], point: str, rpm: float | None) -> tuple[Signal, float | None]:
    best = min(
        healthy, key=lambda c: (round(abs((c.rpm or 0) / rpm - 1), 1) if rpm else 0, -c.duration_s)
    )
    alike = [
        c
        for c in healthy
        if (c.rate_hz, c.duration_s) == (best.rate_hz, best.duration_s)
        and isclose(c.rpm or 0, best.rpm or 0, rel_tol=_SAME_SPEED)
    ]
    parts = alike[: ceil(_BASELINE_S / best.duration_s)]
    return Signal(np.hstack([c.signals()[point].samples for c in parts]), best.rate_hz), best.rpm


def _healthy_captures(store: Store, record: AlarmRecord) -> list[Capture]:
    """Of the baseline that was in force when the alarm was raised."""
    earlier = [one for one in store.lessons.of(record.machine) if one.ts <= record.raised_ms]
    relearns = [one.id for one in earlier if one.origin == "relearn" and one.state == "active"]
    generation = max(relearns, default=0)
    owners = [baseline_owner(generation)] + [
        one.owner
        for one in earlier
        if one.origin == "capture" and one.label == HEALTHY and one.holds_in(generation)
    ]
    return [capture for owner in owners for capture in store.captures.of(record.machine, owner)]


def _from_support(machine: MachineConfig | None, point: str) -> tuple[Signal | None, float | None]:
    try:
        examples = read_support(machine, only=HEALTHY) if machine else []
    except JudderError:  # the files have gone since; the alarm's own waveform is still worth seeing
        examples = []
    return next(((e.signals[point], e.rpm) for e in examples if point in e.signals), (None, None))
