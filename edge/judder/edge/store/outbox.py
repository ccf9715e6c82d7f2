"""Alarm events in the order they happened, each pending until a broker has accepted it."""

import json
from collections.abc import Iterable

from judder.edge.messages import AlarmMessage
from judder.edge.store.database import Database

Numbered = list[tuple[int, AlarmMessage]]
"""Events with their place in the whole site's order."""


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, message: AlarmMessage) -> None:
        """Give the event its machine's next `seq`, and keep it."""
        with self._db.transaction():
            seq = self._db.value(
                "INSERT INTO sequences VALUES (?, 1) ON CONFLICT DO UPDATE SET seq = seq + 1 "
                "RETURNING seq",
                message.machine,
            )
            self._db.insert(
                "events",
                machine=message.machine,
                seq=seq,
                alarm_id=message.alarm_id,
                pending=True,
                message=message.model_copy(update={"seq": seq}).model_dump_json(),
            )

    def pending(self, after: int = 0, limit: int = -1) -> Numbered:
        return self._select("pending AND n > ? ORDER BY n LIMIT ?", after, limit)

    def pending_count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM events WHERE pending"))

    def delivered(self, numbers: Iterable[int]) -> None:
        self._db.run(
            "UPDATE events SET pending = 0 WHERE n IN (SELECT value FROM json_each(?))",
            json.dumps(list(numbers)),
        )

    def resend(self, machine: str, from_seq: int, to_seq: int) -> int:
        """Returns how many events there are in that range."""
        sql = "UPDATE events SET pending = 1 WHERE machine = ? AND seq BETWEEN ? AND ? RETURNING n"
        return len(self._db.run(sql, machine, from_seq, to_seq))

    def of_alarm(self, alarm_id: str) -> list[AlarmMessage]:
        return [message for _, message in self._select("alarm_id = ? ORDER BY n", alarm_id)]

    def since(self, after: int) -> Numbered:
        return self._select("n > ? ORDER BY n", after)

    @property
    def announced(self) -> int:
        """The last event that was logged and, with `--print`, printed."""
        return int(self._db.value("SELECT value FROM meta WHERE key = 'announced'"))

    @announced.setter
    def announced(self, number: int) -> None:
        self._db.run("UPDATE meta SET value = ? WHERE key = 'announced'", number)

    def _select(self, where: str, *parameters: object) -> Numbered:
        rows = self._db.run(f"SELECT n, message FROM events WHERE {where}", *parameters)
        return [(n, AlarmMessage.model_validate_json(message)) for n, message in rows]
