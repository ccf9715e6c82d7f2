"""Sources of whole records: replayed files, a watched folder and an MQTT topic."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PositiveFloat,
    field_validator,
    model_validator,
)

from judder.core.recordings import ReadOptions
from judder.edge.config.network import plain_topic
from judder.edge.config.section import ConfigPath
from judder.edge.config.sources.sample_type import SampleText
from judder.edge.config.sources.sensor import MAX_CHANNELS, OneOrMore, ScaledConfig


class _RecordedConfig(ScaledConfig):
    rate_hz: PositiveFloat | None = None
    """The sample rate, where the data states none or a wrong one."""
    channels: Annotated[tuple[str, ...], OneOrMore] = ()
    """The channels to read, by name or index. By default, all but time columns."""

    @property
    def channel_count(self) -> int | None:
        return len(self.channels) or None

    @property
    def read_options(self) -> ReadOptions:
        options = self.model_dump(include=set(ReadOptions.__dataclass_fields__))
        return ReadOptions(**options, count=None, companions=True)


class FileSourceConfig(_RecordedConfig):
    """Recordings, replayed in order."""

    type: Literal["file"] = "file"
    """`file`."""
    paths: Annotated[tuple[ConfigPath, ...], OneOrMore, Field(min_length=1)]
    """The recordings, relative to the config file."""
    speed: Literal["max"] | PositiveFloat = "max"
    """`max`, or a multiple of real time."""
    every_s: Annotated[float, Field(ge=1)] | None = None
    """Makes each file a separate snapshot: file k starts at k times this many seconds."""

    @field_validator("speed", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError("write max, or a multiple of real time above 0") from None


class SnapshotConfig(_RecordedConfig):
    """A source that delivers a short record now and then, for ever."""

    every_s: PositiveFloat | None = None
    """The usual time from one snapshot to the next. By default it is learned."""


class FolderSourceConfig(SnapshotConfig):
    """A folder in which each new file is a snapshot."""

    type: Literal["folder"] = "folder"
    """`folder`."""
    path: ConfigPath
    """The folder. judder only reads it."""
    pattern: Annotated[str, Field(min_length=1)] = "*"
    """Which files to take, such as `pump1_*.csv`, or `**/*.wav` to look in subfolders too."""
    order: Literal["time", "name"] = "time"
    """Waiting files are taken by their modification time, or by name."""
    quiet_s: Annotated[float, Field(ge=0, le=3600)] = 3.0
    """How long a file must stay unchanged before it counts as written."""

    @field_validator("pattern")
    @classmethod
    def _within_the_folder(cls, pattern: str) -> str:
        parts = pattern.split("/")
        if {"", ".", ".."} & set(parts) or parts[-1] == "**":
            raise ValueError("give a pattern of files within the folder, such as *.csv")
        if any("**" in part and part != "**" for part in parts):
            raise ValueError("** stands for folders, as in **/*.csv")
        return pattern


class MqttSourceConfig(SnapshotConfig):
    """A topic on the site's broker, on which each message is a snapshot."""

    type: Literal["mqtt"] = "mqtt"
    """`mqtt`."""
    topic: Annotated[str, Field(min_length=1)]
    """The topic. It has no wildcard, but for `+` with `parts`."""
    channels: Annotated[tuple[str, ...], OneOrMore, Field(max_length=MAX_CHANNELS)] = ()
    """The fields that hold the samples, such as `data.x`. By default the message is one array."""
    where: dict[str, str] = Field(default_factory=dict)
    """Fields and the values that they must have, where several sensors share the topic."""
    max_mb: Annotated[float, Field(gt=0, le=50)] = 10.0
    """A larger snapshot is refused."""
    sample: SampleText | None = None
    """For binary messages, one value's type, such as `<i2`. `channels` then names the axes."""
    parts: Literal["count_down"] | None = None
    """A snapshot is several messages, which the topic's last level numbers down to 0."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        levels = self.topic.split("/")
        if self.parts and levels[-1] != "+":
            raise ValueError("with `parts`, end the topic in /+, which stands for a part's number")
        try:
            plain_topic("/".join("0" if self.parts and one == "+" else one for one in levels))
        except ValueError as error:
            raise ValueError(f"topic: {error}") from None
        if self.sample and self.where:
            raise ValueError("a binary message has no fields; remove `where`, or `sample`")
        if self.sample and not self.rate_hz:
            raise ValueError("a binary message states no sample rate; give rate_hz")
        return self

    @property
    def max_bytes(self) -> int:
        return round(self.max_mb * 1e6)

    @property
    def channel_count(self) -> int | None:
        return len(self.channels) or 1
