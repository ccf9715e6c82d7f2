"""NumPy's .npy and .npz files."""

from pathlib import Path

import numpy as np

from judder.core.recordings.contents import Contents
from judder.core.recordings.variables import from_variables


def read(path: Path) -> Contents:
    loaded = np.load(path, mmap_mode="r")
    return from_variables({"data": loaded} if isinstance(loaded, np.ndarray) else loaded)
