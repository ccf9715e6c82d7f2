"""Everything the daemon says goes through here: to the store, the log, `--print` and the broker."""

import json
import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from judder.edge.alarms.tracker import AlarmEvent
from judder.edge.messages import (
    AlarmMessage,
    Message,
    NoticeMessage,
    StateMessage,
    StatusMessage,
    TelemetryMessage,
    now_ms,
)
from judder.edge.outputs.mqtt.connection import Packet
from judder.edge.outputs.mqtt.link import Link
from judder.edge.store import Store, StoreError
from judder.edge.store.journal import AlarmRecord, new_event_id
from judder.edge.store.outbox import LOG, MQTT

REFRESH_S = 30
VALID_S = 3 * REFRESH_S  # two refreshes may go missing
MAX_HELD = 10_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Held:
    machine: str
    event: AlarmEvent
    event_id: str
    ts: int


def packet_for(message: Message, prefix: str) -> Packet:
    return Packet(
        message.topic(prefix),
        message.model_dump_json(),
        qos=0 if isinstance(message, TelemetryMessage) else 1,
        retain=isinstance(message, StateMessage | StatusMessage),
        expiry_s=VALID_S if isinstance(message, StateMessage) else 0,
    )


class Announcer:
    """Any thread may call it."""

    def __init__(self, store: Store, prefix: str, write: Callable[[str], None] | None) -> None:
        self.link: Link | None = None
        self.prefix = prefix
        self.disk_trouble = ""
        """Why the last write failed, until housekeeping has seen it."""
        self._store, self._write = store, write
        self._held: deque[_Held] = deque(maxlen=MAX_HELD)
        self._announced = 0
        self._lock = threading.RLock()

    @property
    def unstored(self) -> int:
        return len(self._held)

    def publish(self, message: Message) -> None:
        if self.link or self._write:
            packet = packet_for(message, self.prefix)
            if link := self.link:
                link.send(packet)
            self._print(packet)

    def notice(self, text: str, trouble: bool = False, machine: str = "") -> None:
        log.log(logging.WARNING if trouble else logging.INFO, "%s", _about(machine, text))
        message = NoticeMessage(
            ts=now_ms(), site=self._store.site, machine=machine, text=text, trouble=trouble
        )
        self.keep(lambda: self._store.notices.add(message))
        self.publish(message)

    def keep(self, write: Callable[[], object]) -> bool:
        """Try a write to the state folder that the daemon can live without."""
        try:
            write()
        except StoreError as error:
            self.disk_trouble = str(error)
            return False
        return True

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
                _log_alarm(message)
                if self.link:
                    self.link.send(packet_for(message, self.prefix))

    def flush(self, rescan: bool = False) -> None:
        """Store what is held, and announce each stored event that is new, whoever wrote it."""
        with self._lock:
            while self._held and self.keep(self._store_oldest):
                self._held.popleft()
            if self.link:
                self.link.send_outbox(rescan)
            outbox = self._store.outbox
            if not (events := outbox.cursor(LOG).pending(self._announced)):
                return
            for number, message in events:
                _log_alarm(message)
                self._print(packet_for(message, self.prefix))
                self._announced = number
            with suppress(StoreError), self._store.db.transaction():
                for output in (LOG,) if self.link else (LOG, MQTT):
                    outbox.cursor(output).delivered([number for number, _ in events])

    def _store_oldest(self) -> None:
        held = self._held[0]
        self._store.alarms.record(held.machine, held.event, held.event_id, held.ts)

    def _print(self, packet: Packet) -> None:
        if self._write:
            line = f'{{"topic": {json.dumps(packet.topic)}, "payload": {packet.payload}}}'
            with self._lock:
                self._write(line)


def _about(machine: str, text: str) -> str:
    return f"{machine}: {text}" if machine else text


def _log_alarm(m: AlarmMessage) -> None:
    text = f"{m.kind} {m.severity} {m.alarm_id} {m.event}: {m.diagnosis} at {m.point}"
    level = logging.WARNING if m.event in ("raised", "updated") else logging.INFO
    log.log(level, "%s", _about(m.machine, f"{text}; {m.note or m.evidence}"))
