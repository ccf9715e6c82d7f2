import os
import subprocess
import sys
from unittest.mock import Mock

import h5py
import lvm_read
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions, open_recording, write_wav
from judder.core.units import g_per_unit
from tests.recording_files import WRITERS

G = 9.80665
SAMPLES = np.random.default_rng(0).uniform(-0.9, 0.9, (2, 3000)).astype(np.float32)
X, Y = SAMPLES


def read(path, **options):
    return open_recording(path, ReadOptions(**options)).signal()


@pytest.fixture(scope="module", params=WRITERS)
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / request.param
    WRITERS[request.param](path, SAMPLES, 12800)
    return path


def test_every_format_gives_the_same_signal(saved):
    signal = read(saved, count=None)
    assert signal.rate_hz == 12800
    assert signal.samples.dtype == np.float32
    np.testing.assert_allclose(signal.samples, SAMPLES, atol=1e-5)


def test_options_override_the_file(saved):
    second = open_recording(saved, ReadOptions(count=5)).channels[1]
    signal = read(saved, channels=(second.upper(),), rate_hz=1000, unit="mg")
    assert signal.rate_hz == 1000
    np.testing.assert_allclose(signal.samples, [Y / 1000], atol=1e-8)


@given(share=st.floats(0, 1), junk=st.binary(max_size=8), cut=st.booleans())
def test_a_damaged_file_is_read_or_refused_in_one_line(saved, share, junk, cut):
    whole = saved.read_bytes()
    at = int(share**3 * len(whole))
    damaged = saved.with_stem("damaged")
    damaged.unlink(missing_ok=True)
    damaged.write_bytes(whole[:at] + junk + (b"" if cut else whole[at + len(junk) :]))
    try:
        assert read(damaged).samples.size
    except JudderError as error:
        assert str(error).startswith(str(damaged)) and "\n" not in str(error)


@pytest.mark.parametrize("name", ["a.wav", "v73.mat", "a.npy", "a.tdms", "a.csv"])
def test_a_long_file_comes_in_blocks(tmp_path, name):
    long = np.tile(SAMPLES, 25)
    WRITERS[name](tmp_path / name, long, 12800)
    blocks = list(open_recording(tmp_path / name).blocks())
    assert len(blocks) > 1
    np.testing.assert_allclose(np.hstack(blocks), long[:1], atol=1e-6)


@pytest.mark.parametrize("name", ["a.lvm", "a.uff", "a.csv"])
@pytest.mark.parametrize("ending", [" \n", "  \r\n", " " * 90 + "\n"], ids=["1", "2", "90"])
def test_spaces_at_the_ends_of_lines_change_nothing(tmp_path, name, ending):
    path = tmp_path / name
    WRITERS[name](path, SAMPLES[:, :301], 12800)
    clean = read(path, count=None)
    path.write_text(path.read_text().replace("\n", ending))
    spaced = read(path, count=None)
    assert spaced.rate_hz == clean.rate_hz
    np.testing.assert_array_equal(spaced.samples, clean.samples)


def test_a_long_lvm_is_parsed_in_small_parts_wherever_its_segments_begin(tmp_path, monkeypatch):
    path = tmp_path / "a.lvm"
    WRITERS["a.lvm"](path, SAMPLES[:, :7], 12800)
    header, blank, segment = path.read_text().partition("\n\t\n")
    path.write_text(header + (blank + segment.rstrip()) * 3000)
    parse = Mock(wraps=lvm_read.read_str)
    monkeypatch.setattr(lvm_read, "read_str", parse)
    samples = read(path, count=None).samples
    np.testing.assert_allclose(samples, np.tile(SAMPLES[:, :7], 3000), atol=1e-6)
    assert max(len(call.args[0]) for call in parse.call_args_list) < path.stat().st_size / 10


@pytest.mark.parametrize("change", [("ai0", "ai7"), ("\tg", "\tm/s^2"), ("0.000078", "0.001")])
def test_unlike_lvm_segments_are_not_joined(tmp_path, change):
    path = tmp_path / "a.lvm"
    WRITERS["a.lvm"](path, SAMPLES[:, :7], 12800)
    text = path.read_text()
    path.write_text(text + text[text.index("\t\nChannels") :].replace(*change))
    with pytest.raises(JudderError, match="segments differ"):
        read(path)


