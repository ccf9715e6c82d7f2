"""From a source's config to its driver."""

from judder.edge.config.sources import FileSourceConfig, SerialSourceConfig, SourceConfig
from judder.edge.sources.base import Source
from judder.edge.sources.file import FileSource
from judder.edge.sources.nidaq import NidaqSource
from judder.edge.sources.serial_port import SerialSource


def make_source(config: SourceConfig, known_rate_hz: float | None = None) -> Source:
    """The driver, not yet open.

    `known_rate_hz` is the rate of this source's last block in an earlier run. A serial source
    starts from it, so that a restart does not move every line until the rate is measured again.
    """
    if isinstance(config, FileSourceConfig):
        return FileSource(config)
    if isinstance(config, SerialSourceConfig):
        return SerialSource(config, known_rate_hz)
    return NidaqSource(config)
