import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while it lives, Playwright holds this thread's event loop."""
    from tests.browser import chromium

    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def _after_an_alarm(tmp_path_factory):
    from tests.plant import Plant, pump

    plant = Plant(tmp_path_factory.mktemp("alarmed")).replay(pump(24), pump(16, "inner_race", 1))
    return plant.folder / "state", plant.said("/alarm", event="raised")[0]


@pytest.fixture
def alarm(plant, sensor, _after_an_alarm):
    """The event of an open inner-race alarm in the plant's store. The plant has a page."""
    from tests.mosquitto import free_port

    state, event = _after_an_alarm
    shutil.copytree(state, plant.folder / "state")
    plant.configure(page={"port": free_port()})
    return event
