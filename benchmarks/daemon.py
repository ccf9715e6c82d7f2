"""The whole daemon, as a process with a real broker: its CPU per channel, memory and idle cost.

With JUDDER_PEER set to a checkout of release 0.1, the two take turns on the same signal.
"""

import os
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from benchmarks.harness import Figure
from judder.core.simulator import Simulator, reference_machine
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.config.load import load_config
from judder.edge.daemon.loop import Daemon
from judder.edge.sources.base import Block
from tests.mosquitto import Broker, wait_for
from tests.plant import RPM, Plant, machine

WARM_S = 22  # the gate settles and the baseline is learned; only judging is timed
CHANNEL_SECONDS = 1280
LEAST_S, MOST_S = 16, 240  # of signal that is timed
ROUNDS = 3
IDLE_S = 30
WANDER_S = 20
_PACKAGES = ("core", "edge", "export", "trainer")
_TRAIN = {
    "motor": {"kind": "motor", "poles": 4, "bearings": {"de": "6205", "nde": "6207"}},
    "mid": {"driven_by": "motor", "teeth": [23, 71], "bearings": {"inboard": "6309"}},
    "fan": {
        "driven_by": "mid",
        "kind": "fan",
        "pulleys_mm": [124, 200],
        "belt_mm": 1800,
        "vanes": 8,
    },
}
_SEED = int.from_bytes(os.urandom(2))


@dataclass(frozen=True)
class Case:
    """One machine for each channel, on default settings but for a short `learn_s`."""

    channels: int
    rate_hz: int = 12_800
    cores: int = 1
    twin: bool = False
    """A second daemon, with as much to do, has another core."""
    train: bool = False
    wander: float = 0.0
    """Of the speed, either way; it is then tracked from the signal alone."""
    checkout: str = ""
    """Of another judder."""


@dataclass(frozen=True)
class Cost:
    cpu_ms: float
    wall_ms: float
    """Both per channel-second."""
    analysed: float
    """The share of the signal that the model saw."""
    peak_mb: float
    """The sum of each process's own peak, so shared libraries count in each."""


def run() -> Iterator[Figure]:
    from benchmarks.papers_stack import cpu_s_per_channel_second

    usual, peer = Case(64), os.environ.get("JUDDER_PEER", "")
    others = [Case(64, cores=2), Case(64, twin=True), Case(64, train=True), Case(64, wander=0.12)]
    one, two, twin, train, drive, *released = in_turns(
        usual, *others, *[Case(64, checkout=peer)] * bool(peer)
    )
    costs = {1: measure(Case(1)), 8: measure(Case(8)), 64: one, 128: measure(Case(128))}
    for channels, cost in costs.items():
        yield Figure(f"{channels} x 12.8 kHz, per channel-second", cost.cpu_ms, "ms")
    yield Figure("64 three-shaft trains, per channel-second", train.cpu_ms, "ms")
    yield Figure(
        "a tracked channel against a steady one", drive.cpu_ms / one.cpu_ms, "x", at_most=2
    )
    for old in released:
        yield Figure("release 0.1 at 64 channels, per channel-second", old.cpu_ms, "ms")
        yield Figure("a plain machine against it", one.cpu_ms / old.cpu_ms, "x", at_most=0.5)
        yield Figure("a three-shaft train against it", train.cpu_ms / old.cpu_ms, "x", at_most=1)
    yield Figure("share of the signal analysed", one.analysed, at_least=0.99)
    yield Figure("the daemon's own share of the CPU", 100 * own_share(64), "%")
    papers_ms = 1e3 * cpu_s_per_channel_second()
    yield Figure("the papers' stack, per channel-second", papers_ms, "ms")
    yield Figure("against that far larger model", papers_ms / one.cpu_ms, "x", at_least=40)
    yield Figure("channels in real time on one core", 1e3 / one.cpu_ms, at_least=64)
    growth = costs[128].cpu_ms / costs[8].cpu_ms
    yield Figure("cost of a channel, 128 against 8", growth, "x", at_most=1.25)
    speed_up = one.wall_ms / two.wall_ms
    yield Figure("two cores against one (needs both free)", speed_up, "x", at_least=1.8)
    yield Figure("CPU on two cores against one", two.cpu_ms / one.cpu_ms, "x")
    # Cores that share caches, or are two threads of one, slow each other whatever they run.
    yield Figure("two separate daemons against one", 2 * one.wall_ms / twin.wall_ms, "x")
    yield Figure("CPU of each against one alone", twin.cpu_ms / one.cpu_ms, "x")
    yield Figure("peak memory at 8 channels", costs[8].peak_mb, "MB", at_most=250)
    yield Figure("peak memory at 128 channels", costs[128].peak_mb, "MB", at_most=500)
    yield Figure("the same on two cores", measure(Case(128, cores=2)).peak_mb, "MB", at_most=500)
    for rate_hz in (25_600, 51_200):
        name = f"8 x {rate_hz / 1e3:g} kHz, per channel-second"
        yield Figure(name, measure(Case(8, rate_hz)).cpu_ms, "ms")
    yield Figure("8 stopped channels in real time", idle_percent(8), "% of a core", at_most=1)


def in_turns(*cases: Case, rounds: int = ROUNDS) -> list[Cost]:
    """Each one's medians. They take turns, so that a slow spell of the computer slows all."""
    turns = [[astuple(measure(case)) for case in cases] for _ in range(rounds)]
    by_case = zip(*turns, strict=True)
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in by_case]


