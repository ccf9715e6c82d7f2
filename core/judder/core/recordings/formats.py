"""Which reader a file needs. Each is imported only when such a file is met."""

import importlib
import re
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.recordings.contents import Contents

# Reader: how its files begin, and their suffixes. The beginning counts first.
_FORMATS = {
    "wav": (rb"RIFF|RF64|riff|fLaC", ".wav .flac .w64 .rf64"),
    "hdf5": (rb"MATLAB 7\.3|\x89HDF", ".h5 .hdf5"),
    "mat": (rb"MATLAB 5", ".mat"),
    "npy": (rb"\x93NUMPY", ".npy .npz"),
    "tdms": (rb"TDSm", ".tdms"),
    "lvm": (rb"(\xef\xbb\xbf)?LabVIEW Measurement", ".lvm"),
    "json": (rb'(\xef\xbb\xbf)?\s*\{\s*"', ".json"),
    "uff": (rb"    -1 *\r?\n +(15|58|151|164)b?\s", ".uff .unv .uf .uff58"),
}
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_WORKBOOK = rb"PK|\xd0\xcf\x11\xe0|\s*<"  # loggers also give those suffixes to plain text


def read_contents(path: Path) -> Contents:
    contents: Contents = importlib.import_module(f"{__package__}.{_reader(path)}").read(path)
    return contents


def is_rows_of_text(path: Path) -> bool:
    """Such a file does not state its length, so any beginning of it reads as a whole one."""
    try:
        return _reader(path) in ("delimited", "lvm")
    except JudderError:  # `open_recording` says why, and names the file
        return False


def _reader(path: Path) -> str:
    if not path.is_file():
        what = "not a regular file" if path.exists() else "no such file"
        raise JudderError(f"{what}; give the path of a recording")
    with path.open("rb") as file:
        start = file.read(256)
    if not start:
        raise JudderError("the file is empty; record or copy it again")
    suffix = path.suffix.lower()
    if suffix in _SPREADSHEETS and re.match(_WORKBOOK, start):
        raise JudderError("spreadsheets are not read; save the sheet as CSV")
    readers = [name for name, (magic, _) in _FORMATS.items() if re.match(magic, start)]
    readers += [name for name, (_, suffixes) in _FORMATS.items() if suffix in suffixes.split()]
    return readers[0] if readers else "delimited"
