"""The config as a whole, and how its sections must fit together."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Self
from unicodedata import category

from pydantic import AfterValidator, Field, model_validator

from judder.core.errors import JudderError
from judder.edge.config.machine import SCALE_KEYS, MachineConfig, Tacho, Topic
from judder.edge.config.network import (
    ModbusConfig,
    MqttConfig,
    NotifyConfig,
    OpcUaConfig,
    PageConfig,
    plain_topic,
)
from judder.edge.config.section import ConfigPath, Section, Switch
from judder.edge.config.sources import SourceConfig

MAX_NAME_CHARS = 64


def safe_name(name: str) -> str:
    # `\w` leaves out the accents and vowel signs that follow a letter, as in Hindi and Thai.
    letters = "".join(c for i, c in enumerate(name) if not (i and category(c).startswith("M")))
    if not re.fullmatch(r"\w([\w .-]*\w)?", letters) or len(name) > MAX_NAME_CHARS:
        raise ValueError(
            f"the name {name[:MAX_NAME_CHARS]!r} cannot stand in an MQTT topic; use up to "
            f"{MAX_NAME_CHARS} letters, digits and _, with - . or a space between them"
        )
    return name


Name = Annotated[str, AfterValidator(safe_name)]


class StorageConfig(Section):
    quota_mb: float = Field(2000.0, ge=1)
    """Past this size of the state folder, the oldest waveforms of closed alarms go."""
    min_free_mb: float = Field(100.0, ge=0)
    """With less free disk than this, trends pause and the instrument reads `maintenance`."""
    trend_days: int = Field(3650, ge=1)
    """How many days of daily trends and spectra are kept."""


class SiteConfig(Section):
    site: Name
    """The site's name in every topic. Give each daemon its own."""
    state_dir: ConfigPath = Field(Path("state"), validate_default=True)
    """The folder for alarms, baselines, trends and captures."""
    model: ConfigPath | None = None
    """An `.onnx` file from `judder-train`; by default the built-in model."""
    processes: int | None = Field(None, ge=1, le=64)
    """How many share the analysis; by default as the number of points and cores suggests."""
    mqtt: MqttConfig | None = None
    """The broker. Without it nothing is published."""
    notify: list[NotifyConfig] = Field(default_factory=list, max_length=50)
    """Who gets a message when an alarm is raised, grows or clears."""
    modbus: Annotated[ModbusConfig | None, Switch] = None
    """`true`, or the keys below, for a read-only Modbus TCP server."""
    opcua: Annotated[OpcUaConfig | None, Switch] = None
    """`true`, or the keys below, for a read-only OPC UA server."""
    page: Annotated[PageConfig | None, Switch] = None
    """`true`, or the keys below. Without it no page is served."""
    storage: StorageConfig = StorageConfig()
    """Limits on the state folder."""
    sources: dict[Name, SourceConfig] = Field(min_length=1)
    """Sensors and files, by name."""
    machines: dict[Name, MachineConfig] = Field(min_length=1)
    """Machines, by name."""

    @model_validator(mode="after")
    def _ports_differ(self) -> Self:
        servers = {"page": self.page, "modbus": self.modbus, "opcua": self.opcua}
        taken: dict[int, str] = {}
        for key, server in servers.items():
            if server and taken.setdefault(server.port, key) != key:
                raise ValueError(f"{key}.port: is {taken[server.port]}.port too; give each its own")
        return self

    @model_validator(mode="after")
    def _machines_fit(self) -> Self:
        for name, machine in self.machines.items():
            for point in machine.points:
                _under(f"machines.{name}.points", safe_name, point)
            for shaft, described in machine.shafts.items():
                for part in (shaft, *described.bearings):
                    _under(f"machines.{name}.shafts", safe_name, part)
            for key, topic in controller_topics(machine).items():
                _under(f"machines.{name}.{key}.topic", plain_topic, topic.topic)
                if self.mqtt is None:
                    raise ValueError(f"machines.{name}.{key}: a topic needs a broker; add `mqtt:`")
            for key, (source, _) in inputs(machine).items():
                if source not in self.sources:
                    raise ValueError(
                        f"machines.{name}.{key}.source: no source is called {source!r}; "
                        f"use {' or '.join(self.sources)}"
                    )
        check_channels(self, {name: source.channel_count for name, source in self.sources.items()})
        return self

    @model_validator(mode="after")
    def _sources_have_a_broker(self) -> Self:
        for name, source in self.used_sources.items():
            if source.type == "mqtt" and self.mqtt is None:
                raise ValueError(f"sources.{name}: a topic needs a broker; add `mqtt:`")
        return self

    @model_validator(mode="after")
    def _only_accelerometers_are_powered(self) -> Self:
        machines = self.machines.values()
        others = {used for machine in machines for used in inputs(machine).values()}
        others -= {(p.source, p.channel) for machine in machines for p in machine.points.values()}
        for name, source in self.sources.items():
            if source.type == "nidaq":
                self.sources[name] = source.unpowered({i for at, i in others if at == name})
        return self

    @model_validator(mode="after")
    def _support_shares_the_sources_unit(self) -> Self:
        """A support file of the same kind as its source's files comes from the same logger."""
        for machine in self.machines.values():
            for i, entry in enumerate(machine.support):
                point = machine.points[entry.point or next(iter(machine.points))]
                source = self.sources[point.source]
                file = entry.files[0]
                alike = (source.type == "file" and source.paths[0].suffix == file.suffix) or (
                    source.type == "folder"
                    and (Path(source.pattern).suffix == file.suffix or source.path in file.parents)
                )
                if alike and not entry.model_fields_set & SCALE_KEYS:
                    shared = source.model_dump(include=SCALE_KEYS)
                    machine.support[i] = entry.model_copy(update=shared)
        return self

    def model_of(self, machine: str) -> Path | None:
        """None is the built-in one."""
        return self.machines[machine].model or self.model

    @property
    def prefix(self) -> str:
        return (self.mqtt or MqttConfig()).prefix

    @property
    def used_sources(self) -> dict[str, SourceConfig]:
        used = {source for m in self.machines.values() for source, _ in inputs(m).values()}
        return {name: source for name, source in self.sources.items() if name in used}


