import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from judder.edge.config.load import load_config
from judder.edge.sources.factory import make_source
from judder.edge.sources.message import read_message

FIRMWARE = Path(__file__).parents[2] / "firmware_config"
PROFILES = FIRMWARE / "sensors" / "profiles.yaml"


@pytest.mark.parametrize("name", ["pump", "motor", "compressor"])
def test_a_site_file_loads_and_fits_the_unit(name):
    config = load_config(FIRMWARE / "sites" / f"{name}.yaml")
    unit = (FIRMWARE / "systemd" / "judder.service").read_text()
    assert all(make_source(source).live for source in config.sources.values())
    assert f"StateDirectory={config.state_dir.relative_to('/var/lib')}\n" in unit
    if secret := config.mqtt.password_file:
        assert f"LoadCredential={secret.relative_to('/run/credentials/judder.service')}:" in unit


OWN_KEYS = {
    "serial": "port: /dev/ttyACM0",
    "nidaq": "channels: [Dev1/ai0]",
    "audio": "",
    "raw": "path: /dev/judder/motor1",
    "mqtt": "topic: radio",
}


def from_profile(folder, name, own):
    (folder / "site.yaml").write_text(
        f"{PROFILES.read_text()}site: s\nmqtt: {{host: 127.0.0.1}}\n"
        f"sources:\n  a: {{like: {name}, {own}}}\n"
        "machines:\n  m: {points: {p: {source: a}}}\n"
    )
    return load_config(folder / "site.yaml").sources["a"]


@pytest.mark.parametrize(("name", "profile"), YAML(typ="safe").load(PROFILES)["templates"].items())
def test_a_profile_needs_only_its_address(tmp_path, name, profile):
    own = OWN_KEYS[profile["type"]] + ("/+" if "parts" in profile else "")
    assert from_profile(tmp_path, name, own).rate_hz == profile.get("rate_hz")


def test_the_recipes_read_their_makers_messages(tmp_path):
    def read(name, own, message):
        config = from_profile(tmp_path, name, f"topic: radio, {own}")
        recording = read_message(json.dumps(message).encode(), config)
        return recording and (recording.rate_hz, recording.signal().samples[:, 0].tolist())

    axes = {"x": [1, 0], "y": [2, 0], "z": [3, 0]}
    ncd = {"mode": 1, "fsr": "16g", "odr": 12800, "temperature": 31.5, "total_samples": 2}
    ncd |= {"fft_confidence": "100.00%", "data": axes}
    assert read("ncd_v4", "", ncd) == (12800, [1, 2, 3, 31.5])
    assert read("ncd_v4", "", ncd | {"fft_confidence": "98.00%"}) is None
    assert read("ncd_v4", "", {"mode": 0, "odr": "800Hz", "x_rms_ACC_G": 0.086}) is None
    ctc = {"Serial": 17, "Fs": 12989, "Samples": 2} | {k.upper(): v for k, v in axes.items()}
    assert read("ctc_ws300", "where: {Reading.Serial: 17}", {"Reading": ctc}) == (12989, [1, 2, 3])


@pytest.fixture
def unit(tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("needs systemd-analyze")
    text = (FIRMWARE / "systemd" / "judder.service").read_text()
    path = tmp_path / "judder.service"
    path.write_text(text.replace("/opt/judder/bin/judder", sys.executable))  # it must exist
    return path


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def test_the_unit_verifies_with_and_without_its_drop_in(unit):
    def problems():
        result = analyze("verify", "--recursive-errors=no", unit)
        return result.returncode and result.stderr

    assert not problems()
    drop_ins = unit.with_name("judder.service.d")
    drop_ins.mkdir()
    shutil.copy(FIRMWARE / "systemd" / "nidaq.conf", drop_ins)
    assert not problems()
    unit.write_text(unit.read_text().replace("WatchdogSec", "WatchdogSecs"))
    assert "WatchdogSecs" in problems()


def test_the_unit_is_exposed_by_3_or_less(unit):
    report = analyze("security", "--offline=true", unit).stdout
    assert float(re.search(r"exposure level for judder.service: ([\d.]+)", report)[1]) <= 3
