"""What each numbered file of the CWRU Bearing Data Center holds. The files do not say."""

import csv
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY

_RPM_BY_LOAD = (1797, 1772, 1750, 1730)
_CODES = {"inner_race": "IR", "ball": "B", "outer_race": "OR"}
_HEALTHY_FIRST = 97  # sampled at 48 kHz, though most papers take them for 12 kHz

# Drive-end faults: (fault, thousandths of an inch, rate) to the file at 0 hp. The next three
# numbers are 1, 2 and 3 hp. Outer-race defects are those at 6 o'clock, in the load zone.
_FIRST_FILE = {
    ("inner_race", 7, 12_000): 105,
    ("inner_race", 14, 12_000): 169,
    ("inner_race", 21, 12_000): 209,
    ("inner_race", 28, 12_000): 3001,
    ("ball", 7, 12_000): 118,
    ("ball", 14, 12_000): 185,
    ("ball", 21, 12_000): 222,
    ("ball", 28, 12_000): 3005,
    ("outer_race", 7, 12_000): 130,
    ("outer_race", 14, 12_000): 197,
    ("outer_race", 21, 12_000): 234,
    ("inner_race", 7, 48_000): 109,
    ("inner_race", 14, 48_000): 174,
    ("inner_race", 21, 48_000): 213,
    ("ball", 7, 48_000): 122,
    ("ball", 14, 48_000): 189,
    ("ball", 21, 48_000): 226,
    ("outer_race", 7, 48_000): 135,
    ("outer_race", 14, 48_000): 201,
    ("outer_race", 21, 48_000): 238,
}
_RENUMBERED = {216: 217}
_NAME = re.compile(r"(\d+)(?:_resampled_(\d+)k)?\.mat", re.IGNORECASE)

Row = dict[str, str | int]


def _catalogue() -> Iterator[tuple[int, Row]]:
    for load, rpm in enumerate(_RPM_BY_LOAD):
        at: Row = {"rpm": rpm, "condition": f"{load}hp"}
        healthy: Row = {"label": HEALTHY, "rate_hz": 48_000, "bearing_id": "cwru_N"}
        yield _HEALTHY_FIRST + load, healthy | at | {"domain": f"{load}hp"}
        for (fault, size, rate_hz), first in _FIRST_FILE.items():
            row: Row = {
                "label": f"{fault}_{size:03}",
                "rate_hz": rate_hz,
                "bearing_id": f"cwru_{_CODES[fault]}{size:03}",
                "domain": f"{load}hp_{size:03}",
            }
            yield _RENUMBERED.get(first + load, first + load), row | at


def index_cwru(folder: Path, csv_folder: Path | None) -> tuple[str, list[Path]]:
    """The CSV's text and the MAT files that it leaves out. With no `csv_folder` for paths to be
    relative to, they are absolute."""
    if not folder.is_dir():
        raise JudderError(f"{folder} is not a folder; give the one that holds 105.mat and the rest")
    catalogue, rows, skipped = dict(_catalogue()), [], []
    for path in sorted(p for p in folder.rglob("*") if p.suffix.lower() == ".mat"):
        name = _NAME.fullmatch(path.name)
        # Popped, so that a second copy of a file cannot end up on both sides of a split.
        if name is None or (row := catalogue.pop(int(name[1]), None)) is None:
            skipped.append(path)
            continue
        if name[2]:
            row["rate_hz"] = 1000 * int(name[2])
        full = path.resolve()
        written = os.path.relpath(full, csv_folder.resolve()) if csv_folder else str(full)
        rows.append({"path": written, **row})
    if not rows:
        raise JudderError(f"{folder} has no CWRU drive-end files; keep their names, as in 105.mat")
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue(), skipped
