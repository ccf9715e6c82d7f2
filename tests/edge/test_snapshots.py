"""Snapshot sources and units, through the daemon and `judder check`."""

import json
import os
import sys
import threading
import time
from unittest import mock

import numpy as np
import pytest
import soundfile

from judder.edge.daemon import silence
from judder.edge.sources import rhythm
from judder.edge.store import StoreError
from judder.edge.store.snapshots import SnapshotLedger
from tests.mosquitto import TIMEOUT_S, wait_for
from tests.plant import RATE_HZ, judder, machine, pump

G = 9.80665


@pytest.fixture
def drop(plant):
    """Writes the next snapshots into the plant's watched folder."""
    (plant.folder / "in").mkdir()
    plant.configure(sources={"s": {"type": "folder", "path": "in", "quiet_s": 0}})

    def write(count, fault=None, seconds=1):
        for part in np.split(pump(count * seconds, fault), count, axis=1):
            plant.wav(f"in/{len(list((plant.folder / 'in').iterdir()))}.wav", part)

    return write


def frames(plant, count):
    wait_for(lambda: len(plant.said("/telemetry")) >= count)


def test_a_restart_judges_no_file_again_and_forgets_no_vote(plant, drop):
    drop(14)
    drop(2, "outer_race")
    with plant.running():
        frames(plant, 16)
    assert not plant.alarms()
    (plant.folder / "in" / "bad.wav").write_bytes(b"RIFF")
    drop(3, "outer_race")
    with plant.running():
        frames(plant, 3)
        wait_for(lambda: [n for n in plant.said("/notice") if "bad.wav" in n["text"]])
    assert len(plant.said("/telemetry")) == 3
    assert plant.alarms() == [("raised", "outer_race")]


def date_hourly(plant, first_s):
    for path in (plant.folder / "in").iterdir():
        os.utime(path, (first_s + 3600 * int(path.stem),) * 2)


def fault_age_s(plant):
    return json.loads(stored(plant, "SELECT dumped FROM votes"))["episodes"][0]["growth"]["age_s"]


@pytest.mark.parametrize("away_h", [0, 30])
def test_a_fault_ages_by_its_files_dates_however_long_judder_was_away(plant, drop, away_h):
    first_s, ages_s = time.time() - 50 * 3600, []
    drop(14)
    for faulty, new in ((5, 19), (3, 3)):
        drop(faulty, "outer_race")
        date_hourly(plant, first_s)
        with mock.patch("judder.edge.messages.time", wraps=time) as clock:
            clock.time_ns = lambda: time.time_ns() + len(ages_s) * away_h * 3600 * 10**9
            with plant.running():
                frames(plant, new)
        ages_s.append(fault_age_s(plant))
    assert ages_s[1] - ages_s[0] == pytest.approx(3 * 3600, abs=5)


def test_a_fault_ages_on_when_its_source_is_replaced(plant, drop):
    drop(14)
    drop(6, "outer_race")
    date_hourly(plant, time.time() - 50 * 3600)
    source = plant.config["sources"]["s"]
    (plant.folder / "in" / "19.wav").rename(plant.folder / "in" / "19.rec")
    plant.configure(sources={"s": source | {"pattern": "*.wav"}})
    with plant.running():
        frames(plant, 19)
        before_s = fault_age_s(plant)
        plant.reload(sources={"s": source})
        frames(plant, 20)
    assert fault_age_s(plant) - before_s == pytest.approx(3600, abs=5)


def test_a_live_source_beside_the_files_does_not_age_them_again(plant, drop):
    plant.wav("live.wav", pump(2))
    points = {"de": {"source": "s", "bearing": "6205"}, "fe": {"source": "live"}}
    plant.configure(
        sources=plant.config["sources"] | {"live": {"type": "file", "paths": ["live.wav"]}},
        machines={"pump": plant.config["machines"]["pump"] | {"points": points}},
    )
    clocks_s = []
    for _ in range(2):
        with mock.patch("judder.edge.messages.time", wraps=time) as clock:
            clock.time_ns = lambda: time.time_ns() + len(clocks_s) * 30 * 3600 * 10**9
            with plant.running():
                frames(plant, 1)
                drop(3, "outer_race", 2)
                frames(plant, 4)
        clocks_s.append(json.loads(stored(plant, "SELECT dumped FROM votes"))["clocks_s"])
    assert clocks_s[1]["de"] - clocks_s[0]["de"] < 600


