"""Alarm events in a few words, as for a message on a phone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from judder.edge.analysis.findings import Priority
from judder.edge.messages import AlarmMessage

MAX_LISTED, MAX_DETAILED = 200, 10  # of a digest's alarms; more is a page, not a message


@dataclass(frozen=True)
class Note:
    title: str
    body: str
    tone: Literal["info", "success", "warning", "failure"] = "info"


def urgency(event: AlarmMessage) -> Priority:
    """At least `plan` for a blind sensor, which could be hiding any fault."""
    serious = event.kind == "instrument" or event.severity == "alarm"
    least = Priority.PLAN if serious else Priority.WATCH
    return max(event.priority, least, key=lambda priority: priority.rank)


def headline(event: AlarmMessage) -> str:
    if event.kind == "instrument":
        news = "unavailable: check the sensor" if event.active else "cleared: the sensor alarm"
    else:
        news = f"{urgency(event) if event.active else 'cleared'}: {event.diagnosis}"
    return f"{event.machine} {news} at {event.place}"


def single(event: AlarmMessage, page_url: str) -> Note:
    return Note(f"{event.site}: {headline(event)}", _details(event, page_url), _tone(event))


def digest(events: Sequence[AlarmMessage], page_url: str) -> Note:
    """The latest word on each alarm. What matters least comes last, where a service may cut it."""
    latest = {event.alarm_id: event for event in events}.values()
    alarms = sorted(latest, key=lambda event: (not event.active, -urgency(event).rank))
    lines = [f"{headline(event)} ({event.alarm_id})" for event in alarms[:MAX_LISTED]]
    if rest := alarms[MAX_LISTED:]:
        machines = ", ".join(dict.fromkeys(event.machine for event in rest))
        lines.append(f"and {len(rest)} more, on {machines}")
    parts = ["\n".join(lines)]
    parts += [f"{headline(event)}\n{_details(event, page_url)}" for event in alarms[:MAX_DETAILED]]
    title = f"{alarms[0].site}: {len(events)} alarm events; {headline(alarms[0])}"
    return Note(title, "\n\n".join(parts), _tone(alarms[0]))


def _details(event: AlarmMessage, page_url: str) -> str:
    when = datetime.fromtimestamp(event.ts / 1000).astimezone()
    alarm_id = event.alarm_id
    lines = [
        event.evidence,
        event.note,
        event.action if event.active else "",
        _forecast(event) if event.active else "",
        f"{event.event.capitalize()} {when:%Y-%m-%d %H:%M %Z}",
        f"{page_url}alarms/{alarm_id}" if page_url else f"See `judder report {alarm_id}`",
    ]
    return "\n".join(filter(None, lines))


def _forecast(event: AlarmMessage) -> str:
    if event.urgent_in_h <= 0 or event.priority == Priority.URGENT:
        return ""
    interval = f"{event.urgent_in_low_h:.0f} to {event.urgent_in_high_h:.0f} h"
    return f"Urgent in about {event.urgent_in_h:.0f} h ({interval}) at its recent duty."


def _tone(event: AlarmMessage) -> Literal["success", "warning", "failure"]:
    if not event.active:
        return "success"
    return "warning" if urgency(event) == Priority.WATCH else "failure"
