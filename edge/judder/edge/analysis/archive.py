"""Baselines as bytes: a NumPy archive of their statistics, with the rest as JSON inside it."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel

from judder.core.errors import JudderError
from judder.edge.analysis.baseline import Baseline, Running


class _Entry(BaseModel):
    point: str
    load_band: int | None
    learned_s: float
    span_s: float
    frozen: bool
    provisional: bool
    counts: dict[str, int]


class _Index(BaseModel):
    format_version: Literal[1] = 1
    settings: dict[str, str]
    """By point: the settings that its defect lines were read with."""
    entries: list[_Entry]


_PLAIN = _Entry.model_fields.keys() - {"point", "counts"}


def pack(baselines: Mapping[str, Sequence[Baseline]], settings: Mapping[str, str]) -> bytes:
    entries: list[_Entry] = []
    arrays = {}
    for point, learned in baselines.items():
        for baseline in learned:
            for name, stat in baseline.stats.items():
                arrays[f"{len(entries)}/{name}"] = np.stack([stat.mean, stat.m2]).astype(np.float32)
            counts = {name: stat.count for name, stat in baseline.stats.items()}
            plain = {key: getattr(baseline, key) for key in _PLAIN}
            entries.append(_Entry(point=point, counts=counts, **plain))
    index = _Index(settings=dict(settings), entries=entries)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, index=index.model_dump_json().encode(), **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> tuple[dict[str, list[Baseline]], dict[str, str]]:
    baselines: dict[str, list[Baseline]] = {}
    try:
        with np.load(io.BytesIO(packed)) as arrays:
            index = _Index.model_validate_json(arrays["index"].item())
            for i, entry in enumerate(index.entries):
                baseline = Baseline(**entry.model_dump(include=set(_PLAIN)))
                for name, count in entry.counts.items():
                    baseline.stats[name] = Running(count, *arrays[f"{i}/{name}"])
                baselines.setdefault(entry.point, []).append(baseline)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise JudderError(
            "the saved baselines are damaged or from a newer judder; upgrade, or relearn"
        ) from error
    return baselines, index.settings
