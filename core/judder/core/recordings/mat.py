"""MATLAB files up to version 7. Version 7.3 is HDF5."""

import re
from pathlib import Path
from typing import Any

from scipy.io.matlab import loadmat

from judder.core.recordings.contents import Contents, check_size
from judder.core.recordings.variables import from_variables

MAX_MB = 500

_CWRU_VARIABLE = re.compile(r"X(\d+)(_[A-Z]{2}_time|RPM)")


def read(path: Path) -> Contents:
    check_size(path.stat().st_size, MAX_MB, "a MAT file before v7.3")
    variables = loadmat(path, appendmat=False, simplify_cells=True)
    variables.pop("ans", None)  # whatever MATLAB last printed
    return from_variables(_without_strays(variables, path.stem))


def _without_strays(variables: dict[str, Any], stem: str) -> dict[str, Any]:
    """Some CWRU files also hold another recording: 99.mat has X098_DE_time, then X099_DE_time."""
    numbered = {name: int(match[1]) for name in variables if (match := _CWRU_VARIABLE.match(name))}
    own = set(numbered.values()) & set(map(int, re.findall(r"\d+", stem)))
    strays = {name for name, number in numbered.items() if own and number not in own}
    return {name: value for name, value in variables.items() if name not in strays}
