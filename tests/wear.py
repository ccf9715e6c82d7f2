"""A fault that grows over days, heard in snapshots by the real pipeline and the real alarms."""

from dataclasses import dataclass

import numpy as np

from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.pipeline import Pipeline, builtin_model
from judder.edge.analysis.readings import Context
from judder.edge.sources.base import Block
from tests import machines
from tests.plant import RATE_HZ, RPM

HOUR_S, DAY_S = 3600, 86_400
SNAPSHOT_S = 2.0
SPEEDS = (RPM, 0.9 * RPM, 0.8 * RPM)
HEALTHY_SNAPSHOTS = 50  # at each speed, before the fault: the default day of learning
PUMP = {"rpm": {"min": 1300, "max": 1900}, "points": {"de": {"source": "s", "bearing": "6205"}}}
FAN = PUMP | {"rpm": {"min": 1100, "max": 1550}}


@dataclass(frozen=True)
class Wear:
    fault: str | None = "outer_race"
    db_per_day: float = 5.0
    """While it runs."""
    from_db: float = -22.0
    """Against the reference machine's well-developed fault."""
    days: float = 10.0
    every_s: float = 1800.0
    noise_db: float = 0.7
    """Of the fault, from one snapshot to the next."""
    seed: int = 0

    def snapshots(self):
        """Blocks. It runs for 8 to 24 hours and stands for 1 to 8, changing speed every 4 or so."""
        rng = np.random.default_rng(self.seed)
        simulator = Simulator(reference_machine(), RATE_HZ, self.seed)
        fault = self.fault and reference_fault(self.fault)

        def block(at_s, rpm, db=None):
            worn = {} if db is None else {"fault": fault, "strength": 10 ** (db / 20)}
            samples = simulator.run(SNAPSHOT_S + 0.1, rpm, **worn)[-int(SNAPSHOT_S * RATE_HZ) :]
            return Block(samples[None], RATE_HZ, at_s, last=True)

        at_s = 0.0
        for rpm in np.repeat(SPEEDS, HEALTHY_SNAPSHOTS):
            yield block(at_s := at_s + 600, rpm)
        db, running, rpm = self.from_db, True, RPM
        end_s, switch_s = at_s + self.days * DAY_S, at_s + rng.uniform(0, 24) * HOUR_S
        while (at_s := at_s + self.every_s) < end_s:
            if at_s > switch_s:
                running = not running
                switch_s = at_s + HOUR_S * (rng.uniform(8, 24) if running else rng.uniform(1, 8))
            if rng.random() < self.every_s / (4 * HOUR_S):
                rpm = rng.choice(SPEEDS)
            db += running * self.db_per_day * self.every_s / DAY_S
            yield block(at_s, rpm * running, db + rng.normal(0, self.noise_db))


def watch(machine, blocks):
    """For each frame: its reading, its events, and the machine's open alarms after it."""
    pipeline, tracker = Pipeline(machine, builtin_model()), AlarmTracker(machine.alarm)
    for block in blocks:
        for [reading] in pipeline.feed("s", block, lambda: Context(changed=tracker.changed)):
            events = tracker.observe([reading])
            yield reading, events, tracker.machine_alarms


def random_wear(seed, db_per_day, faulty=True):
    """It is heard about 200 times on its way to urgent, or in 20 days if it does not grow."""
    rng = np.random.default_rng(seed)
    fault = ("outer_race", "inner_race", "unbalance")[seed % 3] if faulty else None
    days = 40 / db_per_day if db_per_day else 20
    from_db = {"unbalance": -12}.get(fault, -22) + (0 if db_per_day else rng.uniform(6, 12))
    every_s = days * DAY_S / 250
    return Wear(
        fault,
        db_per_day,
        from_db,
        2 * days if db_per_day else days,
        every_s,
        rng.uniform(0.3, 1.5),
        seed,
    )


@dataclass(frozen=True)
class ShiftWear:
    """Another machine and another duty: nothing of the simulator, a stop at the same time each
    night, a speed for each shift, and a fault that may grow by the calendar."""

    seed: int
    db_per_day: float
    faulty: bool = True

    def snapshots(self):
        rng, machine = np.random.default_rng(self.seed), machines.Textbook(self.seed)
        fault = ("outer_race", "outer_race", "unbalance")[self.seed % 3] if self.faulty else None
        stop_h, by_calendar = rng.choice((2, 4, 8)), self.seed % 2
        noise_db, load_db, slowest = rng.uniform((0.1, 0, 0.8), (1, 0.4, 0.97))
        days = 20 / self.db_per_day if self.db_per_day else 6
        every_s, dawn_h = 600 * np.ceil(days * DAY_S / 600 / 170), rng.uniform(0, 24)
        db, speed, shift = -8 if self.db_per_day else rng.uniform(2, 6), 1.0, 0
        for i in range(-60, 500 if self.db_per_day else 170):
            hour = dawn_h + i * every_s / HOUR_S
            running = hour % 24 >= stop_h or i < -50
            if shift != (shift := hour // 6):
                speed = rng.choice((1, slowest))
            if i >= 0:
                db += (running or by_calendar) * self.db_per_day * every_s / DAY_S
            size_db = db + rng.normal(0, noise_db)
            samples = machine.run(SNAPSHOT_S, fault if i >= 0 else None, size_db, speed)
            samples *= running * 10 ** (rng.normal(0, load_db) / 20)
            samples += rng.normal(0, 3e-4, len(samples))
            yield Block(samples[None], machines.RATE_HZ, (i + 60) * every_s, last=True)
