"""The saved waveforms that a person judges by: an alarm's own, and its point's healthy ones."""

from dataclasses import dataclass
from math import ceil, isclose

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.core.recordings import ReadOptions, open_recording
from judder.edge.analysis.policy import POLICY
from judder.edge.config.machine import MachineConfig
from judder.edge.store import Store
from judder.edge.store.captures import Capture, baseline_owner
from judder.edge.store.journal import AlarmRecord
from judder.edge.teaching.support import read_support

_BASELINE_S = 10.0  # its spectrum is then as smooth as the alarm's


@dataclass(frozen=True, eq=False)
class Healthy:
    signal: Signal
    """Whole frames, put end to end."""
    rpm: float | None
    scaled: bool


def states_unit(capture: Capture) -> bool:
    return open_recording(capture.path, ReadOptions(count=None)).scaled


def telling_capture(store: Store, record: AlarmRecord) -> Capture | None:
    """The latest stretch of bad frames at the alarm's point. The quota may have taken them all."""
    captures = store.captures.of(record.machine, record.alarm_id)
    return max(
        (c for c in captures if record.alarm.point in c.points and c.path.exists()),
        key=lambda c: (c.role == "during", c.teachable, min(c.duration_s, 4), c.ts),
        default=None,
    )


def healthy_captures(
    store: Store, machine: str, point: str, rpm: float | None, at_ms: int
) -> tuple[Capture, ...]:
    """Of the baseline that was in force `at_ms`, at the nearest speed."""
    earlier = [one for one in store.lessons.of(machine) if one.ts <= at_ms]
    relearns = [one.id for one in earlier if one.origin == "relearn" and one.state == "active"]
    generation = max(relearns, default=0)
    owners = [baseline_owner(generation)] + [
        one.owner
        for one in earlier
        if one.origin == "capture" and one.label == HEALTHY and one.holds_in(generation)
    ]
    captures = (capture for owner in owners for capture in store.captures.of(machine, owner))
    healthy = [c for c in captures if point in c.points and c.path.exists()]
    if not healthy:
        return ()
    best = min(
        healthy, key=lambda c: (round(abs((c.rpm or 0) / rpm - 1), 1) if rpm else 0, -c.duration_s)
    )
    alike = [
        c
        for c in healthy
        if (c.rate_hz, c.duration_s) == (best.rate_hz, best.duration_s)
        and isclose(c.rpm or 0, best.rpm or 0, rel_tol=POLICY.same_speed)
    ]
    return tuple(alike[: ceil(_BASELINE_S / best.duration_s)])


def read_healthy(
    captures: tuple[Capture, ...], point: str, machine: MachineConfig | None
) -> Healthy | None:
    """With no `captures`, the machine's healthy `support:` files stand for the baseline."""
    if captures:
        samples = np.hstack([capture.signals()[point].samples for capture in captures])
        return Healthy(
            Signal(samples, captures[0].rate_hz), captures[0].rpm, states_unit(captures[0])
        )
    try:
        examples = read_support(machine, only=HEALTHY) if machine else []
    except JudderError:  # the files have gone since; the alarm's own waveform is still worth seeing
        examples = []
    return next(
        (Healthy(e.signals[point], e.rpm, e.scaled) for e in examples if point in e.signals), None
    )


def alarm_baseline(
    store: Store, record: AlarmRecord, machine: MachineConfig | None
) -> Healthy | None:
    """At the speed of the waveform that is shown, which need not be the latest."""
    shown = telling_capture(store, record)
    point, rpm = record.alarm.point, (shown and shown.rpm) or record.alarm.rpm
    captures = healthy_captures(store, record.machine, point, rpm, record.raised_ms)
    return read_healthy(captures, point, machine)
