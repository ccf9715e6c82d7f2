"""The daemon with its machines spread over worker processes."""

import errno
import multiprocessing
import pickle
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import psutil
import pytest

from judder.edge.analysis.readings import Example
from judder.edge.daemon import lanes
from tests.mosquitto import wait_for
from tests.plant import machine, pump

NAMES = ("a", "b")
LEARN, FAULT, WELL = pump(20), pump(12, "outer_race", 1), pump(20, seed=2)


@pytest.fixture(autouse=True)
def _two_cores_and_one_is_never_enough(monkeypatch):
    monkeypatch.setattr(lanes, "MAX_LOAD", 0)
    monkeypatch.setattr(lanes.os, "sched_getaffinity", lambda _: {0, 1})


@pytest.fixture
def spread(plant, sensor):
    """Two machines on one sensor, with their baselines learned and a second core in use."""
    plant.configure(machines=dict.fromkeys(NAMES, machine()))
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN)
        plant.wait("/notice", text="one core was not enough; cores in use: 2")
        sensor.play(WELL)
        wait_for(lambda: len(plant.said("/telemetry", t_s=40)) == len(NAMES))
        yield plant
    assert not multiprocessing.active_children()


def readings(plant, name):
    keys = ("t_s", "condition", "diagnosis", "anomaly_score", "analysed_s")
    return [[frame[key] for key in keys] for frame in plant.said(f"{name}/de/telemetry")]


def test_a_machine_in_a_worker_reads_as_one_at_home_through_a_lesson_and_a_reload(spread, sensor):
    (worker,) = multiprocessing.active_children()
    before = psutil.Process(worker.pid).io_counters().read_chars
    sensor.play(FAULT)
    for name in NAMES:
        alarm = spread.wait(f"{name}/alarm", event="raised", diagnosis="outer_race")
        spread.wait(f"{name}/de/telemetry", t_s=52)
        spread.judder("alarms", "label", alarm["alarm_id"], "spall")
    assert psutil.Process(worker.pid).io_counters().read_chars - before > FAULT.nbytes
    assert spread.reload().startswith("reloaded")
    sensor.play(FAULT)
    for name in NAMES:
        assert spread.wait(f"{name}/de/telemetry", t_s=64)["diagnosis"] == "spall"
    assert readings(spread, "a") == readings(spread, "b")
    assert len(readings(spread, "a")) == 32


def test_a_worker_that_dies_costs_no_baseline_and_no_alarm(spread, sensor):
    (worker,) = multiprocessing.active_children()
    worker.kill()
    sensor.play(FAULT, FAULT)
    for name in NAMES:
        assert spread.wait(f"{name}/alarm", event="raised")["severity"] == "alarm"
        assert spread.said(f"{name}/de/telemetry")[-1]["learned_pct"] == 100
    assert spread.wait("/notice", trouble=True)["text"].startswith("a worker process has ended")


def test_a_worker_that_cannot_start_stops_nothing(plant, monkeypatch):
    monkeypatch.setattr(lanes, "Worker", Mock(side_effect=OSError(errno.ENOMEM, "no memory")))
    plant.configure(machines=dict.fromkeys(NAMES, machine())).replay(LEARN, FAULT)
    assert [n["text"] for n in plant.said("/notice", trouble=True)] == [
        "a worker process cannot start (no memory); cores in use: 1"
    ]
    assert len(plant.said("/alarm", event="raised")) == len(NAMES)


def test_machines_are_shared_out_anew_when_others_start(monkeypatch):
    monkeypatch.setattr(lanes, "MAX_LOAD", 0.5)
    monkeypatch.setattr(lanes.time, "thread_time", lambda: 0)
    monkeypatch.setattr(lanes, "Worker", lambda *_: Mock(ready=True, lost=False))
    monitors = [Mock(pipeline=Mock(wanted=None, worker_cpu_s=0)) for _ in range(16)]
    shared = lanes.Lanes(Mock(monitors=dict(enumerate(monitors))), Mock())

    def run(running):
        def job(monitor):
            monitor.pipeline.worker_cpu_s += 0.4 * (monitor in running)

        for _ in range(3):
            shared.run(job, monitors, 4.0)
        return [monitor for monitor in running if monitor.pipeline.wanted]

    assert not run(monitors[:4])
    assert len(away := run(monitors)) == 8
    assert len(run(away)) == 4


def test_an_example_is_the_same_after_a_trip_to_a_worker():
    example = Example("spall", {})
    assert pickle.loads(pickle.dumps({example})) == {example} != {replace(example)}


def test_a_worker_does_not_outlive_a_killed_daemon():
    code = """if True:
        import multiprocessing, os, time
        from judder.core.model.file import Model
        from judder.edge.daemon.worker import Worker
        worker = Worker(Model.load(), None)
        while not worker.ready:
            time.sleep(0.05)
        print(multiprocessing.active_children()[0].pid, flush=True)
        time.sleep(600)
    """
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as daemon:
        worker = psutil.Process(int(daemon.stdout.readline()))
        daemon.kill()
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
