"""The daemon over files and ptys: alarms, restarts, blindness, reloads and systemd."""

import json
import os
import signal
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import numpy as np
import pytest

from judder.core.errors import JudderError
from judder.core.simulator import Simulator, reference_machine
from judder.edge import messages
from judder.edge.analysis.readings import Controller
from judder.edge.config.load import load_config
from judder.edge.daemon import backlog, housekeeping, intake, monitor, silence
from judder.edge.sources.rate import RateMeter
from tests.mosquitto import TIMEOUT_S, wait_for
from tests.plant import RATE_HZ, RPM, Sensor, machine, pump
from tests.rig import Rig

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/messages.schema.json").read_text())
LEARN, FAULT, WELL = pump(24), pump(16, "outer_race", 1), pump(16, seed=2)


def test_a_failing_pump_raises_one_alarm_with_its_evidence(plant):
    plant.replay(LEARN, FAULT)
    assert plant.alarms() == [("raised", "outer_race")]
    [alarm] = plant.said("judder/plant/pump/alarm")
    assert 24 < alarm["t_s"] <= 40 and alarm["seq"] == 1 and alarm["evidence"]
    conditions = list(dict.fromkeys(state["condition"] for state in plant.said("/state")))
    assert conditions == ["unavailable", "learning", "healthy", alarm["severity"]]
    assert plant.said("/state")[-1]["alarm_id"] == alarm["alarm_id"]
    with plant.store() as store:
        captures = store.captures.of("pump", alarm["alarm_id"])
        trend = store.trends.read(0, messages.now_ms())["pump", "de"]
    assert {capture.role for capture in captures} == {"before", "during", "after"}
    assert trend.values["acc_rms_g"].min() > 0

    assert messages.json_schema() == SCHEMA, "run python -m judder.edge.messages"
    for topic, payload in plant.messages:
        name = messages.MESSAGES[topic.rpartition("/")[2]].__name__
        jsonschema.Draft202012Validator(
            {"$ref": f"#/$defs/{name}", "$defs": SCHEMA["$defs"]}
        ).validate(payload)
        assert all(isinstance(value, str | int | float) for value in payload.values())


def test_a_restart_keeps_the_baseline_and_the_open_alarm(plant):
    assert plant.replay(LEARN).said("/state")[-1]["condition"] == "unavailable"
    [raised] = plant.replay(FAULT).said("/alarm")
    assert not plant.replay(FAULT).said("/alarm")
    assert {state["alarm_id"] for state in plant.said("/state")} == {raised["alarm_id"]}
    [cleared] = plant.replay(WELL).said("/alarm")
    assert (cleared["event"], cleared["seq"]) == ("cleared", 2)
    assert cleared["alarm_id"] == raised["alarm_id"]


def test_starts_stops_and_a_hammer_blow_raise_nothing(plant):
    simulator = Simulator(reference_machine(), RATE_HZ, seed=5)
    cycle = [(4, RPM, 0), (6, 0, 0), (4, 0, RPM), (12, RPM, RPM)]
    parts = [simulator.run(*step) for step in cycle * 2]
    parts.append(simulator.run(12, RPM, knocks_s=[3.9]))
    plant.replay(LEARN, *(part[None] for part in parts))
    assert not plant.said("/alarm")
    assert {s["op_state"] for s in plant.said("/state")} >= {"stopped", "transient", "steady"}
    assert {s["condition"] for s in plant.said("/state")} == {"unavailable", "learning", "healthy"}


def test_one_dead_channel_blinds_its_machine_and_no_other(plant):
    two = machine(points={"de": {"source": "s"}, "fe": {"source": "s", "channel": 1}})
    plant.configure(machines={"pump": two, "fan": machine()})
    plant.replay(np.vstack([LEARN, 0 * LEARN]), np.vstack([FAULT, 0 * FAULT]))
    assert not plant.said("pump/state", condition="healthy")
    assert plant.said("pump/state", instrument="failure", condition="unavailable")
    [dead] = plant.said("pump/alarm", kind="instrument")
    assert (dead["point"], dead["diagnosis"]) == ("fe", "unknown")
    assert plant.said("pump/alarm", kind="machine"), "its other point still sees"
    assert plant.said("fan/state", condition="healthy") and plant.said("fan/alarm")


