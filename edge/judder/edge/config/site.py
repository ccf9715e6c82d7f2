"""The config as a whole, and its site-wide sections."""

import os
import re
from collections.abc import Callable, Mapping
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from judder.core.errors import JudderError
from judder.edge.config.machine import MachineConfig, Tacho, Topic
from judder.edge.config.section import ConfigPath, Section
from judder.edge.config.sources import SourceConfig

MAX_NAME_CHARS = 64


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"\w([\w .-]*\w)?", name) or len(name) > MAX_NAME_CHARS:
        raise ValueError(
            f"the name {name[:MAX_NAME_CHARS]!r} cannot stand in an MQTT topic; use up to "
            f"{MAX_NAME_CHARS} letters, digits and _, with - . or a space between them"
        )
    return name


def _plain_topic(topic: str) -> str:
    if not topic.isprintable() or re.search(r"[+#]|^\$|^$", topic):
        raise ValueError("name one topic, with no + or # and no leading $")
    return topic


Name = Annotated[str, AfterValidator(_safe_name)]
Port = Annotated[int, Field(ge=1, le=65535)]
Host = Annotated[str, Field(pattern=r"^[\w.:%-]+$", max_length=253)]


def _secret(key: str, file: Path | None, variable: str | None) -> str | None:
    if variable is not None:
        if not os.environ.get(variable):
            raise JudderError(f"{key}_env: the variable {variable} is not set; set it for judder")
        return os.environ[variable]
    if file is None:
        return None
    try:
        secret = file.read_text("utf-8-sig").strip("\r\n")
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise JudderError(f"{key}_file: cannot read {file}: {cause}") from None
    if not secret:
        raise JudderError(f"{key}_file: {file} is empty; write the secret into it")
    return secret


class TlsConfig(Section):
    ca_file: ConfigPath | None = None
    """The authority that signed the broker's certificate; by default, the system's."""
    cert_file: ConfigPath | None = None
    """A client certificate."""
    key_file: ConfigPath | None = None
    """Its private key, with no passphrase."""

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs its cert_file")
        return self


def _switch(value: object) -> object:
    return ({} if value else None) if isinstance(value, bool) else value


def _protocol_word(value: object) -> object:
    return {"5.0": "5", "311": "3.1.1"}.get(str(value), str(value))


class MqttConfig(Section):
    host: Host = "127.0.0.1"
    """The broker's name or address."""
    port: Port | None = None
    """By default 1883, or 8883 with `tls`."""
    protocol: Annotated[Literal["auto", "5", "3.1.1"], BeforeValidator(_protocol_word)] = "auto"
    """`auto` is MQTT 5, or 3.1.1 if the broker refuses that."""
    prefix: Annotated[str, AfterValidator(lambda p: _plain_topic(p.strip("/")))] = "judder"
    """What every topic starts with."""
    client_id: str | None = None
    """By default one that is unique to the state folder."""
    keepalive_s: int = Field(15, ge=1, le=3600)
    """A frozen broker is noticed after twice this long."""
    username: str | None = None
    """For a broker that asks for one."""
    password: SecretStr | None = None
    """Prefer `password_file`, which keeps the secret out of the config."""
    password_file: ConfigPath | None = None
    """A file that holds the password."""
    password_env: str | None = None
    """An environment variable that holds the password."""
    tls: Annotated[TlsConfig | None, BeforeValidator(_switch)] = None
    """`true`, or the files below. The broker's certificate and name are always checked."""
    commands: bool = False
    """Obey `<machine>/command`. Let only trusted clients write to that topic."""
    home_assistant: bool = False
    """Publish Home Assistant's discovery messages."""

    @model_validator(mode="after")
    def _one_password(self) -> Self:
        given = sum(w is not None for w in (self.password, self.password_file, self.password_env))
        if given > 1:
            raise ValueError("give only one of password, password_file and password_env")
        if given and self.username is None:
            raise ValueError("a password needs a username")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (1883 if self.tls is None else 8883)

    def read_password(self) -> str | None:
        if self.password is not None:
            return self.password.get_secret_value()
        return _secret("mqtt.password", self.password_file, self.password_env)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class PageConfig(Section):
    host: Host = "127.0.0.1"
    """The address to listen on. Any but loopback needs a token."""
    port: Port = 8472
    """The port to listen on."""
    names: list[Host] = Field(default_factory=list)
    """Other names that browsers use for this computer, such as a proxy's. They need a token."""
    token_file: ConfigPath | None = None
    """A file that holds the token."""
    token_env: str | None = None
    """An environment variable that holds the token."""

    @model_validator(mode="after")
    def _one_token(self) -> Self:
        if self.token_file and self.token_env:
            raise ValueError("give only one of token_file and token_env")
        if (self.names or not _is_loopback(self.host)) and not (self.token_file or self.token_env):
            what = "a page with `names`" if self.names else f"the host {self.host}"
            raise ValueError(f"{what} is open to others, and needs a token; add token_file")
        return self

    def read_token(self) -> str | None:
        return _secret("page.token", self.token_file, self.token_env)


