"""The daemon with its machines shared out among processes."""

import errno
import gc
import pickle
import shutil
from collections import Counter
from dataclasses import replace
from importlib import resources
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.edge.analysis.readings import Example
from judder.edge.config.load import load_config
from judder.edge.daemon.workers import sharing
from tests.mosquitto import wait_for
from tests.plant import machine, pump

NAMES = ("a", "b")
"""The first goes to the worker."""
LEARN, FAULT = pump(24), pump(12, "outer_race", 1)


def workers(pid=None):
    return [child for child in psutil.Process(pid).children() if "workers" in str(child.cmdline())]


@pytest.fixture
def two(plant):
    return plant.configure(processes=2, machines=dict.fromkeys(NAMES, machine()))


@pytest.fixture
def spread(two, sensor):
    """Two machines on one sensor, one in each process, with their baselines learned."""
    with two.running():
        sensor.wait_until_open()
        sensor.play(LEARN)
        wait_for(lambda: len(two.said("/telemetry", t_s=24)) == len(NAMES))
        yield two
    assert not workers()


def readings(plant, name):
    keys = ("t_s", "condition", "diagnosis", "anomaly_score", "analysed_s")
    return [[frame[key] for key in keys] for frame in plant.said(f"{name}/de/telemetry")]


def test_a_machine_in_a_worker_reads_as_one_at_home_through_a_lesson_and_a_reload(spread, sensor):
    [worker] = workers()
    sensor.play(FAULT, FAULT[:, :5000])
    for name in NAMES:
        alarm = spread.wait(f"{name}/alarm", event="raised", diagnosis="outer_race")
        spread.wait(f"{name}/de/telemetry", t_s=36)
        spread.judder("alarms", "label", alarm["alarm_id"], "spall")
    # Another bearing, so the baseline's own frames must be measured again.
    other = machine(points={"de": {"source": "s", "bearing": "6206"}})
    for settings in (other, machine()):
        assert spread.reload(machines=dict.fromkeys(NAMES, settings)).startswith("reloaded")
    sensor.play(FAULT[:, 5000:])
    for name in NAMES:
        assert spread.wait(f"{name}/de/telemetry", t_s=48)["diagnosis"] == "spall"
    assert readings(spread, "a") == readings(spread, "b") and len(readings(spread, "a")) == 24
    assert workers() == [worker] and spread.daemon._site.monitors["a"].pipeline.remote
    gc.collect()
    assert spread.daemon._workers._shares[1].worker.submit(len).result() == 1, "old pipelines go"


def test_each_machine_gets_its_own_channel_of_each_source(two):
    sources = {
        "s": {"type": "file", "paths": two.wav("s.wav", np.vstack([LEARN, 2 * LEARN]))},
        "t": {"type": "file", "paths": two.wav("t.wav", np.vstack([3 * LEARN, 4 * LEARN]))},
    }
    places = [(source, channel) for source in sources for channel in (0, 1)]
    machines = {f"m{i}": machine(*place) for i, place in enumerate(places)}
    with two.configure(sources=sources, machines=machines).running(until_it_ends=True):
        pass
    rms = np.array([[f["acc_rms_g"] for f in two.said(f"{m}/de/telemetry")] for m in machines])
    assert rms / rms[0] == pytest.approx(np.outer([1, 2, 3, 4], np.ones(12)), rel=1e-3)


@pytest.mark.parametrize(("sound_after_s", "heir"), [(0, "a new one"), (1e9, "the daemon")])
def test_a_worker_that_dies_costs_no_baseline_and_no_alarm(
    spread, sensor, monkeypatch, sound_after_s, heir
):
    monkeypatch.setattr(sharing, "SOUND_AFTER_S", sound_after_s)
    workers()[0].kill()
    sensor.play(FAULT, FAULT)
    for name in NAMES:
        assert spread.wait(f"{name}/alarm", event="raised")["diagnosis"] == "outer_race"
        assert spread.wait(f"{name}/de/telemetry", t_s=48)["learned_pct"] == 100
    [notice] = spread.said("/notice", trouble=True)
    assert f"a worker process has ended; {heir} takes over" in notice["text"]
    assert len(workers()) == (heir == "a new one")


def test_a_worker_that_cannot_start_stops_nothing(two, monkeypatch):
    monkeypatch.setattr(sharing, "Worker", Mock(side_effect=OSError(errno.ENOMEM, "no memory")))
    [notice] = two.replay(LEARN, FAULT).said("/notice", trouble=True)
    assert "cannot start (no memory)" in notice["text"]
    assert len(two.said("/alarm", event="raised")) == len(NAMES)


def test_a_worker_does_not_outlive_a_killed_daemon(two, sensor):
    with two.process() as daemon:
        two.wait("/state")
        [worker] = workers(daemon.pid)
    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@given(st.lists(st.integers(1, 6), min_size=1, max_size=60), st.integers(1, 4))
def test_the_share_out_is_even_and_moves_no_machine(sizes, count):
    points = {f"m{i}": size for i, size in enumerate(sizes)}
    places = sharing.share_out(points, count, {})
    loads = Counter({0: sharing.OWN_WORK * sum(sizes)})
    for name, place in places.items():
        loads[place] += points[name]
    assert max(loads.values()) - min(loads[place] for place in range(count)) <= max(sizes) + 1e-9
    assert places.items() <= sharing.share_out(points | {"new": 3}, count + 1, places).items()


@pytest.mark.parametrize(
    ("machines", "cores", "count"), [(15, 8, 1), (16, 8, 2), (128, 8, 3), (128, 1, 1)]
)
def test_the_number_of_processes_follows_points_and_cores(
    plant, sensor, monkeypatch, machines, cores, count
):
    monkeypatch.setattr(sharing.os, "sched_getaffinity", lambda _: set(range(cores)))
    plant.configure(machines={f"m{i}": machine() for i in range(machines)})
    assert sharing.process_count(load_config(plant.path)) == count


def test_a_machine_may_have_a_model_of_its_own(two):
    shutil.copy(resources.files("judder.core") / "builtin.onnx", two.folder / "own.onnx")
    with (two.folder / "own.onnx").open("ab") as file:
        file.write(b"\x32\x03own")  # ONNX's doc_string, which changes the digest alone
    two.configure(machines={"a": machine(model="own.onnx"), "b": machine()}).replay(LEARN, FAULT)
    own, builtin = two.said("/status")[0]["model"].split()
    assert f"own.onnx: {own}\nmodel built in: {builtin}" in two.judder("check")
    assert len(two.said("/alarm", event="raised")) == len(NAMES)


def test_an_example_is_the_same_after_a_trip_to_a_worker():
    example = Example("spall", {})
    assert pickle.loads(pickle.dumps({example})) == {example} != {replace(example)}
