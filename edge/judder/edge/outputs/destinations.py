"""The outputs that a config asks for. A library is loaded only for a site that uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from judder.core.errors import JudderError
from judder.edge.config.site import SiteConfig
from judder.edge.outputs.base import Destination
from judder.edge.outputs.mqtt.output import Broker
from judder.edge.outputs.servers.output import Port


def destinations(config: SiteConfig) -> list[Destination]:
    """Raises JudderError if one could never work."""
    found: list[Destination] = [Broker(config.mqtt)] if config.mqtt else []
    for i, entry in enumerate(config.notify):
        with _from_extra("notify"):
            from judder.edge.outputs.notify.output import Recipient
        recipient = Recipient(f"notify[{i}]", entry)
        if any(other.name == recipient.name for other in found):
            raise JudderError(f"notify[{i}]: this URL is given twice; remove one")
        found.append(recipient)
    if config.modbus:
        with _from_extra("modbus"):
            from judder.edge.outputs.servers.modbus import ModbusServer
        found.append(Port("modbus", config.modbus, ModbusServer))
    if config.opcua:
        with _from_extra("opcua"):
            from judder.edge.outputs.servers.opcua import OpcUaServer
        found.append(Port("opcua", config.opcua, OpcUaServer))
    return found


@contextmanager
def _from_extra(key: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise JudderError(
            f"{key}: cannot load {error.name}; install judder with its extra `plant`"
        ) from None
