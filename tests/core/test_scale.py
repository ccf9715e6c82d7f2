"""Whose word a recording's scale rests on."""

import json
import struct

import numpy as np
import pytest
import pyuff
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions, open_recording, write_wav
from judder.core.recordings.digiducer import find_calibration
from judder.core.recordings.gravity import misread_gravity
from judder.core.recordings.shapes import is_pulse_train

G = 9.80665
AXES = np.random.default_rng(0).normal(0, 0.1, (3, 2000))
X = AXES[0]


def assert_reads(path, expected, scaled=True, **options):
    recording = open_recording(path, ReadOptions(**options))
    assert recording.scaled == scaled
    np.testing.assert_allclose(recording.signal().samples[0], expected, atol=1e-3)
    return recording


@pytest.mark.parametrize("scaled", [True, False])
def test_our_own_wav_says_whether_it_is_in_g(tmp_path, scaled):
    write_wav(tmp_path / "a.wav", Signal(AXES, 8000), scaled)
    assert_reads(tmp_path / "a.wav", X, scaled)


def test_integer_audio_is_a_fraction_of_a_range_that_someone_must_state(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, X / 16, 8000, "PCM_16")
    assert "--full-scale" in assert_reads(path, X / 16, scaled=False).scale_advice
    assert_reads(path, X, full_scale_g=16)
    assert_reads(path, X, full_scale_g=16, unit="g")
    assert_reads(path, X, counts_per_g=2048)


def test_a_range_does_not_scale_float_audio(tmp_path):
    soundfile.write(tmp_path / "a.wav", X, 8000, "FLOAT")
    assert_reads(tmp_path / "a.wav", X, scaled=False, full_scale_g=16)


def test_a_digiducers_chunk_calibrates_each_channel(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.outer(X * G, [33000, 66000]) / 2**23, 8000, "PCM_24")
    plain, text = path.read_bytes(), b"333D01  000001     10000013300066000200101    "
    body = plain[8:36] + b"CAL1" + struct.pack("<I", len(text)) + text + plain[36:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    for options in ({}, {"channels": (1,)}, {"unit": "g", "full_scale_g": 20}):
        assert_reads(path, X, **options)


def test_a_conditioner_is_calibrated_in_volts_even_if_linux_cuts_its_name_short():
    calibration = find_calibration("485B39 200034308388610838860191: USB Audio (hw:1,0)")
    assert calibration.unit == "V"
    assert calibration.full_scale == pytest.approx((10, 10), rel=1e-5)
    assert find_calibration("HDA Intel PCH: ALC3246 Analog (hw:0,0)") is None


@pytest.mark.parametrize(("per_m", "quantity"), [(1, 12), (1000, 12), (39.3701, 12), (1, 0)])
def test_a_uff_file_may_state_its_units_apart(tmp_path, per_m, quantity):
    units = {"type": 164, "units_code": 1, "units_description": "", "temp_mode": 1}
    units |= {"length": per_m, "force": 1, "temp": 1, "temp_offset": 0}
    function = {
        "type": 58,
        "func_type": 1,
        "rsp_node": 0,
        "rsp_dir": 1,
        "ref_node": 0,
        "ref_dir": 1,
    }
    function |= {"abscissa_spacing": 1, "abscissa_spec_data_type": 17, "orddenom_spec_data_type": 0}
    function |= {"ordinate_spec_data_type": quantity, "x": np.arange(2000) / 8000}
    pyuff.UFF(str(tmp_path / "a.uff")).write_sets(
        [units, function | {"data": X * G * per_m}], "add"
    )
    assert_reads(tmp_path / "a.uff", X if quantity else X * G, scaled=bool(quantity))


@pytest.mark.parametrize(
    "tree",
    [
        {"interval_ms": 0.125, "sensors": [{"units": "m/s2"}] * 3, "values": (AXES.T * G).tolist()},
        {"meta": {"fs": "8000"}, "data": {"unit": "g", "x": X.tolist(), "tags": ["a"] * 100}},
        [{"time": i / 8000, "acc_mg": 1000 * x, "note": "ok"} for i, x in enumerate(X)],
    ],
    ids=["matrix", "arrays", "records"],
)
def test_json(tmp_path, tree):
    (tmp_path / "a.json").write_text(json.dumps(tree))
    assert assert_reads(tmp_path / "a.json", X).rate_hz == 8000


def test_text_among_samples_in_json_is_a_missing_sample(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"x": ["n/a", *X[1:]], "y": AXES[1].tolist()}))
    assert_reads(tmp_path / "a.json", [np.nan, *X[1:]], scaled=False, rate_hz=8000)


def test_a_list_of_named_structs(tmp_path):
    series = [
        ("force", X[:125] * 200, 500),
        ("phase_current", AXES[1], 8000),
        ("vibration", X, 8000),
    ]
    structs = [{"Name": name, "Data": data, "fs": fs} for name, data, fs in series]
    savemat(tmp_path / "a.mat", {"run": {"Y": np.array(structs, object)}})
    for channels in ((), ("vibration",), ("run.Y.2.Data",)):
        recording = assert_reads(tmp_path / "a.mat", X, scaled=False, channels=channels)
        assert (recording.channels, recording.rate_hz) == (("vibration",), 8000)


def test_text_with_a_spreadsheets_suffix_and_counts(tmp_path):
    np.savetxt(tmp_path / "a.xls", np.round(AXES.T * 2048), delimiter="\t")
    assert_reads(tmp_path / "a.xls", X, rate_hz=8000, counts_per_g=2048)
    with pytest.raises(JudderError, match="both scale the values"):
        assert_reads(tmp_path / "a.xls", X, rate_hz=8000, counts_per_g=2048, unit="mg")


@given(
    down=st.tuples(*[st.floats(-1, 1)] * 3).filter(lambda v: np.linalg.norm(v) > 0.1),
    unit=st.sampled_from([("g", 1), ("m/s2", G), ("mg", 1000), ("mm/s2", 1000 * G)]),
)
def test_gravity_gives_the_unit_away_however_the_sensor_is_mounted(down, unit):
    name, per_g = unit
    axes = (AXES + np.c_[list(down)] / np.linalg.norm(down)) * per_g
    concern = misread_gravity(list(axes))
    assert (concern == "") if name == "g" else (f"--unit {name})" in concern)


def test_a_temperature_or_a_tacho_is_not_gravity():
    pulses = np.where(np.arange(2000) % 100 < 41, 24.0, 0.0)
    for other in (9.8 + X / 100, pulses):
        assert misread_gravity([X * 10, AXES[1] * 10, other]) == ""


@given(
    offset=st.floats(-20, 20),
    gain=st.floats(0.1, 100),
    smoothing=st.integers(1, 100),
    tone=st.floats(0, 10),
)
def test_no_vibration_is_taken_for_a_tacho_whatever_its_offset(offset, gain, smoothing, tone):
    noise = np.convolve(X, np.ones(smoothing), "valid")
    wave = noise / noise.std() + tone * np.sin(np.arange(len(noise)) / 30)
    assert not is_pulse_train(offset * gain + gain * wave)


def test_gravity_on_an_axis_that_is_not_read_is_a_concern(tmp_path):
    np.savetxt(tmp_path / "a.csv", (AXES.T + np.array([0, 0, 1])) * G, delimiter=",")
    assert "unit: m/s2" in assert_reads(tmp_path / "a.csv", X * G, False, rate_hz=8000).concern
    assert not assert_reads(tmp_path / "a.csv", X, rate_hz=8000, unit="m/s2").concern
