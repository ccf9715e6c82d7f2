"""Machines described at random, as a plant's engineer might write them in a config."""

from typing import Any

from numpy.random import Generator

from judder.core.simulator.machine import random_bearing
from judder.edge.config.machine import MachineConfig

SOURCE = "daq"
_LAYOUTS = {
    "pump": ("coupled",),
    "belt fan": ("belt",),
    "gearbox": ("gears",),
    "two-stage gearbox": ("gears", "gears"),
    "geared fan": ("gears", "belt"),
}
_KNOWN_SHARE = 0.7  # of bearings, whose geometry somebody has looked up


def random_description(rng: Generator) -> MachineConfig:
    """Two or three shafts, with a radial point on each and an axial one on some."""
    line_hz, poles = float(rng.choice([50, 60])), int(rng.choice([2, 4, 4, 6]))
    shafts: dict[str, dict[str, Any]] = {"motor": {"kind": "motor", "poles": poles}}
    for i, drive in enumerate(_LAYOUTS[str(rng.choice(list(_LAYOUTS)))]):
        shafts[f"shaft{i + 2}"] = {"driven_by": list(shafts)[-1], **_driven(rng, drive)}
    points: dict[str, dict[str, Any]] = {}
    for name, shaft in shafts.items():
        known = rng.random() < _KNOWN_SHARE
        shaft["bearings"] = {"main": {"orders": random_bearing(rng)} if known else "NU 310"}
        directions = [str(rng.choice(["horizontal", "vertical"])), "axial"]
        for direction in directions[: 1 + (rng.random() < 0.4)]:
            where = {"source": SOURCE, "channel": len(points), "direction": direction}
            points[f"{name} {direction}"] = {"shaft": name, **where}
    rpm = round(120 * line_hz / poles * (1 - rng.uniform(0.008, 0.035)))
    described = {"rpm": rpm, "line_hz": line_hz, "shafts": shafts, "points": points}
    return MachineConfig.model_validate(described)


def _driven(rng: Generator, drive: str) -> dict[str, Any]:
    if drive == "coupled":
        return {"kind": "pump", "vanes": int(rng.integers(3, 9))}
    if drive == "gears":
        pinion = int(rng.integers(17, 32))
        return {"teeth": [pinion, int(pinion * rng.uniform(1.2, 2.8))]}
    small = rng.uniform(100, 200)
    pulleys = [small, small * rng.uniform(1.15, 2.2)]
    belt = {"pulleys_mm": pulleys, "belt_mm": sum(pulleys) * rng.uniform(3.5, 6)}
    return {"kind": "fan", "vanes": int(rng.integers(5, 13)), **belt}
