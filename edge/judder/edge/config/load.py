"""Reading a config file, so that every mistake gets one line with the key and the remedy."""

import warnings
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from judder.core.errors import JudderError
from judder.edge.config.explain import explain
from judder.edge.config.section import Section
from judder.edge.config.site import SiteConfig
from judder.edge.config.spelling import respell
from judder.edge.config.templates import MAX_VALUES, apply_templates, count_values

MAX_CONFIG_BYTES = 1 << 20

Config = TypeVar("Config", bound=Section)


def load_config(path: str | Path) -> SiteConfig:
    """The validated config. Its paths are relative to the file's folder."""
    return load_as(Path(path), SiteConfig, "`judder init` writes an example")


def load_as(path: Path, kind: type[Config], start: str) -> Config:
    """`start` says how to come by such a file."""
    try:
        tree = _parse(path, start)
        tree = respell(apply_templates(tree), kind)
        try:
            return kind.model_validate(tree, context={"folder": path.absolute().parent})
        except ValidationError as error:
            raise JudderError(explain(error)) from None
    except JudderError as error:
        raise JudderError(f"{path}: {error}") from None
    except RecursionError:
        raise JudderError(f"{path}: nested too deeply, or an alias holds itself") from None


def _parse(path: Path, start: str) -> dict[Any, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise JudderError(f"cannot be read ({error.strerror}); check the path; {start}") from None
    if len(content) > MAX_CONFIG_BYTES:
        raise JudderError(
            f"is over {MAX_CONFIG_BYTES >> 20} MB, a config's limit; use `templates:`"
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _reader().load(content.replace("\N{NO-BREAK SPACE}".encode(), b" "))
    except MarkedYAMLError as error:
        raise JudderError(_yaml_problem(error)) from None
    except YAMLError:
        raise JudderError("is not Unicode text; save it again as UTF-8") from None
    except (ValueError, TypeError, KeyError):
        raise JudderError("holds a value that YAML cannot read; put it in quotes") from None
    if not isinstance(tree, dict):
        raise JudderError(f"holds no `key: value` settings; {start}")
    count_values(tree, MAX_VALUES)
    return tree


def _reader() -> YAML:
    """Numbers and dates stay as typed, for the schema to convert: `007` may be a name."""
    yaml = YAML(typ="safe", pure=True)

    class AsTyped(yaml.Constructor):  # type: ignore[name-defined,misc]
        def construct_text(self, node: ScalarNode) -> str:
            return str(node.value)

    for tag in ("int", "float", "timestamp"):
        AsTyped.add_constructor(f"tag:yaml.org,2002:{tag}", AsTyped.construct_text)
    yaml.Constructor = AsTyped
    return yaml


def _yaml_problem(error: MarkedYAMLError) -> str:
    """Never quotes a value, which may be a password."""
    mark = error.problem_mark or error.context_mark
    where, problem = f"line {mark.line + 1}", str(error.problem)
    if isinstance(error, DuplicateKeyError):
        key = problem.partition(" with value")[0].removeprefix("found duplicate key ")
        return f"{where}: the key {key} is given twice; remove one"
    if "'\\t'" in problem:
        return f"{where}: YAML allows no tabs; use spaces"
    start = error.context_mark
    if start is not None and start.line != mark.line:
        where = f"lines {start.line + 1} to {mark.line + 1}"
    return (
        f"{where}: not valid YAML; check the indentation, brackets and the space after each "
        "colon, and put text with : # * & ! % or \\ in single quotes"
    )
