"""Lists of labelled recordings: a support or training CSV, or a folder per label."""

import csv
from dataclasses import dataclass
from pathlib import Path

from judder.core.errors import JudderError

HEALTHY = "healthy"


@dataclass(frozen=True)
class Entry:
    """One recording. `label` is empty where it has none; `domain` defaults to `condition`."""

    path: Path
    label: str
    rate_hz: float | None = None
    rpm: float | None = None
    condition: str | None = None
    bearing_id: str | None = None
    domain: str | None = None


def read_manifest(path: str | Path, labelled: bool = False) -> list[Entry]:
    path = Path(path)
    if path.is_dir():
        rows = [
            {"path": str(f.resolve()), "label": f.parent.name} for f in sorted(path.glob("*/*"))
        ]
    elif path.is_file():
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    else:
        raise JudderError(f"{path}: no such file or folder; check the path")
    entries = []
    for row in rows:
        label = row.get("label", "")
        if labelled and not label:
            raise JudderError(f"{path}: {row['path']} has no label; give it one")
        entries.append(
            Entry(
                path.parent / row["path"],
                HEALTHY if label.lower() == HEALTHY else label,
                float(row["rate_hz"]) if row.get("rate_hz") else None,
                float(row["rpm"]) if row.get("rpm") else None,
                row.get("condition") or None,
                row.get("bearing_id") or None,
                row.get("domain") or row.get("condition") or None,
            )
        )
    return entries
