"""Simulated trains on which one fault's lines fall among those of another part."""

import pytest

from judder.trainer.field.trains import outcomes
from tests.rig import MODEL


def outcome(seed, label):
    return next(one for one in outcomes(seed, MODEL) if one.label == label)


@pytest.mark.parametrize(
    ("seed", "label"),
    [
        pytest.param(14062, "outer_race", id="a race within a belt's slip of a fan's harmonic"),
        pytest.param(14042, "outer_race", id="a race whose sidebands outdo its own lines"),
        pytest.param(14020, "inner_race", id="a race's sidebands beside a mesh"),
        pytest.param(14137, "inner_race", id="what a strong race leaves behind"),
        pytest.param(14100, "outer_race", id="a faint race at the rate of a remote bearing"),
        pytest.param(14064, "gear_wear", id="a worn gear that lifts the floor"),
        pytest.param(14059, "looseness", id="the harmonics of a slow loose fan"),
    ],
)
def test_one_fault_is_one_alarm_of_its_name(seed, label):
    found = outcome(seed, label)
    assert found.right and len(found.alarms) == 1, found


@pytest.mark.parametrize(
    ("seed", "label"),
    [
        pytest.param(14070, "cage", id="a cage that turns almost as a geared shaft does"),
        pytest.param(14049, "ball", id="a ball with the cage rate of another bearing"),
    ],
)
def test_no_name_is_better_than_a_wrong_one(seed, label):
    found = outcome(seed, label)
    assert found.alarms and not found.wrong, found
