"""Speed and defect lines, on simulated machines whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.core.features.evidence import evidence
from judder.core.features.lines import FAMILIES, SLIP, strength
from judder.core.features.observation import Frame, Pool
from judder.core.machine.bearings import CATALOGUE, Orders
from judder.core.simulator import (
    Simulator,
    random_fault,
    random_machine,
    reference_fault,
    reference_machine,
)
from judder.core.speed.harmonics import refine_speed, search_speed
from judder.core.speed.tones import slide

RATE_HZ = 12_800
BEARING = CATALOGUE["6205"]


def heard(rpm=1797, fault=None, gain=1):
    simulator = Simulator(reference_machine(), RATE_HZ)
    return Frame(gain * simulator.run(2, rpm, fault=fault and reference_fault(fault)), RATE_HZ)


def observe(frame, rpm=1797):
    pool = Pool([frame])
    return pool.observe(refine_speed(pool.spectrum, pool.envelopes, rpm), BEARING)


def test_the_6205_has_its_published_orders():
    assert pytest.approx((3.5848, 5.4152, 4.7135 / 2, 0.3983), rel=5e-4) == BEARING


def test_orders_in_the_wrong_order_are_refused():
    with pytest.raises(JudderError, match="BPFO is below BPFI"):
        Orders(4.947, 3.053, 1.994, 0.382).checked()


@settings(max_examples=10)
@given(st.floats(1300, 2300), st.floats(-0.05, 0.05))
def test_speed_is_refined_from_a_wrong_nameplate_and_found_in_a_range(rpm, error):
    frame = heard(rpm)
    refined = refine_speed(frame.spectrum, frame.envelopes, rpm * (1 + error))
    searched = search_speed(frame.spectrum, frame.envelopes, 900, 3600, BEARING)
    assert refined.rpm == pytest.approx(rpm, rel=0.003)
    assert searched.rpm == pytest.approx(rpm, rel=0.003)


def test_noise_and_mains_hum_give_no_speed():
    t = np.arange(2 * RATE_HZ) / RATE_HZ
    hum = sum(np.sin(2 * np.pi * 60 * k * t) for k in (1, 2, 3, 5))
    frame = Frame((hum + np.random.default_rng(0).normal(size=len(t))).astype("f4"), RATE_HZ)
    assert refine_speed(frame.spectrum, frame.envelopes, 1750).rpm == pytest.approx(1750)
    assert search_speed(frame.spectrum, frame.envelopes, 900, 3600, None) is None


def test_tones_slide_by_the_ratio_of_speeds():
    ratio, best, same = slide(heard(1797).tones, heard(1500).tones, 2)
    assert ratio == pytest.approx(1500 / 1797, rel=0.01)
    assert best > 0.5 > same


@pytest.mark.parametrize("fault", ["outer_race", "inner_race", "ball"])
def test_a_defect_stands_out_in_its_own_family_at_its_own_slip(fault):
    plain = reference_fault(fault)
    blows = replace(plain.sources.impacts[0], jitter=0.001)
    damaged = replace(plain, sources=replace(plain.sources, impacts=(blows,), tones=()))
    samples = Simulator(reference_machine(), RATE_HZ).run(2, 1797, fault=damaged)
    lines = observe(Frame(samples, RATE_HZ)).lines.envelope[0]
    best = np.nanmax(strength(lines), axis=0)[:3]
    assert FAMILIES[best.argmax()] == fault
    assert best.max() > 2 * np.nanmax(strength(observe(heard()).lines.envelope)[..., :3])
    found = lines[np.nanargmax(strength(lines)[:, best.argmax()]), best.argmax(), SLIP]
    nominal = (BEARING.bpfo, BEARING.bpfi, 2 * BEARING.bsf)[best.argmax()]
    assert nominal * (1 + found) == pytest.approx(blows.order, rel=0.005)


def test_envelope_lines_do_not_depend_on_gain():
    quiet, loud = (observe(heard(fault="inner_race", gain=g)).lines.envelope for g in (1, 64))
    np.testing.assert_allclose(strength(quiet), strength(loud), atol=0.01)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([500, 1000, 3200, 12_000]), st.floats(0.4, 2))
def test_any_machine_at_any_rate_gives_finite_evidence(seed, rate_hz, seconds):
    rng = np.random.default_rng(seed)
    machine = random_machine(rng, rate_hz)
    fault = random_fault(rng, machine, str(rng.choice(["ball", "looseness", "unknown"])), 0.5)
    simulator = Simulator(machine, rate_hz, seed)
    before, now = (
        observe(Frame(simulator.run(seconds, machine.rpm, fault=f), rate_hz), machine.rpm)
        for f in (None, fault)
    )
    assert np.isfinite(evidence(now, before)).all()
