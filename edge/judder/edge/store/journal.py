"""Alarms through their life cycle, per ISA-18.2. Every change also becomes an outbox event."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pydantic import ConfigDict, TypeAdapter, with_config

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event
from judder.edge.alarms.episode import has_grown
from judder.edge.analysis.policy import POLICY
from judder.edge.messages import AlarmMessage
from judder.edge.store.database import Database
from judder.edge.store.outbox import Outbox

_RECENT = 50  # how far back an earlier alarm's shelf is looked for


def new_event_id() -> str:
    return uuid.uuid4().hex


@with_config(ConfigDict(ser_json_inf_nan="strings"))  # as null, it could never be read back
@dataclass(frozen=True)
class AlarmRecord:
    """An alarm, and what people have done about it."""

    machine: str
    alarm: Alarm
    raised_ms: int
    t_s: float
    """Of its latest change."""
    cleared_ms: int | None = None
    acknowledged: bool = False
    shelved_until_ms: int = 0
    label: str = ""
    """What a person found."""
    note: str = ""
    relearn: int = 0
    """The lesson that cleared it, if one did."""

    @property
    def alarm_id(self) -> str:
        return self.alarm.alarm_id

    @property
    def active(self) -> bool:
        return self.cleared_ms is None

    def after(self, event: AlarmEvent, ts: int) -> "AlarmRecord":
        """A person's word covers what they saw: not a worse fault, nor one of another name."""
        cleared_ms = ts if event.event == Event.CLEARED else None
        record = replace(
            self, alarm=event.alarm, t_s=event.t_s, cleared_ms=cleared_ms, relearn=event.relearn
        )
        renamed = event.alarm.diagnosis not in (self.alarm.diagnosis, self.label)
        if not (event.worse or renamed):
            return record
        label = "" if renamed or self.label == HEALTHY else self.label
        return replace(record, acknowledged=False, shelved_until_ms=0, label=label)

    def message(self, site: str, event: Event, event_id: str, ts: int, note: str) -> AlarmMessage:
        return AlarmMessage(
            ts=ts,
            site=site,
            machine=self.machine,
            id=event_id,
            seq=0,
            **self.alarm.headline(),
            event=event,
            kind=self.alarm.kind,
            severity=self.alarm.severity.value,
            point=self.alarm.point,
            t_s=self.t_s,
            note=note,
            active=self.active,
            acknowledged=self.acknowledged,
            shelved_until_ms=self.shelved_until_ms,
        )


_RECORD = TypeAdapter(AlarmRecord)


def _field(name: str) -> str:
    """SQL for a field of a record, which passes over a damaged one."""
    return f"iif(json_valid(record), json_extract(record, '$.{name}'), NULL)"


