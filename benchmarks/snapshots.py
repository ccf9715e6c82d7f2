"""Snapshot sources under strain: kills, ten thousand waiting files, and a 100 MB message.

Each file is a little louder than the one before, so a frame's RMS tells which file it was.
"""

import json
import os
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.harness import Figure
from tests.mosquitto import Broker, wait_for
from tests.plant import RATE_HZ, Plant, default_machine, pump

STOPS = 40
CYCLES, HEALTHY_FILES, FAULTY_FILES = 20, 22, 8
WAITING_FILES = 10_000
SNAPSHOT_S = 1
PATIENCE_S = 1200


def run() -> Iterator[Figure]:
    for trial in (stops, backlog, huge_message):
        with tempfile.TemporaryDirectory() as folder:
            yield from trial(Plant(Path(folder)))


def _snapshots(fault: str | None) -> np.ndarray:
    return pump(40, fault)[0].reshape(-1, SNAPSHOT_S * RATE_HZ)


def _rms_g(samples: np.ndarray) -> float:
    return float(samples.std(dtype=float))


def _write_slowly(folder: Path, records: list[np.ndarray], allowed: threading.Semaphore) -> None:
    """In two halves, with a pause between them that is sometimes longer than `quiet_s`."""
    rng = random.Random(2)
    for i, record in enumerate(records):
        allowed.acquire()
        with soundfile.SoundFile(folder / f"{i}.wav", "w", RATE_HZ, 1, "FLOAT") as file:
            for half in np.array_split(record, 2):
                file.write(half)
                time.sleep(rng.choice([0.02] * 20 + [0.4]))
        if i % 100 == 50:
            (folder / f"{i}_bad.wav").write_bytes(b"RIFF")


