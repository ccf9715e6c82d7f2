"""A fault that grows over days, heard in snapshots by the real pipeline and the real alarms."""

from dataclasses import dataclass

import numpy as np

from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.pipeline import Pipeline, builtin_model
from judder.edge.analysis.readings import Context
from judder.edge.sources.base import Block
from tests.plant import RATE_HZ, RPM

HOUR_S, DAY_S = 3600, 86_400
SNAPSHOT_S = 2.0
SPEEDS = (RPM, 0.9 * RPM, 0.8 * RPM)
HEALTHY_SNAPSHOTS = 25  # at each speed, before the fault
PUMP = {
    "rpm": {"min": 1300, "max": 1900},
    "learn_s": 40,
    "points": {"de": {"source": "s", "bearing": "6205"}},
}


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
