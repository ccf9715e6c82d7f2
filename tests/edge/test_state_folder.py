"""A state folder on a full disk, or with damage in it."""

import os
import resource
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from judder.core.errors import JudderError
from tests.mosquitto import wait_for
from tests.plant import default_machine, judder, machine, pump
from tests.readings import store_alarm

LEARN, FAULT = pump(24), pump(16, "outer_race", 1)
FREE = resource.RLIM_INFINITY


@pytest.fixture
def small_disk(plant):
    (state := plant.folder / "state").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=16m", "-", state]
    if os.geteuid() or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield state
    subprocess.run(["umount", state], check=True)


def test_it_starts_on_a_disk_that_filled_while_it_was_stopped(plant, small_disk):
    plant.replay(LEARN)
    with suppress(OSError), (small_disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))
    assert "pump" in plant.judder("status")
    [raised] = plant.replay(FAULT).said("/alarm", event="raised", kind="machine")
    assert raised["seq"] == 1 and "make room" in plant.said("/notice", trouble=True)[0]["text"]
    assert raised["alarm_id"] in plant.judder("alarms")


def test_a_kill_in_the_first_minutes_keeps_what_was_first_heard(plant, sensor):
    plant.configure(sources={"s": sensor.source}, machines={"pump": default_machine()})
    with plant.process() as process:
        sensor.wait_until_open(process.pid)
        sensor.play(LEARN)
        wait_for(lambda: len(plant.said("/telemetry")) > 10)
    noise = np.random.default_rng(0).normal(0, 0.3, LEARN.shape)
    assert plant.replay(LEARN + noise).alarms()[0] == ("raised", "unknown")


def test_it_starts_on_a_disk_that_refuses_every_write_and_stores_later(plant, sensor):
    plant.replay(LEARN).configure(sources={"s": sensor.source})
    with plant.process(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, FREE))
    ) as process:
        sensor.wait_until_open(process.pid)
        sensor.play(FAULT)
        held = plant.wait("/alarm", event="raised", seq=0)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (FREE, FREE))
        assert plant.wait("/alarm", seq=1)["id"] == held["id"]


@pytest.mark.parametrize(
    ("table", "column"), [("events", "message"), ("states", "status"), ("alarms", "record")]
)
def test_a_bad_byte_costs_one_record_and_is_reported(plant, table, column):
    plant.replay(LEARN[:, :50_000])
    with plant.store() as store:
        store_alarm(store)
        whole = store_alarm(store)
        spoiled = f"CAST(x'ff' || substr({column}, 2) AS TEXT)"
        store.db.run(f"UPDATE {table} SET {column} = {spoiled} WHERE rowid IN "
                     f"(SELECT rowid FROM {table} ORDER BY rowid LIMIT 1)")  # fmt: skip
    said = ""
    for command in ("status", "alarms"):
        code, _, err = judder(command, "-c", plant.path)
        assert code == 0
        said += err
    plant.replay(LEARN[:, :50_000])
    said += "".join(notice["text"] for notice in plant.said("/notice", trouble=True))
    assert "holds a damaged" in said and "cannot use" not in said
    assert plant.said("/alarm", alarm_id=whole)


@pytest.mark.parametrize("processes", [1, 2])
def test_damaged_baselines_blind_their_machine_alone_until_it_relearns(plant, sensor, processes):
    plant.configure(machines={"a": machine(), "b": machine()}, processes=processes).replay(LEARN)
    with plant.store() as store:
        store.baselines.save("a", 0, spoiled := store.baselines.load("a", 0)[:-9])
    code, _, err = judder("check", "-c", plant.path, "--seconds", 0)
    assert code == 1 and "machines.a: the saved baselines are damaged" in err
    with plant.configure(sources={"s": sensor.source}).running():
        sensor.wait_until_open()
        sensor.play(FAULT)
        assert plant.wait("b/alarm", event="raised")["diagnosis"] == "outer_race"
        assert "relearn" in plant.wait("a/state", instrument="failure")["instrument_reason"]
        assert plant.reload().startswith("reloaded") and not plant.said("a/de/telemetry")
        plant.judder("relearn", "a")
        wait_for(lambda: sensor.play(LEARN[:, :25_600]) or plant.said("a/de/telemetry"))
    with plant.store() as store:
        assert store.baselines.load("a", 0) == spoiled


def test_check_reads_the_whole_file_and_changes_nothing(plant):
    plant.replay(LEARN)
    with plant.store() as store:
        page = store.db.value("SELECT rootpage FROM sqlite_master WHERE name = 'trends'")
    before = (path := plant.folder / "state/judder.db").read_bytes()
    assert "is good" in plant.judder("check") and path.read_bytes() == before
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"rubbish")
    code, _, err = judder("check", "-c", plant.path)
    assert code == 1 and "is damaged" in err


def test_an_emptied_database_is_not_taken_for_a_new_one(plant):
    with plant.store() as store:
        store_alarm(store)
    (plant.folder / "state/judder.db").write_bytes(b"")
    with pytest.raises(JudderError, match=r"damaged \(it is empty\); restore"):
        plant.store()
