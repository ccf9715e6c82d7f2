"""Everything that the daemon says: stored first if it must last, then given to the outputs."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from judder.edge.alarms.alarm import AlarmEvent
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.outputs import Outputs
from judder.edge.messages import Message, NoticeMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord, new_event_id

MAX_HELD = 10_000


@dataclass
class _Held:
    machine: str
    event: AlarmEvent
    event_id: str
    ts: int
    sent: bool = False


class Announcer:
    """Any thread may `publish` and give `notice`."""

    def __init__(self, store: Store, disk: Disk, outputs: Outputs) -> None:
        self._store, self._disk, self._outputs = store, disk, outputs
        self._held: deque[_Held] = deque(maxlen=MAX_HELD)
        self._uncommitted: list[_Held] = []
        self._unsaid: list[Message] = []

    @property
    def unstored(self) -> int:
        return len(self._held)

    def publish(self, message: Message) -> None:
        if self._disk.batching:
            self._unsaid.append(message)
        else:
            self._outputs.publish(message)

    def notice(self, text: str, trouble: bool = False, machine: str = "") -> None:
        message = NoticeMessage(
            ts=now_ms(), site=self._store.site, machine=machine, text=text, trouble=trouble
        )
        self._disk.keep(lambda: self._store.notices.add(message))
        self.publish(message)

    def alarm(self, machine: str, event: AlarmEvent, ts: int) -> None:
        """Stored, then sent. If the disk refuses, it is sent at once and stored when it can be."""
        self._held.append(_Held(machine, event, new_event_id(), ts))
        self.flush()

    def flush(self) -> None:
        """Store what is held, and send each stored event that is new, whoever wrote it."""
        stored = []
        while self._held and self._disk.keep(self._store_oldest):
            stored.append(self._held.popleft())
        if self._disk.batching:
            self._uncommitted += stored
            return
        self._outputs.deliver()
        for held in [held for held in self._held if not held.sent]:
            self._send_unstored(held)

    def atomically(self, work: Callable[[], object]) -> bool:
        """What `work` keeps is stored whole or not at all, and nothing of it is said before then.

        So a kill leaves no trace of work that the next run will do again. Tells whether it was
        stored; if not, its events are kept on their own, as far as the disk allows.
        """
        stored = False
        try:
            stored = self._disk.keep_together(work)
        finally:
            events, self._uncommitted = self._uncommitted, []
            messages, self._unsaid = self._unsaid, []
            if not stored:
                self._held.extendleft(reversed(events))
        if events or self._held:
            self.flush()
        for message in messages:
            self.publish(message)
        return stored

    def _store_oldest(self) -> None:
        held = self._held[0]
        self._store.alarms.record(held.machine, held.event, held.event_id, held.ts)

    def _send_unstored(self, held: _Held) -> None:
        event, ts, held.sent = held.event, held.ts, True
        record = AlarmRecord(held.machine, event.alarm, ts, event.t_s).after(event, ts)
        self.publish(record.message(self._store.site, event.event, held.event_id, ts, event.reason))
