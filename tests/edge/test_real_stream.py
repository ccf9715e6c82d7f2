"""Real recordings, written into a pty as a board would print them, to a subscriber."""

import io

import numpy as np

from judder.core.dsp.signal import resample
from judder.core.recordings import ReadOptions, open_recording
from tests.mosquitto import TIMEOUT_S, wait_for
from tests.plant import machine

RATE_HZ = 12_000


def cwru(data, name, rate_hz):
    signal = open_recording(data / "cwru" / name, ReadOptions(rate_hz)).signal()
    return resample(signal.samples, rate_hz, RATE_HZ)


def test_a_real_fault_raises_one_named_alarm_and_a_stop_or_a_blow_none(data, plant, sensor, broker):
    healthy, faulty = cwru(data, "98.mat", 48_000), cwru(data, "131.mat", 12_000)
    taught, unseen = np.array_split(healthy, 2, axis=1)
    quiet = np.random.default_rng(0).normal(0, 5e-4, (1, 4 * RATE_HZ))
    coast_down = unseen * np.linspace(1, 0, unseen.shape[1])
    struck = unseen.copy()
    t_s = np.arange(600) / RATE_HZ
    struck[0, 30_000:30_600] += 8 * np.exp(-t_s / 0.008) * np.sin(2 * np.pi * 2500 * t_s)
    start_up = coast_down[:, ::-1]
    well = np.hstack([quiet, start_up, unseen, unseen, struck, coast_down, quiet, start_up, unseen])
    text = io.BytesIO()
    np.savetxt(text, np.hstack([well, faulty, faulty, faulty])[0], "%.5f", newline="\r\n")

    support = {"label": "healthy", "files": plant.wav("healthy.wav", taught, rate_hz=RATE_HZ)}
    plant.configure(
        mqtt={"port": broker.port},
        sources={"s": sensor.source | {"format": "csv", "rate_hz": RATE_HZ}},
        machines={"pump": machine(rpm=1772, support=support)},
    )
    subscriber = broker.subscribe("judder/plant/#")
    fault_s = well.shape[1] / RATE_HZ
    with plant.process() as process:
        sensor.wait_until_open(process.pid)
        sensor.send(text.getvalue())
        subscriber.wait("/alarm")
        wait_for(lambda: subscriber.payloads("/telemetry")[-1]["t_s"] > fault_s + 25)
        process.terminate()
        assert process.wait(TIMEOUT_S) == 0
    subscriber.wait("/status", status="stopped")
    [alarm] = subscriber.payloads("/alarm")
    assert (alarm["event"], alarm["kind"], alarm["diagnosis"]) == (
        "raised",
        "machine",
        "outer_race",
    )
    assert fault_s < alarm["t_s"] <= fault_s + 30
    assert subscriber.payloads("/state", condition="healthy")
    assert subscriber.payloads("/state", op_state="stopped")
