"""Sending the outbox in order, so that an event leaves it only when the broker has accepted it."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from judder.edge.broker.connection import Connection
from judder.edge.broker.packets import Answer, Packet
from judder.edge.messages import AlarmMessage
from judder.edge.store import StoreError
from judder.edge.store.outbox import Cursor

RETRY_S = {Answer.REFUSED: 60.0, Answer.NONE: 10.0, Answer.NEVER: math.inf}
"""How long an event that was not accepted is set aside. A new connection ends all but a refusal."""
# MQTT 3.1.1 has no way to refuse a message but to hang up. Once may be the network; three times
# running on the same event is not.
MAX_HANG_UPS = 3
_BATCH = 200


class Delivery:
    """Only `nudge` may be called from other threads."""

    def __init__(self, cursor: Cursor, prefix: str, report: Callable[[str], None]) -> None:
        self._cursor, self._prefix, self._report = cursor, prefix, report
        self._waiting: deque[tuple[int, AlarmMessage]] = deque()
        self._in_flight: dict[int, AlarmMessage] = {}
        self._accepted: set[int] = set()  # and not yet so marked on disk
        self._set_aside: dict[int, tuple[Answer, float]] = {}  # why, and until when
        self._hang_ups: Counter[int] = Counter()
        self._fetched = 0
        """The last event of this pass through the outbox."""
        self._again = True
        """Another pass is due."""

    def nudge(self) -> None:
        self._again = True

    @property
    def idle(self) -> bool:
        return not (self._again or self._fetched or self._waiting or self._in_flight)

    @property
    def on_trial(self) -> bool:
        """An event may be what makes the broker hang up, so it travels alone."""
        return not self._hang_ups.keys().isdisjoint(self._in_flight)

    def send(self, connection: Connection) -> None:
        now_s = time.monotonic()
        if self.idle and (due := [n for n, (_, s) in self._set_aside.items() if s <= now_s]):
            for number in due:
                del self._set_aside[number]
            self.nudge()
        if len(self._accepted) >= _BATCH or self.idle:
            self.save()
        while not self.on_trial and self._fetch() and connection.has_room(paced=True):
            if self._waiting[0][0] in self._hang_ups and not connection.idle:
                return
            number, message = self._waiting.popleft()
            self._in_flight[number] = message
            packet = Packet(message.topic(self._prefix), message.model_dump_json())
            connection.publish(packet, partial(self._answered, number))

    def save(self) -> None:
        with suppress(StoreError):  # then the events come twice after a restart, at worst
            self._cursor.delivered(self._accepted)
            self._accepted.clear()

    def connection_lost(self) -> None:
        for number, message in list(self._in_flight.items())[:1]:
            self._hang_ups[number] += 1
            if self._hang_ups[number] >= MAX_HANG_UPS:
                self._put_aside(number, Answer.REFUSED)
                self._report(
                    f"the broker hangs up on {message.machine}'s event {message.seq}, which stays "
                    "in the outbox; check the broker's size limit and access rules"
                )
        self._set_aside = {n: a for n, a in self._set_aside.items() if a[0] == Answer.REFUSED}
        self._in_flight.clear()
        self._waiting.clear()
        self._fetched = 0
        self.save()
        self.nudge()

    def _fetch(self) -> bool:
        while not self._waiting and (self._fetched or self._again):
            if not self._fetched:
                self._again = False
                self.save()
            batch = self._cursor.pending(self._fetched, _BATCH)
            self._fetched = batch[-1][0] if batch else 0
            skipped = (self._in_flight, self._accepted, self._set_aside)
            self._waiting.extend(e for e in batch if not any(e[0] in s for s in skipped))
        return bool(self._waiting)

    def _answered(self, number: int, answer: Answer) -> None:
        del self._in_flight[number], self._hang_ups[number]
        if answer == Answer.ACCEPTED:
            self._accepted.add(number)
        else:
            self._put_aside(number, answer)

    def _put_aside(self, number: int, answer: Answer) -> None:
        self._set_aside[number] = (answer, time.monotonic() + RETRY_S[answer])
