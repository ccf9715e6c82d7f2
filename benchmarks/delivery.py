"""From a sensor's sample to a subscriber, draining a full outbox, and reading a year of trends."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.harness import Figure, cpu_seconds
from judder.edge.broker import pace
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.packets import Packet
from judder.edge.config.network import MqttConfig
from judder.edge.messages import now_ms
from judder.edge.outputs.mqtt.link import Link
from judder.edge.store.trends import DAY_S
from tests.mosquitto import Broker, wait_for
from tests.plant import RATE_HZ, Plant, Sensor, machine, pump
from tests.readings import reading, store_alarm

CHANNELS = 8
FRAME = 2 * RATE_HZ
CYCLE_FRAMES = 16  # half of them faulty
CYCLES = 13
LAST_SAMPLES = 32
OUTBOX_EVENTS = 2000


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "broker")) as broker:
        plants = [Plant(tempfile.mkdtemp(dir=folder)) for _ in range(4)]
        delays_ms = latencies_ms(plants[0], broker)
        name = f"last sample to subscriber, {CHANNELS} channels, {len(delays_ms)} alarms"
        yield Figure(f"{name}: median", np.median(delays_ms), "ms")
        yield Figure(f"{name}: 99th percentile", np.percentile(delays_ms, 99), "ms", at_most=100)
        usual = drain_s(plants[1], broker, OUTBOX_EVENTS)
        yield Figure(f"draining {OUTBOX_EVENTS} events, CPU", usual, "s")
        tenfold = drain_s(plants[2], broker, 10 * OUTBOX_EVENTS)
        yield Figure("ten times as many", tenfold / usual, "x", at_most=15)
        yield Figure(
            "a year of trends, 40 machines x 2 points", year_s(plants[3]), "s", at_most=0.5
        )


def latencies_ms(plant: Plant, broker: Broker) -> list[float]:
    """One board, a machine on each channel. They fail in turn, and all are analysed."""
    life = np.hstack([pump(CYCLE_FRAMES, seed=1), pump(CYCLE_FRAMES, "outer_race", 2)])[0]
    samples = np.stack([np.roll(life, 2 * i * FRAME) for i in range(CHANNELS)])
    sensor = Sensor(plant.folder / "tty")
    support = {"label": "healthy", "files": plant.wav("healthy.wav", pump(12, seed=9))}
    plant.configure(
        mqtt={"port": broker.port},
        sources={"s": sensor.source},
        machines={f"m{i}": machine(channel=i, support=support) for i in range(CHANNELS)},
    )
    subscriber, sent_s = broker.subscribe("judder/plant/+/alarm"), []
    rng = np.random.default_rng()
    with plant.process() as process:
        sensor.wait_until_open(process.pid)
        time.sleep(0.5)
        for frame in np.split(samples, CYCLE_FRAMES, axis=1) * (CYCLES + 1):
            sensor.play(frame[:, :-LAST_SAMPLES])
            last = sensor.frames(frame[:, -LAST_SAMPLES:])
            time.sleep(rng.uniform(0.15, 0.25))  # lands anywhere between two polls of the port
            sent_s.append(time.monotonic())
            sensor.send(last)
            time.sleep(0.2)
            wait_for(lambda: len(plant.said("/telemetry")) == CHANNELS * len(sent_s), "the frame")
    sensor.unplug()
    return [
        1e3 * (arrived_s - sent_s[round(alarm["t_s"] / 2) - 1])
        for arrived_s, (_, alarm) in zip(subscriber.arrived_s, subscriber.received, strict=True)
        if alarm["event"] == "raised" and alarm["t_s"] > 2 * CYCLE_FRAMES
    ]


def drain_s(plant: Plant, broker: Broker, count: int) -> float:
    with plant.store() as store:
        with store.db.transaction():
            for i in range(count):
                store_alarm(store, f"drained/{i % 40}")
        start_s = time.process_time()
        endpoint = Endpoint(MqttConfig(port=broker.port))
        cursor = store.outbox.cursor("mqtt")
        with mock.patch.object(pace, "PER_S", 1e9):  # what is timed is the work, not the waiting
            Link(endpoint, "drain", cursor, lambda: Packet("will", ""), print, print).close(10)
        spent_s = time.process_time() - start_s
        assert store.outbox.cursor("mqtt").count() == 0
    return spent_s


def year_s(plant: Plant) -> float:
    end_ms = now_ms()
    start_ms = end_ms - 365 * DAY_S * 1000
    with plant.store() as store:
        for ts in range(start_ms, end_ms, DAY_S * 250):
            for point in (reading("de"), reading("fe")):
                for i in range(40):
                    store.trends.add(f"m{i}", point, ts)
        store.trends.flush()
        assert len(store.trends.read(start_ms, end_ms)) == 80
        return cpu_seconds(lambda: store.trends.read(start_ms, end_ms), rounds=3)[0]
