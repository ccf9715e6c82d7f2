"""judder's messages as MQTT packets, and the broker as a place to send them."""

import json
import uuid
import zlib

from judder.core.errors import JudderError
from judder.edge.broker.connection import Endpoint
from judder.edge.broker.packets import Packet
from judder.edge.config.network import MqttConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import (
    VALID_S,
    Message,
    NoticeMessage,
    OpenAlarmMessage,
    StateMessage,
    StatusMessage,
    TelemetryMessage,
    now_ms,
)
from judder.edge.outputs.base import Services
from judder.edge.outputs.mqtt.homeassistant import discovery
from judder.edge.outputs.mqtt.link import Link
from judder.edge.store.outbox import MQTT


def packet_for(message: Message, prefix: str) -> Packet:
    expires = isinstance(message, StateMessage | OpenAlarmMessage)
    return Packet(
        message.topic(prefix),
        message.model_dump_json(),
        qos=0 if isinstance(message, TelemetryMessage) else 1,
        retain=expires or isinstance(message, StatusMessage),
        expiry_s=VALID_S if expires else 0,
    )


class Broker:
    name = MQTT

    def __init__(self, config: MqttConfig) -> None:
        self._endpoint = Endpoint(config)
        self.settings = self._endpoint.settings

    def check(self, config: SiteConfig, daemon_runs: bool) -> str:
        """With a will like the daemon's, which is dropped unsent, and a notice to acknowledge."""
        will = StatusMessage(ts=now_ms(), site=config.site, status="lost", version="")
        notice = NoticeMessage(
            ts=now_ms(), site=config.site, text="`judder check` tries the broker"
        )
        refusals: list[str] = []
        connection = self._endpoint.connect(
            f"judder-check-{uuid.uuid4().hex[:8]}", packet_for(will, config.prefix)
        )
        try:
            connection.on_refusal = refusals.append
            connection.publish(packet_for(notice, config.prefix))
            while not connection.idle:
                connection.exchange(0.2)
        finally:
            connection.close()
        if refusals or not connection.acknowledges:
            raise JudderError(refusals[0] if refusals else connection.shortcoming)
        found = f"broker {self._endpoint}: MQTT {connection.version}"
        return f"{found}\nwarning: {connection.shortcoming}" if connection.shortcoming else found

    def open(self, config: SiteConfig, services: Services) -> "MqttOutput":
        output = MqttOutput(self._endpoint, services)
        output.configure(config)
        return output


class MqttOutput:
    def __init__(self, endpoint: Endpoint, services: Services) -> None:
        self._services, self._prefix = services, endpoint.config.prefix
        self._entities: set[str] = set()
        # With the site's name, or computers that were set up from one disk image would share it.
        own_id = f"judder-{services.store.db.uid}{zlib.crc32(services.store.site.encode()):08x}"
        self._link = Link(
            endpoint,
            endpoint.config.client_id or own_id,
            services.store.outbox.cursor(MQTT),
            lambda: packet_for(services.last_will(), self._prefix),
            services.receive,
            services.report,
        )

    def configure(self, config: SiteConfig) -> None:
        self._link.subscribe(self._services.topics())
        entities = discovery(config) if config.mqtt and config.mqtt.home_assistant else {}
        for topic in self._entities - entities.keys():
            self._link.send(Packet(topic, "", retain=True))  # which removes the entity
        for topic, entity in entities.items():
            self._link.send(Packet(topic, json.dumps(entity), retain=True))
        self._entities = set(entities)

    def publish(self, message: Message) -> None:
        self._link.send(packet_for(message, self._prefix))

    def deliver(self) -> None:
        self._link.send_outbox()

    def close(self, patience_s: float) -> None:
        self._link.close(patience_s)