def test_the_content_outranks_the_suffix(tmp_path):
    WRITERS["a.wav"](tmp_path / "capture.dat", SAMPLES, 8000)
    assert read(tmp_path / "capture.dat").rate_hz == 8000


def test_a_wav_keeps_large_and_missing_values_and_leaves_no_other_file(tmp_path):
    samples = np.array([[50, -50, np.nan]], np.float32)
    write_wav(tmp_path / "a.wav", Signal(samples, 1000))
    np.testing.assert_array_equal(read(tmp_path / "a.wav").samples, samples)
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


def test_a_failed_write_keeps_the_old_wav(tmp_path):
    write_wav(tmp_path / "a.wav", Signal(SAMPLES[:, :10], 1000))
    script = (
        "import resource, numpy; from judder.core.recordings import write_wav;"
        "from judder.core.dsp.signal import Signal; import soundfile;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999));"
        "write_wav('a.wav', Signal(numpy.ones((1, 9999)), 1000))"
    )
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"OSError" in run.stderr
    assert read(tmp_path / "a.wav").samples.shape == (1, 10)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_wav_needs_no_other_format_library(tmp_path):
    write_wav(tmp_path / "a.wav", Signal(SAMPLES, 1000))
    script = (
        "import sys; from judder.core.recordings import open_recording;"
        "open_recording('a.wav').signal(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert not {"scipy", "h5py", "nptdms", "pyuff", "charset_normalizer"} & set(loaded.split())


def test_a_mat_file_gives_its_waveforms_and_not_its_settings(tmp_path):
    variables = {"gains": [1.0, 2, 3], "t": np.arange(3000) / 25600, "RPM": 1500, "who": "me"}
    savemat(tmp_path / "a.mat", variables | {"run": {"unit": "m/s^2", "z": X * G, "a": Y * G}})
    recording = open_recording(tmp_path / "a.mat", ReadOptions(count=None))
    assert (recording.channels, recording.rate_hz, recording.rpm) == (
        ("run.z", "run.a"),
        25600,
        1500,
    )
    np.testing.assert_allclose(recording.signal().samples, SAMPLES, atol=1e-6)
    np.testing.assert_allclose(read(tmp_path / "a.mat", channels=(0,)).samples[0], X, atol=1e-6)


def test_cells_text_and_attributes_in_hdf5(tmp_path):
    with h5py.File(tmp_path / "a.mat", "w") as file:
        file["#refs#/a"] = [X * 1000]
        file["#refs#/a"].attrs["sampling_rate"] = 5000
        file["cell"] = np.array([[file["#refs#/a"].ref]], h5py.ref_dtype)
        file["units"] = np.array([[ord("m")], [ord("g")]], np.uint16)
        file["units"].attrs["MATLAB_class"] = np.bytes_("char")
    signal = read(tmp_path / "a.mat")
    assert signal.rate_hz == 5000
    np.testing.assert_allclose(signal.samples[0], X, atol=1e-6)


def test_channels_of_different_rates_are_never_mixed(tmp_path):
    savemat(tmp_path / "a.mat", {"a": {"fs": 1000, "x": X}, "b": {"fs": 2000, "y": Y}})
    assert len(read(tmp_path / "a.mat", count=2).samples) == 1
    with pytest.raises(JudderError, match="differ in rate"):
        read(tmp_path / "a.mat", channels=("x", "y"))


def test_a_short_variable_does_not_cut_a_waveform_short(tmp_path):
    savemat(tmp_path / "a.mat", {"data": {"x": X, "part": Y[:500]}, "meta": {"Fs": 1000}})
    assert read(tmp_path / "a.mat", count=None).samples.shape == (1, 3000)


@pytest.mark.parametrize(
    ("array", "options", "reason"),
    [
        (X, {}, "no sample rate.*--rate"),
        (X, {"rate_hz": 0}, "outside"),
        (X, {"rate_hz": np.nan}, "outside"),
        (X, {"rate_hz": 1000, "unit": "V"}, "sensitivity"),
        (X, {"rate_hz": 1000, "unit": "mm/s"}, "not an acceleration"),
        (SAMPLES, {"rate_hz": 1000, "channels": (2,)}, r"no channel 2; choose from 0 \(data"),
        (SAMPLES, {"rate_hz": 1000, "channels": (-1,)}, "no channel -1"),
        (SAMPLES, {"rate_hz": 1000, "channels": ("data",)}, "more than one"),
        (np.fft.rfft(X), {"rate_hz": 1000}, "spectrum"),
        (np.ones((3, 3, 3)), {"rate_hz": 1000}, "3 dimensions"),
        (np.empty(0), {"rate_hz": 1000}, "no samples"),
        (np.array([{}, X], object), {}, "pickled"),
    ],
)
def test_refusals_name_their_cause(tmp_path, array, options, reason):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(JudderError, match=reason):
        read(tmp_path / "a.npy", **options)


def test_what_is_not_a_recording(tmp_path):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "a.xlsx").write_bytes(b"PK")
    (tmp_path / "a.bin").write_bytes(X.tobytes())
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge.lvm").open("wb") as file:
        file.truncate(10**9)
    reasons = {"none.wav": "no such file", "empty.wav": "is empty", "a.xlsx": "as CSV"}
    reasons |= {"a.bin": "is not text", "pipe": "not a regular file", "huge.lvm": "limit of 50 MB"}
    for name, reason in reasons.items():
        with pytest.raises(JudderError, match=reason):
            read(tmp_path / name)


