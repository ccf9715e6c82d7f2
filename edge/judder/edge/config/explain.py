"""A validation error as one line for a person: the key, the cause and the remedy."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

_SOURCES = ("file", "folder", "mqtt", "serial", "raw", "audio", "nidaq")
_NUMBER = "give a plain number, with a decimal point and no unit or thousands separator"
_BLOCK = "write `key: value` settings under it, indented"
_LIST = "give a list, such as [a, b]"
_REMEDIES = {
    "missing": "missing; add it",
    "extra_forbidden": "unknown key; remove it",
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "int_parsing": "give a whole number, with no unit or thousands separator",
    "int_type": "give a whole number",
    "bool_parsing": "write true or false",
    "bool_type": "write true or false",
    "string_type": "give one piece of text, in quotes",
    "path_type": "give one path",
    "string_pattern_mismatch": "give a bare host name or address, with no scheme",
    "model_type": _BLOCK,
    "model_attributes_type": _BLOCK,
    "dict_type": _BLOCK,
    "list_type": _LIST,
    "tuple_type": _LIST,
    "too_short": "is empty; give at least {min_length}",
    "too_long": "has too many entries; give at most {max_length}",
    "literal_error": "use {expected}",
    "enum": "use {expected}",
    "union_tag_not_found": "type is missing; add `type:` with " + ", ".join(_SOURCES),
    "union_tag_invalid": "type cannot be {tag!r}; use one of {expected_tags}",
    "value_error": "{error}",
}
# What pydantic adds to a location to say which member of a union it tried.
_TAGS = {"sources": _SOURCES, "rpm": ("fixed", "tacho", "mqtt", "range")}


def explain(error: ValidationError) -> str:
    details = error.errors()[0]
    key, remedy = _key(details), _remedy(details)
    line = f"{key}: {remedy}" if key else remedy
    return " ".join(line.split())


def _remedy(details: ErrorDetails) -> str:
    if details["type"] == "missing" and isinstance(details["loc"][-1], int):
        return "missing; the list needs more entries"
    if details["type"] in _REMEDIES:
        return _REMEDIES[details["type"]].format_map(details.get("ctx", {}))
    return details["msg"].replace("Input should", "must").replace("String should", "must")


def _key(details: ErrorDetails) -> str:
    key, location = "", details["loc"]
    for i, part in enumerate(location):
        owner = location[{2: 0, 3: 2}.get(i, i)]
        if isinstance(part, int):
            key += f"[{part}]"
        elif "[" not in part and not (i and part in _TAGS.get(str(owner), ())):
            key += f".{part}"
    return key.lstrip(".")
