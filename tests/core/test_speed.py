"""The shaft's speed from its harmonics, on signals whose truth is known."""

import numpy as np
import pytest

from judder.core.features.observation import Frame, heard_together
from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.core.speed.harmonics import Gearing, likelier_speed, refine_speed, search_speed

RATE_HZ = 12_800
RPM = 1797


def heard(fault=None, strength=1.0):
    simulator = Simulator(reference_machine(), RATE_HZ)
    samples = simulator.run(2, RPM, fault=fault and reference_fault(fault), strength=strength)
    frame = Frame(samples, RATE_HZ)
    return frame.spectrum, frame.envelopes


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball"])
@pytest.mark.parametrize("strength", [0.1, 0.3, 1, 10])
def test_a_defects_comb_does_not_steal_the_speed(fault, strength):
    spectra = heard(fault, strength)
    found = [refine_speed(*spectra, stated) for stated in (1750, RPM, 1840)]
    found += [search_speed(*spectra, 1200, 2300, o) for o in (None, reference_machine().orders)]
    assert [speed.rpm for speed in found] == pytest.approx([RPM] * 5, rel=0.001)


def test_one_comb_alone_gives_no_speed():
    t = np.arange(2 * RATE_HZ) / RATE_HZ
    comb = sum(np.sin(2 * np.pi * 153 * k * t) for k in range(1, 6))  # 5x of 1,836 rpm
    frame = Frame((comb + np.random.default_rng(0).normal(size=len(t))).astype("f4"), RATE_HZ)
    speed = refine_speed(frame.spectrum, frame.envelopes, RPM)
    assert speed.certainty < 1
    assert speed.rpm == pytest.approx(RPM)


@pytest.mark.parametrize(("stated", "hinted"), [(1470, RPM), (2950, RPM), (1760, 0)])
def test_a_wrong_stated_speed_gets_a_hint(stated, hinted):
    spectra = heard("inner_race", 0.3)
    hint = likelier_speed(*spectra, refine_speed(*spectra, stated))
    assert (hint.rpm if hint else 0) == pytest.approx(hinted, rel=0.002)


def test_another_shafts_comb_bears_out_the_speed_of_a_geared_one():
    t = np.arange(2 * RATE_HZ) / RATE_HZ
    driven = 23 / 24.1  # so close that its harmonics pass for those of the first shaft
    comb = sum(np.sin(2 * np.pi * k * driven * RPM / 60 * t) for k in range(1, 9))
    frame = Frame((comb + np.random.default_rng(0).normal(size=len(t))).astype("f4"), RATE_HZ)
    spectra = heard_together(
        [frame, Frame(np.sin(2 * np.pi * RPM / 60 * t) + frame.samples, RATE_HZ)]
    )
    assert refine_speed(*spectra, RPM).rpm == pytest.approx(driven * RPM, rel=0.001)
    found = refine_speed(*spectra, RPM, gearing=Gearing(shafts=(1, driven)))
    assert found.rpm == pytest.approx(RPM, rel=0.001)


@pytest.mark.parametrize("pulleys", [0.478, 0.525])
def test_a_fans_even_harmonics_do_not_pass_for_its_motors(pulleys):
    t = np.arange(2 * RATE_HZ) / RATE_HZ
    fan = sum(np.sin(2 * np.pi * k * 0.992 * pulleys * RPM / 60 * t) for k in range(1, 13))
    motor = sum(0.5 * np.sin(2 * np.pi * k * RPM / 60 * t) for k in (1, 2, 3))
    frame = Frame(
        (fan + motor + np.random.default_rng(0).normal(size=len(t))).astype("f4"), RATE_HZ
    )
    spectra = frame.spectrum, frame.envelopes
    assert refine_speed(*spectra, RPM).rpm != pytest.approx(RPM, rel=0.01)
    found = refine_speed(*spectra, RPM, gearing=Gearing(belted=((pulleys, 0.03),)))
    assert found.rpm == pytest.approx(RPM, rel=0.003)
