"""The broker as a place to send judder's messages."""

import json

from judder.edge.broker.endpoint import Endpoint, own_client_id
from judder.edge.broker.packets import Packet
from judder.edge.config.network import MqttConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import Message
from judder.edge.outputs.base import Services
from judder.edge.outputs.mqtt.homeassistant import discovery
from judder.edge.outputs.mqtt.link import Link
from judder.edge.outputs.mqtt.packets import packet_for
from judder.edge.outputs.mqtt.trial import try_broker
from judder.edge.store.outbox import MQTT


class Broker:
    name = MQTT

    def __init__(self, config: MqttConfig) -> None:
        self._endpoint = Endpoint(config)
        self.settings = self._endpoint.settings

    def check(self, config: SiteConfig, daemon_runs: bool) -> str:
        return try_broker(self._endpoint, config, daemon_runs)

    def open(self, config: SiteConfig, services: Services) -> "MqttOutput":
        output = MqttOutput(self._endpoint, services)
        output.configure(config)
        return output


class MqttOutput:
    def __init__(self, endpoint: Endpoint, services: Services) -> None:
        self._services, self._prefix = services, endpoint.config.prefix
        self._entities: set[str] = set()
        # With the site's name, or computers that were set up from one disk image would share it.
        own_id = own_client_id(services.store.db.uid, services.store.site)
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
