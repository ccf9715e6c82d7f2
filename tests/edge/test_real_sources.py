"""Each source carries a real healthy and then a real faulty recording through `judder run`."""

import json
import os

import numpy as np
import pytest

from judder.core.dsp.signal import resample
from judder.core.recordings import ReadOptions, open_recording
from tests.alsa import DIGIDUCER, DIGIDUCER_G, sound_device
from tests.mosquitto import TIMEOUT_S, wait_for
from tests.plant import machine

RATE_HZ = 12_000
SNAPSHOT_S, HEALTHY_S, FAULTY_S = 2, 20, 20


@pytest.fixture(scope="module")
def life(data):
    """CWRU's motor at 1 hp: healthy, and then with an outer race fault."""

    def part(name, rate_hz, seconds):
        signal = open_recording(data / "cwru" / name, ReadOptions(rate_hz)).signal()
        return np.resize(resample(signal.samples, rate_hz, RATE_HZ), seconds * RATE_HZ)

    return np.r_[part("98.mat", 48_000, HEALTHY_S), part("131.mat", 12_000, FAULTY_S)]


def watch(plant, source, feed=lambda: None, **options):
    plant.configure(sources={"s": source}, machines={"pump": machine(rpm=1772, learn_s=8)})
    with plant.process(**options) as process:
        feed()
        wait_for(lambda: len(plant.said("/telemetry")) >= (HEALTHY_S + FAULTY_S) // 2)
        process.terminate()
        assert process.wait(TIMEOUT_S) == 0
    [alarm] = plant.said("/alarm", event="raised", kind="machine")
    assert alarm["diagnosis"] == "outer_race"
    frames = plant.said("/telemetry")[: (HEALTHY_S + FAULTY_S) // 2]
    assert frames[HEALTHY_S // 2 - 1]["condition"] == "healthy"
    assert frames[0]["acc_rms_g"] == pytest.approx(0.06, rel=0.1) and frames[0]["iso_zone"]
    assert alarm["t_s"] > frames[HEALTHY_S // 2 - 1]["t_s"]


def snapshots(life):
    return life.reshape(-1, SNAPSHOT_S * RATE_HZ)


def test_folder(plant, life):
    (plant.folder / "in").mkdir()
    for i, part in enumerate(snapshots(life)):
        np.save(plant.folder / "in" / f"{i}.npy", part * 9.80665)
    source = {"type": "folder", "path": "in", "unit": "m/s2", "rate_hz": RATE_HZ, "quiet_s": 0}
    watch(plant, source)


def test_mqtt(plant, life, broker):
    sender = broker.subscribe("none")
    messages = [json.dumps({"data": {"x": x.round(4).tolist()}}) for x in snapshots(life)]
    sender.publish("radio/7", messages[0], retain=True)

    def feed():
        plant.wait("/telemetry")
        for message in messages[1:]:
            sender.publish("radio/7", message)

    plant.configure(mqtt={"port": broker.port})
    source = {"type": "mqtt", "topic": "radio/7", "rate_hz": RATE_HZ, "unit": "g"}
    watch(plant, source | {"channels": ["data.x"]}, feed)


def test_audio(plant, life):
    env = sound_device(plant.folder, DIGIDUCER, life / np.c_[list(DIGIDUCER_G)])
    watch(plant, {"type": "audio", "device": "333D01", "rate_hz": RATE_HZ}, env=env)


def test_raw(plant, life):
    os.mkfifo(fifo := plant.folder / "fifo")
    counts = np.round(np.c_[life, life * 0, life * 0 + 1] * 2048).astype("<i2")
    source = {"type": "raw", "path": "fifo", "sample": "<i2", "channels": 3, "rate_hz": RATE_HZ}
    watch(plant, source | {"counts_per_g": 2048}, lambda: fifo.write_bytes(counts.tobytes()))
