"""Lists of labelled recordings: a support or training CSV, or a folder per label."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from judder.core.errors import JudderError
from judder.core.machine.faults import ELEMENTS, HEALTHY, ROTOR_FAULTS
from judder.core.text import MISSING, open_text, possible_values

MAX_MB = 20

_FIELDS = ("path", "label", "rate_hz", "rpm", "condition", "bearing_id", "domain")
_OWN_LABELS = (HEALTHY, *ELEMENTS, *ROTOR_FAULTS)
_LEAST_PLAUSIBLE = {"rate_hz": 100, "rpm": 10}  # so `12,000` Hz and `1.797` rpm are thousands
_MAX_TITLE_ROWS = 50
_CLUTTER = re.compile(
    r"(\.|~\$|__macosx|readme|notes?\.).*|thumbs\.db|desktop\.ini"
    r"|.*\.(md|pdf|png|jpe?g|html|json|ya?ml|docx?|tdms_index|pkl)",
    re.IGNORECASE,
)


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
    """The recordings that a CSV lists, or that a folder holds. `labelled` demands their labels."""
    path = Path(path)
    try:
        entries = _from_folder(path) if path.is_dir() else list(_from_csv(path))
    except OSError as error:
        raise JudderError(f"{path}: {error.strerror}; give a CSV file or a folder") from error
    except (JudderError, csv.Error) as error:
        raise JudderError(f"{path}: {error}") from error
    if not entries:
        raise JudderError(
            f"{path}: holds no recordings; list some, or put a folder per label in it"
        )
    if labelled and (bare := [entry for entry in entries if not entry.label]):
        remedy = "put it in a subfolder named for its label" if path.is_dir() else "fill in `label`"
        raise JudderError(f"{path}: {bare[0].path.name} has no label; {remedy}")
    # `Loose foot` and `loose_foot` are one label, spelled as it first was.
    spelling = {_key(entry.label): entry.label for entry in reversed(entries)}
    spelling |= {label: label for label in _OWN_LABELS}
    return [replace(entry, label=spelling[_key(entry.label)]) for entry in entries]


def _key(label: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-(?=[^\W\d])", "_", _folded(label).strip(". \0"))


def _folded(text: str) -> str:
    """The same in any letter case, and whether an accent is part of its letter or follows it."""
    return normalize("NFKC", text).casefold()


def _from_folder(folder: Path) -> list[Entry]:
    """Files in subfolders take the subfolder's name. With none, the folder's own are unlabelled."""
    tops = [top for top in sorted(folder.iterdir()) if not _CLUTTER.fullmatch(top.name)]
    entries = [
        Entry(file, top.name.strip())
        for top in tops
        for file in sorted(top.rglob("*"))
        if file.is_file() and not any(map(_CLUTTER.fullmatch, file.relative_to(top).parts))
    ]
    return entries or [Entry(top, "") for top in tops if top.is_file()]


def _from_csv(path: Path) -> Iterator[Entry]:
    if path.stat().st_size > MAX_MB * 1e6:
        raise JudderError(f"over the limit of {MAX_MB} MB for a list of recordings; split it")
    with open_text(path) as file:
        lines = file.readlines()
    at, delimiter, header = _find_header(lines)
    rows = csv.reader(lines[at + 1 :], delimiter=delimiter, skipinitialspace=True)
    for cells in rows:
        row = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
        listed = row.get("path") or row.get("label")
        if not listed or _names(cells) == header or cells[0].startswith("#"):
            continue
        try:
            yield _entry(row, path.parent)
        except JudderError as error:
            raise JudderError(f"line {at + 1 + rows.line_num}: {error}") from error


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line, delimiter and names: it is the first row with a cell named `path`."""
    for at, line in enumerate(lines[:_MAX_TITLE_ROWS]):
        for delimiter in ",;\t|":
            names = _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
            if "path" not in names:
                continue
            if twice := [name for name in _FIELDS if names.count(name) > 1]:
                raise JudderError(f"line {at + 1}: two columns are named {twice[0]}; remove one")
            return at, delimiter, names
    raise JudderError("has no column named path; begin with a header row such as path,label")


def _names(cells: list[str]) -> list[str]:
    """`Rate (Hz)` is `rate_hz`, and `Bearing ID` is `bearing_id`."""
    return [re.sub(r"\W+", "_", cell.casefold()).strip("_") for cell in cells]


def _entry(row: dict[str, str], folder: Path) -> Entry:
    condition = row.get("condition") or None
    return Entry(
        _locate(row.get("path", ""), folder),
        row.get("label", ""),
        _positive(row, "rate_hz"),
        _positive(row, "rpm"),
        condition,
        row.get("bearing_id") or None,
        row.get("domain") or condition,
    )


def _locate(written: str, folder: Path) -> Path:
    """The file as written, or else as Windows or macOS would find it, backslashes included."""
    if (found := folder / written).is_file():
        return found
    found = folder
    for part in PureWindowsPath(written).parts:
        near = found.iterdir() if found.is_dir() and not (found / part).exists() else ()
        alike = [path for path in near if _folded(path.name) == _folded(part)]
        found = alike[0] if len(alike) == 1 else found / part
    if not found.is_file():
        raise JudderError(f"no file {written!r}; give each path relative to the CSV")
    return found


def _positive(row: dict[str, str], name: str) -> float | None:
    text = row.get(name, "")
    if text.casefold() in MISSING:
        return None
    values = sorted(possible_values(re.sub(r"\s*(hz|rpm)$", "", text, flags=re.IGNORECASE)))
    if len(values) == 2 and values[0] < _LEAST_PLAUSIBLE[name]:
        del values[0]
    if len(values) == 2:
        raise JudderError(
            f"{name} {text!r} may be {values[0]:g} or {values[1]:g}; write the one that is meant"
        )
    if not values or not 0 < values[0] < float("inf"):
        raise JudderError(f"{name} {text!r} is not a number above 0; correct it or leave it empty")
    return values[0]
