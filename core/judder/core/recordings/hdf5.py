"""MAT v7.3 and other HDF5 files, read in parts."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from judder.core.recordings.contents import Contents
from judder.core.recordings.variables import from_variables


def read(path: Path) -> Contents:
    # h5py closes the file once nothing refers to its datasets.
    return from_variables(_value(h5py.File(path, "r", locking=False)))


def _value(node: Any) -> Any:
    """A group as a dict, a cell array as a list, text as a string; numbers stay on disk."""
    stated = {name: value for name, value in node.attrs.items() if not name.startswith("MATLAB")}
    stated = {name: value for name, value in stated.items() if np.size(value) == 1}
    if isinstance(node, h5py.Group):
        names = [
            name
            for name in node
            if not name.startswith("#") and isinstance(node.get(name, getlink=True), h5py.HardLink)
        ]
        return stated | {name: _value(node[name]) for name in names}
    if not isinstance(node, h5py.Dataset) or node.attrs.get("MATLAB_empty") or not node.size:
        return None
    if node.external or node.is_virtual:  # its samples are in some other file
        return None
    if node.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, node[...].ravel()))
    if h5py.check_ref_dtype(node.dtype):
        return [_value(node.file[reference]) for reference in node[...].ravel()]
    return stated | {"": node} if stated and node.size > 1 else node
