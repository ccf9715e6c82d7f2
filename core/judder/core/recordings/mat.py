"""MATLAB files up to version 7. Version 7.3 is HDF5."""

from pathlib import Path

from scipy.io.matlab import loadmat

from judder.core.recordings.contents import Contents, check_size
from judder.core.recordings.variables import from_variables

MAX_MB = 500


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "a MAT file before v7.3")
    variables = loadmat(path, appendmat=False, simplify_cells=True)
    variables.pop("ans", None)  # whatever MATLAB last printed
    return from_variables(variables)
