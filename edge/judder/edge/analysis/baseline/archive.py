"""Baselines as bytes: a NumPy archive of their statistics, with the rest as JSON inside it."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, model_validator

from judder.core.errors import JudderError
from judder.edge.analysis.baseline.reference import Baseline, Phase, Running

_BY_BEARING = ("envelope", "families")
_PROFILES = ("peak", "ceiling")
_MOST_ENVELOPES = "most_envelopes"


class Setup(BaseModel):
    """What one point's baselines were measured with."""

    lines: str
    """The speed setting that its lines were read with."""
    channel: str | None = None
    """Its source and channel. Format 1 did not keep them."""


class _Entry(BaseModel):
    point: str
    load_band: int | None
    phase: Phase
    learned_s: float
    span_s: float
    provisional: bool
    suspect: bool
    unannounced: bool = False
    scale: float | None = None
    counts: dict[str, int]


class _Index(BaseModel):
    format_version: Literal[2] = 2
    setups: dict[str, Setup]
    entries: list[_Entry]

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, index: Any) -> Any:
        if index.get("format_version") != 1:
            return index
        # It did not say why a baseline was provisional, so none of those may excuse a defect.
        entries = [
            e | {"phase": "frozen" if e["frozen"] else "learning", "suspect": e["provisional"]}
            for e in index["entries"]
        ]
        for entry in entries:  # these were read for one bearing; its frames give them anew
            entry["counts"] = {k: n for k, n in entry["counts"].items() if k not in _BY_BEARING}
        setups = {p: {"lines": s[s.index("{") :]} for p, s in index["settings"].items()}
        return {"setups": setups, "entries": entries}


_PLAIN = _Entry.model_fields.keys() - {"point", "counts"}


def pack(baselines: Mapping[str, Sequence[Baseline]], setups: Mapping[str, Setup]) -> bytes:
    entries: list[_Entry] = []
    arrays = {}
    for point, learned in baselines.items():
        for baseline in learned:
            for name, stat in baseline.stats.items():
                arrays[f"{len(entries)}/{name}"] = np.stack([stat.mean, stat.m2]).astype(np.float32)
            for kind in _PROFILES:
                for group, levels in getattr(baseline, kind).items():
                    arrays[f"{len(entries)}/{kind}/{group}"] = levels
            if baseline.most_envelopes is not None:
                arrays[f"{len(entries)}/{_MOST_ENVELOPES}"] = baseline.most_envelopes
            counts = {name: stat.count for name, stat in baseline.stats.items()}
            plain = {key: getattr(baseline, key) for key in _PLAIN}
            entries.append(_Entry(point=point, counts=counts, **plain))
    index = _Index(setups=dict(setups), entries=entries)
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, index=index.model_dump_json().encode(), **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> tuple[dict[str, list[Baseline]], dict[str, Setup]]:
    baselines: dict[str, list[Baseline]] = {}
    try:
        with np.load(io.BytesIO(packed)) as arrays:
            index = _Index.model_validate_json(arrays["index"].item())
            every = [Baseline(**entry.model_dump(include=set(_PLAIN))) for entry in index.entries]
            for i, (entry, baseline) in enumerate(zip(index.entries, every, strict=True)):
                for name, count in entry.counts.items():
                    baseline.stats[name] = Running(count, *arrays[f"{i}/{name}"])
                baseline.most_envelopes = arrays.get(f"{i}/{_MOST_ENVELOPES}")
                baselines.setdefault(entry.point, []).append(baseline)
            for key in [key for key in arrays if key.count("/") == 2]:
                number, kind, group = key.split("/")
                getattr(every[int(number)], kind)[group] = arrays[key]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise JudderError(
            "the saved baselines are damaged or from a newer judder; upgrade, or relearn"
        ) from error
    return baselines, index.setups
