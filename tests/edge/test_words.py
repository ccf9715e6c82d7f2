"""A person's word covers what they saw, through the command line and the real daemon."""

import json

import numpy as np
import pytest

from judder.edge.daemon import silence
from tests.machines import RATE_HZ, Simulated
from tests.mosquitto import wait_for
from tests.plant import machine, pump

WIDE = machine(limits={"zones": [50, 60, 70]})


@pytest.fixture
def play(plant):
    """Each part is the arguments of a run of one machine, whose baseline is learned."""
    motor = Simulated()

    def replay(*parts, **source):
        samples = (part if isinstance(part, np.ndarray) else motor.run(*part) for part in parts)
        path = plant.wav("s.wav", *(part[None] for part in samples), rate_hz=RATE_HZ)
        plant.configure(sources={"s": {"type": "file", "paths": path, **source}})
        with plant.running(until_it_ends=True):
            return plant

    replay((16,), unit="g")
    replay.motor = motor
    return replay


def condition(plant):
    return plant.said("/telemetry")[-1]["condition"]


@pytest.mark.parametrize("label", ["healthy", "rubbing"])
def test_a_label_does_not_take_in_a_fault_that_comes_while_its_alarm_is_open(plant, play, label):
    play((14, "noise", 0))
    plant.judder("alarms", "label", "pump", label)
    race = play.motor.run(20, "outer_race", 14)
    *_, event = play(race).said("/alarm")
    assert (event["diagnosis"], event["acknowledged"]) == ("outer_race", False)
    plant.judder("alarms", "acknowledge", "pump")
    assert play(race).said("/telemetry")[-1]["diagnosis"] == "outer_race"


def test_a_label_teaches_an_alarm_only_as_it_is_now_called(plant, play):
    play((14, "noise", 0), (20, "outer_race", 14))
    assert plant.alarms()[0] == ("raised", "unknown")
    plant.judder("alarms", "label", "pump", "healthy")
    assert condition(play((14, "noise", 0))) == "warning"


def test_a_false_alarm_teaches_nothing_of_a_second_fault_that_was_there(plant, play):
    both = (
        play.motor.run(40, "outer_race", 0)
        + play.motor._fault("unbalance", 1, np.arange(40 * RATE_HZ) / RATE_HZ * 29.95) * 4
    )
    play((14, "outer_race", 0), both)
    second = plant.said("/alarm", diagnosis="unbalance")[0]["alarm_id"]
    assert "nothing is learned" in plant.judder("alarms", "label", second, "healthy")


@pytest.mark.parametrize("word", ["acknowledge", "shelve"])
def test_growth_ends_a_word_and_the_evidence_keeps_up(plant, play, word):
    plant.configure(machines={"pump": WIDE})
    first = play((14, "unbalance", 10)).said("/alarm")[0]
    plant.judder("alarms", word, "pump")
    assert not play((20, "unbalance", 13)).said("/alarm", event="updated")
    state = json.loads(plant.judder("status", "--json"))
    listed = json.loads(plant.judder("alarms", "--json"))
    assert first["evidence"] != state["evidence"] == listed["evidence"]
    [event] = play((14, "unbalance", 19)).said("/alarm")
    assert (event["event"], event["acknowledged"], event["shelved_until_ms"]) == (
        "updated",
        False,
        0,
    )
    with plant.store() as store:
        saved = [c for c in store.captures.of("pump", first["alarm_id"]) if c.role == "during"]
    assert len({capture.ts for capture in saved}) == 2


@pytest.mark.parametrize(
    ("relearn", "later", "shelved"),
    [
        (False, ("outer_race", 0), True),
        (True, ("outer_race", 0), False),
        (False, ("outer_race", 9), False),
        (False, ("unbalance", 10), False),
    ],
)
def test_a_shelf_covers_only_the_same_fault_coming_back(plant, play, relearn, later, shelved):
    play((14, "outer_race", 0))
    plant.judder("alarms", "shelve", "pump")
    play((12,))
    if relearn:
        plant.judder("relearn")
    [raised] = play((16,), (14, *later)).said("/alarm", event="raised")
    assert bool(raised["shelved_until_ms"]) == shelved


