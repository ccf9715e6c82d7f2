"""A machine's description, from the config to its forcing orders."""

import math

import pytest
import yaml

from judder.core.dsp.levels import iso_zone
from judder.core.errors import JudderError
from judder.core.machine.bearings import CATALOGUE, Orders, catalogue_orders
from judder.edge.config.load import load_config
from tests.plant import judder

CONVEYOR = """
site: plant
sources:
  daq: {type: serial, port: /dev/null, rate_hz: 12800, unit: g}
machines:
  conveyor:
    rpm: 1470
    line_hz: 50
    shafts:
      motor: {kind: motor, poles: 4, bearings: {de: 6309, nde: "6205-2Z/C3"}}
      mid: {driven_by: motor, teeth: [23, 71], bearings: {inboard: {orders: [7.2, 9.8, 3.1, 0.42]}}}
      fan: {driven_by: mid, kind: fan, pulleys_mm: [124, 200], belt_mm: 1800, vanes: 8}
      pump: {driven_by: motor, kind: pump, vanes: 5}
    points:
      mh: {source: daq, channel: 0, shaft: motor, direction: horizontal}
      fa: {source: daq, channel: 1, shaft: fan, direction: Axial, bearing: "6203"}
"""


@pytest.fixture
def machine(tmp_path):
    def load(text):
        (tmp_path / "site.yaml").write_text(text)
        return load_config(tmp_path / "site.yaml").machines["conveyor"]

    return load


def test_every_forcing_frequency_follows_from_the_description(machine):
    train = machine(CONVEYOR).train()
    found = {(f.component, f.name): f.hz(24.5) for f in train.forcings("mh")}
    mid = 24.5 * 23 / 71
    fan = mid * 124 / 200
    expected = {
        ("motor", "2x line"): 100,
        ("motor/nde", "BPFO"): 24.5 * 3.585,
        ("mid", "mesh"): 24.5 * 23,
        ("mid/inboard", "2xBSF"): mid * 6.2,
        ("fan", "1x"): fan,
        ("fan", "belt"): math.pi * 124 * mid / 1800,
        ("fan", "blade pass"): 8 * fan,
        ("fan/fa", "BPFI"): 4.947 * fan,
        ("pump", "vane pass"): 5 * 24.5,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-3)
    assert not [key for key in found if key[0] == "motor/de"]
    assert (train.steps("pump", "fan"), train.mount("fa").direction) == (3, "axial")


def test_the_order_in_which_shafts_are_written_does_not_matter(machine):
    alphabetical = machine(yaml.safe_dump(yaml.safe_load(CONVEYOR)))
    assert set(alphabetical.train().forcings()) == set(machine(CONVEYOR).train().forcings())


def test_without_shafts_each_point_has_its_own_bearing(machine):
    points = "    points: {a: {source: daq, bearing: 6205}, b: {source: daq, bearing: 6309}}"
    train = machine(CONVEYOR.partition("    line_hz")[0] + points).train()
    assert {f.component for f in train.forcings("a")} == {"a"}
    assert [(f.component, f.name) for f in train.forcings("b")] == [("b", "1x")]


def test_a_pump_has_the_zones_of_its_kind_unless_the_config_says_otherwise(machine):
    assert iso_zone(5.0, machine(CONVEYOR).limits.zones_mm_s) == "B"
    stated = machine(CONVEYOR + "    limits: {zones: medium_flexible}")
    assert iso_zone(5.0, stated.limits.zones_mm_s) == "C"


@pytest.mark.parametrize("orders", [(10.24, 13.04, 4.73, 1.12), (0.608, 0.801, 0.262, 0.032)])
def test_the_orders_of_planets_and_slow_shafts_are_accepted(orders):
    assert Orders(*orders).checked() == orders


def test_a_designation_is_known_by_its_size_alone():
    assert catalogue_orders("SKF 6205-2RS JEM") == CATALOGUE["6205"]
    assert catalogue_orders("62052") is catalogue_orders("NU 205") is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("driven_by: mid", "driven_by: mdi", "shafts: fan is driven_by 'mdi'"),
        ("driven_by: motor, teeth", "driven_by: fan, teeth", "in a circle"),
        ("{driven_by: motor, kind: pump", "{kind: pump", "say what drives pump"),
        ("poles: 4", "teeth: [3, 4]", "shafts.motor: teeth belongs on the driven shaft"),
        ("poles: 4", "poles: 3", "shafts.motor.poles"),
        ("[23, 71]", "[23, 0]", r"shafts.mid.teeth\[1\]"),
        ("[23, 71]", "[23, 71], ratio: 0.3", "only one of"),
        ("belt_mm: 1800", "belt_mm: 71", "too short"),
        ("shaft: fan", "shaft: fna", "no shaft is called 'fna'"),
        ("inboard", "in/board", "the name 'in/board'"),
    ],
)
def test_a_wrong_description_is_refused_with_its_key(machine, old, new, words):
    with pytest.raises(JudderError, match=words):
        machine(CONVEYOR.replace(old, new))


def table(tmp_path, text):
    (tmp_path / "site.yaml").write_text(text)
    code, out, err = judder("check", "-c", tmp_path / "site.yaml", "--seconds", 0)
    assert code == 0, err
    return {" ".join(line.split()[:2]): line for line in out.splitlines()}, out


def test_check_gives_each_frequency_and_says_which_are_alike_or_out_of_reach(tmp_path):
    rows, out = table(tmp_path, CONVEYOR)
    assert rows["mid mesh"].split() == ["mid", "mesh", "23", "563.5"]
    assert "1x of pump" in rows["motor 1x"]
    assert "too slow" not in rows["fan belt"], "frames are lengthened for it"
    assert "the geometry of motor/de is not known" in out and "SKF's" in out
    rows, out = table(tmp_path, CONVEYOR.replace("1470", "2985").replace("12800", "1600"))
    assert "cannot be told from 2x of motor" in rows["motor 2x"]
    assert "beyond the sensor" in rows["mid mesh"]
    assert "a 4-pole motor on 50 Hz turns just under 1500 rpm" in out
    rows, _ = table(tmp_path, CONVEYOR.replace("belt_mm: 1800", "belt_mm: 9000"))
    assert "too slow" in rows["fan belt"]


@pytest.mark.parametrize("kind", ["pump", "fan", "gearbox"])
def test_init_describes_a_train_that_checks(tmp_path, kind):
    assert judder("init", tmp_path / "new.yaml", "--machine", kind)[0] == 0
    rows, out = table(tmp_path, (tmp_path / "new.yaml").read_text())
    assert {"pump": "pump vane", "fan": "fan belt", "gearbox": "output mesh"}[kind] in rows
    assert "check rpm" not in out
