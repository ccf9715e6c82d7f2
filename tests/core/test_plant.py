"""Simulated trains put each line where the description says, and loudest at its own shaft."""

import numpy as np

from judder.core.dsp.spectra import Spectrum
from judder.core.machine.faults import BEARING, DIAGNOSES, HEALTHY, UNKNOWN
from judder.core.machine.train import Mount, Shaft, Train
from judder.core.simulator import PlantSimulator, reference_plant, reference_plant_fault
from judder.edge.cli.practice import PracticeTrain
from judder.edge.config.starters import Starter

MOTOR = Shaft("motor", "motor")
GEARED = Train(
    (MOTOR, MOTOR.driving(Shaft("out"), teeth=(20, 50))),
    {"m": Mount("motor"), "o": Mount("out", "vertical"), "a": Mount("out", "axial")},
)


def test_an_unbalance_is_at_its_own_shafts_speed_radial_and_loudest_there():
    plant = reference_plant(GEARED, 1500)
    fault = reference_plant_fault(plant, "unbalance", "out")
    samples = PlantSimulator(plant, 6400).run(2, 1500, faults=[fault])
    motor, out, axial = (Spectrum.of(row, 6400).velocity_power(1000) for row in samples)
    assert out[8:].argmax() + 8 == 20  # 10 Hz
    assert out[20] > 2 * max(motor[20], axial[20])


def test_the_practice_machines_can_show_every_fault():
    machines = [PracticeTrain(kind) for kind in Starter if kind != Starter.PLAIN]
    for label in set(DIAGNOSES) - {HEALTHY, UNKNOWN, BEARING, "overheating"}:
        assert any(
            f"now: {label} at" in machine.become(HEALTHY) + machine.become(label)
            for machine in machines
        )
    gearbox = machines[-1]
    gearbox.become(HEALTHY)
    healthy = gearbox.second()
    assert "one of: motor, output" in gearbox.become("gear tooth at fan")
    gearbox.become("Gear tooth at motor")
    assert np.std(gearbox.second()[0]) > 1.5 * np.std(healthy[0])
