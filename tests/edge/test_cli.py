import json
import subprocess
import sys
import threading

import pytest

from judder.edge.config.load import load_config
from tests.mosquitto import wait_for
from tests.plant import JUDDER, judder, machine, pump
from tests.readings import store_alarm

WELL = pump(16, seed=2)


def test_help_loads_nothing_heavy():
    code = "import sys, judder.edge.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "onnxruntime", "paho"} & set(loaded)


def test_init_writes_a_config_that_checks_and_never_overwrites(plant, tmp_path):
    assert "judder check" in plant.judder("init")
    assert load_config(plant.path).sources["sensor"].type == "serial"
    code, _, err = judder("init", plant.path)
    assert code == 1 and "--force" in err
    plant.judder("init", "--force", "--file", tmp_path / plant.wav("a b.wav", WELL))
    row = plant.judder("check").splitlines()[1].split()
    assert row[2:4] == ["pump1/de", "12800"]
    assert float(row[4]) == pytest.approx(WELL.std(), rel=0.1)
    assert not (tmp_path / "state").exists()


def test_check_listens_to_a_sensor_and_tries_the_broker(plant, sensor, broker):
    plant.configure(mqtt={"port": broker.port})
    board = threading.Thread(
        target=lambda: (sensor.wait_until_open(), sensor.play(WELL[:, :13_500]))
    )
    board.start()
    assert "MQTT 5" in plant.judder("check", "--seconds", 1)
    board.join()
    broker.stop()
    sensor.unplug()
    code, _, err = judder("check", "-c", plant.path)
    assert code == 1 and "no such port" in err and "cannot be reached" in err


def test_check_fails_a_dead_sensor(plant):
    code, _, err = judder("check", "-c", plant.files(0 * WELL).path)
    assert code == 1 and "pump/de: flat line" in err


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mqt": {}}, "did you mean mqtt"),
        ({"model": "missing.onnx"}, "missing.onnx"),
        ({"model": "s.wav"}, "not an ONNX file"),
        ({"state_dir": "s.wav"}, "state_dir"),
        ({"sources": {"s": {"type": "file", "paths": ["s.wav", "gone.wav"]}}}, "gone.wav"),
        ({"sources": {"s": {"type": "file", "paths": "judder.yaml"}}}, "judder.yaml"),
        ({"machines": {"pump": machine(channel=3)}}, "channel 3"),
        ({"machines": {"pump": machine(support={"label": "x", "files": "no.wav"})}}, "no.wav"),
    ],
)
def test_bad_input_gives_one_line_and_a_failing_exit(plant, monkeypatch, command, change, cause):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    code, _, err = judder(command, "-c", plant.files(WELL).configure(**change).path)
    assert code == 1 and cause in err and len(err.splitlines()) == 1


def test_a_usage_mistake_gives_one_line():
    for args in (["rnu"], ["run", "--prnt"], ["alarms", "label"]):
        code, _, err = judder(*args)
        assert code == 2 and len(err.splitlines()) == 1


def test_alarms_are_listed_acknowledged_and_shelved_with_no_daemon(plant):
    plant.files(WELL)
    assert "No alarm" in plant.judder("alarms")
    with plant.store() as store:
        alarm_id = store_alarm(store, evidence="[bold]a line[/bold] grew")
    assert "[bold]a line[/bold] grew" in plant.judder("alarms")
    assert judder("alarms", "-c", plant.path, "acknowledge", alarm_id)[0] == 0
    plant.judder("alarms", "shelve", "--hours", 2)
    listed = json.loads(plant.judder("alarms", "--json"))
    assert listed["alarm_id"] == alarm_id and listed["acknowledged"] and listed["active"]
    assert "shelved until" in plant.judder("alarms", "list", "pump")
    assert "3 events" in plant.judder("alarms", "resend")


def test_status_never_shows_healthy_for_a_dead_daemon(plant, sensor):
    with plant.process() as process:
        sensor.wait_until_open(process.pid)
        sensor.play(pump(24))
        wait_for(lambda: "healthy" in plant.judder("status"))
    assert json.loads(plant.judder("status", "--json"))["condition"] == "unavailable"


def test_the_demo_shows_one_alarm_with_the_right_name(tmp_path):
    done = subprocess.run(
        [*JUDDER, "demo", "--speed", "50"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    lines = [
        line for line in done.stdout.splitlines() if line.startswith("judder/demo/pump1/alarm")
    ]
    [raised] = [
        m for line in lines if (m := json.loads(line.partition(" ")[2]))["event"] == "raised"
    ]
    assert (raised["diagnosis"], raised["component"]) == ("outer_race", "pump/de")
    assert raised["t_s"] > 62
    assert not list(tmp_path.iterdir())
