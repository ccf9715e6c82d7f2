"""What people have taught each machine, as a history whose steps can be undone."""

from dataclasses import dataclass
from typing import Literal

from judder.core.machine.faults import HEALTHY
from judder.edge.messages import now_ms
from judder.edge.store.database import Database

Origin = Literal["capture", "alarm", "support", "relearn", "confirm"]
LessonState = Literal["waiting", "active", "replaced", "undone"]


@dataclass(frozen=True)
class Lesson:
    id: int
    ts: int
    machine: str
    origin: Origin
    state: LessonState
    """`waiting` is for the daemon to record or apply; a `replaced` label has a later one."""
    generation: int
    """The id of the relearn that was in force when it was taught, or 0."""
    label: str
    note: str
    seconds: float
    """How much a capture is to record."""
    alarm_id: str
    key: str
    """Identifies a lesson that comes from the config, so that it is made only once."""
    diagnosis: str
    """What its alarm was called when it was labelled."""
    undone_ms: int
    """0 unless it was undone, and it is known when."""

    @property
    def owner(self) -> str:
        """Of its captures."""
        return self.alarm_id or f"lesson {self.id}"

    def holds_in(self, generation: int) -> bool:
        """A relearn retires what was healthy before it. Faults look as they did."""
        return self.state == "active" and (self.label != HEALTHY or self.generation == generation)

    def standing(self, generation: int) -> str:
        """Its state, or `retired`."""
        return "retired" if self.state == "active" and not self.holds_in(generation) else self.state

    @property
    def undoable(self) -> bool:
        return self.state in ("waiting", "active") and self.origin in (
            "capture",
            "alarm",
            "relearn",
        )


class Lessons:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self,
        machine: str,
        origin: Origin,
        state: LessonState,
        *,
        label: str = "",
        note: str = "",
        seconds: float = 0.0,
        alarm_id: str = "",
        key: str = "",
        diagnosis: str = "",
    ) -> int:
        return self._db.insert(
            "lessons",
            ts=now_ms(),
            machine=machine,
            origin=origin,
            state=state,
            generation=self.generation(machine),
            label=label,
            note=note,
            seconds=seconds,
            alarm_id=alarm_id,
            key=key,
            diagnosis=diagnosis,
        )

    def of(self, machine: str) -> list[Lesson]:
        """Oldest first."""
        rows = self._db.run("SELECT * FROM lessons WHERE machine = ? ORDER BY id", machine)
        return [Lesson(**row) for row in rows]

    def waiting(self, machine: str, origin: Origin) -> list[Lesson]:
        return [one for one in self.of(machine) if (one.origin, one.state) == (origin, "waiting")]

    def finish(self, lesson: Lesson) -> None:
        self._db.run(
            "UPDATE lessons SET state = 'active', generation = ? "
            "WHERE id = ? AND state = 'waiting'",
            self.generation(lesson.machine),
            lesson.id,
        )

    def set_state(self, lesson: Lesson, state: LessonState) -> None:
        sql = "UPDATE lessons SET state = ?, undone_ms = ? WHERE id = ?"
        self._db.run(sql, state, now_ms() if state == "undone" else 0, lesson.id)

    def withdraw(self, lesson: Lesson) -> None:
        """For one that left the config unrecorded, and is to be recorded if it comes back."""
        self._db.run("UPDATE lessons SET state = 'undone', key = '' WHERE id = ?", lesson.id)

    def generation(self, machine: str) -> int:
        """Which of the machine's baselines is in use."""
        sql = "SELECT max(id) FROM lessons WHERE machine = ? AND origin = ? AND state = 'active'"
        return int(self._db.value(sql, machine, "relearn") or 0)