def test_a_corrupt_file_stops_no_other_source_and_fails_the_run(plant):
    (plant.folder / "bad.wav").write_text("RIFF")
    sources = {
        "s": {"type": "file", "paths": plant.wav("s.wav", LEARN, FAULT)},
        "t": {"type": "file", "paths": [plant.wav("t.wav", WELL), "bad.wav"]},
    }
    plant.configure(sources=sources, machines={"pump": machine(), "fan": machine("t")})
    with pytest.raises(JudderError, match=r"sources\.t: .*bad\.wav"), plant.running(True):
        pass
    assert plant.alarms() == [("raised", "outer_race")]
    assert plant.said("fan/alarm", kind="instrument")


def test_an_unplugged_sensor_is_reported_and_recovers(plant, sensor, monkeypatch):
    monkeypatch.setattr(silence, "LOST_S", 0.1)
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN)
        plant.wait("/state", condition="healthy")
        sensor.unplug()
        assert "cable" in plant.wait("/alarm", kind="instrument", event="raised")["evidence"]
        plant.wait("/state", instrument="failure", condition="unavailable")
        again = Sensor(sensor.link)
        again.wait_until_open()
        again.play(WELL, WELL)
        plant.wait("/alarm", kind="instrument", event="cleared")
        assert plant.said("/state")[-1]["condition"] == "healthy"
    again.unplug()
    assert not plant.alarms()


def test_the_unfinished_frame_is_judged_when_a_sensor_falls_silent(plant, sensor):
    with plant.configure(sources={"s": sensor.source | {"silence_s": 2}}).running():
        sensor.wait_until_open()
        sensor.play(WELL[:, : 3 * RATE_HZ])
        wait_for(lambda: len(plant.said("/telemetry")) == 2)


def test_a_point_that_goes_quiet_is_not_left_healthy(plant, sensor, monkeypatch):
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN)
        plant.wait("/state", condition="healthy")
        monkeypatch.setattr(silence, "STALE_S", 0.0)
        wait_for(lambda: plant.said("/state")[-1]["condition"] == "unavailable")
        plant.wait("/alarm", kind="instrument")


@pytest.mark.parametrize(("rpm", "frame_s"), [(1500, 2), (30, 24)])
def test_a_frame_is_overdue_by_the_length_that_a_live_speed_gives_it(rpm, frame_s):
    intake = SimpleNamespace(name="s", live=True, expected_from_s=0, empty=True)
    intake.snapshots = intake.failure = intake.finished = intake.concern = None
    rig, watch = Rig(rpm={"topic": "rpm"}), silence.SilenceWatch()
    rig.controller = Controller(rpm=rpm)
    watch.hear(rig.run(2, rpm))
    overdue_s = watch.heard_s + frame_s + silence.STALE_S
    assert watch.silence(intake, overdue_s - 0.1) is None
    assert "no unbroken frame" in watch.silence(intake, overdue_s + 0.1).health.reason
    assert watch.silence(intake, overdue_s + silence.STALE_S + 0.1).lasting


def test_frames_that_a_stopped_machine_dozes_through_are_not_overdue(plant, sensor):
    rest = Simulator(reference_machine(), RATE_HZ).run(4, 0)[None]
    with plant.running():
        sensor.wait_until_open()
        watch = plant.daemon._site.monitors["pump"]._watches["s"]
        sensor.play(rest[:, : 2 * RATE_HZ])
        plant.wait("/state", op_state="stopped")
        first_s = wait_for(lambda: watch._frame_s < silence.LONGEST_FRAME_S and watch.heard_s)
        sensor.play(rest[:, 2 * RATE_HZ :])
        wait_for(lambda: watch.heard_s > first_s)
    assert len(plant.said("/telemetry")) == 1