def measure(case: Case) -> Cost:
    end_s = WARM_S + int(np.clip(CHANNEL_SECONDS // case.channels, LEAST_S, MOST_S))
    with (
        _daemon(case, end_s + 6, RPM, "max", spare=1) if case.twin else nullcontext(),
        _daemon(case, end_s + 6, RPM, "max") as (plant, process),
    ):
        start = _mark(plant, process, case.channels, WARM_S)
        cpu_s, wall_s, signal_s, analysed_s = _mark(plant, process, case.channels, end_s) - start
        peak_mb = sum(map(_peak_mb, _family(process)))
        healthy = {state["machine"] for state in plant.said("/state", condition="healthy")}
        assert len(healthy) == case.channels
    return Cost(1e3 * cpu_s / signal_s, 1e3 * wall_s / signal_s, analysed_s / signal_s, peak_mb)


def own_share(channels: int) -> float:
    """Of the daemon's CPU, in all its threads, what is spent outside the pipelines."""
    end_s, feed, marks, inside_s = WARM_S + 2 * LEAST_S, Pipeline.feed, [], 0.0

    def timed(pipeline: Pipeline, source: str, block: Block, *more: object) -> Iterator[object]:
        nonlocal inside_s
        if WARM_S <= block.start_s < end_s:
            marks.append((time.process_time(), inside_s))
        daemon.stopping = block.start_s >= end_s
        began_s = time.thread_time()
        frames = list(feed(pipeline, source, block, *more))
        inside_s += time.thread_time() - began_s
        return iter(frames)

    with _plant(Case(channels), end_s + 6, RPM, "max") as plant, plant.store() as store:
        daemon = Daemon(plant.path, load_config(plant.configure(processes=1).path), store)
        with mock.patch.object(Pipeline, "feed", timed):
            daemon.run()
    all_s, analysis_s = np.subtract(marks[-1], marks[0])
    return float(1 - analysis_s / all_s)


def idle_percent(channels: int) -> float:
    with _daemon(Case(channels), IDLE_S + 16, 0, 1) as (plant, process):
        start = _mark(plant, process, channels, 4)
        cpu_s, wall_s, *_ = _mark(plant, process, channels, IDLE_S + 4) - start
        assert {frame["op_state"] for frame in plant.said("/telemetry")} == {"stopped"}
    return float(100 * cpu_s / wall_s)


@cache
def _signal(index: int, rate_hz: int, seconds: int, rpm: float, wander: float) -> np.ndarray:
    swing = wander * np.sin(2 * np.pi * np.arange(seconds * rate_hz) / rate_hz / WANDER_S)
    return Simulator(reference_machine(), rate_hz, _SEED + index).follow(rpm / 60 * (1 + swing))


@contextmanager
def _plant(case: Case, seconds: int, rpm: float, speed: object) -> Iterator[Plant]:
    rows = [_signal(i % 8, case.rate_hz, seconds, rpm, case.wander) for i in range(case.channels)]
    machines = {f"m{i}": machine(channel=i, alarm={}) for i in range(case.channels)}
    for i, settings in enumerate(machines.values() if case.train else ()):
        settings |= {"shafts": _TRAIN, "points": {"de": {"source": "s", "channel": i}}}
    for settings in machines.values() if case.wander else ():
        settings["rpm"] = {"min": 0.8 * rpm, "max": 1.2 * rpm}
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder, "broker")) as broker:
        plant = Plant(folder)
        path = plant.wav("s.wav", np.stack(rows), rate_hz=case.rate_hz)
        yield plant.configure(
            mqtt={"port": broker.port},
            sources={"s": {"type": "file", "paths": [path, path], "speed": speed, "unit": "g"}},
            machines=machines,
        )


@contextmanager
def _daemon(
    case: Case, seconds: int, rpm: float, speed: object, spare: int = 0
) -> Iterator[tuple[Plant, psutil.Process]]:
    """On the last cores, but for `spare` of them."""
    env = dict(os.environ)
    allowed = sorted(os.sched_getaffinity(0))[-case.cores - spare :][: case.cores]
    if case.checkout:
        env["PYTHONPATH"] = os.pathsep.join(
            str(Path(case.checkout, p).resolve(strict=True)) for p in _PACKAGES
        )
    with (
        _plant(case, seconds, rpm, speed) as plant,
        plant.process(env=env, preexec_fn=lambda: os.sched_setaffinity(0, allowed)) as process,
    ):
        yield plant, psutil.Process(process.pid)


def _mark(plant: Plant, process: psutil.Process, channels: int, t_s: float) -> np.ndarray:
    """Once the stream is at `t_s`: CPU time, wall time, and the signal taken in and analysed."""

    def reached() -> bool:
        assert process.status() != psutil.STATUS_ZOMBIE, "the daemon has ended"
        return any(payload.get("t_s", 0) >= t_s for _, payload in plant.messages[-channels:])

    wait_for(reached, f"second {t_s}", timeout_s=1200)
    count, wall_s = len(plant.messages), time.monotonic()
    cpu_s = sum(sum(member.cpu_times()[:2]) for member in _family(process))
    latest = {t: p for t, p in plant.messages[:count] if t.endswith("/telemetry")}.values()
    totals = [sum(payload[key] for payload in latest) for key in ("t_s", "analysed_s")]
    return np.array([cpu_s, wall_s, *totals])


def _family(process: psutil.Process) -> list[psutil.Process]:
    return [process, *process.children(recursive=True)]


def _peak_mb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
