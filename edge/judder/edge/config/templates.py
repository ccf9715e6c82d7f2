"""`templates:` and `like:`, so that forty alike pumps need no forty copies of a block."""

from typing import Any

from judder.core.errors import JudderError

Tree = dict[Any, Any]

MAX_VALUES = 200_000  # after aliases and templates, which can multiply a small file without end


def apply_templates(tree: Tree) -> Tree:
    """Each machine, source or template that says `like: NAME` starts from that template."""
    rest = dict(tree)
    templates = _take(rest, "templates") or {}
    if not isinstance(templates, dict) or not all(isinstance(t, dict) for t in templates.values()):
        raise JudderError("templates: write each as a name with `key: value` settings under it")
    allowance = MAX_VALUES
    for section, blocks in rest.items():
        if str(section).lower() in ("machines", "sources") and isinstance(blocks, dict):
            rest[section] = expanded = {}
            for name, block in blocks.items():
                expanded[name] = _expand(block, templates, f"{section}.{name}", ())
                allowance = count_values(expanded[name], allowance)
    return rest


def count_values(node: object, allowance: int) -> int:
    """What is left of the allowance."""
    if allowance <= 0:
        raise JudderError(f"holds over {MAX_VALUES:,} values, a config's limit; split the site")
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            allowance = count_values(child, allowance)
    return allowance - 1


def _take(block: Tree, key: str) -> Any:
    """Remove and return a key, in whatever letter case it was typed."""
    return block.pop(next((k for k in block if str(k).lower() == key), key), None)


def _expand(block: Any, templates: Tree, key: str, visited: tuple[str, ...]) -> Any:
    if not isinstance(block, dict):
        return block
    own = dict(block)
    name = _take(own, "like")
    if name is None:
        return own
    if not isinstance(name, str) or name not in templates:
        remedy = f"use {' or '.join(map(str, templates))}" if templates else "add `templates:`"
        raise JudderError(f"{key}.like: no template is called {name!r}; {remedy}")
    if name in visited:
        raise JudderError(
            f"{key}.like: the template {name!r} leads back to itself; remove a `like`"
        )
    return _merge(_expand(templates[name], templates, f"templates.{name}", (*visited, name)), own)


def _merge(base: Any, own: Any) -> Any:
    """Mappings merge key by key; anything else, lists included, is replaced."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return {**base, **{key: _merge(base.get(key), value) for key, value in own.items()}}
