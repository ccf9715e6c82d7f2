"""A message, of JSON or of binary samples, as a recording."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings import Recording
from judder.core.recordings.contents import HEAD_ROWS, TEMPERATURE, Column, Contents, in_blocks
from judder.core.recordings.names import Facts
from judder.edge.config.sources import MqttSourceConfig
from judder.edge.config.sources.sample_type import SampleType


def field(tree: Any, path: str) -> Any:
    """What `data.x` or `axes.0.values` names; '' names the whole. Raises LookupError."""
    if not path:
        return tree
    if isinstance(tree, dict) and path in tree:  # a key may itself hold a dot
        return tree[path]
    key, _, rest = path.partition(".")
    try:
        return field(tree[int(key) if isinstance(tree, list) else key], rest)
    except (TypeError, ValueError):
        raise LookupError(path) from None


def read_message(payload: bytes, config: MqttSourceConfig) -> Recording | None:
    """None if it is another sensor's."""
    try:
        if len(payload) > config.max_bytes:
            raise JudderError(
                f"a message is over {config.max_mb:g} MB; send fewer samples, or raise max_mb"
            )
        paths = config.channels or ("",)
        if config.sample:
            contents = _binary(payload, SampleType.parse(config.sample), paths, bool(config.parts))
        else:
            tree = _parse(payload)
            if not all(_matches(tree, path, wanted) for path, wanted in config.where.items()):
                return None
            contents = _contents(tree, paths)
        options = replace(config.read_options, channels=tuple(range(len(paths))))
        return Recording(Path(config.topic), contents, options)
    except JudderError as error:
        raise JudderError(f"{config.topic}: {error}") from error


def _binary(payload: bytes, kind: SampleType, names: tuple[str, ...], joined: bool) -> Contents:
    """What was `joined` from parts may lack its beginning, so its samples count from its end."""
    odd = len(payload) % (kind.dtype.itemsize * len(names))
    if odd and not joined:
        raise JudderError(
            f"{len(payload):,} bytes are no whole number of samples; check `sample` and `channels`"
        )
    rows = kind.values(payload[odd:]).reshape(-1, len(names)).T
    columns = [Column(n or "0", head=row[:HEAD_ROWS]) for n, row in zip(names, rows, strict=True)]
    return Contents(columns, lambda indices: in_blocks([rows[i] for i in indices]))


def _parse(payload: bytes) -> Any:
    try:
        return json.loads(payload)
    except (ValueError, RecursionError):
        raise JudderError(
            "a message is not JSON; check the topic, or give `sample` if it is binary"
        ) from None


def _matches(tree: Any, path: str, wanted: str) -> bool:
    try:
        return str(field(tree, path)).casefold() == wanted.casefold()
    except LookupError:
        return False


def _contents(tree: Any, paths: tuple[str, ...]) -> Contents:
    values = [_numbers(tree, path) for path in paths]
    lengths = {len(one) for one in values if one.ndim}
    if len(lengths) != 1 or 0 in lengths:
        cause = "differ in length" if len(lengths) > 1 else "hold no array of samples"
        raise JudderError(f"a message's channels {cause}; check the sensor, and `channels`")
    length = lengths.pop()
    facts = _facts(tree, next(path for path, one in zip(paths, values, strict=True) if one.ndim))
    columns = [
        Column(path or "0", facts.rate_hz, facts.unit, head=one[:HEAD_ROWS])
        if one.ndim
        else Column(path, facts.rate_hz, not_signal=TEMPERATURE)
        for path, one in zip(paths, values, strict=True)
    ]
    rows = [np.broadcast_to(one, length) for one in values]
    return Contents(columns, lambda indices: in_blocks([rows[i] for i in indices]))


def _numbers(tree: Any, path: str) -> np.ndarray:
    """An array, also as text with commas; or one number, such as a temperature."""
    remedy = "name the arrays of samples in `channels`, as in [data.x, data.y]"
    try:
        value = field(tree, path)
        listed = isinstance(value, str) and "," in value
        values = np.array(value.split(",") if listed else value, float)
    except LookupError:
        raise JudderError(f"a message has no field {path!r}; {remedy}") from None
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None or values.ndim > 1:
        what = f"a message's field {path!r}" if path else "a message"
        raise JudderError(f"{what} is no array of numbers; {remedy}")
    return values


def _facts(tree: Any, path: str) -> Facts:
    """The rate and unit that stand beside a field, or beside what holds it."""
    facts = Facts()
    for holder in _holders(tree, path):
        for name, value in holder.items():
            if isinstance(value, int | float | str) and len(text := f"{name}: {value}") < 100:
                facts = facts.told_in(text)
    return facts


def _holders(tree: Any, path: str) -> Iterator[dict[str, Any]]:
    keys = path.split(".")
    for depth in range(len(keys)):
        with suppress(LookupError):
            if isinstance(holder := field(tree, ".".join(keys[:depth])), dict):
                yield holder
