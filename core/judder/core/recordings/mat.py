"""MATLAB files."""

from pathlib import Path

from scipy.io import loadmat

from judder.core.recordings.contents import Contents
from judder.core.recordings.variables import from_variables


def read(path: Path) -> Contents:
    return from_variables(loadmat(path))
