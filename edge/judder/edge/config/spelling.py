"""Walks typed settings beside their schema: forgives letter case, and catches unknown keys."""

import difflib
from collections.abc import Iterable, Iterator
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from judder.core.errors import JudderError


def forms(annotation: Any) -> Iterator[Any]:
    """The plain types that an annotation allows."""
    origin = get_origin(annotation)
    if origin is Annotated:
        yield from forms(get_args(annotation)[0])
    elif origin in (Union, UnionType):
        for member in get_args(annotation):
            yield from forms(member)
    else:
        yield annotation


def sections(annotation: Any) -> list[type[BaseModel]]:
    return [f for f in forms(annotation) if isinstance(f, type) and issubclass(f, BaseModel)]


def respell(value: Any, annotation: Any, key: str = "") -> Any:
    """`value` with its keys and fixed words in the schema's letter case. Names keep theirs."""
    allowed = list(forms(annotation))
    if isinstance(value, dict) and (models := sections(annotation)):
        return _respell_section(value, models, key)
    if isinstance(value, bool) and bool not in allowed and {int, float} & set(allowed):
        raise JudderError(f"{key}: give a number, not true or false")
    for form in allowed:
        origin, args = get_origin(form), get_args(form)
        if origin is dict and isinstance(value, dict):
            return {name: respell(v, args[1], f"{key}.{name}") for name, v in value.items()}
        if origin in (list, tuple) and isinstance(value, list):
            return [respell(v, args[0], f"{key}[{i}]") for i, v in enumerate(value)]
        if origin is list and isinstance(value, str | dict):
            return [respell(value, args[0], key)]
        if origin is tuple and isinstance(value, str):
            return respell(value, args[0], key)
        if origin is Literal and isinstance(value, str) and value.lower() in args:
            return value.lower()
    return value


def _respell_section(block: dict[Any, Any], models: list[type[BaseModel]], key: str) -> Any:
    prefix = f"{key}." if key else ""
    lowered: dict[str, Any] = {}
    for name, value in block.items():
        if str(name).lower() in lowered:
            raise JudderError(f"{prefix}{name}: the key is given twice; remove one")
        lowered[str(name).lower()] = value
    fields = _best_fit(lowered, models).model_fields
    result = {}
    for name, value in lowered.items():
        if name not in fields:
            raise JudderError(_unknown_key(prefix, name, value, fields))
        if value is not None:
            result[name] = respell(value, fields[name].annotation, prefix + name)
        elif any(_needs_no_keys(model) for model in sections(fields[name].annotation)):
            result[name] = {}  # a bare `tls:` turns it on; any other bare key takes its default
    return result


def _needs_no_keys(model: type[BaseModel]) -> bool:
    return not any(field.is_required() for field in model.model_fields.values())


def _best_fit(block: dict[str, Any], models: list[type[BaseModel]]) -> type[BaseModel]:
    typed = {m.model_fields["type"].default: m for m in models if "type" in m.model_fields}
    return typed.get(str(block.get("type")).lower()) or max(
        models, key=lambda model: len(block.keys() & model.model_fields)
    )


def _unknown_key(prefix: str, name: str, value: Any, known: Iterable[str]) -> str:
    if ":" in name:  # what follows the colon may be a password
        return f"{prefix}{name.partition(':')[0]}: put a space after the colon"
    if value is None and not difflib.get_close_matches(name, known, 1):
        return (
            f"{prefix.rstrip('.') or 'the top level'}: holds an unknown key with no value; check "
            "for a decimal comma, or put text that has a comma in quotes"
        )
    close = difflib.get_close_matches(name, known, 1) or [k for k in known if k.startswith(name)]
    remedy = f"did you mean {close[0]}?" if close else f"remove it, or use {', '.join(known)}"
    return f"{prefix}{name}: unknown key; {remedy}"
