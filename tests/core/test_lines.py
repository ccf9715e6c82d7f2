"""Speed and defect lines, on simulated machines whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.core.features.cursor import Cursor
from judder.core.features.evidence import evidence
from judder.core.features.observation import Frame, Pool
from judder.core.features.orders import Contrast, OrderSpectra
from judder.core.features.peaks import grown_peaks
from judder.core.machine.bearings import CATALOGUE, Orders
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import Train
from judder.core.simulator import (
    Simulator,
    random_fault,
    random_machine,
    reference_fault,
    reference_machine,
)
from judder.core.simulator.machine import velocity_to_g
from judder.core.speed.harmonics import refine_speed, search_speed
from judder.core.speed.tones import slide

RATE_HZ = 12_800
BEARING = CATALOGUE["6205"]
TRAIN = Train.plain({"p": BEARING})


def heard(rpm=1797, fault=None, gain=1):
    simulator = Simulator(reference_machine(), RATE_HZ)
    return Frame(gain * simulator.run(2, rpm, fault=fault and reference_fault(fault)), RATE_HZ)


def observe(frame, rpm=1797):
    pool = Pool([frame])
    return pool.observe(refine_speed(pool.spectrum, pool.envelopes, rpm))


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


def read(frame, before=None):
    """The family of each element, and the model's readings of them."""
    now, typical = (f and observe(f) for f in (frame, before))
    spectra, rises_db = (
        typical and typical.lines.spectra,
        typical and now.floor_db - typical.floor_db,
    )
    contrast = Contrast(now.lines.spectra, True, now.floor_db, spectra, spectra, rises_db)
    raw = Cursor.of(contrast)
    return evidence(contrast, raw, raw.asynchronous(TRAIN), next(TRAIN.elements("p")), 1.0)


@pytest.mark.parametrize("fault", ELEMENTS[:3])
def test_a_defect_stands_out_in_its_own_family_at_its_own_slip(fault):
    plain = reference_fault(fault)
    blows = replace(plain.sources.impacts[0], jitter=0.001)
    damaged = replace(plain, sources=replace(plain.sources, impacts=(blows,), tones=()))
    frame = Frame(Simulator(reference_machine(), RATE_HZ).run(2, 1797, fault=damaged), RATE_HZ)
    families = read(frame)[0][:3]
    best = max(families, key=lambda family: family.height_db)
    assert ELEMENTS[families.index(best)] == fault
    assert best.height_db > 10 > 2 * max(family.height_db for family in read(heard())[0])
    assert best.order == pytest.approx(blows.order, rel=0.005)
    now = observe(frame)
    searched = (
        Cursor.of(Contrast(now.lines.spectra, True, now.floor_db))
        .asynchronous(TRAIN)
        .search(2.2, 20)
    )
    assert round(blows.order / searched.order, 2) in (1, 2)  # a ball strikes each race once a spin


def test_envelope_lines_do_not_depend_on_gain():
    quiet, loud = (read(heard(fault="inner_race", gain=g))[1] for g in (1, 64))
    np.testing.assert_allclose(quiet, loud, atol=0.01)


@given(st.floats(0.3, 40), st.floats(0.5, 20), st.floats(-0.02, 0.02))
def test_a_line_that_grows_is_read_at_its_order_and_one_that_only_moves_is_not(order, mm_s, moved):
    t = np.arange(2 * RATE_HZ) / RATE_HZ
    noise = np.random.default_rng(0).normal(0, 0.002, len(t))

    def spectra(order, mm_s):
        tone = 2**0.5 * velocity_to_g(mm_s, 30 * order) * np.sin(2 * np.pi * 30 * order * t)
        frame = Frame((noise + tone).astype("f4"), RATE_HZ)
        return OrderSpectra.of(frame.spectrum, frame.envelopes, 30.0)

    def grown(before):
        return grown_peaks(Contrast(spectra(order, mm_s), True, np.zeros(1), before, before), 8)

    peak = max(grown(spectra(order, mm_s / 4)), key=lambda peak: peak.mm_s)
    assert peak.order == pytest.approx(order, abs=0.004, rel=0.001)
    assert (peak.mm_s, peak.rise_db) == pytest.approx((mm_s, 12), rel=0.15)
    assert not [p for p in grown(spectra(order * (1 + moved), mm_s)) if p.mm_s > mm_s / 2]


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([500, 1000, 3200, 12_000]), st.floats(0.4, 2))
def test_any_machine_at_any_rate_gives_finite_evidence(seed, rate_hz, seconds):
    rng = np.random.default_rng(seed)
    machine = random_machine(rng, rate_hz)
    fault = random_fault(rng, machine, str(rng.choice(["ball", "looseness", "unknown"])), 0.5)
    simulator = Simulator(machine, rate_hz, seed)
    now, before = (
        Frame(simulator.run(seconds, machine.rpm, fault=f), rate_hz) for f in (fault, None)
    )
    assert np.isfinite(read(now, before)[1]).all()
