"""Where judder meets the network, and with which secrets: the outputs and the page."""

import os
import re
import socket
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from judder.core.errors import JudderError
from judder.edge.config.section import ConfigPath, Section, Switch

Port = Annotated[int, Field(ge=1, le=65535)]
Host = Annotated[str, Field(pattern=r"^[\w.:%-]+$", max_length=253)]


def plain_topic(topic: str) -> str:
    if not topic.isprintable() or re.search(r"[+#]|^\$|^$", topic):
        raise ValueError("name one topic, with no + or # and no leading $")
    return topic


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


def _protocol_word(value: object) -> object:
    return {"5.0": "5", "311": "3.1.1"}.get(str(value), str(value))


class MqttConfig(Section):
    host: Host = "127.0.0.1"
    """The broker's name or address."""
    port: Port | None = None
    """By default 1883, or 8883 with `tls`."""
    protocol: Annotated[Literal["auto", "5", "3.1.1"], BeforeValidator(_protocol_word)] = "auto"
    """`auto` is MQTT 5, or 3.1.1 if the broker refuses that."""
    prefix: Annotated[str, AfterValidator(lambda p: plain_topic(p.strip("/")))] = "judder"
    """What every topic starts with."""
    client_id: str | None = None
    """By default one that is unique to the site and its state folder."""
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
    tls: Annotated[TlsConfig | None, Switch] = None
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


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError("give an address that starts with http:// or https://")
    return f"{url.rstrip('/')}/"


class NotifyConfig(Section):
    url: SecretStr | None = None
    """An Apprise URL. Prefer `url_file` for one that holds a secret."""
    url_file: ConfigPath | None = None
    """A file that holds the URL."""
    url_env: str | None = None
    """An environment variable that holds the URL."""
    priority: Literal["watch", "plan", "urgent"] = "watch"
    """The least that is sent. A failed sensor counts as `plan`."""
    link: Annotated[str, AfterValidator(_web_address)] | None = None
    """The page's address as the reader reaches it; by default from `page`."""

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if sum(way is not None for way in (self.url, self.url_file, self.url_env)) != 1:
            raise ValueError("give one of url, url_file and url_env")
        return self

    def read_url(self, key: str) -> str:
        if self.url is not None:
            return self.url.get_secret_value().strip()
        return str(_secret(f"{key}.url", self.url_file, self.url_env)).strip()


class ServerConfig(Section):
    host: Host = "127.0.0.1"
    """The address to listen on. Whoever can reach it can read everything."""
    port: Port
    """The port to listen on."""

    @property
    def authority(self) -> str:
        """The host and port, as a client would write them in a URL."""
        host = socket.gethostname() if self.host in ("0.0.0.0", "::") else self.host
        return f"[{host}]:{self.port}" if ":" in host else f"{host}:{self.port}"

    def listen(self, key: str) -> socket.socket:
        """`key` is this section's."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            cause = str(error.strerror).partition(" (while")[0]
            raise JudderError(
                f"{key}: cannot listen on {self.host} port {self.port}: {cause}; give {key}.port "
                f"a free port above 1023, and {key}.host an address of this computer"
            ) from None

    def check(self, key: str, daemon_runs: bool) -> str:
        where = f"{self.host} port {self.port}"
        try:
            self.listen(key).close()
        except JudderError:
            if not daemon_runs:
                raise
            return f"{key}: not tried, since the running judder may hold {where}"
        return f"{key}: can listen on {where}"


class ModbusConfig(ServerConfig):
    port: Port = 5020
    """The port to listen on. Modbus's own, 502, needs a privilege."""


class OpcUaConfig(ServerConfig):
    port: Port = 4840
    """The port to listen on."""


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class PageConfig(ServerConfig):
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

    @property
    def url(self) -> str:
        return f"http://{self.authority}/"

    def read_token(self) -> str | None:
        return _secret("page.token", self.token_file, self.token_env)
