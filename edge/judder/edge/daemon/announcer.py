"""Everything that the daemon says: stored first if it must last, then given to the outputs."""

import threading
from collections import deque
from dataclasses import dataclass

from judder.edge.alarms.alarm import AlarmEvent
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.outputs import Outputs
from judder.edge.messages import Message, NoticeMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.journal import AlarmRecord, new_event_id

MAX_HELD = 10_000


@dataclass(frozen=True)
class _Held:
    machine: str
    event: AlarmEvent
    event_id: str
    ts: int


class Announcer:
    """Any thread may call it."""

    def __init__(self, store: Store, disk: Disk, outputs: Outputs) -> None:
        self._store, self._disk, self._outputs = store, disk, outputs
        self._held: deque[_Held] = deque(maxlen=MAX_HELD)
        self._lock = threading.RLock()

    @property
    def unstored(self) -> int:
        return len(self._held)

    def publish(self, message: Message) -> None:
        self._outputs.publish(message)

    def notice(self, text: str, trouble: bool = False, machine: str = "") -> None:
        message = NoticeMessage(
            ts=now_ms(), site=self._store.site, machine=machine, text=text, trouble=trouble
        )
        self._disk.keep(lambda: self._store.notices.add(message))
        self.publish(message)

    def alarm(self, machine: str, event: AlarmEvent, ts: int) -> None:
        """Stored, then sent. If the disk refuses, it is sent at once and stored when it can be."""
        held = _Held(machine, event, new_event_id(), ts)
        with self._lock:
            self._held.append(held)
            self.flush()
            if self._held:
                record = AlarmRecord(machine, event.alarm, ts, event.t_s).after(event, ts)
                message = record.message(
                    self._store.site, event.event, held.event_id, ts, event.reason
                )
                self.publish(message)

    def flush(self) -> None:
        """Store what is held, and send each stored event that is new, whoever wrote it."""
        with self._lock:
            while self._held and self._disk.keep(self._store_oldest):
                self._held.popleft()
            self._outputs.deliver()

    def _store_oldest(self) -> None:
        held = self._held[0]
        self._store.alarms.record(held.machine, held.event, held.event_id, held.ts)
