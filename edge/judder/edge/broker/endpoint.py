"""The site's broker, and who we are to it."""

import uuid
import zlib

from judder.edge.broker.tls import tls_context
from judder.edge.config.network import MqttConfig


def own_client_id(uid: str, name: str) -> str:
    """Unique to a state folder and a name, within the 23 characters that every broker takes."""
    return f"judder-{uid}{zlib.crc32(name.encode()):08x}"


def trial_client_id() -> str:
    """One that evicts nobody."""
    return f"judder-check-{uuid.uuid4().hex[:8]}"


class Endpoint:
    """A broker and our credentials. Building it reads them, so that a mistake shows at once."""

    def __init__(self, config: MqttConfig) -> None:
        self.config = config
        self.password = config.read_password()
        self.tls = tls_context(config.tls) if config.tls else None
        files = config.tls.model_dump().values() if config.tls else ()
        self.settings = (config, self.password, [file.read_bytes() for file in files if file])
        """Differs when a reload must connect afresh, as after a renewed certificate."""

    def __str__(self) -> str:
        return "{}:{}".format(*self.config.address)