@pytest.mark.parametrize("unit", ["m/s2", "m/s²", "M/S^2", "m s-2", "m/sec/sec", "(m/s**2)"])
def test_spellings_of_a_unit(unit):
    assert g_per_unit(unit) == 1 / G


def test_volts_go_through_the_sensitivity():
    assert (g_per_unit("Volts", 100), g_per_unit("mV", 100), g_per_unit("g", 100)) == (10, 0.01, 1)


@pytest.mark.parametrize(
    ("name", "options", "rate_hz", "shape", "first_g"),
    [
        ("105.mat", {"rate_hz": 12000}, 12000, (3, 121265), -0.083004),
        ("2004.02.12.10.32.39", {"rate_hz": 20480}, 20480, (4, 20480), -0.049),
        ("femto_acc_00001.csv", {}, 25600, (2, 2560), 0.552),
        ("raw1.tdms", {"sensitivity_mv_per_g": 100}, 50000, (7, 2000), -1.840266),
        ("short.lvm", {}, 25600, (1, 10), 1.204792 / G),
        ("long_single_header_multi_ch.lvm", {}, 1024, (3, 16384), 0.05253),
        ("Sample_UFF58b_bin.uff", {"unit": "g"}, 65536, (1, 79292), -0.014755),
        ("electric_motor_vibration_signal.uff", {}, 51200, (1, 181504), -612.284 / G),
    ],
)
def test_instruments_files(data, name, options, rate_hz, shape, first_g):
    signal = read(data / "formats" / name, count=None, **options)
    assert (signal.rate_hz, signal.samples.shape) == (rate_hz, shape)
    assert signal.samples[0, 0] == pytest.approx(first_g, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("105.mat", "no sample rate"),
        ("raw1.tdms", "sensitivity"),
        ("with_comments.lvm", "Pressão.*'MPa' is not an acceleration"),
        ("Sample_UFF58b_bin.uff", "'Pa' is not an acceleration"),
        ("sample_dataset58_psd.uff", "spectrum"),
    ],
)
def test_instruments_files_that_are_refused(data, name, reason):
    with pytest.raises(JudderError, match=reason):
        read(data / "formats" / name)


def test_cwru_gives_the_drive_end_first(data):
    recording = open_recording(data / "formats/105.mat", ReadOptions(rate_hz=12000, count=2))
    assert (recording.channels, recording.rpm) == (("X105_DE_time", "X105_FE_time"), 1797)
