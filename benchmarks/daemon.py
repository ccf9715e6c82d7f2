"""The whole daemon, as a process with a real broker: its CPU per channel, memory and idle cost."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure
from benchmarks.papers_stack import cpu_s_per_channel_second
from judder.core.simulator import Simulator, reference_machine
from tests.mosquitto import Broker, wait_for
from tests.plant import RPM, Plant, machine

WARM_S = 20  # the gate settles and the baseline is learned; only judging is timed
CHANNEL_SECONDS = 480
IDLE_S = 30


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    wall_ms: float
    """Both per channel-second."""
    analysed: float
    """The share of the signal that the model saw."""
    peak_mb: float


def run() -> Iterator[Figure]:
    papers_ms = 1e3 * cpu_s_per_channel_second()
    yield Figure("the papers' stack, per channel-second", papers_ms, "ms")
    costs = {channels: measure(channels, 12_800) for channels in (1, 8, 64, 128)}
    for channels, cost in costs.items():
        yield Figure(f"{channels} x 12.8 kHz, per channel-second", cost.cpu_ms, "ms")
    yield Figure("share of the signal analysed", costs[64].analysed, at_least=0.99)
    yield Figure("against the papers' stack", papers_ms / costs[64].cpu_ms, "x", at_least=40)
    yield Figure("channels in real time on one core", 1e3 / costs[64].cpu_ms, at_least=64)
    growth = costs[128].cpu_ms / costs[8].cpu_ms
    yield Figure("cost of a channel, 128 against 8", growth, "x", at_most=1.25)
    yield Figure("peak memory at 8 channels", costs[8].peak_mb, "MB", at_most=250)
    yield Figure("peak memory at 128 channels", costs[128].peak_mb, "MB")
    for rate_hz in (25_600, 51_200):
        name = f"8 x {rate_hz / 1e3:g} kHz, per channel-second"
        yield Figure(name, measure(8, rate_hz).cpu_ms, "ms")
    speed_up = costs[64].wall_ms / measure(64, 12_800, cores=2).wall_ms
    yield Figure("throughput on two cores against one (needs both free)", speed_up, "x")
    yield Figure("8 stopped channels in real time", idle_percent(8), "% of a core", at_most=1)


@contextmanager
def _daemon(
    channels: int, rate_hz: int, seconds: int, rpm: float, speed: object, cores: int
) -> Iterator[tuple[Plant, psutil.Process]]:
    """One machine for each channel, on default settings but for a short `learn_s`."""
    seed = int.from_bytes(os.urandom(2))
    rows = [
        Simulator(reference_machine(), rate_hz, seed + i).run(seconds, rpm)
        for i in range(min(channels, 8))
    ]
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "broker")) as broker:
        plant = Plant(folder)
        path = plant.wav("s.wav", np.tile(rows, (channels // len(rows), 1)), rate_hz=rate_hz)
        plant.configure(
            mqtt={"port": broker.port},
            sources={"s": {"type": "file", "paths": [path, path], "speed": speed}},
            machines={f"m{i}": machine(channel=i, alarm={}) for i in range(channels)},
        )
        allowed = sorted(os.sched_getaffinity(0))[-cores:]
        with plant.process(preexec_fn=lambda: os.sched_setaffinity(0, allowed)) as process:
            yield plant, psutil.Process(process.pid)


def _mark(plant: Plant, process: psutil.Process, channels: int, t_s: float) -> np.ndarray:
    """Once the stream is at `t_s`: CPU time, wall time, and the signal taken in and analysed."""

    def reached() -> bool:
        assert process.status() != psutil.STATUS_ZOMBIE, "the daemon has ended"
        return any(payload.get("t_s", 0) >= t_s for _, payload in plant.messages[-channels:])

    wait_for(reached, f"second {t_s}", timeout_s=1200)
    count, cpu_s, wall_s = len(plant.messages), sum(process.cpu_times()[:2]), time.monotonic()
    latest = {t: p for t, p in plant.messages[:count] if t.endswith("/telemetry")}.values()
    totals = [sum(payload[key] for payload in latest) for key in ("t_s", "analysed_s")]
    return np.array([cpu_s, wall_s, *totals])


def measure(channels: int, rate_hz: int, cores: int = 1) -> Cost:
    end_s = WARM_S + 2 + max(8, CHANNEL_SECONDS // channels)
    with _daemon(channels, rate_hz, end_s + 2, RPM, "max", cores) as (plant, process):
        start = _mark(plant, process, channels, WARM_S + 2)
        cpu_s, wall_s, signal_s, analysed_s = _mark(plant, process, channels, end_s) - start
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        assert (
            len({state["machine"] for state in plant.said("/state", condition="healthy")})
            == channels
        )
    peak_mb = int(status[status.index("VmHWM:") + 1]) * 1024 / 1e6
    return Cost(1e3 * cpu_s / signal_s, 1e3 * wall_s / signal_s, analysed_s / signal_s, peak_mb)


def idle_percent(channels: int) -> float:
    with _daemon(channels, 12_800, IDLE_S + 6, 0, 1, 1) as (plant, process):
        start = _mark(plant, process, channels, 4)
        cpu_s, wall_s, *_ = _mark(plant, process, channels, IDLE_S + 4) - start
        assert {frame["op_state"] for frame in plant.said("/telemetry")} == {"stopped"}
    return float(100 * cpu_s / wall_s)
