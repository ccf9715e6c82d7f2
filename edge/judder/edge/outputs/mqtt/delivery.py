"""Sending the outbox in order, so that an event leaves it only when the broker has accepted it."""

import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from judder.edge.messages import AlarmMessage
from judder.edge.outputs.mqtt.connection import Connection, Packet
from judder.edge.store import StoreError
from judder.edge.store.outbox import MQTT, Outbox

RETRY_S = 60.0
# MQTT 3.1.1 has no way to refuse a message but to hang up. Once may be the network; three times
# running on the same event is not.
MAX_HANG_UPS = 3
_BATCH = 200


class Delivery:
    """Only `nudge` may be called from other threads."""

    def __init__(self, outbox: Outbox, prefix: str, report: Callable[[str], None]) -> None:
        self._outbox, self._prefix, self._report = outbox.cursor(MQTT), prefix, report
        self._waiting: deque[tuple[int, AlarmMessage]] = deque()
        self._in_flight: dict[int, AlarmMessage] = {}
        self._accepted: set[int] = set()  # and not yet so marked on disk
        self._set_aside: set[int] = set()
        self._hang_ups: Counter[int] = Counter()
        self._cursor = 0
        self._more = True
        self._rescan = False
        self._retry_at = time.monotonic() + RETRY_S

    def nudge(self, rescan: bool = False) -> None:
        """There are new events or, with `rescan`, old ones to send again."""
        self._rescan |= rescan
        self._more = True

    @property
    def idle(self) -> bool:
        return not (self._more or self._waiting or self._in_flight)

    @property
    def on_trial(self) -> bool:
        """An event may be what makes the broker hang up, so it travels alone."""
        return not self._hang_ups.keys().isdisjoint(self._in_flight)

    def send(self, connection: Connection) -> None:
        if time.monotonic() >= self._retry_at:
            self._retry_at = time.monotonic() + RETRY_S
            self._set_aside.clear()
            self.nudge(rescan=True)
        if len(self._accepted) >= _BATCH or self.idle or self._rescan:
            self.save()
        while connection.has_room() and not self.on_trial and self._fetch():
            if self._waiting[0][0] in self._hang_ups and not connection.idle:
                return
            number, message = self._waiting.popleft()
            self._in_flight[number] = message
            packet = Packet(message.topic(self._prefix), message.model_dump_json())
            connection.publish(packet, partial(self._settled, number))

    def save(self) -> None:
        if self._accepted:
            with suppress(StoreError):  # then the events come twice after a restart, at worst
                self._outbox.delivered(self._accepted)
                self._accepted.clear()

    def connection_lost(self) -> None:
        for number, message in list(self._in_flight.items())[:1]:
            self._hang_ups[number] += 1
            if self._hang_ups[number] >= MAX_HANG_UPS:
                self._set_aside.add(number)
                self._report(
                    f"the broker hangs up on {message.machine}'s event {message.seq}, which stays "
                    "in the outbox; check the broker's size limit and access rules"
                )
        self._in_flight.clear()
        self.save()
        self.nudge(rescan=True)

    def _fetch(self) -> bool:
        if self._rescan:
            self._rescan, self._cursor = False, 0
            self._waiting.clear()
        while self._more and not self._waiting:
            self._more = False
            if batch := self._outbox.pending(self._cursor, _BATCH):
                self._more, self._cursor = True, batch[-1][0]
            skipped = (self._in_flight, self._accepted, self._set_aside)
            self._waiting.extend(e for e in batch if not any(e[0] in s for s in skipped))
        return bool(self._waiting)

    def _settled(self, number: int, accepted: bool) -> None:
        del self._in_flight[number], self._hang_ups[number]
        (self._accepted if accepted else self._set_aside).add(number)
