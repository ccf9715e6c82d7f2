"""The thread that keeps the broker informed. No caller waits for the network."""

import logging
import math
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from judder.edge.broker.connection import Connection
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import SHARED_ID, HangUpError, LinkError, Packet
from judder.edge.outputs.base import Troubles
from judder.edge.outputs.mqtt.delivery import Delivery
from judder.edge.outputs.retrying import keep_trying
from judder.edge.store.outbox import Cursor

MAX_QUEUED = 5000  # of each QoS; about 4 MB
RIGHT_OF_WAY_S = 0.02
MAX_CLOSING_S = 60.0
LONGEST_WAIT_S = 5.0  # between two attempts to connect: an alarm may be waiting
HOLDS_S = 2 * LONGEST_WAIT_S  # a rival for our id would have been back by then

log = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        endpoint: Endpoint,
        client_id: str,
        cursor: Cursor,
        will: Callable[[], Packet],
        on_message: Callable[[str, bytes, bool], None],
        report: Callable[[str], None],
    ) -> None:
        """`on_message` and `report` run on the link's thread."""
        self.endpoint = endpoint
        self._client_id, self._will = client_id, will
        self._on_message, self._troubles = on_message, Troubles(report)
        self._delivery = Delivery(cursor, endpoint.config.prefix, self._troubles.add)
        self._queues: tuple[deque[Packet], ...] = tuple(deque(maxlen=MAX_QUEUED) for _ in range(2))
        self._retained: dict[str, Packet] = {}
        self._lock = threading.Lock()
        self._topics: frozenset[str] = frozenset()
        self._cut_short = 0
        """How many connections in a row have not held."""
        self._down = False
        self._pumped = threading.Event()
        self._closing, self._closed = threading.Event(), threading.Event()
        self._progress_at = time.monotonic()
        self._bell, self._ear = socket.socketpair()
        self._bell.setblocking(False)
        self._ear.setblocking(False)
        self._rung = False
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def send(self, packet: Packet) -> None:
        """While the broker is away, the newest packets wait; of a retained topic, only the last."""
        with self._lock:
            if packet.retain:
                self._retained[packet.topic] = packet
            if not (packet.retain and self._down):
                self._queues[packet.qos].append(packet)
        self._ring()

    def send_outbox(self) -> None:
        """The caller waits a moment, so that an alarm need not compete with the analysis."""
        self._delivery.nudge()
        self._pumped.clear()
        self._ring()
        if not self._down:
            self._pumped.wait(RIGHT_OF_WAY_S)

    def subscribe(self, topics: Iterable[str]) -> None:
        self._topics = frozenset(topics)
        self._ring()

    def close(self, patience_s: float) -> None:
        """Send what is waiting, and give up once the broker has been silent for this long."""
        self._progress_at = time.monotonic()
        latest = self._progress_at + MAX_CLOSING_S
        self._closing.set()
        self._ring()
        while self._thread.is_alive():
            if time.monotonic() > min(self._progress_at + patience_s, latest):
                break
            self._thread.join(0.05)
        self._closed.set()
        self._ring()
        self._thread.join(0.5)

    def _ring(self) -> None:
        if not self._rung:
            self._rung = True
            with suppress(OSError):
                self._bell.send(b".")

    def _run(self) -> None:
        with self._bell, self._ear:
            while not self._closed.is_set():
                keep_trying(self._connect, self._lost, self._closed, LONGEST_WAIT_S, self._pause)

    def _pause(self, wait_s: float) -> None:
        """There is little time left once we are closing."""
        if self._closing.wait(wait_s):
            self._closed.wait(0.25)

    def _connect(self) -> None:
        """Raises unless the connection has held, so that only then is the next one made at once."""
        connection = connect(self.endpoint, self._client_id, self._will())
        holds_at_s = time.monotonic() + HOLDS_S
        try:
            self._serve(connection, holds_at_s)
        except LinkError as error:
            if time.monotonic() > holds_at_s:
                self._cut_short = 0
                self._lost(str(error))
                return
            self._cut_short += 1
            if self._cut_short > 2 and isinstance(error, HangUpError):
                raise LinkError(
                    f"the broker at {self.endpoint} hangs up soon after each connection; "
                    f"perhaps {SHARED_ID}"
                ) from None
            raise

    def _lost(self, problem: str) -> None:
        self._delivery.connection_lost()
        with self._lock:
            self._down = True
            passing = [packet for packet in self._queues[1] if not packet.retain]
            self._queues[1].clear()
            self._queues[1].extend(passing)
        self._troubles.add(f"mqtt: {problem}; alarms wait in the outbox")

    def _serve(self, connection: Connection, holds_at_s: float) -> None:
        connection.on_message = lambda m: self._on_message(m.topic, m.payload, m.retained)
        connection.on_refusal = self._troubles.add
        with self._lock:
            if self._down:
                self._queues[1].extend(self._retained.values())
            self._down = False
        log.info("connected to %s with MQTT %s", self.endpoint, connection.version)
        if connection.shortcoming:
            self._troubles.add(connection.shortcoming)
        subscribed: frozenset[str] = frozenset()
        finished = False
        try:
            while not self._closed.is_set():
                closing, topics = self._closing.is_set(), self._topics
                connection.subscribe(topics - subscribed)
                subscribed |= topics
                self._pump(connection)
                if closing and connection.idle and self._delivery.idle and not any(self._queues):
                    finished = True
                    self._closed.set()
                    break
                connection.exchange(min(1.0, self.endpoint.config.keepalive_s / 4), self._ear)
                with suppress(BlockingIOError):
                    self._ear.recv(4096)
                self._rung = False
                if time.monotonic() > holds_at_s:
                    holds_at_s = math.inf  # so the next trouble is news again
                    self._troubles.clear()
        finally:
            self._delivery.save()
            connection.close(cleanly=finished)

    def _pump(self, connection: Connection) -> None:
        """Alarms go first."""
        self._progress_at = max(self._progress_at, connection.acknowledged_at)
        self._delivery.send(connection)
        self._pumped.set()
        for qos in (1, 0):
            while connection.has_room(qos) and not self._delivery.on_trial:
                with self._lock:
                    if not self._queues[qos]:
                        break
                    packet = self._queues[qos].popleft()
                connection.publish(packet)