@pytest.mark.parametrize(("age_days", "believed"), [(20, True), (9000, False), (-1, False)])
def test_files_that_come_together_lie_in_the_trend_as_they_were_made(
    plant, drop, age_days, believed
):
    first_s = time.time() - age_days * 86_400
    drop(3)
    date_hourly(plant, first_s)
    with plant.running():
        frames(plant, 3)
    dates_s = [first_s + 3600 * i if believed else time.time() for i in range(3)]
    assert [m["ts"] / 1000 for m in plant.said("/telemetry")] == pytest.approx(dates_s, abs=60)
    assert not believed or stored(plant, "SELECT count(*) FROM trends WHERE step_s = 3600") == 3


DIE_AT_AN_ALARMS_RECEIPT = """
import os, runpy
from judder.edge.store.snapshots import SnapshotLedger
keep = SnapshotLedger.keep
SnapshotLedger.keep = lambda self, *receipts: (
    os._exit(9) if self._db.value("SELECT count(*) FROM events") else keep(self, *receipts)
)
runpy.run_module("judder.edge.cli", run_name="__main__")
"""


def stored(plant, sql):
    with plant.store() as store:
        return store.db.value(sql)


def test_a_kill_before_a_files_receipt_leaves_no_trace_of_that_file(plant, drop, monkeypatch):
    drop(14)
    drop(5, "outer_race")
    monkeypatch.setattr("tests.plant.JUDDER", [sys.executable, "-c", DIE_AT_AN_ALARMS_RECEIPT])
    with plant.process() as process:
        assert process.wait(TIMEOUT_S) == 9
    told, receipts = len(plant.said("/telemetry")), stored(plant, "SELECT count(*) FROM receipts")
    assert told == receipts and not plant.alarms()
    assert not stored(plant, "SELECT count(*) FROM captures WHERE role != 'baseline'")
    foreign = plant.folder / "state" / "captures" / "of an earlier database.wav"
    foreign.touch()
    with plant.running():
        frames(plant, 19 - told)
    assert len([*foreign.parent.iterdir()]) == stored(plant, "SELECT count(*) FROM captures") + 1
    assert plant.alarms() == [("raised", "outer_race")]
    assert stored(plant, "SELECT sum(frames) FROM trends WHERE step_s = 86400") == 19


def test_a_waveform_that_the_disk_refuses_does_not_hold_up_its_files_receipt(plant, drop):
    drop(14)
    drop(5, "outer_race")
    (plant.folder / "state").mkdir()
    (plant.folder / "state" / "captures").touch()
    receipts, hear = [], plant._hear

    def count_when_told(line):
        hear(line)
        if "/telemetry" in line:
            receipts.append(plant.daemon._store.db.value("SELECT count(*) FROM receipts"))

    plant._hear = count_when_told
    with plant.running():
        wait_for(lambda: len(receipts) == 19)
    assert receipts == list(range(1, 20)) and plant.alarms() == [("raised", "outer_race")]


def test_a_file_whose_receipt_the_disk_refused_alarms_and_is_not_judged_again(
    plant, drop, monkeypatch
):
    def refuse(*_):
        raise StoreError("no room")

    with plant.running(), monkeypatch.context() as full:
        full.setattr(SnapshotLedger, "keep", refuse)
        drop(14)
        drop(5, "outer_race")
        frames(plant, 19)
        assert plant.alarms() == [("raised", "outer_race")]
    assert stored(plant, "SELECT count(*) FROM receipts") == 19
    assert stored(plant, "SELECT count(*) FROM events") == 1


