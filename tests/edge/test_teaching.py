"""Captures, labels, relearning and undo, through the command line and the real daemon."""

import json
import subprocess
from importlib import resources
from pathlib import Path

import numpy as np
import onnx
import pytest

from judder.core.dsp.signal import Signal
from judder.core.recordings import open_recording
from judder.core.recordings.manifest import read_manifest
from tests.mosquitto import wait_for
from tests.plant import JUDDER, Plant, machine, pump
from tests.readings import reading

LEARN, WELL = pump(24), pump(16, seed=2)
FAULT, FAULT_AGAIN = pump(16, "outer_race", 1), pump(16, "outer_race", 3)


def support_in(output):
    """The entries of the block that `judder export` prints."""
    lines = output.partition("support:")[2].strip().splitlines()
    return [json.loads(line.strip(" -")) for line in lines]


def test_a_label_names_the_fault_next_time_here_and_on_a_sister(plant, tmp_path):
    alarm_id = plant.replay(LEARN, FAULT).said("/alarm")[0]["alarm_id"]
    assert "prototype" in plant.judder("alarms", "label", alarm_id, "=spalled <ring>")
    plant.judder("confirm")  # both wait for the same start of the daemon
    plant.judder("relearn", "--note", "new bearing")

    plant.replay(LEARN, FAULT_AGAIN)
    assert plant.alarms() == [
        ("acknowledged", "outer_race"),
        ("cleared", "outer_race"),
        ("raised", "=spalled <ring>"),
    ]
    assert plant.said("/state", condition="learning")

    support = support_in(plant.judder("export", "--out", tmp_path / "set"))
    assert {entry.label for entry in read_manifest(tmp_path / "set/support.csv")} == {
        "=spalled <ring>"
    }
    assert ",=" not in (tmp_path / "set/support.csv").read_text()
    (tmp_path / "sister").mkdir()
    sister = Plant(tmp_path / "sister").configure(machines={"pump": machine(support=support)})
    assert sister.replay(LEARN, FAULT_AGAIN).alarms() == [("raised", "=spalled <ring>")]

    plant.judder("undo", "--lesson", 1)
    assert plant.replay(WELL, FAULT_AGAIN).alarms()[-1] == ("raised", "outer_race")


def test_a_sister_is_not_taught_the_fault_at_a_point_that_stayed_healthy(plant, tmp_path):
    two = machine(points={"de": {"source": "s"}, "fe": {"source": "s", "channel": 1}})
    plant.configure(machines={"pump": two})
    plant.replay(np.vstack([LEARN, pump(24, seed=7)]), np.vstack([WELL, FAULT]))
    plant.judder("alarms", "label", "pump", "spalled")
    block = plant.judder("export", "--out", tmp_path / "set")
    assert {entry.get("point") for entry in support_in(block)} == {"fe"}


def test_a_false_alarm_extends_the_baseline_while_the_daemon_runs_until_undone(plant, sensor):
    louder = [3 * pump(16, seed=seed) for seed in (4, 5)]
    plant.configure(machines={"pump": machine(limits={"zones": [20, 30, 40]})})
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN, *louder)
        plant.wait("/alarm", event="raised")
        plant.wait("/telemetry", t_s=54)
        assert "extends the baseline" in plant.judder("alarms", "label", "pump", "Healthy")
        plant.wait("/state", acknowledged=True)
        sensor.play(louder[1])
        plant.wait("/alarm", event="cleared")
    plant.judder("undo")
    assert plant.replay(louder[1]).alarms()[0][0] == "raised"


def test_undoing_a_relearn_brings_the_old_baseline_back(plant):
    plant.replay(LEARN)
    plant.judder("relearn")
    assert not plant.replay(WELL[:, :128_000]).said("/state", condition="healthy")
    plant.judder("undo")
    assert not plant.replay(WELL).said("/state", condition="learning")
    assert "undone" in plant.judder("lessons")


def test_healthy_support_stands_in_for_learning_until_a_relearn(plant):
    support = [{"label": "healthy", "files": [plant.wav("good.wav", WELL)]}]
    plant.configure(machines={"pump": machine(learn_s=86400, support=support)})
    assert plant.replay(LEARN).said("/state", condition="healthy")
    plant.judder("relearn")
    assert not plant.replay(LEARN).said("/state", condition="healthy")
    exported = support_in(plant.judder("export", "--healthy", "--out", plant.folder / "set"))
    durations_s = [open_recording(Path(e["files"][0])).signal().duration_s for e in exported]
    assert 0 < max(durations_s) < 16, "the new baseline's samples, and not the retired file"


