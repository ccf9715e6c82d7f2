"""The pure pipeline, on the simulated reference machine."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.simulator import random_fault, reference_machine
from judder.edge.analysis.baseline.archive import unpack
from judder.edge.analysis.baseline.reference import FLOOR
from judder.edge.analysis.diagnosis.faults import Signs, find
from judder.edge.analysis.diagnosis.labels import Match
from judder.edge.analysis.framing import Framer
from judder.edge.analysis.policy import POLICY
from judder.edge.analysis.readings import Controller, Example
from judder.edge.config.machine import Limits
from judder.edge.sources.base import Block
from tests.rig import RATE_HZ, RPM, Rig, conditions, said


@given(st.lists(st.integers(1, 700), min_size=1, max_size=30), st.sets(st.integers(0, 29)))
def test_no_frame_spans_a_gap_and_each_knows_its_time(sizes, gaps):
    framer, at, cuts = Framer(2.0, [0]), 0, []
    for i, size in enumerate(sizes):
        at += 1000 * (i in gaps)
        samples = np.arange(at, at + size, dtype=np.float32)[None]
        cuts += framer.push(Block(samples, 100.0, at / 100, gap=i in gaps))
        at += size
    for cut in cuts:
        assert (np.diff(cut.signal.samples) == 1).all()
        assert cut.end_s == pytest.approx((cut.signal.samples[0, -1] + 1) / 100)


@settings(max_examples=4)
@given(st.integers(2, 500))
def test_results_do_not_depend_on_block_size(blocks):
    source = Rig()
    samples = np.concatenate([source.sound(8), source.sound(8, fault="inner_race")])
    rig = Rig(learn_s=4)
    pieces = [r for part in np.array_split(samples, blocks) for r in rig.feed(part)]
    whole = Rig(learn_s=4).feed(samples)
    assert [(r.t_s, r.levels, r.verdict) for r in pieces] == [
        (r.t_s, r.levels, r.verdict) for r in whole
    ]


def test_it_learns_with_visible_progress_and_is_then_healthy():
    readings = Rig().run(14)
    assert [r.learned for r in readings] == pytest.approx([0.2, 0.4, 0.6, 0.8, 1, 1, 1])
    assert [r.verdict.condition for r in readings] == ["learning"] * 5 + ["healthy"] * 2
    assert readings[-1].analysed_s == 14
    assert readings[0].baseline_sample
    assert "is learned" in readings[4].notices[0]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("outer_race", "BPFO"),
        ("inner_race", "BPFI"),
        ("ball", "2xBSF"),
        ("cage", "FTF"),
        ("unbalance", "1x line"),
        ("misalignment", "2x line"),
        ("looseness", "x line"),
    ],
)
def test_each_textbook_fault_is_named_with_its_reason(fault, words):
    last = Rig().learned().run(12, fault=fault)[-1]
    assert said(last) == ("alarm", fault)
    assert words in last.verdict.evidence
    assert "dB more than in the baseline" in last.verdict.evidence


def test_without_a_speed_it_detects_and_says_why_it_cannot_name():
    last = Rig(rpm=None).learned().run(12, fault="outer_race")[-1]
    assert said(last) == ("warning", "unknown")
    assert "no speed" in last.verdict.evidence


def test_without_geometry_it_names_the_bearing_and_gives_the_order():
    last = Rig({}).learned().run(12, fault="outer_race")[-1]
    assert said(last) == ("alarm", "bearing")
    assert last.findings[0].line.order == pytest.approx(3.585, rel=0.02)


@pytest.mark.parametrize("rpm", [RPM, None])
def test_starts_stops_and_a_hammer_blow_are_never_bad(rpm):
    rig = Rig(rpm=rpm).learned()
    readings = rig.run(10, knocks_s=[5]) + rig.run(20, RPM, 0) + rig.run(6, 0)
    assert readings[-1].op_state == "stopped"
    readings += rig.run(8, 0, RPM)
    assert readings[-1].op_state == "transient"
    readings += rig.run(10)
    assert conditions(readings) == {"healthy", "unavailable"}
    assert said(readings[-1]) == ("healthy", "healthy")


@pytest.mark.parametrize("noise_g", [0, 0.001, 0.06, 0.2])
def test_constants_and_bare_noise_never_read_healthy(noise_g):
    samples = np.random.default_rng(0).normal(1, noise_g, 16 * RATE_HZ)
    assert conditions(Rig().feed(samples)) == {"unavailable"}
    assert "healthy" not in conditions(Rig().learned().feed(samples))


def test_a_silent_sensor_on_a_running_machine_is_an_instrument_failure():
    rig = Rig(running={"topic": "run"})
    rig.controller = Controller(running=True)
    assert [reading.instrument.status for reading in rig.run(64, 0)] == [0] * 30 + [1] * 2
    rig.controller = Controller(running=False)
    assert rig.run(2)[0].op_state == "stopped"


def test_a_stopped_machine_is_read_every_fourth_frame_until_anything_changes():
    rig = Rig()
    rig.may_idle = True
    assert [reading.t_s for reading in rig.run(20, 0)] == [2, 10, 18]
    assert [reading.t_s for reading in rig.run(4)] == [22, 24]
    assert [reading.t_s for reading in rig.run(6, 0)] == [26, 28]  # it rings on into the first
    assert [r.instrument.status.name for r in rig.feed(np.zeros(4 * RATE_HZ))] == ["FAILURE"] * 2
    assert len(rig.run(4, 0)) == 1
    rig.controller = Controller(running=True)
    assert len(rig.run(4, 0)) == 2


def test_a_slow_ramp_of_speed_is_not_steady():
    readings = Rig(rpm=None).learned().run(40, RPM, 0.8 * RPM)
    assert sum(r.op_state == "transient" for r in readings) >= len(readings) / 2
    assert "warning" not in conditions(readings)


def test_a_machine_that_never_settles_is_reported():
    rig = Rig(gate={"unsettled_s": 15})
    readings = [r for _ in range(4) for ends in ((900, RPM), (RPM, 900)) for r in rig.run(3, *ends)]
    assert said(readings[-1]) == ("warning", "unknown")
    assert "without settling" in readings[-1].verdict.evidence


def test_levels_alarm_while_the_gate_is_shut():
    rig = Rig(limits={"acc_rms_g": {"alarm": 0.01}})
    reading = rig.run(2, 600, RPM)[0]
    assert (reading.op_state, reading.verdict.condition) == ("transient", "alarm")
    assert "acc_rms_g" in reading.verdict.evidence


def test_slow_wear_is_not_absorbed():
    rig = Rig().learned()
    frozen = rig.pipeline.dump()
    wear = np.geomspace(0.01, 0.5, 30)
    readings = [r for strength in wear for r in rig.run(2, fault="outer_race", strength=strength)]
    assert said(readings[0]) == ("healthy", "healthy")
    assert said(readings[-1]) == ("alarm", "outer_race")
    assert len(frozen) == len(rig.pipeline.dump())


@pytest.mark.parametrize("rpm", [{"topic": "rpm"}, {"min": 1000, "max": 1900}, None])
def test_a_new_speed_is_announced_and_stays_provisional_until_confirmed(rpm):
    rig = Rig(rpm=rpm)
    rig.controller = Controller(rpm=RPM)
    rig.learned().controller = Controller(rpm=1500)
    rig.changed = True
    last = rig.run(10, 1500)[-1]
    assert (last.op_state, last.verdict.condition, last.learned) == ("unlearned", "learning", 0)

    rig.changed = False
    readings = rig.run(12, 1500)
    assert any("new operating state" in text for r in readings for text in r.notices)
    assert (readings[-1].verdict.condition, readings[-1].provisional) == ("healthy", True)
    rig.pipeline.confirm()
    assert not rig.run(2, 1500)[0].provisional


def test_confirming_gives_a_new_speed_a_ceiling_of_its_own():
    def ceiling_db(confirm):
        rig = Rig(rpm={"topic": "rpm"})
        rig.controller = Controller(rpm=RPM)
        rig.learned().controller = Controller(rpm=1500)
        assert rig.feed(1.4 * rig.sound(22, 1500))[-1].provisional
        if confirm:
            rig.pipeline.confirm()
        [baselines] = unpack(rig.pipeline.dump())[0].values()
        return np.nanmean(baselines[-1].ceiling[FLOOR])

    assert ceiling_db(confirm=True) > ceiling_db(confirm=False) + 1


def test_a_defect_is_named_at_an_unlearned_speed_and_is_not_learned():
    rig = Rig(rpm={"min": 1000, "max": 1900}).learned()
    last = rig.run(14, 1400, fault="inner_race")[-1]
    assert (last.op_state, last.verdict.diagnosis, last.learned) == ("unlearned", "inner_race", 0)


def test_each_load_has_its_own_baseline():
    rig = Rig(load={"topic": "load"})
    rig.controller = Controller(load=50)
    rig.learned().controller = Controller(load=100)
    assert rig.run(2)[0].op_state == "unlearned"


def test_a_tacho_gives_the_speed():
    rig = Rig(rpm={"source": "s", "channel": 1, "pulses_per_rev": 2})
    pulses = np.arange(4 * RATE_HZ) / RATE_HZ * 1430 / 30 % 1 < 0.2
    assert rig.feed([rig.sound(4, 1430), pulses])[-1].rpm == pytest.approx(1430, rel=0.002)


def test_a_machine_that_is_bad_from_the_start_never_turns_green_by_itself():
    rig = Rig()
    readings = rig.run(16, fault="outer_race")
    assert {said(r) for r in readings} == {("warning", "outer_race")}
    assert "may not be healthy" in readings[2].notices[0]
    rig.pipeline.confirm()
    assert said(rig.run(2, fault="outer_race")[0]) == ("healthy", "healthy")


def test_the_end_of_a_start_up_is_not_taken_for_the_healthy_machine():
    rig = Rig(learn_s=20)
    rig.feed(0.2 * rig.sound(6))
    assert said(rig.run(30)[-1]) == ("healthy", "healthy")


def test_a_load_that_comes_and_goes_during_learning_is_learned():
    rig = Rig(learn_s=40)
    for gain in (1, 2, 1, 2):
        rig.feed(gain * rig.sound(14))
    assert [said(rig.feed(gain * rig.sound(10))[-1])[0] for gain in (1, 2)] == ["healthy"] * 2


def test_a_knock_does_not_undo_the_learning_of_a_quiet_machine():
    rig = Rig(learn_s=40)
    samples = 0.2 * rig.sound(22)
    samples[21 * RATE_HZ :][:200] += 4 * np.sin(np.arange(200))
    assert rig.feed(samples)[-1].learned >= 0.5


def test_a_corrected_nameplate_speed_keeps_the_baseline():
    rig = Rig()
    rig.pipeline.restore(Rig(rpm=1860).learned().pipeline.dump())
    assert said(rig.run(2)[0]) == ("healthy", "healthy")


def test_a_clipped_sensor_still_reports_a_violent_machine():
    shaking = 3 * np.sin(2 * np.pi * 29.9 * np.arange(2 * RATE_HZ) / RATE_HZ)
    rig = Rig()
    (reading,) = rig.feed(np.clip(shaking + rig.sound(2), -2, 2))
    assert (reading.instrument.status, said(reading)) == (3, ("alarm", "unbalance"))


def test_filtered_sensor_noise_is_a_stopped_machine():
    noise = np.random.default_rng(0).normal(0, 0.02, 4 * RATE_HZ)
    assert Rig().feed(np.convolve(noise, [0.25, 0.5, 0.25], "same"))[-1].op_state == "stopped"


def test_a_healthy_machine_in_zone_c_is_pointed_out():
    assert "zone C" in Rig(limits={"zones": [0.1, 0.2, 5]}).run(6)[-1].notices[0]


def test_a_sites_label_outranks_the_textbook_and_a_stranger_does_not_get_it():
    rig = Rig()
    rig.pipeline.teach([rig.example("healthy"), rig.example("spalled", "outer_race")])
    assert said(rig.run(4)[-1]) == ("healthy", "healthy")
    assert said(rig.run(10, fault="outer_race")[-1]) == ("alarm", "spalled")
    assert said(rig.run(14, fault="inner_race")[-1]) == ("alarm", "inner_race")


def test_a_remounted_sensor_gets_no_name_and_a_false_alarm_widens_the_baseline():
    rig = Rig().learned()
    old = rig.simulator.machine
    noise = replace(old.sources.noises[0], path=replace(old.path, modes_hz=old.path.modes_hz * 0.8))
    rig.simulator.machine = replace(old, sources=replace(old.sources, noises=(noise,)))
    assert said(rig.run(12)[-1]) == ("warning", "unknown")
    rig.pipeline.teach([replace(rig.example("healthy"), false_alarm=True)])
    assert said(rig.run(2)[0]) == ("healthy", "healthy")
    rig.pipeline.teach([])
    assert said(rig.run(2)[0]) == ("warning", "unknown")


def test_trouble_of_other_kinds_seldom_gets_a_name():
    names = []
    for seed in range(8):
        rig = Rig(learn_s=4)
        rig.run(4)
        fault = random_fault(np.random.default_rng(seed), reference_machine(), "unknown", 0.6)
        names.append(rig.run(8, fault=fault)[-1].verdict.diagnosis)
    assert names.count("unknown") >= 7


def test_baselines_survive_a_restart_and_are_read_again_for_a_new_bearing():
    first = Rig({})
    kept = [Example("healthy", {"de": r.signal}, r.rpm) for r in first.run(10) if r.baseline_sample]
    second = Rig()
    second.pipeline.restore(first.pipeline.dump(), lambda: kept)
    assert said(second.run(2)[0]) == ("healthy", "healthy")
    last = second.run(10, fault="outer_race")[-1]
    assert said(last) == ("alarm", "outer_race")
    assert "more than in the baseline" in last.verdict.evidence


def test_what_cannot_be_used_is_refused():
    rig = Rig({"channel": 1})
    with pytest.raises(JudderError, match="no channel 1"):
        rig.run(2)
    with pytest.raises(JudderError, match="damaged"):
        rig.pipeline.restore(b"junk")
    for samples, words in ((np.zeros((1, 30_000)), "flat line"), (np.ones((1, 99)), "lasts")):
        with pytest.raises(JudderError, match=words):
            rig.pipeline.teach([Example("healthy", {"de": Signal(samples, RATE_HZ)})])


def test_what_lies_between_two_faults_warns_without_a_name():
    [finding] = find(Signs("de", None, match=Match(between=True)), Limits(), POLICY)
    assert (finding.priority, finding.diagnosis) == ("watch", "unknown")