def test_a_capture_whose_record_the_disk_undid_is_taken_again(plant, drop, monkeypatch):
    def refuse(*_):
        raise StoreError("no room")

    def enrolled():
        return [n for n in plant.said("/notice") if "enrolled" in n["text"]]

    plant.configure(machines={"pump": machine(capture=[{"label": "rub", "seconds": 3}])})
    with plant.running():
        with monkeypatch.context() as full:
            full.setattr(SnapshotLedger, "keep", refuse)
            drop(5)
            frames(plant, 5)
            assert not enrolled()
        wait_for(lambda: not plant.daemon._site.intakes["s"].unsettled)
        drop(6)
        wait_for(enrolled)
    assert stored(plant, "SELECT total(duration_s) FROM captures WHERE role = 'lesson'") == 3


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_messages_sent_while_judder_is_stopped_are_each_judged_once(plant, broker, protocol):
    source = {"type": "mqtt", "topic": "radio", "rate_hz": RATE_HZ, "unit": "g", "every_s": 0.02}
    plant.configure(mqtt={"port": broker.port, "protocol": protocol}, sources={"s": source})
    first, *others = np.split(pump(8)[0].round(4), 32)
    sender = broker.subscribe("none")
    sender.publish("radio", first.tolist(), retain=True)
    with plant.running():
        before = plant.wait("/telemetry")
    for part in others[:-1]:  # more than the broker sends before it waits for an answer
        sender.publish("radio", part.tolist())
    with plant.running():
        frames(plant, 30)
        sender.publish("radio", others[-1].tolist())
        frames(plant, 31)
    heard = plant.said("/telemetry")
    assert [t["acc_rms_g"] for t in heard] == pytest.approx(np.std(others, axis=1), rel=1e-3)
    assert heard[0]["ts"] - before["ts"] == pytest.approx(20, abs=1)


def test_a_missed_interval_is_an_instrument_alarm_also_after_a_restart(plant, drop, monkeypatch):
    with plant.running():
        for count in range(1, 6):
            drop(1)
            frames(plant, count)
    monkeypatch.setattr(rhythm, "LATE_MARGIN_S", 0.0)
    with plant.running():
        alarm = plant.wait("/alarm", kind="instrument")
        plant.wait("/state", condition="unavailable", instrument="failure")
    assert "one usually comes every" in alarm["evidence"]
    monkeypatch.setattr(rhythm, "LATE_MARGIN_S", 3600.0)
    with plant.running():
        assert plant.wait("/state")["instrument"] == "failure"
        drop(1)
        plant.wait("/state", instrument="ok")


def test_a_folder_that_goes_is_an_instrument_alarm(plant, drop, monkeypatch):
    monkeypatch.setattr(silence, "SNAPSHOTS_LOST_S", 0.0)
    with plant.running():
        (plant.folder / "in").rmdir()
        assert "check the folder" in plant.wait("/alarm", kind="instrument")["evidence"]


def test_check_fails_snapshots_that_are_too_short_to_learn_from(plant, drop):
    drop(1, seconds=0.05)
    code, _, err = judder("check", "-c", plant.path)
    assert code == 1 and "too short to learn from" in err
    drop(1)
    assert "is good" in plant.judder("check")


@pytest.mark.parametrize("times", [0.87, 4])
def test_check_fails_a_sensor_whose_rate_is_off(plant, times):
    os.mkfifo(fifo := plant.folder / "fifo")
    source = {"type": "raw", "path": "fifo", "sample": "<f4", "rate_hz": RATE_HZ, "unit": "g"}
    done = threading.Event()

    def feed():
        with fifo.open("r+b", buffering=0) as pipe:
            began_s = time.monotonic()
            for i, part in enumerate(np.split(pump(20)[0].astype("<f4"), 1000)):
                if done.wait(max(0, began_s + i * 0.02 / times - time.monotonic())):
                    return
                pipe.write(part.tobytes())

    threading.Thread(target=feed, daemon=True).start()
    code, _, err = judder("check", "-c", plant.configure(sources={"s": source}).path)
    done.set()
    assert code == 1 and "correct its rate_hz" in err