def test_support_from_the_same_logger_shares_its_unit_and_channel(plant):
    good, now = (9.81 * np.vstack([0 * part, part]) for part in (WELL, LEARN))
    support = {"label": "healthy", "files": plant.wav("good.wav", good)}
    plant.configure(
        sources={"s": {"type": "file", "paths": plant.wav("s.wav", now), "unit": "m/s2"}},
        machines={"pump": machine(channel=1, learn_s=86400, support=support)},
    )
    with plant.running(until_it_ends=True):
        plant.wait("/state", condition="healthy")


def test_a_configured_healthy_capture_does_not_record_a_named_fault(plant):
    capture = {"label": "healthy", "seconds": 10}
    plant.configure(machines={"pump": machine(capture=capture)}).replay(FAULT, FAULT_AGAIN)
    assert plant.alarms() == [("raised", "outer_race")]
    assert "waits" in plant.said("/notice", trouble=True)[0]["text"]
    assert "waiting" in plant.judder("lessons")


def test_a_configured_capture_is_recorded_once_even_across_a_restart(plant):
    capture = [{"label": "healthy", "seconds": 16}]
    plant.configure(machines={"pump": machine(learn_s=86400, capture=capture)})
    assert not plant.replay(WELL).said("/state", condition="healthy")
    assert plant.replay(LEARN, FAULT).alarms() == [("raised", "outer_race")]
    plant.replay(WELL)
    with plant.store() as store:
        [lesson] = store.lessons.of("pump")
        assert sum(c.duration_s for c in store.captures.of("pump", lesson.owner)) == 16


def test_one_stretch_of_running_is_not_given_two_labels(plant):
    capture = [{"label": "healthy", "seconds": 4}, {"label": "cavitation", "seconds": 4}]
    plant.configure(machines={"pump": machine(capture=capture)}).replay(LEARN)
    with plant.store() as store:
        assert [lesson.state for lesson in store.lessons.of("pump")] == ["active", "waiting"]


def test_a_capture_added_by_a_reload_is_enrolled_at_once_and_again_for_a_new_model(plant, sensor):
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN, FAULT)
        plant.wait("/alarm", event="raised")
        plant.reload(machines={"pump": machine(capture=[{"label": "seeded", "seconds": 6}])})
        sensor.play(FAULT_AGAIN, FAULT)
        plant.wait("/alarm", event="updated", diagnosis="seeded")
        sensor.play(WELL)
        plant.wait("/alarm", event="cleared")

        other = onnx.load_from_string(
            (resources.files("judder.core") / "builtin.onnx").read_bytes()
        )
        other.doc_string = "another file"
        onnx.save(other, plant.folder / "other.onnx")
        assert plant.reload(model="other.onnx").startswith("reloaded")
        sensor.play(FAULT)
        plant.wait("/alarm", event="raised", diagnosis="seeded")
    assert len({status["model"] for status in plant.said("/status", status="online")}) == 2


def test_a_missing_capture_file_is_reported_and_stops_nothing(plant):
    plant.configure(machines={"pump": machine(capture=[{"label": "healthy", "seconds": 4}])})
    plant.replay(LEARN)
    for path in (plant.folder / "state/captures").iterdir():
        path.unlink()
    assert "left out" in plant.replay(WELL).said("/notice", trouble=True)[0]["text"]


def test_a_capture_that_the_model_refuses_stops_nothing(plant):
    with plant.store() as store:
        store.lessons.add("pump", "capture", "active", label="too short")
        short = reading(signal=Signal(FAULT[:, :200], 12_800))
        store.captures.add("pump", "lesson", store.lessons.of("pump")[0].owner, [[short]], 0)
    assert plant.replay(LEARN, FAULT).alarms() == [("raised", "outer_race")]
    [notice] = plant.said("/notice", trouble=True)
    assert "left out" in notice["text"]


@pytest.mark.parametrize(("seconds", "code", "state"), [(6, 0, "active"), (60, 1, "undone")])
def test_the_capture_command_records_with_no_daemon(plant, seconds, code, state):
    command = ["capture", "--label", "healthy", "--seconds", str(seconds)]
    done = subprocess.run([*JUDDER, *command], cwd=plant.files(LEARN).folder, capture_output=True)
    assert done.returncode == code, done.stderr
    assert state in plant.judder("lessons")


def test_confirm_reaches_a_running_daemon(plant, sensor):
    with plant.running():
        sensor.play(pump(20, "outer_race"))
        plant.wait("/alarm", event="raised")
        plant.judder("confirm")
        wait_for(lambda: "active" in plant.judder("lessons"))
        sensor.play(pump(16, "outer_race", 2))
        plant.wait("/alarm", event="cleared")
