"""What the daemon says of itself."""

import time
from importlib.metadata import version
from typing import Any, Literal

from judder.edge.daemon.announcer import Announcer
from judder.edge.messages import StatusMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.outbox import MQTT


class Heartbeat:
    def __init__(self, store: Store, announcer: Announcer) -> None:
        self.ticks = 0
        """Of the main loop."""
        self.details: dict[str, Any] = {}
        """Further fields of the status."""
        self._store, self._announcer = store, announcer
        self._version, self._started_s = version("judder"), time.monotonic()

    def status(self, status: Literal["online", "stopped", "lost"]) -> StatusMessage:
        return StatusMessage(
            ts=now_ms(),
            site=self._store.site,
            status=status,
            version=self._version,
            uptime_s=time.monotonic() - self._started_s,
            outbox=self._store.outbox.cursor(MQTT).count() + self._announcer.unstored,
            **self.details,
        )
