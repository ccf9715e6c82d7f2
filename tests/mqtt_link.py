"""judder's link to a broker, with no daemon around it."""

from contextlib import contextmanager

from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.packets import Packet
from judder.edge.config.network import MqttConfig
from judder.edge.outputs.mqtt.link import Link


@contextmanager
def link_to(broker, store, **settings):
    """Yields the link and the troubles that it has reported."""
    troubles = []
    link = Link(
        Endpoint(MqttConfig(port=broker.port, **settings)),
        "test",
        store.outbox.cursor("mqtt"),
        lambda: Packet("will", ""),
        lambda *_: None,
        troubles.append,
    )
    try:
        yield link, troubles
    finally:
        link.close(0.2)
