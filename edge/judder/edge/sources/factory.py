"""From a source's config to its driver."""

from judder.edge.broker.endpoint import Endpoint, trial_client_id
from judder.edge.config.sources import SourceConfig
from judder.edge.sources.audio import AudioSource
from judder.edge.sources.base import Ledger, Source
from judder.edge.sources.file import FileSource
from judder.edge.sources.folder import FolderSource
from judder.edge.sources.mqtt import MqttSource
from judder.edge.sources.nidaq import NidaqSource
from judder.edge.sources.raw import RawSource
from judder.edge.sources.serial_port import SerialSource


def make_source(
    config: SourceConfig,
    known_rate_hz: float | None = None,
    channels: int = 1,
    ledger: Ledger | None = None,
    broker: Endpoint | None = None,
    client_id: str = "",
) -> Source:
    """The driver, not yet open.

    `known_rate_hz` is the rate of this source's last block in an earlier run. A sensor with its own
    clock starts from it, so that a restart does not move every line until it is timed again.
    `channels` is how many the machines need. `client_id` is how the broker knows it again.
    """
    match config.type:
        case "file":
            return FileSource(config)
        case "folder":
            return FolderSource(config, ledger, channels)
        case "mqtt":
            assert broker is not None, "the config is refused without one"
            return MqttSource(config, broker, client_id or trial_client_id(), ledger, channels)
        case "serial":
            return SerialSource(config, known_rate_hz)
        case "raw":
            return RawSource(config, known_rate_hz)
        case "audio":
            return AudioSource(config, channels)
        case "nidaq":
            return NidaqSource(config)