def test_a_backlog_is_shed_in_bounded_memory_and_marked(plant, sensor, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BACKLOG_BYTES", 600_000)
    reader = intake.Intake("s", load_config(plant.path), threading.Event())
    reader.start()
    sensor.wait_until_open()
    sensor.play(LEARN, WELL)
    reader.stop()
    reader.join()
    left = [arrival.block for taken in iter(reader.take, []) for arrival in taken]
    assert sum(block.samples.nbytes for block in left) <= 600_000
    assert [block.gap for block in left] == [True] + [False] * (len(left) - 1)
    assert reader.shed_s == pytest.approx(left[0].start_s)


def test_a_restart_remembers_the_sensors_true_rate(plant, sensor, monkeypatch):
    def first_rate_hz():
        with plant.running():
            sensor.wait_until_open()
            sensor.play(WELL[:, : 3 * RATE_HZ])
            return plant.wait("/telemetry")["rate_hz"]

    with monkeypatch.context() as patch:
        patch.setattr(RateMeter, "add", lambda meter, *_: setattr(meter, "rate_hz", 13_300.0))
        assert first_rate_hz() == 13_300
    assert first_rate_hz() == 13_300
    plant.configure(sources={"s": sensor.source | {"rate_hz": 12_000}})
    assert first_rate_hz() == 12_000


def test_lost_samples_are_reported_and_no_frame_spans_them(plant, sensor):
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN[:, : 5 * RATE_HZ // 2])
        sensor.frames(LEARN[:, :RATE_HZ])  # counted by the board, and never sent
        sensor.play(WELL)
        assert "lost samples" in plant.wait("/notice", trouble=True)["text"]
        plant.wait("/status", gaps=1)
        plant.wait("/telemetry", t_s=7.5)
    assert not [frame for frame in plant.said("/telemetry") if 2.5 < frame["t_s"] < 5.5]


def test_shedding_is_announced(plant, sensor, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BACKLOG_BYTES", 1)
    with plant.running():
        sensor.wait_until_open()
        with plant.daemon._outputs._console._lock:  # holds up the analysis at its first message
            sensor.play(LEARN, WELL)
        assert "fallen behind" in plant.wait("/notice", trouble=True)["text"]
        wait_for(lambda: plant.said("/status")[-1]["shed_s"] > 0)


def test_a_reload_loses_no_sample_and_no_alarm_and_a_bad_one_changes_nothing(plant, sensor):
    (plant.folder / "broken.onnx").write_text("not a model")
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN, FAULT, FAULT[:, :RATE_HZ])
        raised = plant.wait("/alarm")
        assert "broken.onnx" in plant.reload(model="broken.onnx")
        assert "restart" in plant.reload(model=None, site="elsewhere")
        assert "did you mean machines" in plant.reload(site="plant", machine={})
        del plant.config["machine"]
        machines = {"pump": machine(alarm={"clear_after": 2}), "fan": machine()}
        assert plant.reload(machines=machines).startswith("reloaded")
        sensor.play(FAULT[:, RATE_HZ:], WELL)
        assert plant.wait("pump/alarm", event="cleared")["alarm_id"] == raised["alarm_id"]
        plant.wait("fan/de/telemetry")
        plant.reload(machines={"pump": machine()})
        last = plant.said("fan/state")[-1]
        assert "stopped watching" in last["evidence"] or last["alarm_id"]
    assert len(plant.said("pump/alarm", kind="machine")) == 2
    times_s = [frame["t_s"] for frame in plant.said("pump/de/telemetry")]
    assert np.diff(times_s[:-1]) == pytest.approx(2.0)


def test_a_clock_jump_is_reported_and_survived(plant, sensor, monkeypatch):
    with plant.running():
        plant.wait("/state")
        monkeypatch.setattr(housekeeping, "now_ms", lambda: messages.now_ms() - 86_400_000)
        assert "jumped by -86400 s" in plant.wait("/notice", trouble=True)["text"]
        sensor.wait_until_open()
        sensor.play(LEARN, FAULT)
        plant.wait("/alarm", event="raised")


def test_the_watchdog_starves_while_the_analysis_hangs(plant, sensor, monkeypatch):
    told, hanging, freed = [], threading.Event(), threading.Event()
    monkeypatch.setattr("judder.edge.daemon.systemd.notify", told.append)
    monkeypatch.setattr("judder.edge.daemon.loop.TICK_S", 0.02)
    monkeypatch.setattr(monitor.Monitor, "analyse", lambda *_: (hanging.set(), freed.wait()))
    with plant.running():
        sensor.wait_until_open()
        sensor.play(WELL[:, :RATE_HZ])
        wait_for(hanging.is_set)
        told.clear()
        sensor.play(WELL)  # takes many ticks, and shows that the sensor is still read
        starved = not told
        freed.set()
        wait_for(lambda: "WATCHDOG=1" in told)
    assert starved


def test_under_systemd_it_reports_reloads_on_sighup_and_stops_on_sigterm(plant, sensor):
    address = f"judder-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{address}")
        manager.settimeout(TIMEOUT_S)
        with plant.process(env=os.environ | {"NOTIFY_SOCKET": f"@{address}"}) as process:
            early = list(iter(lambda: manager.recv(200), b"READY=1"))
            assert b"WATCHDOG=1" not in early
            wait_for(lambda: manager.recv(200) == b"WATCHDOG=1")
            with pytest.raises(JudderError, match="another judder is running"), plant.running():
                pass
            process.send_signal(signal.SIGHUP)
            assert plant.wait("/notice")["text"].startswith("reloaded")
            process.terminate()
            assert process.wait(TIMEOUT_S) == 0
    assert plant.said("/status")[-1]["status"] == "stopped"