def test_a_false_alarm_in_zone_d_says_why_it_stays_open(plant, play):
    play((14, "unbalance", 24))
    assert "limits.zones" in plant.judder("alarms", "label", "pump", "healthy")
    assert condition(play((10, "unbalance", 24))) == "alarm"


def test_a_false_alarm_on_a_quieter_load_is_learned(plant, play):
    [alarm] = play(0.3 * play.motor.run(14)).said("/alarm", kind="instrument")
    plant.judder("alarms", "label", alarm["alarm_id"], "healthy")
    assert condition(play(0.3 * play.motor.run(24))) == "healthy"
    assert plant.said("/alarm", event="cleared")


def test_undoing_a_second_label_brings_the_first_back(plant, play):
    play((14, "outer_race", 6))
    for label in ("spalled", "fluted"):
        plant.judder("alarms", "label", "pump", label)
    plant.judder("undo")
    assert play((14, "outer_race", 6)).said("/telemetry")[-1]["diagnosis"] == "spalled"


def test_undoing_a_relearn_raises_the_alarm_that_it_cleared(plant, play):
    [raised] = play((14, "outer_race", 6)).said("/alarm")
    plant.judder("relearn")
    assert play(play.motor.stop(4)[4 * RATE_HZ : 8 * RATE_HZ]).alarms() == [
        ("cleared", "outer_race")
    ]
    plant.judder("undo")
    [again] = play(play.motor.stop(4)[4 * RATE_HZ : 8 * RATE_HZ]).said("/alarm")
    assert (again["event"], again["alarm_id"]) == ("raised", raised["alarm_id"])
    assert not play((4, "outer_race", 6)).said("/alarm")


def test_one_snapshot_for_each_run_adds_up_to_an_alarm(plant, play):
    assert [len(play((1, "outer_race", 6)).said("/alarm")) for _ in range(5)] == [0, 0, 0, 1, 0]


def test_a_corrected_scale_rescales_the_baseline_and_what_was_taught(plant, play):
    play((14, "outer_race", 6), unit="g")
    plant.judder("alarms", "label", "pump", "spalled")
    assert condition(play((12,), unit="m/s2")) == "healthy"
    assert any("0.102 times" in notice["text"] for notice in plant.said("/notice"))
    assert play((14, "outer_race", 6), unit="m/s2").alarms() == [("raised", "spalled")]


def test_another_channel_is_pointed_out(plant, play):
    plant.configure(machines={"pump": machine(channel=1)})
    plant.replay(np.vstack([0 * pump(4), pump(4)]))
    assert any("measured on channel 0 of s" in n["text"] for n in plant.said("/notice"))


def test_confirming_ends_the_warning_of_a_machine_that_showed_lines_from_the_start(plant):
    assert plant.replay(pump(20, "outer_race")).alarms() == [("raised", "outer_race")]
    assert not plant.replay(pump(12, "outer_race", 1)).said("/alarm")
    assert "Confirmed" in plant.judder("confirm")
    assert plant.replay(pump(12, "outer_race", 2)).alarms() == [("cleared", "outer_race")]
    assert "nothing to confirm" in plant.judder("confirm")


def test_the_last_part_of_a_frame_does_not_turn_a_failed_board_green(plant, sensor, monkeypatch):
    monkeypatch.setattr(silence, "STALE_S", 0.0)
    with plant.configure(sources={"s": sensor.source | {"silence_s": 5}}).running():
        sensor.wait_until_open()
        sensor.play(pump(17))
        plant.wait("/state", condition="healthy")
        wait_for(lambda: plant.said("/state")[-1]["condition"] == "unavailable")
        blind = len(plant.said("/state"))
        wait_for(lambda: plant.said("/telemetry")[-1]["t_s"] > 16.5)
    assert "healthy" not in [state["condition"] for state in plant.said("/state")[blind:]]
