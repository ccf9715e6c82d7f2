"""The daemon with its machines spread over worker processes."""

import multiprocessing
import subprocess
import sys

import psutil
import pytest

from judder.edge.daemon import lanes
from tests.mosquitto import wait_for
from tests.plant import machine, pump

NAMES = ("away", "home")  # the first is dealt to the worker
LEARN, FAULT, WELL = pump(20), pump(12, "outer_race", 1), pump(20, seed=2)


@pytest.fixture
def spread(plant, sensor, monkeypatch):
    """Two machines on one sensor, with their baselines learned and a second core in use."""
    monkeypatch.setattr(lanes, "MAX_LOAD", 0)
    monkeypatch.setattr(lanes.os, "sched_getaffinity", lambda _: {0, 1})
    plant.configure(machines=dict.fromkeys(NAMES, machine()))
    with plant.running():
        sensor.wait_until_open()
        sensor.play(LEARN)
        plant.wait("/notice", text="one core was not enough; cores in use: 2")
        sensor.play(WELL)
        plant.wait("away/de/telemetry", t_s=40)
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
    assert readings(spread, "away") == readings(spread, "home")
    assert len(readings(spread, "away")) == 32


def test_a_worker_that_dies_costs_no_baseline_and_no_alarm(spread, sensor):
    (worker,) = multiprocessing.active_children()
    worker.kill()
    sensor.play(FAULT, FAULT)
    assert spread.wait("away/alarm", event="raised")["severity"] == "alarm"
    assert spread.wait("/notice", trouble=True)["text"].startswith("a worker process has ended")
    assert spread.said("away/de/telemetry")[-1]["learned_pct"] == 100


def test_a_worker_does_not_outlive_a_killed_daemon():
    code = """if True:
        import multiprocessing, os, time
        from judder.core.model import Model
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
