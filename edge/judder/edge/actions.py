"""What people can tell judder: the one path for the page, the command line and MQTT.

An action is one transaction on the store. A running daemon acts on it within a moment, and one
that is not running does so when it starts.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Literal

from pydantic import AliasChoices, Field, ValidationError, field_validator

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY, OVERHEATING
from judder.edge.alarms.alarm import Event, Kind
from judder.edge.analysis import wording
from judder.edge.analysis.baseline.archive import unpack
from judder.edge.config.explain import explain
from judder.edge.config.machine import CaptureConfig
from judder.edge.config.section import Section
from judder.edge.messages import NoticeMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.lessons import Lesson, LessonState

MAX_SHELF_HOURS = 24 * 30
MAX_ID_CHARS = 64
_MAX_COUNT = 2**53  # as far as every JSON reader counts exactly


class Command(Section):
    command: Literal[
        "acknowledge", "shelve", "label", "undo", "capture", "relearn", "confirm", "resend"
    ] = Field(validation_alias=AliasChoices("command", "action"))
    alarm_id: str | None = Field(None, max_length=MAX_ID_CHARS)
    """By default: acknowledge all that await it, shelve all that are open, label the latest."""
    label: str | None = None
    """What was found; `healthy` for a false alarm."""
    note: str = Field("", max_length=500)
    hours: float = Field(8.0, ge=0, le=MAX_SHELF_HOURS)
    """How long to shelve for; 0 ends a shelf."""
    seconds: float = 60.0
    """How much to capture."""
    lesson_id: int | None = Field(None, ge=1, le=_MAX_COUNT)
    """What to undo; by default the label of `alarm_id`, or else the latest lesson."""
    from_seq: int = Field(1, ge=1, le=_MAX_COUNT)
    to_seq: int = Field(_MAX_COUNT, ge=1, le=_MAX_COUNT)
    request_id: str = Field("", max_length=MAX_ID_CHARS)
    """Comes back in the reply."""

    @field_validator("label", "note", "request_id", "alarm_id")
    @classmethod
    def _is_plain_text(cls, text: str | None) -> str | None:
        if text and not " ".join(text.split()).isprintable():
            raise ValueError("holds a control character; use plain text")
        return text and " ".join(text.split())


def perform(store: Store, machine: str, request: Mapping[str, object], by: str) -> str:
    """Carry out a `Command` on a machine that the caller has found in the config.

    Returns a sentence on what was done. Raises JudderError, and changes nothing, if it cannot be.
    """
    try:
        command = Command.model_validate(request)
        with store.db.transaction():
            done = _ACTIONS[command.command](store, machine, command)
            text = f"{done} (from {by})"
            store.notices.add(
                NoticeMessage(ts=now_ms(), site=store.site, machine=machine, text=text)
            )
            store.db.revise()
    except ValidationError as error:
        raise JudderError(explain(error)) from None
    return done


def _chosen(
    store: Store, machine: str, command: Command, default: list[AlarmRecord], lacking: str
) -> list[AlarmRecord]:
    if command.alarm_id is None:
        if not default:
            raise JudderError(f"{machine} has no {lacking}")
        return default[::-1]
    record = store.alarms.get(command.alarm_id)
    if record.machine != machine:
        raise JudderError(f"alarm {record.alarm_id} is {record.machine}'s; send the command there")
    return [record]


def _ids(records: list[AlarmRecord]) -> str:
    return f"alarm {records[0].alarm_id}" if len(records) == 1 else f"{len(records)} alarms"


def _acknowledge(store: Store, machine: str, command: Command) -> str:
    waiting = [r for r in store.alarms.needing_attention(machine) if not r.acknowledged]
    records = _chosen(store, machine, command, waiting, "alarm that awaits acknowledgement")
    for record in records:
        if not record.acknowledged:
            seen = replace(record, acknowledged=True, note=command.note or record.note)
            store.alarms.change(seen, Event.ACKNOWLEDGED, now_ms(), command.note)
    return f"Acknowledged {_ids(records)}"


def _shelve(store: Store, machine: str, command: Command) -> str:
    records = _chosen(store, machine, command, store.alarms.open(machine), "open alarm to shelve")
    until_ms = now_ms() + round(command.hours * 3_600_000) if command.hours else 0
    for record in records:
        shelved = replace(record, shelved_until_ms=until_ms, note=command.note or record.note)
        store.alarms.change(shelved, Event.SHELVED, now_ms(), command.note)
    if not until_ms:
        return f"Took {_ids(records)} off the shelf"
    return f"Shelved {_ids(records)} for {command.hours:g} h"


def _taught(command: Command) -> CaptureConfig:
    if command.label is None:
        raise JudderError("label: missing; name the fault, or say healthy")
    return CaptureConfig(label=command.label, seconds=command.seconds)


def _label(store: Store, machine: str, command: Command) -> str:
    label = _taught(command).label
    latest = [r for r in store.alarms.recent(machine) if r.alarm.kind == Kind.MACHINE][:1]
    [record] = _chosen(store, machine, command, latest, "machine alarm to label")
    earlier = _labels_of(store, record, "active")[-1:] if record.label else []
    for lesson in earlier:
        store.lessons.set_state(lesson, "replaced")
    number = store.lessons.add(
        machine,
        "alarm",
        "active",
        label=label,
        note=command.note,
        alarm_id=record.alarm_id,
        diagnosis=record.alarm.diagnosis,
    )
    teaches = store.captures.teaching(_labels_of(store, record, "active")[-1])
    if record.alarm.kind != Kind.MACHINE and not (teaches and label == HEALTHY):
        raise JudderError("an instrument alarm shows nothing of the machine; acknowledge it")
    labelled = replace(record, label=label, note=command.note or record.note, acknowledged=True)
    if record.acknowledged:
        store.alarms.save(labelled)
    else:
        store.alarms.change(labelled, Event.ACKNOWLEDGED, now_ms(), command.note)
    finding = record.alarm.finding
    if not teaches:
        effect = "it has no steady waveform of this fault alone, so nothing is learned from it"
    elif label != HEALTHY:
        effect = "its waveform is now a prototype"
    else:
        effect = "its waveform now extends the baseline"
    if label == HEALTHY and finding and finding.excess:
        key = f"limits.{'zones' if finding.excess.zone else finding.excess.level}"
        key = "temperature" if finding.fault == OVERHEATING else key
        effect += (
            f", but it stays open while {wording.excess(finding.excess)}: if that is normal for "
            f"this machine, raise `{key}` in the config"
        )
    return f"Labelled alarm {record.alarm_id} as {label}; {effect} (lesson {number})"


def _labels_of(store: Store, record: AlarmRecord, state: LessonState) -> list[Lesson]:
    lessons = store.lessons.of(record.machine)
    return [one for one in lessons if (one.alarm_id, one.state) == (record.alarm_id, state)]


def _undo(store: Store, machine: str, command: Command) -> str:
    lessons = [
        lesson
        for lesson in store.lessons.of(machine)
        if lesson.undoable
        and command.lesson_id in (None, lesson.id)
        and command.alarm_id in (None, lesson.alarm_id)
    ]
    if not lessons:
        raise JudderError(
            f"{machine} has no such label, capture or relearn to undo; `judder lessons` lists them"
        )
    lesson = lessons[-1]
    store.lessons.set_state(lesson, "undone")
    if lesson.alarm_id:  # the label that it replaced holds again
        record = store.alarms.get(lesson.alarm_id)
        before = _labels_of(store, record, "replaced")[-1:]
        for one in before:
            store.lessons.set_state(one, "active")
        store.alarms.save(replace(record, label=before[0].label if before else ""))
    what = {"alarm": f"the label {lesson.label}", "capture": f"the capture of {lesson.label}"}
    return f"Undid lesson {lesson.id}: {what.get(lesson.origin, 'the relearn')}"


def _capture(store: Store, machine: str, command: Command) -> str:
    taught = _taught(command)
    number = store.lessons.add(
        machine, "capture", "waiting", label=taught.label, seconds=taught.seconds, note=command.note
    )
    return (
        f"Will record {taught.seconds:g} s as {taught.label} at the next steady running "
        f"(lesson {number})"
    )


def _relearn(store: Store, machine: str, command: Command) -> str:
    number = store.lessons.add(machine, "relearn", "active", note=command.note)
    return f"Will learn a new baseline; undo brings the old one back (lesson {number})"


def _confirm(store: Store, machine: str, command: Command) -> str:
    store.lessons.add(machine, "confirm", "waiting", note=command.note)
    dumped = store.baselines.load(machine, store.lessons.generation(machine))
    by_point = unpack(dumped)[0].values() if dumped else ()
    if any(baseline.provisional for baselines in by_point for baseline in baselines):
        return "Confirmed the provisional baselines"
    return "No baseline is provisional, so there is nothing to confirm"


def _resend(store: Store, machine: str, command: Command) -> str:
    count = store.outbox.resend(machine, command.from_seq, command.to_seq)
    if not count:
        raise JudderError(f"{machine} has no stored event in that range; check from_seq and to_seq")
    return f"Will send {count} event{'s' * (count > 1)} again"


_ACTIONS: dict[str, Callable[[Store, str, Command], str]] = {
    "acknowledge": _acknowledge,
    "shelve": _shelve,
    "label": _label,
    "undo": _undo,
    "capture": _capture,
    "relearn": _relearn,
    "confirm": _confirm,
    "resend": _resend,
}
