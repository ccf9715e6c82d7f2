"""How a damaged bearing strikes."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from judder.core.machine.bearings import Orders
from judder.core.simulator.parts import Impacts, Path, Swell, gain, log_uniform

DEFECTS = ("outer_race", "inner_race", "ball", "cage")


def defect_impacts(rng: Generator, kind: str, orders: Orders, rms_g: float, path: Path) -> Impacts:
    """The blows of one defect, with its own slip, width and load zone."""
    rollers = round(orders.bpfo + orders.bpfi)
    # The cage lags or, under thrust, leads: that moves the two races' rates in opposite ways.
    lag = float(np.clip(rng.normal(0.001, log_uniform(rng, 0.001, 0.012)), -0.02, 0.02))
    cage = orders.ftf * (1 - lag)
    locked = round(orders.bpfo) / rollers
    if abs(locked / orders.ftf - 1) < 0.025 and rng.random() < 0.25:
        cage = locked * rng.normal(1, 0.001)  # rollers fall into step with a turning load

    def swell(order: float, low: float, high: float) -> Swell:
        sharpness = int(rng.choice([1, 1, 2, 4]))
        return Swell(order, log_uniform(rng, low, high), rng.uniform(0, 2 * np.pi), sharpness)

    # Rollers differ in size, shafts are bent, and housings are stiffer one way than the other.
    besides = tuple(swell(o, 0.02, 0.35) for o in (cage, 2, 1 - cage) if rng.random() < 0.4)

    blows = Impacts(
        rms_g,
        path,
        jitter=log_uniform(rng, 0.0003, 0.025),
        scatter=log_uniform(rng, 0.02, 0.8),
        pattern=tuple(rng.lognormal(0, log_uniform(rng, 0.02, 0.5), rollers)),
        fading=log_uniform(rng, 0.01, 0.4),
        width=rng.uniform(0.02, 0.6) if rng.random() < 0.5 else 0.0,
        rough=rng.random() < 0.3,
    )
    if kind == "outer_race":  # still in the load zone, unless unbalance makes the load turn
        return replace(blows, order=rollers * cage, swells=(swell(1, 0.02, 1.0), *besides))
    if kind == "inner_race":  # through the load zone once a turn
        return replace(blows, order=rollers * (1 - cage), swells=(swell(1, 0.2, 3.0), *besides))
    if kind == "ball":  # on each race in turn, and through the load zone with the cage
        return replace(
            blows,
            order=2 * orders.bsf * (1 - lag) * rng.normal(0.998, 0.005),
            jitter=log_uniform(rng, 0.003, 0.3),  # a ball skids outside the load zone
            scatter=log_uniform(rng, 0.1, 1.2),
            pattern=(1.0, rng.uniform(0.2, 1.0)),
            swells=(
                swell(cage, 0.05, 3.0),  # under thrust there is hardly a load zone
                swell(cage * rng.integers(2, 4), 0.02, 1.2),  # the load zone is no cosine
                swell(rng.choice([1, 1 - cage]), 0.02, 0.8),
            ),
            fading=log_uniform(rng, 0.1, 1.5),
        )
    return replace(blows, order=cage, pattern=(1.0,), rough=True, width=rng.uniform(0.01, 0.4))


def waviness(rng: Generator, orders: Orders, rms_g: float, path: Path) -> list[Impacts]:
    """Faint, sharp lines of both races at once, which any wavy or roughened bearing shows."""
    return [
        replace(
            defect_impacts(rng, kind, orders, rms_g * gain(rng.normal(0, 4.5)), path),
            jitter=log_uniform(rng, 0.0003, 0.003),
            rough=False,
        )
        for kind in ("outer_race", "inner_race")
    ]
