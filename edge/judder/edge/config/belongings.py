"""What a config needs beside itself, and which of that is secret."""

import io
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from judder.edge.config.site import SiteConfig

LEFT_OUT = "left-out-of-the-backup"
_SECRET_KEYS = ("password", "url")
_SECRET_FILE_KEYS = ("password_file", "url_file", "token_file", "key_file")


def named_files(config: SiteConfig) -> tuple[list[Path], list[Path]]:
    """Models, recordings to teach from and certificates; and the files that hold secrets."""

    def paths(key: str, value: object) -> Iterator[tuple[str, Path]]:
        if isinstance(value, Path):
            yield key, value
        elif isinstance(value, dict):
            yield from (found for pair in value.items() for found in paths(*pair))
        elif isinstance(value, list):
            yield from (found for part in value for found in paths(key, part))

    named = list(paths("", config.model_dump(exclude={"state_dir", "sources"})))
    secret = {path for key, path in named if key in _SECRET_FILE_KEYS}
    # A client certificate with no key_file has its key inside.
    if config.mqtt and (tls := config.mqtt.tls) and tls.cert_file and not tls.key_file:
        secret.add(tls.cert_file)
    return sorted({path for _, path in named} - secret), sorted(secret)


def without_secrets(config: bytes) -> bytes:
    """With LEFT_OUT for each password and URL. A config that has none stays as it is."""
    yaml = YAML()
    tree = yaml.compose(config.replace("\N{NO-BREAK SPACE}".encode(), b" "))
    if not (secrets := list(_secrets_in(tree))):
        return config
    for secret in secrets:
        secret.value, secret.tag, secret.style = LEFT_OUT, "tag:yaml.org,2002:str", None
    yaml.serialize(tree, text := io.BytesIO())
    return text.getvalue()


def _secrets_in(node: Node) -> Iterator[ScalarNode]:
    if isinstance(node, SequenceNode):
        for part in node.value:
            yield from _secrets_in(part)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            if not isinstance(value, ScalarNode):
                yield from _secrets_in(value)
            elif key.value.lower() in _SECRET_KEYS and value.tag != "tag:yaml.org,2002:null":
                yield value
