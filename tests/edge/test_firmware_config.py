import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from judder.edge.config.load import load_config
from judder.edge.sources.factory import make_source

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


@pytest.mark.parametrize(("name", "profile"), YAML(typ="safe").load(PROFILES)["templates"].items())
def test_a_profile_needs_only_its_port_or_channels(tmp_path, name, profile):
    own = "port: /dev/ttyACM0" if profile["type"] == "serial" else "channels: [Dev1/ai0]"
    site = tmp_path / "site.yaml"
    site.write_text(
        f"{PROFILES.read_text()}site: s\nsources:\n  a: {{like: {name}, {own}}}\n"
        "machines:\n  m: {points: {p: {source: a}}}\n"
    )
    assert load_config(site).sources["a"].rate_hz == profile["rate_hz"]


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