def stops(plant: Plant, count: int = STOPS, cycles: int = CYCLES) -> Iterator[Figure]:
    """The daemon is stopped and killed by turns, while files go on coming."""
    rng, well, faulty = random.Random(1), _snapshots(None), _snapshots("outer_race")
    kinds = ([well] * HEALTHY_FILES + [faulty] * FAULTY_FILES) * cycles + [well] * HEALTHY_FILES
    records = [kind[i % len(kind)] for i, kind in enumerate(kinds)]
    records = [
        record / _rms_g(record) * _rms_g(kind) * (1 + i * 2e-4)
        for i, (record, kind) in enumerate(zip(records, kinds, strict=True))
    ]
    levels_g = np.array([_rms_g(record) for record in records])
    (folder := plant.folder / "in").mkdir()
    source = {"type": "folder", "path": "in", "unit": "g", "quiet_s": 0.2, "every_s": 600}
    plant.configure(sources={"s": source})
    allowed = threading.Semaphore(0)
    writer = threading.Thread(target=_write_slowly, args=(folder, records, allowed), daemon=True)
    writer.start()
    runs: list[list[int]] = []
    for how in [signal.SIGKILL, signal.SIGTERM] * (count // 2) + [None]:
        allowed.release(len(records) // (count + 1) if how else len(records))
        with plant.process(stderr=subprocess.DEVNULL) as daemon:
            plant.wait("/telemetry")
            if how is None:
                writer.join()
                wait_for(lambda: _receipts(plant) == len(records), timeout_s=PATIENCE_S)
            time.sleep(rng.uniform(0, 0.1))  # while it works through those that have waited
            daemon.send_signal(how or signal.SIGTERM)
            daemon.wait()
        heard = [frame["acc_rms_g"] for frame in plant.said("/telemetry")]
        runs.append([int(np.abs(levels_g - rms_g).argmin()) for rms_g in heard])
    order = [i for run in runs for i in run]
    again = [sum(i in earlier for i in run) for run, earlier in zip(runs[1:], runs, strict=False)]
    with plant.store() as store:
        events = [json.loads(row[0]) for row in store.db.run("SELECT message FROM events")]
        stored = store.db.value("SELECT sum(frames) FROM trends WHERE step_s = 86400")
    counts = Counter(event["event"] for event in events if event["kind"] == "machine")
    yield Figure("files", len(records))
    yield Figure("kills and stops", count)
    yield Figure("files missing from the stored trend", max(0, len(records) - stored), at_most=0)
    yield Figure("files twice in the stored trend", max(0, stored - len(records)), at_most=0)
    yield Figure("files out of order", int(np.count_nonzero(np.diff(order) < 0)), at_most=0)
    yield Figure("faults without their one alarm", abs(counts["raised"] - cycles), at_most=0)
    yield Figure("telemetry sent again after a stop", sum(again[1::2]), at_most=0)
    yield Figure("telemetry sent again after a kill", sum(again[0::2]), at_most=0)
    yield Figure("telemetry lost in a kill", len(records) - len(set(order)))


def _receipts(plant: Plant) -> int:
    time.sleep(0.5)
    with plant.store() as store:
        return int(store.db.value("SELECT count(*) FROM receipts"))


@contextmanager
def _beside_a_stream(plant: Plant, source: dict[str, object]) -> Iterator[psutil.Process]:
    """The daemon, which also watches another machine in real time."""
    plant.wav("other.wav", pump(40))
    other = {"type": "file", "paths": ["other.wav"] * (PATIENCE_S // 40), "speed": 1}
    machines = {"pump": default_machine(), "other": default_machine("other")}
    plant.configure(sources={"s": source, "other": other}, machines=machines)
    with plant.process(stderr=subprocess.DEVNULL) as daemon:
        wait_for(lambda: len(plant.said("other/de/telemetry")) > 1)
        yield psutil.Process(daemon.pid)


def _longest_delay(name: str, arrivals_s: list[float]) -> Figure:
    """Of the other machine's frames, which come every 2 s."""
    delay_s = float(np.diff([*arrivals_s, time.monotonic()]).max()) - 2
    return Figure(f"{name}: the other machine waits", max(delay_s, 0), "s", at_most=2)


def _peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def backlog(plant: Plant, files: int = WAITING_FILES) -> Iterator[Figure]:
    (waiting := plant.folder / "waiting").mkdir()
    (plant.folder / "in").mkdir()
    originals = [plant.wav(f"{i}.wav", one[None]) for i, one in enumerate(_snapshots(None))]
    for i in range(files):
        os.link(plant.folder / originals[i % len(originals)], waiting / f"{i}.wav")
    clock = _Clock(plant)
    with _beside_a_stream(plant, {"type": "folder", "path": "in", "order": "name"}) as daemon:
        cpu_s, began_s = sum(daemon.cpu_times()[:2]), time.monotonic()
        waiting.replace(plant.folder / "in")
        wait_for(lambda: clock.snapshots >= files // 10, timeout_s=PATIENCE_S)
        early_mb = _peak_mb(daemon)
        wait_for(lambda: clock.snapshots >= files, timeout_s=PATIENCE_S)
        name = f"{files:,} files"
        yield Figure(f"{name}: all judged in", time.monotonic() - began_s, "s")
        yield Figure(f"{name}: CPU each", (sum(daemon.cpu_times()[:2]) - cpu_s) / files * 1e3, "ms")
        yield Figure(f"{name}: memory", _peak_mb(daemon), "MB")
        yield Figure(f"{name}: grown since a tenth", _peak_mb(daemon) - early_mb, "MB", at_most=20)
        yield _longest_delay(name, clock.others_s)


def huge_message(plant: Plant) -> Iterator[Figure]:
    with Broker(plant.folder / "broker") as broker:
        sender, clock = broker.subscribe("none"), _Clock(plant)
        sound = _snapshots(None)[0].round(4).tolist()
        plant.configure(mqtt={"port": broker.port})
        source = {"type": "mqtt", "topic": "radio", "rate_hz": RATE_HZ, "unit": "g"}
        with _beside_a_stream(plant, source) as daemon:
            sender.publish("radio", sound)
            wait_for(lambda: clock.snapshots)
            before_mb = _peak_mb(daemon)
            publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(broker.port), "-t", "radio"]
            subprocess.run([*publish, "-q", "1", "-s"], input=b"7," * 50_000_000, check=True)
            began_s = time.monotonic()
            wait_for(lambda: any("over 10 MB" in n["text"] for n in plant.said("/notice")))
            yield Figure("100 MB message: refused in", time.monotonic() - began_s, "s", at_most=5)
            sender.publish("radio", sound)
            wait_for(lambda: clock.snapshots > 1)
            grown_mb = _peak_mb(daemon) - before_mb
            yield Figure("100 MB message: memory grown", grown_mb, "MB", at_most=50)
            yield _longest_delay("100 MB message", clock.others_s)


class _Clock:
    """Counts the pump's frames and times the other machine's, as the daemon prints them."""

    def __init__(self, plant: Plant) -> None:
        self.snapshots, self.others_s = 0, list[float]()
        self._keep, plant._hear = plant._hear, self._hear

    def _hear(self, line: str) -> None:
        if "pump/de/telemetry" in line:
            self.snapshots += 1
            return
        if "other/de/telemetry" in line:
            self.others_s.append(time.monotonic())
        self._keep(line)
