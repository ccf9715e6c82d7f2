"""The `sources:` section: where samples come from."""

from typing import Annotated

from pydantic import Field

from judder.edge.config.sources.nidaq import NidaqSourceConfig
from judder.edge.config.sources.recorded import (
    FileSourceConfig,
    FolderSourceConfig,
    MqttSourceConfig,
    SnapshotConfig,
)
from judder.edge.config.sources.streams import (
    AudioSourceConfig,
    ClockedConfig,
    RawSourceConfig,
    SerialSourceConfig,
)

__all__ = [
    "AudioSourceConfig",
    "ClockedConfig",
    "FileSourceConfig",
    "FolderSourceConfig",
    "MqttSourceConfig",
    "NidaqSourceConfig",
    "RawSourceConfig",
    "SerialSourceConfig",
    "SnapshotConfig",
    "SourceConfig",
]

SourceConfig = Annotated[
    FileSourceConfig
    | FolderSourceConfig
    | MqttSourceConfig
    | SerialSourceConfig
    | RawSourceConfig
    | AudioSourceConfig
    | NidaqSourceConfig,
    Field(discriminator="type"),
]
