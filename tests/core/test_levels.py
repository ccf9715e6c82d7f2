import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import next_fast_len
from scipy.stats import kurtosis

from judder.core.dsp.levels import RunningLevels, iso_zone, measure_levels
from judder.core.dsp.signal import covering_windows, resample
from judder.core.dsp.spectra import BAND_CENTRES_HZ, Spectrum, fast_length

ZONES = (2.3, 4.5, 7.1)


def tone(hz, rms_g=1.0, rate_hz=12_800, seconds=2):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    return (np.sqrt(2) * rms_g * np.sin(2 * np.pi * hz * t)).astype(np.float32)


def levels(samples, rate_hz=12_800, rpm=None):
    return measure_levels(samples, Spectrum.of(samples, rate_hz), rpm, ZONES)


@given(st.floats(12, 990), st.floats(0.001, 10), st.sampled_from([3200, 12_000, 51_200]))
def test_a_tone_has_the_velocity_that_physics_gives(hz, rms_g, rate_hz):
    found = levels(tone(hz, rms_g, rate_hz) + 1, rate_hz)
    assert found.vel_rms_mm_s == pytest.approx(15.61 * rms_g * 100 / hz, rel=0.01)
    assert found.acc_rms_g == pytest.approx(rms_g, rel=0.01)
    assert found.kurtosis == pytest.approx(1.5, rel=0.02)


def test_velocity_leaves_out_what_lies_outside_its_band():
    assert levels(tone(5)).vel_rms_mm_s < 1
    assert levels(tone(2000)).vel_rms_mm_s < 0.01
    assert levels(tone(5), rpm=300).vel_rms_mm_s == pytest.approx(15.61 * 20, rel=0.02)


def test_a_value_on_a_boundary_takes_the_lower_zone():
    assert [iso_zone(v, ZONES) for v in (2.3, 2.31, 4.5, 7.1, 7.11)] == list("ABBCD")


@given(st.integers(1, 40), st.floats(-9, 9))
def test_running_levels_are_those_of_the_whole(blocks, offset):
    samples = np.random.default_rng(0).laplace(offset, 0.01, 4000)
    running = RunningLevels()
    for block in np.array_split(samples, blocks):
        running.add(block)
    found = running.levels(0, ZONES)
    assert found.acc_rms_g == pytest.approx(samples.std())
    assert found.acc_peak_g == pytest.approx(abs(samples - samples.mean()).max())
    assert found.kurtosis == pytest.approx(kurtosis(samples, fisher=False))


@given(st.floats(50, 3000))
def test_bands_share_out_a_tone_and_do_not_move_with_the_rate(hz):
    slow, fast = (Spectrum.of(tone(hz, 1, r), r).bands_db() for r in (12_000, 48_000))
    assert np.nansum(10 ** (slow / 10)) == pytest.approx(1, rel=0.01)
    assert np.nanmax(slow) == pytest.approx(np.nanmax(fast), abs=0.05)
    assert BAND_CENTRES_HZ[np.nanargmax(slow)] == pytest.approx(hz, rel=0.14)


@given(st.sampled_from([3200, 11_520.5, 26_667, 51_200]))
def test_resampling_keeps_a_tone_where_it_is(rate_hz):
    (moved,) = resample(tone(777, 1, rate_hz)[None] + 1, rate_hz, 12_000)
    spectrum = Spectrum.of(moved, 12_000)
    assert spectrum.power.argmax() * spectrum.bin_hz == pytest.approx(777, abs=0.5)
    assert abs(moved).max() < 1.6  # the offset does not ring


@given(st.integers(1, 3000), st.integers(128, 1024))
def test_covering_windows_leave_no_sample_out(n, length):
    windows = covering_windows(np.arange(n)[None], length)
    assert set(windows.ravel()) == (set(range(n)) if n >= length else set())


@given(st.integers(1, 2**26))
def test_a_fast_length_is_scipys(least):
    assert fast_length(least) == next_fast_len(least, real=True)
