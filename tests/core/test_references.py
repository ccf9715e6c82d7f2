"""Fingerprints, on signals made here from resonances and impacts."""

import numpy as np
import pytest

from judder.core.dsp.signal import Signal, resample
from judder.core.model.fingerprint import Fingerprint, top_for
from judder.core.model.references import Reference, References, with_radii
from tests.ringing import INNER, OUTER, RATE_HZ, machine

TOP_HZ = top_for([RATE_HZ])


def reference(label, samples, rpm=1500):
    return Reference.of(label, [Signal(samples[None], RATE_HZ)], rpm, TOP_HZ)


def known(**recordings):
    listed = [reference(label, samples) for label, samples in recordings.items()]
    return References(top_hz=TOP_HZ, recordings=tuple(listed))


def allowed(references, samples, rpm=None, rate_hz=RATE_HZ):
    return references.allowed({0: Fingerprint.of(samples, rate_hz, TOP_HZ)}, rpm)


@pytest.fixture(scope="module")
def one_fault():
    return known(healthy=machine(), outer=machine(order=OUTER))


@pytest.mark.parametrize("rpm", [1100, 1500, 2000])
@pytest.mark.parametrize(("gain", "seconds"), [(1, 4), (1e-3, 2), (500, 0.3)])
def test_a_taught_label_holds_at_any_gain_length_and_speed(one_fault, rpm, gain, seconds):
    for label, order in (("healthy", None), ("outer", OUTER)):
        samples = gain * machine(rpm, order, seconds=seconds, seed=1) + 9.8
        assert allowed(one_fault, samples, rpm) == {label}


@pytest.mark.parametrize("rate_hz", [8_000, 48_000])
def test_it_holds_at_another_sample_rate(one_fault, rate_hz):
    samples = resample(machine(order=OUTER, seed=1)[None], RATE_HZ, rate_hz)[0]
    assert allowed(one_fault, samples, 1500, rate_hz) == {"outer"}


def test_other_resonances_noise_and_a_bare_tone_get_no_label(one_fault):
    tone, noise = np.sin(0.3 * np.arange(25_600)), np.random.default_rng(0).normal(size=25_600)
    for samples in (machine(order=OUTER, ringing_hz=(1500, 3900)), tone, noise):
        assert allowed(one_fault, samples) == set()


@pytest.mark.parametrize("rpm", [1500, 1900])
def test_the_other_race_is_known_by_its_rhythm_though_it_rings_alike(one_fault, rpm):
    assert allowed(one_fault, machine(rpm, INNER), rpm) == set()


def test_a_small_untaught_defect_is_not_called_healthy(one_fault):
    samples = machine(order=INNER, ringing_hz=(900, 2100, 4400), impacts_g=0.8)
    healthy = one_fault.recordings[0].sensors
    assert Fingerprint.of(samples, RATE_HZ, TOP_HZ).distances(healthy) < 0.8
    assert allowed(one_fault, samples) == set()


def test_labels_that_differ_only_in_a_tone_are_left_to_the_network():
    references = known(healthy=machine(), unbalance=machine(shaft_g=2, seed=1))
    assert allowed(references, machine(1600, shaft_g=2, seed=2)) == {"healthy", "unbalance"}


def test_a_label_of_unlike_bearings_takes_another_unlike_one():
    *seen, new = (
        machine(order=OUTER, ringing_hz=(hz, hz + 1700)) for hz in (1300, 1700, 3000, 2500)
    )
    listed = [reference("outer", samples) for samples in seen]
    for recordings, labels in ((listed, set()), (with_radii(listed), {"outer"})):
        assert allowed(References(top_hz=TOP_HZ, recordings=recordings), new) == labels


def test_references_survive_json_and_a_damaged_one_is_refused(one_fault):
    text = one_fault.model_dump_json()
    before, after = (
        r.recordings[1].sensors[0] for r in (one_fault, References.model_validate_json(text))
    )
    assert before.distances([after]) < 0.01
    assert before.rhythm_match(after, 1) == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="wrong length"):
        References.model_validate_json(text.replace('"sensors":["', '"sensors":["AAAAAAAA'))
