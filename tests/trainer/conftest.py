import itertools

import pytest
import torch

from judder.core.recordings.manifest import read_manifest
from judder.trainer.loop import Run
from judder.trainer.windows import read_windows
from tests.trainer.recordings import write_set


@pytest.fixture(autouse=True, scope="session")
def _one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def listing(tmp_path_factory):
    """Three labels at two speeds, on two channels."""
    return write_set(tmp_path_factory.mktemp("set"), speeds=(1797, 1730))


@pytest.fixture(scope="session")
def windows(listing):
    return read_windows(read_manifest(listing), 1024)


@pytest.fixture
def ticking():
    """Makes runs whose clock advances by one each time it is read, about once a step."""

    def make(ticks, **options):
        return Run(budget_s=ticks, clock=itertools.count().__next__, quiet=True, **options)

    return make
