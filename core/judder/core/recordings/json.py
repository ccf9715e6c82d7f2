"""JSON: arrays of numbers, or of records, anywhere in the document."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings import printout
from judder.core.recordings.contents import Contents, check_size
from judder.core.recordings.variables import from_variables
from judder.core.text import parse_number

MAX_MB = 50  # Python's objects take several times the text
_MIN_RECORDS = 32  # a shorter list of objects describes channels, or holds them


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "a JSON file")
    try:
        tree = _with_arrays(json.loads(path.read_bytes()))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and (one_a_line := printout.read(path)):
            return one_a_line
        raise JudderError(
            f"line {error.lineno}: not one JSON document ({error.msg}); export it whole, or as CSV"
        ) from None
    return from_variables(tree if isinstance(tree, dict) else {"data": tree})


def _with_arrays(node: Any) -> Any:
    if isinstance(node, dict):
        return {name: _with_arrays(value) for name, value in node.items()}
    if not isinstance(node, list):
        return (isinstance(node, str) and parse_number(node)) or node
    if len(node) >= _MIN_RECORDS and all(isinstance(item, dict) for item in node):
        return {name: _with_arrays([item.get(name) for item in node]) for name in node[0]}
    with suppress(TypeError, ValueError):
        return np.array(node, float)
    if len(node) < _MIN_RECORDS:
        return [_with_arrays(item) for item in node]
    # Text among samples, such as "n/a", is a missing sample. It must not cost the whole channel.
    values = np.array([item if isinstance(item, int | float) else np.nan for item in node], float)
    return values if np.isfinite(values).mean() > 0.5 else None
