"""Simulated case histories: one machine, its healthy baselines, and what may happen to it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from judder.core.features.observation import FRAME_S, POOLED_FRAMES, Frame, Observation, Pool
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.simulator import Fault, Machine, Simulator, random_fault, random_machine
from judder.core.simulator.machine import reassembled
from judder.core.simulator.parts import gain, log_uniform
from judder.core.speed.harmonics import refine_speed

# Each label's share of the cases, which is the model's prior. Cages seldom fail first.
PRIOR = {
    HEALTHY: 0.19,
    "outer_race": 0.14,
    "inner_race": 0.14,
    "ball": 0.13,
    "cage": 0.04,
    "unbalance": 0.06,
    "misalignment": 0.06,
    "looseness": 0.05,
    UNKNOWN: 0.19,
}
LABELS = tuple(PRIOR)
_RATES_HZ = {3200: 0.2, 6400: 0.3, 12000: 0.38, 25600: 0.1, 48000: 0.02}
_CASES_PER_MACHINE = 8


@dataclass(frozen=True, eq=False)
class History:
    """Every case may be compared with every baseline, or with none."""

    baselines: list[Observation]
    """Two at the cases' speed, then one at another."""
    cases: list[tuple[str, Observation]]


class _Site:
    """One machine, with the errors that its owner's records carry."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.rate_hz = float(rng.choice(list(_RATES_HZ), p=list(_RATES_HZ.values())))
        self.machine = random_machine(rng, self.rate_hz)
        self.frame_s = FRAME_S if rng.random() < 0.85 else 1.0
        self.speed_error = 1 + rng.uniform(-0.05, 0.05) * rng.choice([0.05, 0.3, 1.0])
        self.gain = gain(rng.uniform(-20, 10)) if rng.random() < 0.2 else 1.0  # a wrong unit

    def frames(self, machine: Machine, rpm: float, fault: Fault | None, count: int) -> list[Frame]:
        rng, seconds = self.rng, count * self.frame_s
        knocks = [rng.uniform(0, seconds)] if rng.random() < 0.04 else []
        simulator = Simulator(machine, self.rate_hz, int(rng.integers(2**31)))
        samples = simulator.run(seconds, rpm, fault=fault, knocks_s=knocks) * np.float32(self.gain)
        return [Frame(part, self.rate_hz) for part in np.split(samples, count)]

    def observe(self, frames: list[Frame], stated_rpm: float) -> Observation:
        pool = Pool(frames)
        speed = refine_speed(pool.spectrum, pool.envelopes, stated_rpm * self.speed_error)
        return pool.observe(speed, self.machine.orders)

    def frame_count(self) -> int:
        return int(self.rng.choice([1, 2, POOLED_FRAMES], p=[0.62, 0.24, 0.14]))


def simulate_history(seed: tuple[int, int]) -> History:
    rng = np.random.default_rng(seed)
    site = _Site(rng)
    machine, rpm = site.machine, site.machine.rpm

    healthy = site.frames(machine, rpm, None, max(site.frame_count(), 2))
    other_rpm = rpm * log_uniform(rng, 1.05, 2.0) ** rng.choice([-1, 1])
    elsewhere = site.frames(reassembled(machine, rng, 0.7), other_rpm, None, 1)
    # Half of the time, whoever gave the baseline does not know that its speed was another.
    stated_rpm = other_rpm if rng.random() < 0.5 else rpm
    baselines = [site.observe(frames, rpm) for frames in (healthy, healthy[:1])]
    baselines.append(site.observe(elsewhere, stated_rpm))

    cases = []
    for label in rng.choice(LABELS, _CASES_PER_MACHINE, p=list(PRIOR.values())).tolist():
        spread = log_uniform(rng, 0.1, 1.8)
        now = reassembled(machine, rng, spread)
        now = replace(now, wander=now.wander * log_uniform(rng, 0.7, 1.5))
        fault = None if label == HEALTHY else random_fault(rng, now, label, rng.random())
        speed = rpm * rng.normal(1, 0.006 * spread)
        frames = site.frames(now, speed, fault, site.frame_count())
        cases.append((label, site.observe(frames, rpm)))
        if len(frames) > 1:
            cases.append((label, site.observe(frames[-1:], rpm)))
    return History(baselines, cases)
