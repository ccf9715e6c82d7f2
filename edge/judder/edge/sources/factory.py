"""From a source's config to its driver."""

from judder.edge.config.sources import FileSourceConfig, SerialSourceConfig, SourceConfig
from judder.edge.sources.base import Source
from judder.edge.sources.file import FileSource
from judder.edge.sources.nidaq import NidaqSource
from judder.edge.sources.serial_port import SerialSource


def make_source(config: SourceConfig) -> Source:
    """The driver, not yet open."""
    if isinstance(config, FileSourceConfig):
        return FileSource(config)
    if isinstance(config, SerialSourceConfig):
        return SerialSource(config)
    return NidaqSource(config)
