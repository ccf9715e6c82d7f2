from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from judder.core.dsp.mswt import MswtParams, mswt, row_frequencies
from judder.core.recordings import ReadOptions, open_recording
from tests.mswt_reference import correlation, plain_mswt, ssqueezepy_mswt

FULL = MswtParams()
SMALL = MswtParams(rows=32, columns=32, scales=32)
SIZES = pytest.mark.parametrize("params", [FULL, SMALL], ids=["full", "small"])
T = np.arange(2048)
NOISE = np.random.default_rng(0).normal(size=2048)
CHIRP = np.sin(2 * np.pi * (0.02 * T + 0.38 * T**2 / 4096))


def image_of(window, params):
    return mswt(window[None].astype(np.float32), params)[0]


@SIZES
@pytest.mark.parametrize("window", [NOISE, CHIRP + 0.2 * NOISE], ids=["noise", "chirp"])
def test_agrees_with_the_plain_transform(params, window):
    ours, plain = image_of(window, params), plain_mswt(window, params)
    assert correlation(ours, plain) >= 0.95
    assert ours.sum() == pytest.approx(plain.sum(), rel=0.01)


@SIZES
@pytest.mark.parametrize("name", ["cwru/97.mat", "cwru/105.mat", "hit_mfs/OR5_1200.mat"])
def test_agrees_with_the_plain_transform_on_real_bearings(data, params, name):
    window = open_recording(data / name, ReadOptions(rate_hz=12000)).signal().samples[0, :2048]
    assert correlation(image_of(window, params), plain_mswt(window, params)) >= 0.95


def test_agrees_with_ssqueezepy():
    window = CHIRP + np.sin(2 * np.pi * 0.012 * T) + 0.1 * NOISE
    assert correlation(image_of(window, FULL), ssqueezepy_mswt(window, FULL)) >= 0.95


@SIZES
@given(position=st.floats(0.35, 0.85), amplitude=st.floats(1e-4, 1e3))
def test_a_tone_reads_its_amplitude_in_its_row(params, position, amplitude):
    row = round(position * params.rows)
    tone = amplitude * np.sin(2 * np.pi * row_frequencies(params)[row] * T)
    middle = image_of(tone, params)[..., params.columns // 3 : -params.columns // 3]
    assert (middle.argmax(axis=1) == row).all()
    assert middle[:, row].mean(axis=-1) == pytest.approx([amplitude] * 3, rel=0.12)


def test_a_chirp_is_followed():
    columns = np.arange(20, 200)
    expected = 0.02 + 0.38 * (columns + 0.5) / 224
    found = row_frequencies(FULL)[image_of(CHIRP, FULL)[1].argmax(axis=0)[columns]]
    assert found == pytest.approx(expected, rel=0.03)


def test_an_impact_reads_the_same_wherever_it_falls():
    images = mswt(np.eye(2048, dtype=np.float32)[1050:1062], SMALL)
    assert (images.sum(axis=(1, 2)).argmax(axis=-1) == 16).all()
    totals = images.sum(axis=(1, 2, 3))
    assert totals.max() / totals.min() < 1.05


def test_the_ends_of_a_window_do_not_read_as_impacts():
    cut_at_its_peaks = np.cos(2 * np.pi * 20.5 * T / 2048)
    assert image_of(cut_at_its_peaks, SMALL)[:, 24:].max() < 0.002


def test_silence_and_offsets_are_blank():
    assert not image_of(np.zeros(2048), SMALL).any()
    assert not image_of(np.ones(2048), SMALL).any()


def test_a_window_is_unaffected_by_its_batch_and_by_threads():
    windows = np.random.default_rng(1).normal(size=(40, 2048)).astype(np.float32)
    windows[3, 7] = np.nan
    with ThreadPoolExecutor(4) as pool:
        alone = np.stack(list(pool.map(lambda window: image_of(window, SMALL), windows)))
    together = mswt(windows, SMALL)
    assert np.isfinite(np.delete(together, 3, axis=0)).all()
    np.testing.assert_array_equal(together, alone)


@given(
    count=st.integers(0, 3),
    n=st.integers(16, 3000),
    rows=st.integers(2, 70),
    columns=st.integers(1, 70),
    scales=st.integers(2, 40),
)
def test_any_size_gives_a_finite_image(count, n, rows, columns, scales):
    windows = np.random.default_rng(n).normal(size=(count, n)).astype(np.float32)
    images = mswt(windows, MswtParams(rows=rows, columns=columns, scales=scales))
    assert images.shape == (count, 3, rows, columns)
    assert images.dtype == np.float32
    assert np.isfinite(images).all() and (images >= 0).all()


def test_params_survive_a_model_file():
    again = MswtParams.model_validate_json(SMALL.model_dump_json())
    assert again == SMALL and hash(again) == hash(SMALL)


@pytest.mark.parametrize(
    "bad", [{"low": 0.46}, {"high": 0.6}, {"high": 0}, {"scales": 1}, {"x": 1}]
)
def test_impossible_params_are_refused(bad):
    with pytest.raises(ValidationError):
        MswtParams(**bad)
