"""A topic on which each message is a snapshot, or a part of one.

It has a connection of its own, so that no waveform, however large, delays an alarm. The broker
keeps each message until it is acknowledged, which is when the caller reads on.
"""

import io
import time
from collections import deque

from judder.core.errors import JudderError
from judder.edge.broker.connection import Connection
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import LinkError, Received
from judder.edge.config.sources import MqttSourceConfig
from judder.edge.sources.base import BLOCK_S, BadSnapshotError, Block, Ledger, Receipt, SourceError
from judder.edge.sources.message import read_message
from judder.edge.sources.parts import Parts
from judder.edge.sources.rhythm import Rhythm
from judder.edge.sources.snapshots import Snapshots, digest

KEPT_S = 4 * 86_400  # a long weekend; the broker holds as much for a source that is gone for good
CAUGHT_UP_S = 2.0  # a broker that has left us waiting so long in all has sent what it had kept
_REMEMBERED = 64  # a link that dies can lose the acknowledgement of every message in flight
_RETAINED = b"retained"


class MqttSource:
    live = True

    def __init__(
        self,
        config: MqttSourceConfig,
        endpoint: Endpoint,
        client_id: str,
        ledger: Ledger | None,
        channels: int,
    ) -> None:
        """With no ledger, as for a trial, the broker keeps nothing."""
        self._config, self._endpoint, self._client_id = config, endpoint, client_id
        self._ledger = ledger
        self._snapshots, self._parts = Snapshots(channels), Parts(config.max_bytes)
        self._connection: Connection | None = None
        self._messages: deque[Received] = deque()
        self._unacknowledged: Received | None = None
        self._latest: dict[bytes, str] = {}
        """The digests of the last retained message and of the latest others, the newest last."""
        self._rhythm = Rhythm()
        self._opened_s = self._waited_s = 0.0
        self._refusal = ""

    def open(self) -> None:
        self.close()
        if self._ledger:
            self._latest = self._latest or {r.name: r.digest for r in self._ledger.receipts()}
            self._rhythm = self._ledger.rhythm()
        try:
            connection = connect(
                self._endpoint, self._client_id, kept_s=KEPT_S if self._ledger else 0
            )
        except LinkError as error:
            raise SourceError(str(error)) from error
        self._connection, self._refusal = connection, ""
        self._opened_s, self._waited_s = time.time(), 0.0 if connection.resumed else CAUGHT_UP_S
        connection.keep_bytes(self._config.max_bytes)
        connection.on_message, connection.on_refusal = self._messages.append, self._refused
        connection.subscribe([self._config.topic])

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        assert self._connection is not None, "open() comes first"
        try:
            if message := self._unacknowledged:
                self._unacknowledged = None
                self._connection.acknowledge(message)
            if not self._messages:
                began_s = time.monotonic()
                self._connection.exchange(block_s)
                self._waited_s += time.monotonic() - began_s
        except LinkError as error:
            raise SourceError(str(error)) from error
        if self._refusal:
            raise SourceError(self._refusal)
        if not self._messages:
            return None
        self._unacknowledged = message = self._messages.popleft()
        try:
            return self._take(message)
        except JudderError as error:
            raise BadSnapshotError(str(error)) from error

    def close(self) -> None:
        connection, self._connection, self._unacknowledged = self._connection, None, None
        self._messages.clear()
        if connection:
            connection.close()

    def _refused(self, text: str) -> None:
        self._refusal = text

    def _take(self, message: Received) -> Block | None:
        mark = digest(io.BytesIO(message.payload))
        # A retained message comes again with every connection, and an empty one only removes it.
        again = (message.retained or message.resent) and mark in self._latest.values()
        if again or not message.payload:
            return None
        payload = self._parts.join(message) if self._config.parts else message.payload
        if payload is None or (recording := read_message(payload, self._config)) is None:
            return None
        name = _RETAINED if message.retained else self._next_name()
        came_ns = round(self._came_s(message) * 1e9)
        self._latest.pop(name, None)
        self._latest[name] = mark
        return self._snapshots.block(recording, Receipt(name, mark, len(payload), came_ns, came_ns))

    def _next_name(self) -> bytes:
        """A number that is not in use, or else the oldest."""
        used = [name for name in self._latest if name != _RETAINED]
        return used[0] if len(used) >= _REMEMBERED else b"%d" % len(used)

    def _came_s(self, message: Received) -> float:
        """MQTT does not say how long a message was kept. Those are spaced by the usual interval,
        or a day's growth would seem to have come in seconds."""
        rhythm, came_s = self._rhythm, time.time()
        if self._waited_s < CAUGHT_UP_S:
            came_s, usual_s = self._opened_s, self._config.every_s or rhythm.usual_s
            if message.qos and usual_s and rhythm.latest_s:
                came_s = min(came_s, rhythm.latest_s + usual_s)
        rhythm.latest_s = came_s
        return came_s