def _under(key: str, check: Callable[[str], str], value: str) -> None:
    try:
        check(value)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def check_channels(config: SiteConfig, counts: Mapping[str, int | None]) -> None:
    """`counts` says how many channels each source has, as far as that is known."""
    for name, machine in config.machines.items():
        for key, (source, channel) in inputs(machine).items():
            if (count := counts.get(source)) is not None and channel >= count:
                choice = "0" if count == 1 else f"0 to {count - 1}"
                raise JudderError(
                    f"machines.{name}.{key}.channel: {source} has no channel {channel}; "
                    f"use {choice}"
                )


def inputs(machine: MachineConfig) -> dict[str, tuple[str, int]]:
    """The source and channel of each point, thermometer and tacho, by key within the machine."""
    found = {f"points.{name}": (p.source, p.channel) for name, p in machine.points.items()}
    for name, point in machine.points.items():
        if point.temperature and point.temperature.channel is not None:
            found[temperature_key(name)] = (point.source, point.temperature.channel)
    if isinstance(machine.rpm, Tacho):
        found["rpm"] = (machine.rpm.source, machine.rpm.channel)
    return found


def controller_topics(machine: MachineConfig) -> dict[str, Topic]:
    """By their key within the machine."""
    values = {"rpm": machine.rpm, "running": machine.running, "load": machine.load}
    for name, point in machine.points.items():
        if (heat := point.temperature) and heat.topic:
            values[temperature_key(name)] = Topic(
                **heat.model_dump(include=set(Topic.model_fields))
            )
    return {key: value for key, value in values.items() if isinstance(value, Topic)}


def temperature_key(point: str) -> str:
    return f"points.{point}.temperature"
