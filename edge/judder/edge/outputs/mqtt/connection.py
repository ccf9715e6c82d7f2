"""One connection to the broker, driven by the thread that made it.

paho's own thread, queue and reconnection are left unused: its queue has no bound, and it would
send again, out of order, what the outbox also sends.
"""

import select
import socket
import ssl
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from judder.core.errors import JudderError
from judder.edge.config.network import MqttConfig

CONNECT_TIMEOUT_S = 5.0
MAX_IN_FLIGHT = 20  # Mosquitto's own default
_HEADER_BYTES = 16


class LinkError(JudderError):
    """The broker cannot be reached, refused us, or has gone."""


@dataclass(frozen=True)
class Packet:
    topic: str
    payload: str
    qos: int = 1
    retain: bool = False
    expiry_s: int = 0


class Endpoint:
    """A broker and our credentials. Building it reads them, so that a mistake shows at once."""

    def __init__(self, config: MqttConfig) -> None:
        self.config = config
        self.password = config.read_password()
        self.tls = self._tls_context()
        files = config.tls.model_dump().values() if config.tls else ()
        self.settings = (config, self.password, [file.read_bytes() for file in files if file])
        """Differs when a reload must connect afresh, as after a renewed certificate."""

    def __str__(self) -> str:
        return "{}:{}".format(*self.config.address)

    def _tls_context(self) -> ssl.SSLContext | None:
        if (tls := self.config.tls) is None:
            return None
        key = "ca_file"
        try:
            context = ssl.create_default_context(cafile=tls.ca_file)
            if tls.cert_file:
                key = "cert_file"
                context.load_cert_chain(tls.cert_file, tls.key_file, password="")
        except OSError as error:
            cause = "not PEM" if isinstance(error, ssl.SSLError) else error.strerror
            raise JudderError(
                f"mqtt.tls.{key}: cannot be loaded ({cause}); give PEM files, and a key that "
                "matches its certificate and has no passphrase"
            ) from None
        return context

    def connect(self, client_id: str, will: Packet | None = None) -> "Connection":
        connection = Connection(self, client_id, will, v5=self.config.protocol != "3.1.1")
        try:
            return connection.open()
        except LinkError:
            if self.config.protocol != "auto" or not connection.too_new:
                raise
        return Connection(self, client_id, will, v5=False).open()


