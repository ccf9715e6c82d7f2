"""A message from the plant's controller, as a speed, load, running state or temperature."""

import json
from functools import lru_cache

from judder.core.errors import JudderError
from judder.edge.config.machine import Topic
from judder.edge.sources.message import field

MAX_VALUE_BYTES = 65_536
_WORDS = {"true": 1.0, "on": 1.0, "running": 1.0, "false": 0.0, "off": 0.0, "stopped": 0.0}


def read_value(topic: Topic, payload: bytes) -> float:
    if (value := _number(payload[:MAX_VALUE_BYTES], topic.key)) is None:
        remedy = f"check its field {topic.key!r}" if topic.key else "if it is JSON, add `key:`"
        raise JudderError(f"{topic.topic} carries no number or boolean; {remedy}")
    return value


@lru_cache(256)
def _number(payload: bytes, key: str | None) -> float | None:
    try:
        value = field(json.loads(payload), key) if key else payload.decode().strip().strip('"')
        number = _WORDS[word] if (word := str(value).lower()) in _WORDS else float(value)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return None
    return number if abs(number) < 1e6 else None  # no speed or load is larger; NaN fails too
