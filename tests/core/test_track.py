"""Speed tracks and angular resampling, on a drive whose speed is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judder.core.dsp.spectra import amplitudes
from judder.core.features.observation import Frame, Pool
from judder.core.speed.ridges import follow_ridges
from judder.core.speed.tacho import tacho_track
from judder.core.speed.track import MIDDLES, Track
from tests.drives import BPFO, RATE_HZ, drive, pulses, turns_of, wandering
from tests.machines import Textbook

WANDERS = st.sampled_from([(0.05, 10), (0.12, 20), (0.3, 50)])
PHASES = st.floats(0, 2 * np.pi)


def true_track(rpm):
    return Track.of(rpm[(MIDDLES * len(rpm)).astype(int)])


def error(track, rpm):
    return np.std((track.relative if track else 1) - true_track(rpm).relative)


@settings(max_examples=25)
@given(WANDERS, PHASES)
def test_the_track_is_found_from_the_signal_despite_fixed_tones(wander, phase):
    rpm = wandering(2, *wander, phase=phase)
    assert error(follow_ridges(amplitudes(drive(rpm))), rpm) < 0.003


@pytest.mark.parametrize("phase", [2.5, 5.5])
@pytest.mark.parametrize("wander", [(0.05, 10), (0.12, 20), (0.3, 50)])
def test_a_loud_sideband_that_runs_against_the_shaft_does_not_take_the_track(wander, phase):
    rpm = wandering(2, *wander, phase=phase)
    cycles = 1000 * np.arange(len(rpm)) / RATE_HZ - 16 * turns_of(rpm)
    samples = drive(rpm) + 3 * np.sin(2 * np.pi * cycles).astype("f4")
    assert error(follow_ridges(amplitudes(samples)), rpm) < 0.003


def test_a_steady_machine_has_no_track_that_moves():
    for rpm in range(800, 2000, 20):
        track = follow_ridges(amplitudes(drive(np.full(2 * RATE_HZ, rpm), seed=rpm)))
        assert track is None or track.swing < 0.012


def test_nor_have_steady_lines_that_lie_between_two_bins():
    for seed in range(20):
        machine = Textbook(seed)  # at 24.5 Hz
        assert follow_ridges(amplitudes(machine.run(1))) is None


@pytest.mark.parametrize("n", [100, 1000, 12_800])
def test_noise_and_silence_have_no_track(n):
    assert follow_ridges(amplitudes(np.random.default_rng(0).normal(size=n).astype("f4"))) is None
    assert follow_ridges(amplitudes(np.zeros(n, "f4"))) is None


@settings(max_examples=25)
@given(WANDERS, PHASES, st.integers(400, 3600), st.integers(1, 8))
def test_a_noisy_tacho_gives_the_speed_and_its_track(wander, phase, mean_rpm, per_rev):
    rpm = wandering(2, *wander, mean_rpm, phase)
    noise = np.random.default_rng(0).normal(0, 0.2, len(rpm))
    found_rpm, track = tacho_track(pulses(rpm, per_rev) + noise, RATE_HZ, per_rev)
    assert found_rpm == pytest.approx(rpm.mean(), rel=0.001)
    assert error(track, rpm) < 0.002
    assert tacho_track(noise, RATE_HZ, per_rev) == (0, None)


def test_a_missed_pulse_does_not_bend_the_track_and_a_jump_has_none():
    rpm = wandering(2, 0.05, 10)
    gapped = pulses(rpm) * (turns_of(rpm).astype(int) != 20)
    assert error(tacho_track(gapped, RATE_HZ, 1)[1], rpm) < 0.001
    jump = np.repeat([1500.0, 1100.0], RATE_HZ)
    assert tacho_track(pulses(jump), RATE_HZ, 1)[1] is None


@pytest.mark.parametrize("order", [1, 30, 95])
def test_a_swept_order_becomes_one_line_of_its_own_level(order):
    rpm = wandering(2, 0.05, 10)
    swept = np.sin(2 * np.pi * order * turns_of(rpm)).astype("f4")
    spectrum = Frame(swept, RATE_HZ, true_track(rpm)).spectrum
    hz = np.array([order * rpm.mean() / 60])
    assert spectrum.power_between(hz - 1.5, hz + 1.5) == pytest.approx(0.5, rel=0.03)


def test_a_tracked_frame_keeps_its_levels_in_hz():
    rpm = wandering(2, 0.05, 10)
    frame = Frame(drive(rpm), RATE_HZ)
    assert frame.along(true_track(rpm)).bands_db == pytest.approx(
        frame.bands_db, abs=0.001, nan_ok=True
    )


def test_the_beat_of_a_drives_switching_tones_is_no_higher_for_being_tracked():
    def beat(rpm, track):
        carrier = 2000 * np.arange(len(rpm)) / RATE_HZ
        tones = sum(np.sin(2 * np.pi * (carrier + k * turns_of(rpm))) for k in (-2, 2))
        frame = Frame((drive(rpm) + 0.1 * tones).astype("f4"), RATE_HZ, track)
        at = round(4 * rpm.mean() / 60 / frame.envelopes.bin_hz)
        return frame.envelopes.overall[at - 1 : at + 2].max()

    rpm = wandering(2, 0.05, 10)
    assert beat(rpm, true_track(rpm)) < 2 * beat(wandering(2, 0, 10), None)


def test_frames_of_different_speeds_pool_a_defect_into_one_line():
    def height(rpm):
        speeds, parts = rpm.reshape(5, -1), drive(rpm, fault_g=0.03).reshape(5, -1)
        frames = [Frame(x, RATE_HZ, true_track(r)) for x, r in zip(parts, speeds, strict=True)]
        pool = Pool(frames, list(speeds.mean(axis=1) / 60))
        at = round(BPFO * speeds[-1].mean() / 60 / pool.envelopes.bin_hz)
        return pool.envelopes.overall[at - 2 : at + 3].sum() - 5

    assert height(wandering(10, 0.12, 20)) > 0.65 * height(wandering(10, 0, 20)) > 10
