"""A topic on which each message is a snapshot.

It has a connection of its own, so that no waveform, however large, delays an alarm.
"""

import io
import time
import uuid
from collections import deque

from judder.core.errors import JudderError
from judder.edge.broker.connection import Connection, Endpoint
from judder.edge.broker.packets import LinkError
from judder.edge.config.sources import MqttSourceConfig
from judder.edge.sources.base import BLOCK_S, BadSnapshotError, Block, Ledger, Receipt, SourceError
from judder.edge.sources.message import read_message
from judder.edge.sources.snapshots import Snapshots, digest


class MqttSource:
    live = True

    def __init__(
        self, config: MqttSourceConfig, endpoint: Endpoint, ledger: Ledger | None, channels: int
    ) -> None:
        self._config, self._endpoint, self._ledger = config, endpoint, ledger
        self._snapshots = Snapshots(channels)
        self._connection: Connection | None = None
        self._messages: deque[tuple[bytes, bool]] = deque()
        self._refusal = self._latest = ""

    def open(self) -> None:
        self.close()
        if self._ledger and not self._latest:
            self._latest = next((r.digest for r in reversed(list(self._ledger.receipts()))), "")
        try:
            self._connection = connection = self._endpoint.connect(
                f"judder-{uuid.uuid4().hex[:16]}"
            )
        except LinkError as error:
            raise SourceError(str(error)) from error
        self._refusal = ""
        connection.keep_bytes(round(self._config.max_mb * 1e6))
        connection.on_message = lambda _, payload, retained: self._messages.append(
            (payload, retained)
        )
        connection.on_refusal = self._refused
        connection.subscribe([self._config.topic])

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        assert self._connection is not None, "open() comes first"
        try:
            if not self._messages:
                self._connection.exchange(block_s)
        except LinkError as error:
            raise SourceError(str(error)) from error
        if self._refusal:
            raise SourceError(self._refusal)
        try:
            return self._take(*self._messages.popleft()) if self._messages else None
        except JudderError as error:
            raise BadSnapshotError(str(error)) from error

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _refused(self, text: str) -> None:
        self._refusal = text

    def _take(self, payload: bytes, retained: bool) -> Block | None:
        now_ns = time.time_ns()
        receipt = Receipt(b"", digest(io.BytesIO(payload)), len(payload), now_ns, now_ns)
        # A retained message comes again with every connection, and an empty one only removes it.
        if not payload or (retained and receipt.digest == self._latest):
            return None
        if (recording := read_message(payload, self._config)) is None:
            return None
        self._latest = receipt.digest
        return self._snapshots.block(recording, receipt)
