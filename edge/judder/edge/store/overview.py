"""The latest word on each machine, and recent notices: what the page shows without a broker."""

import json
from collections.abc import Collection, Iterable

from pydantic import BaseModel

from judder.edge.messages import NoticeMessage, StateMessage, TelemetryMessage, now_ms
from judder.edge.store.database import Database

KEPT_NOTICES = 1000


class MachineStatus(BaseModel):
    state: StateMessage
    points: list[TelemetryMessage]
    """The last frame of each point that has given one. Trust it only as far as `state`."""


class States:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, statuses: Iterable[MachineStatus]) -> None:
        rows = [(status.state.machine, status.model_dump_json()) for status in statuses]
        self._db.run_many("REPLACE INTO states VALUES (?, ?)", rows)

    def read(self, machines: Collection[str]) -> list[MachineStatus]:
        """Worst first. A state that a dead daemon left behind reads `unavailable`."""
        sql = "SELECT status FROM states WHERE machine IN (SELECT value FROM json_each(?))"
        rows = self._db.run(sql, json.dumps(list(machines)))
        statuses = self._db.parsed("state", MachineStatus.model_validate_json, (r[0] for r in rows))
        for status in statuses:
            if status.state.valid_until_ms < now_ms():
                status.state = status.state.unwatched("judder is not running")
        return sorted(statuses, key=lambda s: (-s.state.condition.rank, s.state.machine))


class Notices:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, notice: NoticeMessage) -> None:
        with self._db.transaction():
            n = self._db.insert("notices", machine=notice.machine, message=notice.model_dump_json())
            self._db.run("DELETE FROM notices WHERE n <= ?", n - KEPT_NOTICES)

    def recent(self, machine: str | None = None, limit: int = 50) -> list[NoticeMessage]:
        """Newest first."""
        sql = (
            "SELECT message FROM notices WHERE ?1 IS NULL OR machine = ?1 ORDER BY n DESC LIMIT ?2"
        )
        texts = (row[0] for row in self._db.run(sql, machine, limit))
        return self._db.parsed("notice", NoticeMessage.model_validate_json, texts)
