"""Alarm events in the order they happened, and how far each output has got with them."""

import json
from collections.abc import Collection
from contextlib import suppress

from judder.edge.messages import AlarmMessage
from judder.edge.store.database import Database
from judder.edge.store.folder import StoreError

LOG, MQTT = "log", "mqtt"
"""The names of two outputs' cursors."""

Numbered = list[tuple[int, AlarmMessage]]
"""Events with their place in the whole site's order."""


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, message: AlarmMessage) -> None:
        """Give the event its machine's next `seq`, and keep it."""
        machine = message.machine
        with self._db.transaction():
            seq = 1 + (self._db.value("SELECT seq FROM sequences WHERE machine = ?", machine) or 0)
            self._db.run("REPLACE INTO sequences VALUES (?, ?)", machine, seq)
            self._db.insert(
                "events",
                machine=machine,
                seq=seq,
                alarm_id=message.alarm_id,
                message=message.model_copy(update={"seq": seq}).model_dump_json(),
            )

    def cursor(self, output: str) -> "Cursor":
        return Cursor(self._db, output)

    def register(self, outputs: Collection[str]) -> None:
        """Keep cursors for the log and these outputs alone. A new one starts where the log is.

        What an output had not delivered when it left the config goes to the next of its kind, so
        mending a mistyped address loses nothing.
        """
        db = self._db
        known = {row[0] for row in db.run("SELECT output FROM cursors")} - {LOG}
        if known == set(outputs):
            return
        left = "output GLOB ? AND output NOT IN (SELECT output FROM cursors)"
        kinds = {output: f"{output.split()[0]}*" for output in outputs if output not in known}
        with db.transaction():
            start = db.value("SELECT n FROM cursors WHERE output = ?", LOG)
            for output in known - set(outputs):
                self.cursor(output).advance(start)
                db.run("DELETE FROM cursors WHERE output = ?", output)
            for output in kinds:
                db.run("INSERT INTO cursors VALUES (?, ?)", output, start)
            for output, kind in kinds.items():
                db.run(f"REPLACE INTO retries SELECT ?, n FROM retries WHERE {left}", output, kind)
            db.run_many(f"DELETE FROM retries WHERE {left}", [(kind,) for kind in kinds.values()])

    def resend(self, machine: str, from_seq: int, to_seq: int) -> int:
        """Send events to the broker again. Returns how many there are in that range."""
        wanted = "FROM events WHERE machine = ? AND seq BETWEEN ? AND ?"
        self._db.run(f"REPLACE INTO retries SELECT ?, n {wanted}", MQTT, machine, from_seq, to_seq)
        return int(self._db.value(f"SELECT count(*) {wanted}", machine, from_seq, to_seq))

    def of_alarm(self, alarm_id: str) -> list[AlarmMessage]:
        return [message for _, message in _select(self._db, "alarm_id = ?", alarm_id)]

    def newest(self, count: int) -> Numbered:
        """A count of -1 is all."""
        return _select(self._db, "n IN (SELECT n FROM events ORDER BY n DESC LIMIT ?)", count)

    def between(self, from_ms: int, to_ms: int, limit: int) -> Numbered:
        """The earliest in that time, or if it runs backwards, the latest."""
        ts = "iif(json_valid(message), json_extract(message, '$.ts'), NULL)"
        numbers = (
            f"SELECT n FROM events WHERE {ts} BETWEEN ? AND ? "
            f"ORDER BY {ts} {'DESC' if to_ms < from_ms else 'ASC'} LIMIT ?"
        )
        return _select(self._db, f"n IN ({numbers})", *sorted((from_ms, to_ms)), limit)

    def open_alarms(self) -> list[AlarmMessage]:
        """The latest event of each."""
        latest = "SELECT (SELECT max(n) FROM events WHERE alarm_id = a.alarm_id) FROM alarms a"
        return [event for _, event in _select(self._db, f"n IN ({latest} WHERE active)")]


class Cursor:
    """One output's place in the outbox.

    Every event up to that place is delivered, except the retries: those that were refused while
    later ones passed, or that a person has asked for again.
    """

    def __init__(self, db: Database, output: str) -> None:
        self._db, self.output = db, output

    def pending(self, after: int = 0, limit: int = -1) -> Numbered:
        """A damaged event counts as delivered, since it never can be."""
        due = (
            "SELECT n FROM retries JOIN events USING (n) WHERE output = ?1 AND n > ?2 UNION "
            "SELECT n FROM events WHERE n > max(?2, (SELECT n FROM cursors WHERE output = ?1)) "
            "ORDER BY n LIMIT ?3"
        )
        while numbers := [row[0] for row in self._db.run(due, self.output, after, limit)]:
            events = _select(self._db, "n IN (SELECT value FROM json_each(?))", json.dumps(numbers))
            with suppress(StoreError):
                self.delivered(set(numbers).difference(number for number, _ in events))
            if events:
                return events
            after = numbers[-1]
        return []

    def count(self) -> int:
        sql = "SELECT count(DISTINCT n) FROM undelivered WHERE output = ?"
        return int(self._db.value(sql, self.output))

    def delivered(self, numbers: Collection[int]) -> None:
        if not numbers:
            return
        with self._db.transaction():
            self.advance(max(numbers))
            rows = [(self.output, number) for number in numbers]
            self._db.run_many("DELETE FROM retries WHERE output = ? AND n = ?", rows)

    def delivered_up_to(self, number: int) -> None:
        with self._db.transaction():
            self._db.run("DELETE FROM retries WHERE output = ? AND n <= ?", self.output, number)
            self._db.run("UPDATE cursors SET n = max(n, ?) WHERE output = ?", number, self.output)

    def advance(self, number: int) -> None:
        """What it passes over becomes a retry."""
        self._db.run(
            "REPLACE INTO retries SELECT output, events.n FROM cursors JOIN events "
            "ON events.n > cursors.n WHERE output = ? AND events.n <= ?",
            self.output,
            number,
        )
        self._db.run("UPDATE cursors SET n = max(n, ?) WHERE output = ?", number, self.output)


def _select(db: Database, where: str, *parameters: object) -> Numbered:
    rows = db.run(f"SELECT n, message FROM events WHERE {where} ORDER BY n", *parameters)
    parse = AlarmMessage.model_validate_json
    return [(n, event) for n, text in rows for event in db.parsed("alarm event", parse, [text])]
