"""NumPy's .npy and .npz files. Pickled objects are never loaded."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from judder.core.errors import JudderError
from judder.core.recordings.contents import Block, Contents, check_size
from judder.core.recordings.variables import from_variables

MAX_NPZ_MB = 1000


class _OnDisk:
    """A .npy array, mapped anew for each read: pages of a lasting map would pile up as memory."""

    def __init__(self, path: Path, mapped: Block) -> None:
        self._path, self.shape, self.dtype = path, mapped.shape, mapped.dtype

    def __getitem__(self, key: Any) -> Block:
        return np.array(np.load(self._path, mmap_mode="r")[key])


def read(path: Path) -> Contents:
    try:
        if not zipfile.is_zipfile(path):
            mapped = np.load(path, mmap_mode="r")
            return from_variables({"data": mapped if mapped.dtype.names else _OnDisk(path, mapped)})
        with np.load(path) as archive:
            size = sum(member.file_size for member in archive.zip.infolist())
            check_size(size, MAX_NPZ_MB, "an unpacked .npz file")
            return from_variables(archive)
    except ValueError as error:
        if "object" not in str(error).lower() or isinstance(error, JudderError):
            raise
        raise JudderError(
            "holds pickled Python objects, which are unsafe to load; save plain numeric arrays"
        ) from error