class StorageConfig(Section):
    quota_mb: float = Field(2000.0, ge=1)
    """Past this size of the state folder, the oldest waveforms of closed alarms go."""
    min_free_mb: float = Field(100.0, ge=0)
    """With less free disk than this, trends pause and the instrument reads `maintenance`."""
    trend_days: int = Field(3650, ge=1)
    """How many days of the daily trend are kept."""


class SiteConfig(Section):
    site: Name
    """The site's name in every topic. Give each daemon its own."""
    state_dir: ConfigPath = Field(Path("state"), validate_default=True)
    """The folder for alarms, baselines, trends and captures."""
    model: ConfigPath | None = None
    """An `.onnx` file from `judder-train`; by default the built-in model."""
    mqtt: MqttConfig | None = None
    """The broker. Without it nothing is sent."""
    page: Annotated[PageConfig | None, BeforeValidator(_switch)] = None
    """`true`, or the keys below. Without it no page is served."""
    storage: StorageConfig = StorageConfig()
    """Limits on the state folder."""
    sources: dict[Name, SourceConfig] = Field(min_length=1)
    """Sensors and files, by name."""
    machines: dict[Name, MachineConfig] = Field(min_length=1)
    """Machines, by name."""

    @model_validator(mode="after")
    def _machines_fit(self) -> Self:
        for name, machine in self.machines.items():
            for point in machine.points:
                _under(f"machines.{name}.points", _safe_name, point)
            for key, topic in controller_topics(machine).items():
                _under(f"machines.{name}.{key}.topic", _plain_topic, topic.topic)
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
    def _support_shares_the_sources_unit(self) -> Self:
        """A support file of the same kind as a replayed one comes from the same logger."""
        for machine in self.machines.values():
            for i, entry in enumerate(machine.support):
                source = self.sources[
                    machine.points[entry.point or next(iter(machine.points))].source
                ]
                if entry.unit or entry.sensitivity_mv_per_g or source.type != "file":
                    continue
                if source.paths[0].suffix == entry.files[0].suffix:
                    shared = source.model_dump(include={"unit", "sensitivity_mv_per_g"})
                    machine.support[i] = entry.model_copy(update=shared)
        return self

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
    """The source and channel of each point and of the tacho, by their key within the machine."""
    found = {f"points.{name}": (p.source, p.channel) for name, p in machine.points.items()}
    if isinstance(machine.rpm, Tacho):
        found["rpm"] = (machine.rpm.source, machine.rpm.channel)
    return found


def controller_topics(machine: MachineConfig) -> dict[str, Topic]:
    """By the name of the value that each gives."""
    values = {"rpm": machine.rpm, "running": machine.running, "load": machine.load}
    return {key: value for key, value in values.items() if isinstance(value, Topic)}
