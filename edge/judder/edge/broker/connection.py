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
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from judder.edge.broker.client import BoundedClient
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.pace import Pace
from judder.edge.broker.packets import (
    Answer,
    HangUpError,
    LinkError,
    Packet,
    Received,
    explained,
)

CONNECT_TIMEOUT_S = 5.0
MAX_IN_FLIGHT = 20  # Mosquitto's own default
ANSWER_TIMEOUT_S = 10.0  # ample on a mobile link, and giving up too soon costs only a copy
_HEADER_BYTES = 16


_InFlight = tuple[Packet, Callable[[Answer], None] | None, float]
"""With whom to tell the answer, and until when that is awaited."""


class Connection:
    def __init__(
        self, endpoint: Endpoint, client_id: str, will: Packet | None, v5: bool, kept_s: int = 0
    ) -> None:
        """With `kept_s`, the broker keeps our messages for so long while we are away, and each
        until we `acknowledge` it."""
        self.v5, self._kept_s = v5, kept_s
        self.resumed = False
        """The broker has kept an earlier session of this id."""
        self.refusal: int | None = None
        """The reason code that `open` was refused with."""
        self.retains, self.max_qos, self.window = True, 2, MAX_IN_FLIGHT
        """What the broker offers."""
        self.acknowledged_at = 0.0
        """When the broker last answered a packet, on the monotonic clock."""
        self.on_message: Callable[[Received], None] = lambda message: None
        self.on_refusal: Callable[[str], None] = lambda text: None
        self._endpoint = endpoint
        self._connack: ReasonCode | None = None
        self._farewell: ReasonCode | None = None
        self._max_bytes = 1 << 28
        self._pace = Pace()
        self._in_flight: dict[int, _InFlight] = {}
        self._subscribing: dict[int | None, str] = {}
        self._client = client = BoundedClient(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if v5 else not kept_s,
            manual_ack=bool(kept_s),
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
        client.on_disconnect = self._disconnected
        client.on_publish = self._acknowledged
        client.on_subscribe = self._subscribed
        client.on_message = self._received

    def open(self) -> "Connection":
        config = self._endpoint.config
        session: dict[str, Any] = {}
        if self.v5 and self._kept_s:
            properties = _properties(PacketTypes.CONNECT, SessionExpiryInterval=self._kept_s)
            session = {"clean_start": False, "properties": properties}
        try:
            self._client.connect(*config.address, config.keepalive_s, **session)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None)
            keys = "mqtt.tls" if isinstance(error, ssl.SSLError) else "mqtt.host and mqtt.port"
            raise self._error(f"cannot be reached ({cause or error}); check {keys}") from None
        # Else a small packet waits up to 40 ms for the one before it to be acknowledged.
        self.open_socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        deadline_s, problem = time.monotonic() + CONNECT_TIMEOUT_S, LinkError
        try:
            while self._connack is None and time.monotonic() < deadline_s:
                self.exchange(0.2)
        except LinkError:
            problem = HangUpError
        if self._connack is not None and not self._connack.is_failure:
            return self
        self.close()
        if self._connack is None:
            raise self._error(
                "does not answer; check mqtt.port, mqtt.tls and the broker's log", problem
            )
        self.refusal = self._connack.value
        raise self._error(f"refused us {explained(self._connack)}")

    @property
    def version(self) -> str:
        return "5" if self.v5 else "3.1.1"

    @property
    def shortcoming(self) -> str:
        """What the broker lacks, if anything, and what follows from that."""
        if not self.max_qos:
            return (
                f"the broker at {self._endpoint} allows only QoS 0, so it confirms no alarm and "
                "each stays in the outbox; allow QoS 1 (in Mosquitto, max_qos)"
            )
        if not self.retains:
            return (
                f"the broker at {self._endpoint} retains no messages, so a new subscriber waits "
                "for the next state; allow them (in Mosquitto, retain_available)"
            )
        return ""

    @property
    def idle(self) -> bool:
        """Everything is written and acknowledged."""
        return not self._in_flight and not self._client.want_write()

    def has_room(self, qos: int = 1, paced: bool = False) -> bool:
        window_open = qos == 0 or len(self._in_flight) < self.window
        return self._pace.allows(paced) and window_open and not self._client.want_write()

    def publish(self, packet: Packet, answered: Callable[[Answer], None] | None = None) -> None:
        """A packet whose answer is wanted is an alarm, and counts against the pace."""
        payload = packet.payload.encode()
        if len(payload) + len(packet.topic.encode()) + _HEADER_BYTES > self._max_bytes:
            self._refused(packet, answered, f"over its limit of {self._max_bytes} bytes")
            return
        properties = None
        if self.v5 and packet.expiry_s:
            properties = _properties(PacketTypes.PUBLISH, MessageExpiryInterval=packet.expiry_s)
        qos, retain = min(packet.qos, self.max_qos), packet.retain and self.retains
        info = self._client.publish(packet.topic, payload, qos, retain, properties)
        self._pace.spend(always=answered is not None)
        if qos:
            self._in_flight[info.mid] = (packet, answered, time.monotonic() + ANSWER_TIMEOUT_S)
        elif answered:
            answered(Answer.NEVER)
        self._check(info.rc)

    def acknowledge(self, message: Received) -> None:
        self._check(self._client.ack(message.number, message.qos))

    def keep_bytes(self, count: int) -> None:
        """Hold this much of a message whole. A longer one is cut, somewhere past that."""
        self._client.kept_bytes = count

    def subscribe(self, topics: Iterable[str]) -> None:
        for topic in topics:
            # Under MQTT 5 a retained command keeps its flag even if we hear it live.
            options = SubscribeOptions(qos=1, retainAsPublished=True) if self.v5 else None
            _, mid = self._client.subscribe(topic, 0 if self.v5 else 1, options)
            self._subscribing[mid] = topic

    def exchange(self, timeout_s: float, wake: socket.socket | None = None) -> None:
        """Wait for the broker or for `wake`, then read and write what can be."""
        sock = self.open_socket()
        buffered = isinstance(sock, ssl.SSLSocket) and sock.pending()
        readable, writable, _ = select.select(
            [sock, wake] if wake else [sock],
            [sock] if self._client.want_write() else [],
            [],
            0 if buffered else self._pace.limit(timeout_s),
        )
        if buffered or sock in readable:
            self._check(self._client.loop_read())
        if writable:
            self._check(self._client.loop_write())
        self._check(self._client.loop_misc())
        if not (buffered or sock in readable):
            self._give_up_waiting()

    def close(self, cleanly: bool = True) -> None:
        """A clean close tells the broker to drop the will."""
        with suppress(LinkError, OSError):
            if cleanly:
                self._client.disconnect()
            self.open_socket().close()

    def _give_up_waiting(self) -> None:
        """Else what a broker has discarded would fill the window, and block all that follows."""
        now_s = time.monotonic()
        for mid in [mid for mid, (*_, until_s) in self._in_flight.items() if until_s < now_s]:
            _, answered, _ = self._in_flight.pop(mid)
            self._pace.be_cautious()
            self.on_refusal(
                f"the broker at {self._endpoint} leaves messages unacknowledged; check its load, "
                "its rate limit and its access rules"
            )
            if answered:
                answered(Answer.NONE)

    def open_socket(self) -> socket.socket:
        sock = self._client.socket()
        if not isinstance(sock, socket.socket):
            raise self._gone()
        return sock

    def _check(self, code: int) -> None:
        if code:
            raise self._gone()

    def _gone(self) -> LinkError:
        if self._farewell is None:
            return self._error("has gone", HangUpError)
        return self._error(f"has disconnected us {explained(self._farewell)}")

    def _error(self, problem: str, kind: type[LinkError] = LinkError) -> LinkError:
        return kind(f"the broker at {self._endpoint} {problem}")

    def _refused(self, packet: Packet, answered: Callable[[Answer], None] | None, why: str) -> None:
        self.on_refusal(f"the broker refuses {packet.topic} ({why}); check its settings")
        if answered:
            answered(Answer.REFUSED)

    def _connected(self, _client: Any, _data: Any, flags: Any, reason: Any, limits: Any) -> None:
        self._connack, self.resumed = reason, flags.session_present
        self.window = min(self.window, getattr(limits, "ReceiveMaximum", self.window))
        self._max_bytes = getattr(limits, "MaximumPacketSize", self._max_bytes)
        self.retains = bool(getattr(limits, "RetainAvailable", True))
        self.max_qos = getattr(limits, "MaximumQoS", 2)

    def _disconnected(self, _client: Any, _data: Any, flags: Any, reason: Any, _more: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._farewell = reason

    def _acknowledged(self, _client: Any, _data: Any, mid: int, reason: Any, _limits: Any) -> None:
        if mid in self._in_flight:
            self.acknowledged_at = time.monotonic()
            packet, answered, _ = self._in_flight.pop(mid)
            if reason.is_failure:
                self._refused(packet, answered, str(reason))
            elif answered:
                answered(Answer.ACCEPTED)

    def _subscribed(self, _client: Any, _data: Any, mid: int, reasons: Any, _limits: Any) -> None:
        topic = self._subscribing.pop(mid, "")
        if reasons[0].is_failure:
            self.on_refusal(f"the broker refuses to send us {topic}; check its access rules")

    def _received(self, _client: Any, _data: Any, m: paho.MQTTMessage) -> None:
        self.on_message(Received(m.topic, bytes(m.payload), m.retain, m.qos, m.mid, bool(m.dup)))


def _properties(packet_type: int, **values: int) -> Properties:
    properties = Properties(packet_type)  # type: ignore[no-untyped-call]
    for name, value in values.items():
        setattr(properties, name, value)
    return properties
