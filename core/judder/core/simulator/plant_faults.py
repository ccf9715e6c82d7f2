"""What each fault of a train adds at each of its points."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from judder.core.machine.faults import ELEMENTS, ROTOR_FAULTS, UNKNOWN
from judder.core.machine.train import Shaft, Train
from judder.core.simulator.defects import defect_impacts
from judder.core.simulator.faults import (
    REFERENCE_SEED,
    REFERENCE_SEVERITY,
    fault_level_g,
    random_fault,
)
from judder.core.simulator.machine import HALF_ORDERS, Machine, velocity_to_g
from judder.core.simulator.parts import Impacts, Noise, Path, Sources, Swell, Tone, gain
from judder.core.simulator.plant import Plant, PlantFault, add_lines, mesh_teeth

_ROLLING_JITTER = 0.02  # the slip of rollers that do not skid


def possible_faults(train: Train) -> dict[str, list[str]]:
    """By label, the components that can have that fault."""
    shafts = train.shafts
    geared = [shaft.name for shaft in shafts if mesh_teeth(train, shaft)]
    places = {
        **{element: [component for component, _, _ in train.bearings()] for element in ELEMENTS},
        **{fault: [shaft.name for shaft in shafts] for fault in ROTOR_FAULTS},
        "gear_tooth": geared,
        "gear_wear": geared,
        "belt": [shaft.name for shaft in shafts if shaft.belt_order],
        "vane_pass": [shaft.name for shaft in shafts if shaft.vanes],
        "cavitation": [shaft.name for shaft in shafts if shaft.kind == "pump"],
        "electrical": [train.motor.name] if train.line_hz else [],
    }
    return {label: components for label, components in places.items() if components}


def reference_plant_fault(plant: Plant, label: str, component: str) -> PlantFault:
    """A plain, well-developed one."""
    return plant_fault(
        np.random.default_rng(REFERENCE_SEED),
        plant,
        label,
        component,
        REFERENCE_SEVERITY,
        masked=False,
    )


def plant_fault(
    rng: Generator, plant: Plant, label: str, component: str, severity: float, masked: bool = True
) -> PlantFault:
    """Severity runs from 0 to 1, as in `random_fault`.

    Unless it is `masked`, a bearing's defect comes without the debris, clearance and skidding that
    can hide it on a real machine.
    """
    name, orders = plant.bearings[component] if label in ELEMENTS else (component, None)
    shaft, machine = plant.train.shaft(name), plant.shafts[name]
    if orders and not masked:
        path = machine.path.elsewhere(rng, 0.8)
        blows = defect_impacts(rng, label, orders, fault_level_g(machine, severity), path)
        sources = Sources((replace(blows, jitter=min(blows.jitter, _ROLLING_JITTER)),))
    elif label in (*ELEMENTS, *ROTOR_FAULTS, UNKNOWN):
        machine = replace(machine, orders=orders or machine.orders)
        sources = random_fault(rng, machine, label, severity).sources
    else:
        sources = _OF_PARTS[label](rng, plant.train, shaft, machine, severity)
    angular = label == "misalignment" and rng.random() < 0.5
    heard = {}
    for point, hearings in plant.hearing.items():
        axial = plant.train.mount(point).direction == "axial"
        if angular and axial:  # a coupling at an angle pushes along the shaft once a turn
            heard[point] = hearings[name].of(_along(rng, sources), axial=True)
        else:
            heard[point] = hearings[name].of(sources)
    return PlantFault(label, component, name, heard)


def _along(rng: Generator, sources: Sources) -> Sources:
    lines = sources.half_orders_g.copy()
    lines[2], lines[4] = lines[4] * rng.uniform(0.5, 1.2), lines[4] * rng.uniform(0.1, 0.6)
    return replace(sources, half_orders_g=lines)


def _line_mm_s(severity: float) -> float:
    return 0.8 * gain(20 * severity)


def _tooth(
    rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float
) -> Sources:
    level_g, width = fault_level_g(machine, severity), 1 / mesh_teeth(train, shaft)[0]
    path = machine.path.elsewhere(rng, 0.8)
    blows = Impacts(level_g, path, order=1, scatter=rng.uniform(0.03, 0.4), width=width)
    return replace(_wear(rng, train, shaft, machine, severity / 3), impacts=(blows,))


def _wear(rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float) -> Sources:
    teeth, lines = int(rng.choice(mesh_teeth(train, shaft))), np.zeros(HALF_ORDERS, complex)
    for h in (1, 2, 3):
        mesh_g = machine.background_g * gain(-2 + 22 * severity + rng.normal(0, 3))
        beside = {
            h * teeth + n: mesh_g * gain(rng.normal(-3 - 4 * abs(n), 3)) for n in range(-4, 5) if n
        }
        add_lines(lines, rng, {h * teeth: mesh_g, **beside})
    return Sources(half_orders_g=lines)


def _belt(rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float) -> Sources:
    order = (shaft.belt_order or 0) / shaft.order
    shares = rng.uniform([0.3, 0.7, 0.1, 0.1], [1.0, 1.0, 0.6, 0.5]) * _line_mm_s(severity)
    tones = (
        Tone(velocity_to_g(mm_s, h * order * machine.rpm / 60), h * order)
        for h, mm_s in enumerate(shares, 1)
    )
    return Sources(tones=tuple(tones))


def _vanes(
    rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float
) -> Sources:
    vanes, lines = shaft.vanes or 0, np.zeros(HALF_ORDERS, complex)
    first_g = velocity_to_g(1.5 * _line_mm_s(severity), vanes * machine.rpm / 60)
    add_lines(
        lines, rng, {h * vanes: first_g * rng.uniform(0.2, 0.9) ** (h - 1) for h in (1, 2, 3)}
    )
    add_lines(lines, rng, {vanes + n: first_g * rng.uniform(0, 0.1) for n in (-1, 1)})
    return Sources(half_orders_g=lines)


def _cavitation(
    rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float
) -> Sources:
    level_g = machine.background_g * gain(-2 + 22 * severity)
    hiss = Path(np.sort(rng.uniform(1000, 7000, 5)), np.full(5, 0.15), rng.uniform(0.5, 1, 5))
    surges = (Swell(shaft.vanes or 1, rng.uniform(0, 0.3)),)
    bubbles = Impacts(
        level_g * rng.uniform(0, 0.7), hiss, hz=rng.uniform(50, 500), jitter=1, scatter=0.8
    )
    return Sources((bubbles,), (Noise(level_g, hiss, surges),))


def _electrical(
    rng: Generator, train: Train, shaft: Shaft, machine: Machine, severity: float
) -> Sources:
    hz, shaft_hz = 2 * (train.line_hz or 0), machine.rpm / 60
    poles = shaft.poles or max(2 * int(hz / shaft_hz / 2), 2)
    pole_pass = Swell(max(hz / shaft_hz - poles, 0), rng.uniform(0, 0.6))
    first_g = velocity_to_g(_line_mm_s(severity), hz)
    return Sources(tones=(Tone(first_g, hz=hz, swells=(pole_pass,)), Tone(first_g / 4, hz=2 * hz)))


_OF_PARTS: dict[str, Callable[[Generator, Train, Shaft, Machine, float], Sources]] = {
    "gear_tooth": _tooth,
    "gear_wear": _wear,
    "belt": _belt,
    "vane_pass": _vanes,
    "cavitation": _cavitation,
    "electrical": _electrical,
}
