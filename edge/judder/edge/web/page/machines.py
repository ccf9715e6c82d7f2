"""What the page says of each machine. Nothing here is older than its state's `valid_until_ms`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from judder.core.machine.faults import UNKNOWN
from judder.edge.analysis.readings import Condition, OpState
from judder.edge.messages import StateMessage, TelemetryMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord


@dataclass(frozen=True)
class Machine:
    state: StateMessage
    points: list[TelemetryMessage]

    @property
    def watched(self) -> bool:
        """If not, its running state, instrument status and progress are not known."""
        return self.state.valid_until_ms >= now_ms()

    @property
    def seen(self) -> bool:
        """Its sensors give signals that can be believed now."""
        sound = self.state.instrument in ("ok", "maintenance")
        return self.watched and sound and bool(self.points)

    @property
    def loudest(self) -> TelemetryMessage | None:
        return max(self.points if self.seen else (), key=lambda p: p.vel_rms_mm_s, default=None)


def read_machines(store: Store, names: Collection[str]) -> list[Machine]:
    """Worst first, and with those that have no state yet."""
    known = {s.state.machine: Machine(s.state, s.points) for s in store.states.read(names)}
    return sorted((known.get(name) or _unheard(store, name) for name in names), key=_urgency)


def most_urgent_first(records: Iterable[AlarmRecord]) -> list[AlarmRecord]:
    now = now_ms()
    return sorted(
        records,
        key=lambda r: (
            r.shelved_until_ms > now,
            not r.active,
            r.acknowledged,
            -r.alarm.severity.rank,
        ),
    )


def _urgency(machine: Machine) -> tuple[object, ...]:
    """A machine that judder cannot see comes before one that is merely stopped."""
    state = machine.state
    return -state.condition.rank, state.instrument == "ok", state.acknowledged, state.machine


def _unheard(store: Store, name: str) -> Machine:
    state = StateMessage(
        ts=now_ms(),
        site=store.site,
        machine=name,
        condition=Condition.UNAVAILABLE,
        diagnosis=UNKNOWN,
        evidence="no verdict yet",
        op_state=OpState.TRANSIENT,
        instrument="ok",
        valid_until_ms=0,
    )
    return Machine(state, [])