class Journal:
    def __init__(self, db: Database, outbox: Outbox, site: str) -> None:
        self._db, self._outbox, self._site = db, outbox, site

    def get(self, alarm_id: str) -> AlarmRecord:
        if record := self.find(alarm_id):
            return record
        raise JudderError(f"no alarm is called {alarm_id!r}; `judder alarms --all` lists them")

    def find(self, alarm_id: str) -> AlarmRecord | None:
        return next(iter(self._select(None, "alarm_id = ?", alarm_id)), None)

    def recent(self, machine: str | None = None, limit: int = 200) -> list[AlarmRecord]:
        """Newest first, like every list here. A limit of -1 is none."""
        return self._select(machine, "1", limit=limit)

    def open(self, machine: str | None = None) -> list[AlarmRecord]:
        return self._select(machine, "active")

    def needing_attention(self, machine: str | None = None) -> list[AlarmRecord]:
        """Open alarms, and cleared ones that nobody has acknowledged."""
        return self._select(machine, "(active OR NOT acknowledged)")

    def record(self, machine: str, event: AlarmEvent, event_id: str, ts: int) -> None:
        """Keep what the tracker found."""
        with self._db.transaction():
            before = self.find(event.alarm.alarm_id) or AlarmRecord(
                machine,
                event.alarm,
                ts,
                event.t_s,
                shelved_until_ms=self._shelf(machine, event.alarm, ts),
            )
            self.change(before.after(event, ts), event.event, ts, event.reason, event_id)

    def refresh(self, alarms: Iterable[Alarm]) -> None:
        """Bring open alarms' evidence up to date. It is no event."""
        with self._db.transaction():
            for alarm in alarms:
                if (record := self.find(alarm.alarm_id)) and record.alarm != alarm:
                    self.save(replace(record, alarm=alarm))

    def cleared_by_relearns(self, machine: str, after: int) -> list[AlarmRecord]:
        """By those later than the lesson `after`."""
        return self._select(machine, f"NOT active AND {_field('relearn')} > ?", after)

    def change(
        self, record: AlarmRecord, event: Event, ts: int, note: str = "", event_id: str = ""
    ) -> None:
        with self._db.transaction():
            self.save(record)
            self._outbox.add(
                record.message(self._site, event, event_id or new_event_id(), ts, note)
            )

    def save(self, record: AlarmRecord) -> None:
        self._db.run(
            "INSERT INTO alarms VALUES (?1, ?2, ?3, ?4, ?5) "
            "ON CONFLICT (alarm_id) DO UPDATE SET active = ?3, acknowledged = ?4, record = ?5",
            record.alarm_id,
            record.machine,
            record.active,
            record.acknowledged,
            _RECORD.dump_json(record).decode(),
        )

    def expire_shelves(self, ts: int) -> bool:
        """Announce again the open alarms whose shelf has run out; tells if there were any."""
        due = (f"active AND {_field('shelved_until_ms')} BETWEEN 1 AND ?", ts)
        if not self._select(None, *due):
            return False
        with self._db.transaction():
            for record in self._select(None, *due):
                woken = replace(record, shelved_until_ms=0, acknowledged=False)
                self.change(woken, Event.UPDATED, ts, "the shelf has expired")
        return True

    def thin(self, keep: int) -> None:
        """Forget all but the newest alarms, unless open, undelivered, labelled or with evidence."""
        with self._db.transaction():
            gone = self._db.run(
                "SELECT alarm_id FROM alarms WHERE NOT active AND rowid <= "
                "(SELECT rowid FROM alarms ORDER BY rowid DESC LIMIT 1 OFFSET ?) "
                "AND alarm_id NOT IN (SELECT alarm_id FROM undelivered) "
                "AND alarm_id NOT IN (SELECT alarm_id FROM lessons) "
                "AND alarm_id NOT IN (SELECT owner FROM captures)",
                keep,
            )
            for table in ("alarms", "events"):
                self._db.run_many(f"DELETE FROM {table} WHERE alarm_id = ?", gone)

    def _shelf(self, machine: str, new: Alarm, ts: int) -> int:
        """A shelf outlasts its alarm, or it could not quieten a fault that comes and goes. It
        covers no other fault, no larger one, and none that follows a relearn."""
        sql = "SELECT max(ts) FROM lessons WHERE machine = ? AND origin = ? AND state = 'active'"
        relearned_ms = self._db.value(sql, machine, "relearn") or 0
        for earlier in self.recent(machine, _RECENT):
            old = earlier.alarm
            if (old.kind, old.component, old.diagnosis) == (new.kind, new.component, new.diagnosis):
                grown = has_grown(new.announced_db or {}, old.announced_db or {}, POLICY)
                same = not grown and new.priority.rank <= old.priority.rank
                holds = same and earlier.shelved_until_ms > ts and earlier.raised_ms > relearned_ms
                return earlier.shelved_until_ms if holds else 0
        return 0

    def _select(
        self, machine: str | None, where: str, *parameters: object, limit: int = -1
    ) -> list[AlarmRecord]:
        if machine is not None:
            where, parameters = f"{where} AND machine = ?", (*parameters, machine)
        order = "+rowid" if where.startswith("active") else "rowid"  # + lets it use `open_alarms`
        sql = f"SELECT record FROM alarms WHERE {where} ORDER BY {order} DESC LIMIT {limit}"
        texts = (row[0] for row in self._db.run(sql, *parameters))
        return self._db.parsed("alarm", _RECORD.validate_json, texts)
