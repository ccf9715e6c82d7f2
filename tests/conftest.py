import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.mosquitto import Broker

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("JUDDER_DATA"):
        pytest.skip("needs real recordings: set JUDDER_DATA to their folder")
    return Path(os.environ["JUDDER_DATA"]).resolve()


@pytest.fixture
def broker(tmp_path):
    """A running Mosquitto of this test's own."""
    with Broker(tmp_path / "broker") as running:
        yield running


@pytest.fixture
def plant(tmp_path):
    """A site of one pump, with no source yet."""
    from tests.plant import Plant

    return Plant(tmp_path)


@pytest.fixture
def sensor(plant):
    """A board on a pty, as the plant's source."""
    from tests.plant import Sensor

    board = Sensor(plant.folder / "tty")
    plant.configure(sources={"s": board.source})
    yield board
    board.unplug()
