"""The thread that keeps the broker informed. No caller waits for the network."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from judder.core.errors import JudderError
from judder.edge.outputs.mqtt.connection import CONNECT_TIMEOUT_S, Connection, Endpoint, Packet
from judder.edge.outputs.mqtt.delivery import Delivery
from judder.edge.store.outbox import Outbox

MAX_QUEUED = 5000  # of each QoS; about 4 MB
RIGHT_OF_WAY_S = 0.02
MAX_CLOSING_S = 60.0
RETRY_S = (0.25, 5.0)  # the first wait and the longest: an alarm may be waiting

log = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        endpoint: Endpoint,
        client_id: str,
        outbox: Outbox,
        will: Callable[[], Packet],
        on_message: Callable[[str, bytes, bool], None],
        report: Callable[[str, bool], None],
    ) -> None:
        """`on_message` and `report` (news, and whether it is trouble) run on the link's thread."""
        self.endpoint = endpoint
        self._client_id, self._will = client_id, will
        self._on_message, self._report = on_message, report
        self._delivery = Delivery(outbox, endpoint.config.prefix, self._trouble)
        self._queues: tuple[deque[Packet], ...] = tuple(deque(maxlen=MAX_QUEUED) for _ in range(2))
        self._retained: dict[str, Packet] = {}
        self._lock = threading.Lock()
        self._topics: frozenset[str] = frozenset()
        self._reported: set[str] = set()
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

    def send_outbox(self, rescan: bool = False) -> None:
        """Stands back for a moment, so that an alarm need not compete with the analysis."""
        self._delivery.nudge(rescan)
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
        wait_s = RETRY_S[0]
        with self._bell, self._ear:
            while not self._closed.is_set():
                started = time.monotonic()
                try:
                    self._serve(self.endpoint.connect(self._client_id, self._will()))
                    return
                except JudderError as error:
                    self._lost(f"{error}; alarms wait in the outbox")
                except Exception as error:  # whatever a broker sends, this thread must live
                    log.debug("the connection failed", exc_info=True)
                    self._lost(f"the connection to {self.endpoint} failed ({error!r})")
                if time.monotonic() - started > 2 * CONNECT_TIMEOUT_S or self._closing.is_set():
                    wait_s = RETRY_S[0]
                (self._closed if self._closing.is_set() else self._closing).wait(wait_s)
                wait_s = min(2 * wait_s, RETRY_S[1])

    def _lost(self, problem: str) -> None:
        self._delivery.connection_lost()
        with self._lock:
            self._down = True
            passing = [packet for packet in self._queues[1] if not packet.retain]
            self._queues[1].clear()
            self._queues[1].extend(passing)
        self._trouble(problem)

    def _trouble(self, text: str) -> None:
        if text not in self._reported:
            self._reported.add(text)
            self._report(text, True)

    def _serve(self, connection: Connection) -> None:
        connection.on_message, connection.on_refusal = self._on_message, self._trouble
        with self._lock:
            if self._down:
                self._queues[1].extend(self._retained.values())
            self._down = False
        log.info("connected to %s with MQTT %s", self.endpoint, "5" if connection.v5 else "3.1.1")
        subscribed: frozenset[str] = frozenset()
        connected_at, finished = time.monotonic(), False
        try:
            while not self._closed.is_set():
                closing, topics = self._closing.is_set(), self._topics
                connection.subscribe(topics - subscribed)
                subscribed |= topics
                self._pump(connection)
                if closing and connection.idle and self._delivery.idle and not any(self._queues):
                    finished = True
                    break
                connection.exchange(min(1.0, self.endpoint.config.keepalive_s / 4), self._ear)
                with suppress(BlockingIOError):
                    self._ear.recv(4096)
                self._rung = False
                if connected_at and time.monotonic() > connected_at + CONNECT_TIMEOUT_S:
                    connected_at = 0  # it holds, so the next trouble is news again
                    self._reported.clear()
        finally:
            self._delivery.save()
            connection.close(cleanly=finished)

    def _pump(self, connection: Connection) -> None:
        """Alarms go first."""
        if connection.acknowledged_at > self._progress_at:
            self._progress_at = connection.acknowledged_at
        self._delivery.send(connection)
        self._pumped.set()
        for qos in (1, 0):
            while connection.has_room(qos) and not self._delivery.on_trial:
                with self._lock:
                    if not self._queues[qos]:
                        break
                    packet = self._queues[qos].popleft()
                connection.publish(packet)
