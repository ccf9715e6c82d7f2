"""Simulated rotating machines: the built-in model's only training data, and the demo's plant.

simulator = Simulator(reference_machine(), rate_hz=12_800)
start_up = simulator.run(5, rpm=0, to_rpm=1797)
failing = simulator.run(10, rpm=1797, fault=reference_fault("outer_race"))
"""

from judder.core.simulator.faults import Fault, random_fault, reference_fault
from judder.core.simulator.machine import Machine, random_machine, reference_machine
from judder.core.simulator.plant import (
    Plant,
    PlantFault,
    PlantSimulator,
    random_plant,
    reference_plant,
)
from judder.core.simulator.plant_faults import plant_fault, possible_faults, reference_plant_fault
from judder.core.simulator.synthesis import Simulator

__all__ = [
    "Fault",
    "Machine",
    "Plant",
    "PlantFault",
    "PlantSimulator",
    "Simulator",
    "plant_fault",
    "possible_faults",
    "random_fault",
    "random_machine",
    "random_plant",
    "reference_fault",
    "reference_machine",
    "reference_plant",
    "reference_plant_fault",
]
