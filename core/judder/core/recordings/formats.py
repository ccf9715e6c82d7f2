"""Which reader a file needs. Each is imported only when such a file is met."""

import importlib
from pathlib import Path

from judder.core.recordings.contents import Contents

_READER_BY_SUFFIX = {".wav": "wav", ".flac": "wav", ".mat": "mat", ".npy": "npy", ".npz": "npy"}


def read_contents(path: Path) -> Contents:
    reader = _READER_BY_SUFFIX.get(path.suffix.lower(), "wav")
    contents: Contents = importlib.import_module(f"{__package__}.{reader}").read(path)
    return contents
