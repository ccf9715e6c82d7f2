"""Faults on whole trains, from a generator that shares nothing with judder's simulator."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.signal import butter, sosfiltfilt

from judder.core.dsp.signal import Signal, resample
from judder.core.model.file import Model
from judder.core.recordings import write_wav
from judder.core.simulator import possible_faults
from judder.core.simulator.machine import velocity_to_g
from judder.edge.analysis.findings import Band, Excess, Finding, Line, Priority, merged
from judder.edge.analysis.recording import Diagnoser, example
from judder.edge.analysis.wording import evidence
from judder.edge.cli.practice import PracticeTrain
from judder.edge.config.machine import MachineConfig
from judder.edge.config.starters import Starter
from tests.other_trains import ELEMENT, MACHINES, RATE_HZ, OtherTrain, cases
from tests.plant import judder

MODEL = Model.load()
SECONDS = 4


def judge(described, healthy):
    """A function from samples to the (diagnosis, component) of each finding."""
    machine = MachineConfig.model_validate(described)
    taught = example("healthy", Signal(healthy, RATE_HZ), machine=machine)
    diagnoser = Diagnoser(MODEL, [taught], machine=machine)

    def findings(samples):
        found = diagnoser.diagnose([samples], RATE_HZ, len(samples)).findings
        return sorted((finding.diagnosis, finding.component) for finding in found)

    return findings


def bench(machine, described=None, **options):
    train = OtherTrain(machine, 1, **options)
    findings = judge(described or machine, train.record(SECONDS))
    return train, lambda *faults: findings(train.record(SECONDS, *faults))


def changed(name, **changes):
    return copy.deepcopy(MACHINES[name]) | changes


@pytest.mark.parametrize("name", MACHINES)
def test_each_fault_is_one_finding_on_its_component(name):
    machine = MACHINES[name]
    _, findings = bench(machine)
    assert findings() == []
    for label, shaft in cases(machine):
        if label == "cage" and name == "gearbox":
            continue  # there the motor's cage turns as the middle shaft does
        (bearing, geometry), *_ = machine["shafts"][shaft]["bearings"].items()
        expected = (label.replace("angular", "misalignment"), shaft)
        if label in ELEMENT:
            expected = (label if isinstance(geometry, dict) else "bearing", f"{shaft}/{bearing}")
        assert findings((label, shaft, 2)) == [expected]


@pytest.mark.parametrize(
    ("name", "faults", "expected"),
    [
        ("gearbox", ("outer_race", "mid", "unbalance", "motor"), ("mid/inboard", "motor")),
        ("gearbox", ("inner_race", "motor", "outer_race", "mid"), ("motor/de", "mid/inboard")),
        ("gearbox", ("gear_tooth", "out", "outer_race", "motor"), ("out", "motor/de")),
        ("fan", ("belt", "fan", "unbalance", "fan"), ("fan", "fan")),
        ("fan", ("electrical", "motor", "misalignment", "motor"), ("motor", "motor")),
        ("pump", ("cavitation", "pump", "outer_race", "motor"), ("pump", "motor/de")),
        ("pump", ("cavitation", "pump", "vane_pass", "pump"), ("pump", "pump")),
    ],
)
def test_two_faults_are_two_findings(name, faults, expected):
    _, findings = bench(MACHINES[name])
    found = findings((*faults[:2], 2), (*faults[2:], 2))
    assert found == sorted(zip(faults[::2], expected, strict=True))


@pytest.mark.parametrize(
    ("label", "component"),
    [
        ("outer_race", "mid/inboard"),
        ("gear_tooth", "mid"),
        ("gear_wear", "mid"),
        ("unbalance", "mid"),
    ],
)
def test_one_sensor_on_the_motor_places_a_fault_by_its_rate_at_any_size(label, component):
    machine = changed("gearbox", points={"p": {"source": "daq"}})
    heard = machine | {"points": {"p": {"shaft": "motor", "direction": "horizontal"}}}
    _, findings = bench(heard, machine, wander_s=0)
    for size in (4, 40):
        assert findings((label, "mid", size)) == [(label, component)]


def test_twice_line_frequency_is_told_from_2x_on_a_two_pole_motor():
    train, findings = bench(changed("pump", rpm=2980), wander_s=0)
    train.hz = dict.fromkeys(train.hz, 2980 / 60)
    assert findings(("electrical", "motor", 1)) == [("electrical", "motor")]
    assert findings(("misalignment", "motor", 1)) == [("misalignment", "motor")]


def test_a_mesh_that_follows_the_load_is_no_wear():
    train, findings = bench(MACHINES["gearbox"])
    train.load = 2.5
    assert {diagnosis for diagnosis, _ in findings()} <= {"unknown"}


def slow_gearbox(mid, out, bearing):
    machine = changed("gearbox")
    shafts, points = machine["shafts"], machine["points"]
    shafts["mid"]["teeth"], shafts["out"]["teeth"] = mid, out
    shafts["out"]["bearings"] = {"outboard": bearing}
    return machine | {"points": {"m": points["motor_h"], "o": points["out_h"] | {"channel": 1}}}


@pytest.mark.parametrize("teeth", [([21, 67], [19, 61]), ([17, 97], [16, 85])], ids=["10", "30"])
def test_the_faults_of_a_slow_output_shaft_are_named(teeth):
    machine = slow_gearbox(*teeth, {"orders": [6.31, 8.69, 3.07, 0.421]})
    train = OtherTrain(machine, 1)
    findings = judge(machine, train.record(7))
    for label in ("outer_race", "inner_race", "ball", "unbalance", "misalignment", "looseness"):
        component = "out/outboard" if label in ELEMENT else "out"
        assert findings(train.record(7, (label, "out", 2))) == [(label, component)]


def test_a_slow_race_at_the_rate_of_the_motors_cage_goes_where_it_is_loudest():
    _, findings = bench(slow_gearbox([21, 67], [19, 61], "22212 E"))
    assert findings(("outer_race", "out", 2)) == [("bearing", "out/outboard")]


def with_sines(samples, mm_s):
    t = np.arange(samples.shape[1]) / RATE_HZ
    sines = (2**0.5 * velocity_to_g(v, hz) * np.sin(2 * np.pi * hz * t) for hz, v in mm_s.items())
    return (samples + sum(sines)).astype("f4")


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({3: 1}, {3: 10, 2: 0.6, 4: 0.6, 6: 2}, "vane_pass"),  # sidebands on 2x and 4x
        ({1: 1, 2: 2}, {1: 14, 2: 10}, "unbalance"),  # a 2x that was high, and only follows
        ({1: 1, 2: 0.3}, {1: 7, 2: 5}, "misalignment"),
    ],
)
def test_lines_that_only_follow_a_fault_do_not_name_another(before, after, expected):
    shafts = {"pump": {"kind": "pump", "vanes": 3}}
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 1, SECONDS * RATE_HZ))
    well, worn = (
        with_sines(samples, {25 * k: v for k, v in ({1: 1, 17: 0.2} | lines).items()})
        for samples, lines in zip(noise, (before, after), strict=True)
    )
    findings = judge({"rpm": 1500, "shafts": shafts, "points": {"p": {"source": "s"}}}, well)
    assert findings(worn) == [(expected, "pump")]


def test_a_ball_that_strikes_one_race_harder_is_still_that_ball():
    machine = MACHINES["pump"]
    train, findings = bench(machine)
    train.shafts = copy.deepcopy(machine["shafts"])
    train.shafts["motor"]["bearings"]["de"]["orders"][2] /= 2  # one blow a spin, and not two
    assert findings(("ball", "motor", 2)) == [("ball", "motor/de")]


def test_a_drives_tones_that_beat_are_no_bearing():
    rng, t = np.random.default_rng(0), np.arange(SECONDS * RATE_HZ) / RATE_HZ

    def motor(sweep_hz):
        carrier = np.sin(2 * np.pi * 4000 * t + sweep_hz * np.sin(2 * np.pi * t))
        pulsing = (1 + np.cos(2 * np.pi * 4.08 * 25 * t)) ** 3 / 8
        noise = rng.normal(0, 0.02, (1, len(t)))
        return with_sines(noise + 0.3 * carrier * pulsing, {25: 1, 50: 0.4, 75: 0.3})

    findings = judge({"rpm": 1500, "points": {"p": {"source": "s"}}}, motor(0))
    assert findings(motor(3)) == []


def test_evidence_from_another_point_says_so():
    ball = Finding("pump/de", "de", "ball", also_at=frozenset({"nde"}), located=True)
    zone_d = Excess("vel_rms_mm_s", 9.0, 7.1, Priority.URGENT, "D", "nde")
    overheard = replace(ball, priority=Priority.URGENT, band=Band(800, 20, "nde"), excess=zone_d)
    [finding] = merged([overheard, replace(ball, band=Band(3000, 9, "de"))])
    assert evidence(finding).startswith(
        "the 3,000 Hz band is 9.0 dB over its baseline; at nde, velocity of 9.0 mm/s"
    )


def test_a_small_rotors_unbalance_is_named_however_faint():
    t, rng = np.arange(SECONDS * RATE_HZ) / RATE_HZ, np.random.default_rng(0)

    def rotor(first_g):
        lines = first_g * np.sin(2 * np.pi * 30 * t) + 0.002 * np.sin(2 * np.pi * 60 * t)
        return (lines + rng.normal(0, 0.02, len(t)) + 0.02 * np.sin(2 * np.pi * 210 * t)).astype(
            "f4"
        )[None]

    findings = judge({"rpm": 1800, "points": {"p": {"source": "s"}}}, rotor(0.002))
    assert findings(rotor(0.002)) == []
    assert findings(rotor(0.0064)) == [("unbalance", "p")]  # 10 dB more, and 0.24 mm/s


@pytest.mark.parametrize("kind", ["pump", "fan", "gearbox"])
def test_every_fault_of_a_practice_machine_gets_its_name(kind):
    machine = PracticeTrain(Starter(kind))
    (described,) = yaml.safe_load(Starter(kind).machine).values()

    def record(typed):
        machine.become("healthy")
        machine.become(typed)
        return np.hstack([machine.second() for _ in range(SECONDS)])

    findings = judge(described, record("healthy"))
    for label, places in possible_faults(MachineConfig.model_validate(described).train()).items():
        [(diagnosis, component)] = findings(record(label))
        assert diagnosis == ("bearing" if component == "fan/inboard" else label)
        assert component == places[-1]


def test_diagnose_takes_the_description_from_a_config(tmp_path):
    train, config = OtherTrain(MACHINES["gearbox"], 2), tmp_path / "site.yaml"
    source = {"type": "folder", "path": "."}
    config.write_text(
        yaml.safe_dump({"site": "s", "sources": {"daq": source}, "machines": MACHINES})
    )
    well, worn = train.record(SECONDS), train.record(SECONDS, ("inner_race", "out", 2))
    for name, samples in {"well": well, "worn": worn, "well1": well[3:], "worn1": worn[3:]}.items():
        write_wav(tmp_path / f"{name}.wav", Signal(samples, RATE_HZ))
    for suffix, more in (("", ()), ("1", ("--point", "out_h"))):
        files = tmp_path / f"worn{suffix}.wav", "--healthy", tmp_path / f"well{suffix}.wav"
        code, out, err = judder(
            "diagnose", *files, "-c", config, "--machine", "gearbox", "--json", *more
        )
        assert code == 0, err
        [finding] = json.loads(out)["findings"]
        assert (finding["diagnosis"], finding["component"], finding["point"]) == (
            "bearing",
            "out/outboard",
            "out_h",
        )
        assert finding["order"] == pytest.approx(5.91, rel=0.015)
    for options, words in (((), "name the machine"), (("--bearing", "6205"), "leave out")):
        code, _, err = judder("diagnose", tmp_path / "worn.wav", "-c", config, *options)
        assert code == 1 and words in err


def test_two_unlike_bearings_of_a_plain_machine_are_two_findings():
    machine = MACHINES["gearbox"]
    own = {"motor_h": [3.585, 5.415, 2.357, 0.398], "mid_v": [2.855, 3.886, 1.229, 0.1666]}
    points = {
        p: {"source": "daq", "channel": machine["points"][p]["channel"], "orders": o}
        for p, o in own.items()
    }
    _, findings = bench(machine, {"rpm": 1470, "points": points})
    assert findings(("outer_race", "mid", 2)) == [("outer_race", "mid_v")]
    both = findings(("outer_race", "mid", 2), ("outer_race", "motor", 2))
    assert both == [("outer_race", "mid_v"), ("outer_race", "motor_h")]


def test_a_real_gearbox_is_healthy_until_its_wheel_modulates_the_mesh(data):
    with np.load(data / "gearbox/run.npz") as run:
        samples = resample(run["acc_g"].T, run["rate_hz"], RATE_HZ)
    well, later = np.array_split(samples, 2, axis=1)
    shafts = {"input": {}, "output": {"driven_by": "input", "teeth": [23, 46]}}
    points = {str(i): {"source": "s", "channel": i} for i in range(3)}
    findings = judge({"rpm": 2000, "shafts": shafts, "points": points}, well)
    assert findings(later) == []
    t = np.arange(later.shape[1]) / RATE_HZ
    mesh = sosfiltfilt(butter(2, [760, 773], "bandpass", fs=RATE_HZ, output="sos"), later)
    worn = later + 2 * mesh * np.cos(2 * np.pi * 2000 / 120 * t)
    assert findings(worn.astype("f4")) == [("gear_wear", "output")]


@pytest.mark.parametrize(
    ("sixth_mm_s", "others_mm_s", "expected"), [(4, 0.4, set()), (3, 2.5, {"looseness"})]
)
def test_with_no_baseline_one_loud_harmonic_is_no_looseness(sixth_mm_s, others_mm_s, expected):
    t = np.arange(SECONDS * RATE_HZ) / RATE_HZ
    lines = {k: velocity_to_g(sixth_mm_s if k == 6 else others_mm_s, 25 * k) for k in range(1, 11)}
    samples = sum(2**0.5 * g * np.sin(2 * np.pi * 25 * k * t + k * k) for k, g in lines.items())
    samples = (samples + np.random.default_rng(0).normal(0, 0.02, len(t))).astype("f4")[None]
    found = Diagnoser(MODEL).diagnose([samples], RATE_HZ, 1, 1500).findings
    assert {finding.diagnosis for finding in found} - {"unknown"} == expected


def test_one_line_that_may_be_2x_or_twice_the_supply_is_one_fault():
    def finding(fault, hz):
        return Finding("motor", "de", fault, line=Line("", hz, 2, 30, 20), located=True)

    assert len(merged([finding("misalignment", 99.8), finding("electrical", 100)])) == 1
    assert len(merged([finding("misalignment", 98.8), finding("electrical", 100)])) == 2


@pytest.mark.parametrize("times", [2.05, 4.1])
def test_a_real_throttled_pump_played_faster_gets_no_shaft_faults_name(data, times):
    def played(name):
        return np.load(data / "pump" / f"{name}.npz")["acc_g"].T.astype("f4")

    rate_hz, rpm = 6400 * times, 713.6 * times
    healthy = example("healthy", Signal(played("healthy_1"), rate_hz), rpm)
    found = Diagnoser(MODEL, [healthy]).diagnose([played("throttled_100_1")], rate_hz, 4, rpm)
    assert {finding.diagnosis for finding in found.findings} == {"unknown"}


def test_an_inner_race_at_a_balls_rate_is_told_by_its_sidebands():
    motor = {"bearings": {"de": {"orders": [3.585, 5.415, 2.357, 0.398]}}}
    points = {"p": MACHINES["pump"]["points"]["motor_h"]}
    machine = {"rpm": 1470, "shafts": {"motor": motor}, "points": points}
    described = copy.deepcopy(machine)
    described["shafts"]["motor"]["bearings"]["de"]["orders"] = [3.55, 5.45, 2.705, 0.394]
    _, findings = bench(machine, described)
    assert findings(("inner_race", "motor", 1)) == [("inner_race", "motor/de")]


def test_a_pumps_cavitation_excuses_no_misalignment_of_its_motor():
    _, findings = bench(MACHINES["pump"])
    found = findings(("cavitation", "pump", 8), ("misalignment", "motor", 1))
    assert found == [("cavitation", "pump"), ("misalignment", "motor")]


@pytest.mark.parametrize(("half_mm_s", "expected"), [(0, "unbalance"), (0.7, "looseness")])
def test_half_orders_tell_looseness_from_a_heavy_unbalance(half_mm_s, expected):
    noise = np.random.default_rng(0).normal(0, 0.005, (2, 1, SECONDS * RATE_HZ))
    well = with_sines(noise[0], {25: 1, 50: 0.3, 75: 0.1})
    row = {25 * k: 0.7 for k in range(2, 9)} | {25 * k + 12.5: half_mm_s for k in range(5)}
    findings = judge({"rpm": 1500, "points": {"p": {"source": "s"}}}, well)
    assert findings(with_sines(noise[1], row | {25: 8})) == [(expected, "p")]


@pytest.mark.parametrize(
    ("loud", "expected"), [(0, ("unbalance", "motor")), (1, ("misalignment", "slow"))]
)
def test_a_line_that_two_shafts_share_is_the_louder_ones(loud, expected):
    shafts = {"motor": {"kind": "motor"}, "slow": {"driven_by": "motor", "teeth": [20, 40]}}
    points = {name: {"source": "s", "channel": i, "shaft": name} for i, name in enumerate(shafts)}
    noise = np.random.default_rng(0).normal(0, 0.01, (2, 2, SECONDS * RATE_HZ))
    well, worn = (with_sines(n, {12.5: 0.5, 25: 0.5, 50: 0.2, 75: 0.1, 500: 0.2}) for n in noise)
    worn[loud] = with_sines(worn[loud : loud + 1], {25: 4})
    assert judge({"rpm": 1500, "shafts": shafts, "points": points}, well)(worn) == [expected]


def test_a_fainter_bearing_with_no_geometry_is_a_second_finding_at_its_own_shaft():
    _, findings = bench(MACHINES["gearbox"])
    found = findings(("outer_race", "mid", 4), ("outer_race", "out", 2))
    assert found == [("bearing", "out/outboard"), ("outer_race", "mid/inboard")]
