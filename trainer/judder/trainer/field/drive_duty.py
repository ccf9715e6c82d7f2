"""Simulated duty on a drive: a healthy machine whose speed never holds must raise no alarm."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from judder.core.model.file import Model
from judder.core.simulator import random_machine
from judder.edge.alarms.alarm import AlarmEvent, Event
from judder.edge.analysis.readings import Controller
from judder.edge.config.machine import Topic
from judder.trainer.field.drives import WAYS, Shaft, machine_config
from judder.trainer.field.duty import RATE_HZ, Hall
from judder.trainer.field.warping import WANDERS, Wander
from judder.trainer.field.watcher import DEFAULT_LEARN_S, Watcher

_SEED = 79
_STEP_S = 2.0  # of the hall


def drive_shift(
    number: int, hours: float, model: Model, learn_s: float = DEFAULT_LEARN_S
) -> tuple[float, list[AlarmEvent]]:
    """The hours judged, and the false alarms.

    By turns the speed comes from a tacho, the signal or a controller, and wanders in each of three
    ways. One of the first six harmonics passes through a resonance.
    """
    rng = np.random.default_rng([_SEED, number])
    machine = replace(random_machine(rng, RATE_HZ), wander=0.0)
    way, wander = (*WAYS, "controller")[number % 3], WANDERS[number // 3 % len(WANDERS)]
    config = machine_config(machine.rpm, machine.orders, wander, way, learn_s)
    told = {"rpm": Topic(topic="rpm")} if way == "controller" else {}
    watcher = Watcher(config.model_copy(update=told), model)
    hall, shaft = Hall(machine, rng), Shaft(RATE_HZ)
    passed_hz = rng.integers(1, 7) * machine.rpm / 60 * (1 + rng.uniform(-1, 1) * wander.share)
    hall.mount(machine.rpm * (1 + np.linspace(-1, 1, 25) * wander.share), passed_hz)
    skipped = round(rng.uniform(0, _STEP_S) * RATE_HZ)  # so that frames and steps do not line up

    for rpm, to_rpm in pairwise(machine.rpm * np.array([*_speeds(rng, wander, hours * 3600)])):
        samples = hall.step(rpm, to_rpm)
        speeds = np.linspace(rpm, to_rpm, len(samples)) * hall.slip
        block = shaft.block(samples[skipped:], speeds[skipped:])
        # The controller's word is up to a step old.
        watcher.feed(block, Controller(rpm, load=hall.load) if told else Controller())
        skipped = 0
    return watcher.judged_s / 3600, [e for e in watcher.events if e.event == Event.RAISED]


def _speeds(rng: np.random.Generator, wander: Wander, seconds: float) -> Iterator[float]:
    """Over the middle speed, at each step: stops, ramps, holds, and swings of uneven size."""
    speed, steps = 0.0, 0

    def move(to: float, span_s: float, smooth: bool) -> Iterator[float]:
        nonlocal speed, steps
        share = np.linspace(0, 1, max(round(span_s / _STEP_S), 1) + 1)[1:]
        yield from speed + (to - speed) * (np.sin(share * np.pi / 2) ** 2 if smooth else share)
        speed, steps = to, steps + len(share)

    while steps * _STEP_S < seconds:
        yield from move(0.0, rng.uniform(10, 120) if steps else 10, smooth=False)
        yield from move(1.0, rng.uniform(3, 60), smooth=False)
        for swing in range(int(min(rng.uniform(400, 1600), seconds) / wander.period_s * 2)):
            to = 1 + (-1) ** swing * wander.share * rng.uniform(0.4, 1)
            yield from move(to, wander.period_s / 2 * rng.uniform(1, 1.5), smooth=True)
            if rng.random() < wander.period_s / 1200:
                yield from move(to, rng.uniform(20, 120), smooth=False)
            if steps * _STEP_S >= seconds:
                return
        yield from move(0.0, rng.uniform(3, 60), smooth=False)
