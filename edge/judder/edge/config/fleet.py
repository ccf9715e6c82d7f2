"""The config of `judder fleet`."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from judder.edge.config.network import MqttConfig, PageConfig
from judder.edge.config.section import ConfigPath, Section
from judder.edge.config.site import Name

FLEET_PORT = 8473  # beside a site's page, if both run on one computer


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://")):
        raise ValueError("give the address of the site's page, such as http://pumps.example:8472")
    return url.rstrip("/")


Link = Annotated[str, AfterValidator(_web_address)]


class FleetPageConfig(PageConfig):
    port: int = Field(FLEET_PORT, ge=1, le=65535)
    """The port to listen on."""


class FleetConfig(Section):
    mqtt: MqttConfig = MqttConfig()
    """The broker that the sites send to."""
    page: FleetPageConfig = FleetPageConfig()
    """As for a site, with the same rules of access."""
    sites: dict[Name, Link | None] = Field(default_factory=dict)
    """Sites that must be there, each with the address of its page, if it has one."""
    link: Link | None = None
    """The address of every other site's page, with `{site}` for its name."""
    state_dir: ConfigPath = Field(Path("fleet-state"), validate_default=True)
    """The folder for the alarms that it has heard, which its report lists."""