class Connection:
    def __init__(self, endpoint: Endpoint, client_id: str, will: Packet | None, v5: bool) -> None:
        self.v5 = v5
        self.too_new = False
        """The broker may speak only MQTT 3.1.1."""
        self.acknowledged_at = 0.0
        """When the broker last answered a packet, on the monotonic clock."""
        self.on_message: Callable[[str, bytes, bool], None] = lambda topic, payload, retained: None
        self.on_refusal: Callable[[str], None] = lambda text: None
        self._endpoint = endpoint
        self._connack: ReasonCode | None = None
        self._window, self._max_bytes = MAX_IN_FLIGHT, 1 << 28
        self._in_flight: dict[int, tuple[Packet, Callable[[bool], None] | None]] = {}
        self._subscribing: dict[int | None, str] = {}
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            protocol=paho.MQTTv5 if v5 else paho.MQTTv311,
            reconnect_on_failure=False,
        )
        client.connect_timeout = CONNECT_TIMEOUT_S
        client.max_inflight_messages = 0
        if endpoint.config.username is not None:
            client.username_pw_set(endpoint.config.username, endpoint.password)
        if endpoint.tls:
            client.tls_set_context(endpoint.tls)
        if will:
            client.will_set(will.topic, will.payload, will.qos, will.retain)
        client.on_connect = self._connected
        client.on_publish = self._acknowledged
        client.on_subscribe = self._subscribed
        client.on_message = self._received

    def open(self) -> "Connection":
        config = self._endpoint.config
        try:
            self._client.connect(*config.address, config.keepalive_s)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
            keys = "mqtt.tls" if isinstance(error, ssl.SSLError) else "mqtt.host and mqtt.port"
            raise self._error(f"cannot be reached ({cause or error}); check {keys}") from None
        # Else a small packet waits up to 40 ms for the one before it to be acknowledged.
        self._socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deadline = time.monotonic() + CONNECT_TIMEOUT_S
        try:
            while self._connack is None and time.monotonic() < deadline:
                self.exchange(0.2)
        except LinkError:
            self.too_new = self._connack is None or "protocol" in str(self._connack)
        if self._connack is not None and not self._connack.is_failure:
            return self
        self.close()
        if self._connack is None:
            raise self._error("does not answer; check mqtt.port, mqtt.tls and the broker's log")
        raise self._error(f"refused us ({self._connack}); check the credentials and mqtt.protocol")

    @property
    def idle(self) -> bool:
        """Everything is written and acknowledged."""
        return not self._in_flight and not self._client.want_write()

    def has_room(self, qos: int = 1) -> bool:
        return not self._client.want_write() and (qos == 0 or len(self._in_flight) < self._window)

    def publish(self, packet: Packet, settled: Callable[[bool], None] | None = None) -> None:
        """`settled` learns whether the broker accepted a packet of QoS 1."""
        payload = packet.payload.encode()
        if len(payload) + len(packet.topic.encode()) + _HEADER_BYTES > self._max_bytes:
            self._settle(packet, settled, f"over its limit of {self._max_bytes} bytes")
            return
        properties = None
        if self.v5 and packet.expiry_s:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = packet.expiry_s
        info = self._client.publish(packet.topic, payload, packet.qos, packet.retain, properties)
        if packet.qos:
            self._in_flight[info.mid] = (packet, settled)
        self._check(info.rc)

    def subscribe(self, topics: Iterable[str]) -> None:
        for topic in topics:
            # Under MQTT 5 a retained command keeps its flag even if we hear it live.
            options = SubscribeOptions(qos=1, retainAsPublished=True) if self.v5 else None
            _, mid = self._client.subscribe(topic, 0 if self.v5 else 1, options)
            self._subscribing[mid] = topic

    def exchange(self, timeout_s: float, wake: socket.socket | None = None) -> None:
        """Wait for the broker or for `wake`, then read and write what can be."""
        sock = self._socket()
        buffered = isinstance(sock, ssl.SSLSocket) and sock.pending()
        readable, writable, _ = select.select(
            [sock, wake] if wake else [sock],
            [sock] if self._client.want_write() else [],
            [],
            0 if buffered else timeout_s,
        )
        if buffered or sock in readable:
            self._check(self._client.loop_read())
        if writable:
            self._check(self._client.loop_write())
        self._check(self._client.loop_misc())

    def close(self, cleanly: bool = True) -> None:
        """A clean close tells the broker to drop the will."""
        with suppress(LinkError, OSError):
            if cleanly:
                self._client.disconnect()
            self._socket().close()

    def _socket(self) -> socket.socket:
        sock = self._client.socket()
        if not isinstance(sock, socket.socket):
            raise self._error("has gone")
        return sock

    def _check(self, code: int) -> None:
        if code:
            raise self._error("has gone")

    def _error(self, problem: str) -> LinkError:
        return LinkError(f"the broker at {self._endpoint} {problem}")

    def _settle(self, packet: Packet, settled: Callable[[bool], None] | None, refusal: str) -> None:
        if refusal:
            self.on_refusal(f"the broker refuses {packet.topic} ({refusal}); check its settings")
        if settled:
            settled(not refusal)

    def _connected(self, _client: Any, _data: Any, _flags: Any, reason: Any, limits: Any) -> None:
        self._connack = reason
        self._window = min(self._window, getattr(limits, "ReceiveMaximum", self._window))
        self._max_bytes = getattr(limits, "MaximumPacketSize", self._max_bytes)

    def _acknowledged(self, _client: Any, _data: Any, mid: int, reason: Any, _limits: Any) -> None:
        if mid in self._in_flight:
            self.acknowledged_at = time.monotonic()
            self._settle(*self._in_flight.pop(mid), str(reason) if reason.is_failure else "")

    def _subscribed(self, _client: Any, _data: Any, mid: int, reasons: Any, _limits: Any) -> None:
        topic = self._subscribing.pop(mid, "")
        if reasons[0].is_failure:
            self.on_refusal(f"the broker refuses to send us {topic}; check its access rules")

    def _received(self, _client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        self.on_message(message.topic, bytes(message.payload), message.retain)
