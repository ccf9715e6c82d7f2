"""The log, and `--print`."""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from judder.edge.config.site import SiteConfig
from judder.edge.messages import AlarmMessage, Message, NoticeMessage
from judder.edge.store import StoreError
from judder.edge.store.outbox import Cursor

log = logging.getLogger(__name__)


class Console:
    """The one output that every daemon has. It works on its caller's thread."""

    def __init__(self, cursor: Cursor, prefix: str, write: Callable[[str], None] | None) -> None:
        """`write` gets each message as a line of JSON."""
        self._cursor, self._prefix, self._write = cursor, prefix, write
        self._shown = 0  # ahead of the cursor while the disk refuses writes
        self._lock = threading.RLock()

    def configure(self, config: SiteConfig) -> None:
        self._prefix = config.prefix

    def publish(self, message: Message) -> None:
        if isinstance(message, NoticeMessage):
            _log(message.machine, message.text, message.trouble)
        elif isinstance(m := message, AlarmMessage):
            text = f"{m.kind} {m.severity} {m.alarm_id} {m.event}: {m.diagnosis} at {m.place}"
            _log(m.machine, f"{text}; {m.note or m.evidence}", m.calls_for_attention)
        if self._write:
            topic = json.dumps(message.topic(self._prefix))
            with self._lock:
                self._write(f'{{"topic": {topic}, "payload": {message.model_dump_json()}}}')

    def deliver(self) -> None:
        with self._lock:
            for number, message in self._cursor.pending(self._shown):
                self.publish(message)
                self._shown = number
            with suppress(StoreError):
                self._cursor.delivered_up_to(self._shown)

    def close(self, patience_s: float) -> None:
        """Nothing ever waits here."""


def _log(machine: str, text: str, trouble: bool) -> None:
    level = logging.WARNING if trouble else logging.INFO
    log.log(level, "%s", f"{machine}: {text}" if machine else text)
