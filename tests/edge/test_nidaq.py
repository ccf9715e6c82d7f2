"""The real nidaqmx package, over a stub of the driver library."""

import ctypes
import subprocess
import sys
from pathlib import Path

import nidaqmx._lib
import numpy as np
import pytest
from pydantic import ValidationError

from judder.core.errors import JudderError
from judder.edge.config.site import SiteConfig
from judder.edge.config.sources import NidaqSourceConfig
from judder.edge.instrument import Health, inspect
from judder.edge.sources.base import SourceError
from judder.edge.sources.factory import make_source

KEYS = {
    "channels": ["cDAQ1Mod1/ai0", "cDAQ1Mod1/ai1"],
    "rate_hz": 12000,
    "sensitivity_mv_per_g": 100,
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("ni") / "libnidaqmx.so"
    stub = Path(__file__).with_name("nidaqmx_stub.c")
    subprocess.run(["cc", "-shared", "-fPIC", stub, "-o", path, "-lm"], check=True)
    return str(path)


def install_driver(monkeypatch, path):
    monkeypatch.setattr(nidaqmx._lib, "find_library", lambda name: path)
    for cached in ("_windll", "_cdll"):
        monkeypatch.setattr(nidaqmx._lib.lib_importer, cached, None)


@pytest.fixture
def stub(library, monkeypatch):
    """The stub's variables, by name."""
    install_driver(monkeypatch, library)
    return lambda name: ctypes.c_int.in_dll(ctypes.CDLL(library), f"stub_{name}")


@pytest.fixture
def start(stub):
    sources = []

    def start(**keys):
        sources.append(make_source(NidaqSourceConfig(**KEYS | keys)))
        sources[-1].open()
        return sources[-1]

    yield start
    for source in sources:
        source.close()
    assert stub("open_tasks").value == 0


def take(source, count):
    blocks = []
    while len(blocks) < count:
        blocks += filter(None, [source.read()])
    return blocks, np.hstack([block.samples for block in blocks])


def test_asked_for_12000_hz_it_gets_12800_and_a_tone_keeps_its_frequency(start):
    blocks, samples = take(start(), 40)
    assert {(block.rate_hz, block.gap) for block in blocks} == {(12800, False)}
    assert blocks[-1].start_s == pytest.approx(39 / 40 * samples.shape[1] / 12800)
    assert np.abs(np.fft.rfft(samples[0])).argmax() * 12800 / samples.shape[1] == pytest.approx(100)


@pytest.mark.parametrize("kind", ["iepe", "voltage"])
def test_each_channel_is_scaled_by_its_own_sensitivity(start, kind):
    _, samples = take(start(input=kind, sensitivity_mv_per_g=[100, 500]), 4)
    assert samples.dtype == np.float32
    assert samples.max(axis=1) == pytest.approx([1, 0.4], abs=0.002)


def test_the_settling_time_hides_the_power_on_drift(start):
    source = start(settle_s=0)
    assert "ski-slope" in inspect(take(source, 40)[1], 12800)[0].reason
    source.close()
    assert inspect(take(start(), 40)[1], 12800)[0] == Health()


@pytest.mark.parametrize("code", [-200279, -200361, -200010, -209829])
def test_an_overrun_is_one_gap(start, stub, code):
    source = start()
    take(source, 1)
    stub("next_read_error").value = code
    assert [block.gap for block in take(source, 3)[0]] == [True, False, False]


def test_a_lost_device_fails_and_then_recovers_behind_a_gap(start, stub):
    source = start()
    [before], _ = take(source, 1)
    stub("unplugged").value = 1
    with pytest.raises(SourceError, match="-88709: The device was removed; check"):
        source.read()
    with pytest.raises(SourceError, match="-200220"):
        source.open()
    stub("unplugged").value = 0
    source.open()
    [after], samples = take(source, 1)
    assert after.gap and after.start_s > before.start_s
    assert np.abs(samples).max() < 2.01  # it has settled again


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [({"channels": "Dev9/ai0"}, "channels"), ({"excitation_ma": 4}, "data sheet")],
)
def test_a_refused_setting_is_one_line_with_a_remedy(start, keys, remedy):
    with pytest.raises(SourceError, match=rf"\A.*; check .*{remedy}.*\Z"):
        start(**keys)


@pytest.mark.parametrize(
    ("code", "remedy"), [(-201388, "reserve the Ethernet chassis"), (-201420, "another computer")]
)
def test_a_chassis_that_is_not_ours_is_no_broken_cable(start, stub, monkeypatch, code, remedy):
    monkeypatch.setattr(stub("start_error"), "value", code)
    with pytest.raises(SourceError, match=remedy):
        start()


def test_a_tacho_gets_no_current_and_keeps_its_steady_part(start, stub):
    daq = {"type": "nidaq", **KEYS, "terminal": ["default", "rse"]}
    pump = {"rpm": {"source": "daq", "channel": 1}, "points": {"de": {"source": "daq"}}}
    site = SiteConfig(site="plant", sources={"daq": daq}, machines={"pump": pump})
    start(**site.sources["daq"].model_dump())
    assert [stub(name).value for name in ("powered", "dc_coupled", "single_ended")] == [1, 2, 2]


def test_a_missing_driver_or_package_is_named(monkeypatch):
    install_driver(monkeypatch, None)
    with pytest.raises(SourceError, match="install the NI-DAQmx driver"):
        make_source(NidaqSourceConfig(**KEYS)).open()
    monkeypatch.setitem(sys.modules, "nidaqmx", None)
    with pytest.raises(JudderError, match="`ni` extra"):
        make_source(NidaqSourceConfig(**KEYS)).open()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sensitivity_mv_per_g": None}, "sensitivity_mv_per_g\n  Field required"),
        ({"sensitivity_mv_per_g": [1, 2, 3]}, "one for each"),
        ({"channels": "Dev1/ai0:3"}, "one by one"),
        ({"channels": ["Dev1/ai0", "dev1/AI0"]}, "twice"),
    ],
)
def test_bad_keys_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        NidaqSourceConfig(**{key: value for key, value in (KEYS | keys).items() if value})
