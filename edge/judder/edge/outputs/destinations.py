"""The outputs that a config asks for."""

from judder.edge.config.site import SiteConfig
from judder.edge.outputs.base import Destination
from judder.edge.outputs.mqtt.output import Broker


def destinations(config: SiteConfig) -> list[Destination]:
    """Raises JudderError if one could never work."""
    found: list[Destination] = [Broker(config.mqtt)] if config.mqtt else []
    return found
