"""The soak: a day of signal on 8 channels, replayed fast, in flat memory and bounded disk."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure
from judder.core.simulator import Simulator, reference_fault, reference_machine
from tests.mosquitto import Broker
from tests.plant import JUDDER, RPM, Plant, machine

RATE_HZ = 2560
CHANNELS = 8
QUOTA_MB = 16
IDLE_MINUTES = 29  # after each minute of running
MAX_GROWTH_MB = 10


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from soak(Path(folder), cycles=48, idle_minutes=IDLE_MINUTES, quota_mb=QUOTA_MB)


def _shift(channel: int) -> tuple[np.ndarray, np.ndarray]:
    """A minute that holds a start, a fault on every other machine and a stop; and one at rest."""
    simulator = Simulator(reference_machine(), RATE_HZ, channel)
    fault = reference_fault("outer_race") if channel % 4 == 0 else None
    parts = [
        simulator.run(4, 0, RPM),
        simulator.run(20, RPM),
        simulator.run(16, RPM, fault=fault),
        simulator.run(16, RPM),
        simulator.run(4, RPM, 0),
    ]
    return np.concatenate(parts), simulator.run(60, 0)


def soak(
    folder: Path, cycles: int, idle_minutes: int, quota_mb: float, channels: int = CHANNELS
) -> list[Figure]:
    plant = Plant(folder)
    running, resting = (np.stack(rows) for rows in zip(*map(_shift, range(channels)), strict=True))
    paths = [plant.wav("running.wav", running, rate_hz=RATE_HZ)]
    paths += [plant.wav("resting.wav", resting, rate_hz=RATE_HZ)] * idle_minutes
    machines = {
        f"pump{i}": machine(
            points={
                name: {"source": "s", "channel": 2 * i + side, "bearing": "6205"}
                for side, name in enumerate(("de", "fe"))
            },
        )
        for i in range(channels // 2)
    }
    cycle_s = 60 * (1 + idle_minutes)
    memory_mb, disk_mb, raised, t_s = [], [], 0, 0.0
    with Broker(folder / "broker") as broker:
        plant.configure(
            mqtt={"port": broker.port},
            storage={"quota_mb": quota_mb},
            sources={"s": {"type": "file", "paths": paths * cycles}},
            machines=machines,
        )
        command = [*JUDDER, "run", "-c", plant.path, "--print"]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as daemon:
            for line in daemon.stdout:
                payload = json.loads(line)["payload"]
                raised += payload.get("event") == "raised"
                t_s = max(t_s, payload.get("t_s", 0))
                if t_s >= (len(memory_mb) + 0.9) * cycle_s:
                    memory_mb.append(daemon.memory_info().rss / 1e6)
                    disk_mb.append(_size_mb(folder / "state"))
                    cpu_s = sum(daemon.cpu_times()[:2])
        assert daemon.returncode == 0
    quarter = max(1, cycles // 4)
    early, late = np.median(memory_mb[quarter : 2 * quarter]), np.median(memory_mb[-quarter:])
    return [
        Figure(f"signal on each of {channels} channels", t_s / 3600, "h"),
        Figure("CPU time", cpu_s / 60, "min"),
        Figure("alarms raised", raised, at_least=cycles),
        Figure("memory in the second quarter", early, "MB"),
        Figure("its growth by the last quarter", late - early, "MB", at_most=MAX_GROWTH_MB),
        Figure("most memory", max(memory_mb), "MB"),
        Figure(f"most disk, with a quota of {quota_mb} MB", max(disk_mb), "MB"),
        # The quota leaves out the database's log and reserve.
        Figure("disk at the end", _size_mb(folder / "state"), "MB", at_most=quota_mb + 5),
    ]


def _size_mb(folder: Path) -> float:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total / 1e6
