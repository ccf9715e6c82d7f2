"""One alarm: how it stands, what has happened to it, and the waveforms that are kept."""

from pydantic import BaseModel

from judder.core.machine.faults import HEALTHY
from judder.edge.alarms.alarm import Event
from judder.edge.analysis.findings import Finding
from judder.edge.messages import AlarmMessage
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.lessons import Lesson
from judder.edge.web.views.work import Job
from judder.edge.web.words import duration, spoken


class Step(BaseModel):
    ts: int
    what: str
    detail: str


class Waveform(BaseModel):
    number: int
    role: str
    """`before`, `during` or `after` the bad frames."""
    ts: int
    duration_s: float
    points: tuple[str, ...]
    teachable: bool


class AlarmDetail(BaseModel):
    job: Job
    finding: Finding | None
    rpm: float | None
    anomaly_score: float
    history: list[Step]
    waveforms: list[Waveform]


def read_alarm(store: Store, record: AlarmRecord) -> AlarmDetail:
    kept = [c for c in store.captures.of(record.machine, record.alarm_id) if c.path.exists()]
    steps = [_step(event) for event in store.outbox.of_alarm(record.alarm_id)]
    for lesson in store.lessons.of(record.machine):
        if lesson.alarm_id == record.alarm_id:
            steps += _labelling(lesson)
    return AlarmDetail(
        job=Job.of_record(store.site, record),
        finding=record.alarm.finding,
        rpm=record.alarm.rpm,
        anomaly_score=record.alarm.anomaly_score,
        history=sorted(steps, key=lambda step: step.ts),
        waveforms=[Waveform(number=n, **vars(capture)) for n, capture in enumerate(kept, 1)],
    )


def _labelling(lesson: Lesson) -> list[Step]:
    what = "called a false alarm" if lesson.label == HEALTHY else f"labelled {spoken(lesson.label)}"
    steps = [Step(ts=lesson.ts, what=what, detail=lesson.note)]
    if lesson.state == "undone":
        steps.append(Step(ts=lesson.undone_ms or lesson.ts, what="label undone", detail=""))
    return steps


def _step(event: AlarmMessage) -> Step:
    what, detail = event.event.value, event.note
    if event.event == Event.SHELVED:
        hours = (event.shelved_until_ms - event.ts) / 3_600_000
        what = f"shelved for {duration(hours)}" if hours > 0 else "taken off the shelf"
    elif event.event in (Event.RAISED, Event.UPDATED):
        job = Job.of_event(event, 0)
        fault = "" if job.of_sensor else f", {spoken(event.diagnosis)}"
        what, detail = f"{what}: {job.standing}{fault}", event.evidence
        detail = f"{event.note}: {detail}" if event.note else detail
    return Step(ts=event.ts, what=what, detail=detail)