def test_a_folders_unit_holds_for_support_files_of_its_kind(plant):
    (plant.folder / "in").mkdir()
    np.save(plant.folder / "well.npy", pump(12)[0] * G)
    np.save(plant.folder / "in" / "1.npy", pump(4, seed=1)[0] * G)
    source = {"type": "folder", "path": "in", "unit": "m/s2", "rate_hz": RATE_HZ, "quiet_s": 0}
    support = {"label": "healthy", "files": "well.npy", "rate_hz": RATE_HZ}
    plant.configure(sources={"s": source}, machines={"pump": machine(support=support)})
    assert "support: a file states no unit" in plant.judder("check", "--seconds", 0)
    with plant.configure(sources={"s": source | {"pattern": "*.npy"}}).running():
        assert plant.wait("/telemetry", t_s=4.0)["condition"] == "healthy"


@pytest.mark.parametrize(("was", "now", "gain"), [("g", "m/s2", G), ("m/s2", "g", 1 / G)])
def test_stating_the_unit_that_a_sensor_has_changed_to_ends_the_doubt(plant, was, now, gain):
    def replay(samples, unit):
        np.save(plant.folder / "s.npy", samples[0] * (G if was == "m/s2" else 1))
        source = {"type": "file", "paths": "s.npy", "rate_hz": RATE_HZ, "unit": unit}
        with plant.configure(sources={"s": source}).running(until_it_ends=True):
            pass
        return plant.said("/telemetry")[-1]

    replay(pump(24), was)
    assert "sensitivity and unit" in replay(gain * pump(12, seed=1), was)["instrument_reason"]
    last = replay(gain * pump(12, seed=2), now)
    assert (last["condition"], last["instrument"], plant.alarms()) == ("healthy", "ok", [])


def unstated(plant, samples, **keys):
    soundfile.write(plant.folder / "s.wav", samples.T, RATE_HZ, "FLOAT")
    plant.configure(sources={"s": {"type": "file", "paths": "s.wav", **keys}})
    with plant.running(until_it_ends=True):
        return plant


def test_with_no_unit_a_fault_is_named_and_no_level_is_judged(plant):
    unstated(plant, np.hstack([pump(20), pump(12, "outer_race")]) * 1000)
    assert plant.alarms() == [("raised", "outer_race")]
    assert {(t["iso_zone"], t["iso_zone_code"]) for t in plant.said("/telemetry")} == {("", -1)}
    assert sum("states no unit" in notice["text"] for notice in plant.said("/notice")) == 1


@pytest.mark.parametrize(("per_g", "unit"), [(1, "g"), (G, "m/s2")])
def test_stating_the_unit_later_keeps_the_baseline(plant, per_g, unit):
    unstated(plant, pump(20) * per_g)
    unstated(plant, pump(12, seed=1) * per_g, unit=unit)
    last = plant.said("/telemetry")[-1]
    assert (last["condition"], last["instrument"]) == ("healthy", "ok") and last["iso_zone"]


@pytest.mark.parametrize(("unit", "reason"), [("", ""), ("g", "the lines say m/s^2")])
def test_the_unit_on_a_boards_lines(plant, sensor, unit, reason):
    source = sensor.source | {"format": "csv"} | ({"unit": unit} if unit else {})
    plant.configure(sources={"s": source})
    with plant.running():
        sensor.wait_until_open()
        sensor.send("".join(f"X: {x:.3f}  m/s^2 \r\n" for x in pump(3)[0] * G).encode())
        frame = plant.wait("/telemetry")
    assert frame["instrument_reason"].startswith(reason) and frame["iso_zone"]
    assert unit or frame["acc_rms_g"] == pytest.approx(pump(3).std(), rel=0.05)


def test_gravity_on_another_axis_is_an_instrument_alarm_and_no_machine_alarm(plant, sensor):
    axes = np.vstack([pump(12, seed=seed) for seed in range(3)]) + np.c_[[0, 0, 1]]
    with plant.configure(machines={"pump": machine()}).running():
        sensor.wait_until_open()
        sensor.play((axes * G).astype(np.float32))
        assert "unit: m/s2" in plant.wait("/alarm", kind="instrument")["evidence"]
        frames(plant, 5)
    assert not plant.alarms()
