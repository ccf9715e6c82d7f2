"""Machines whose speed never holds, slow shafts and short snapshots, through the pipeline."""

from collections import Counter

import numpy as np
import pytest

from judder.core.dsp.signal import Signal
from judder.edge.analysis import following
from judder.edge.analysis.readings import Controller, Example
from tests.drives import BPFI, RATE_HZ, drive, pulses, wandering
from tests.rig import Rig, conditions, said

WAYS = {
    "tacho": {"source": "s", "channel": 1},
    "range": {"min": 1000, "max": 2000},
    "topic": {"topic": "rpm"},
}


def on_a_drive(way, **settings):
    limits = {"zones": [100, 100, 100]}
    return Rig(rate_hz=RATE_HZ, rpm=WAYS.get(way, way), limits=limits, **settings)


def run(rig, rpm, samples=None, **fault):
    """The controller tells the speed once a second."""
    both = np.stack([drive(rpm, **fault) if samples is None else samples, pulses(rpm)])
    readings = []
    for start in range(0, len(rpm), RATE_HZ):
        rig.controller = Controller(rpm=float(rpm[start]))
        readings += rig.feed(both[:, start : start + RATE_HZ])
    return readings


def ramp(seconds, rpm, to_rpm):
    return np.linspace(rpm, to_rpm, round(seconds * RATE_HZ))


@pytest.mark.parametrize(
    ("way", "share", "period_s"),
    [
        ("tacho", 0.3, 50),
        ("range", 0.3, 50),
        ("range", 0.12, 20),
        ("topic", 0.12, 20),
        (1500, 0.05, 10),
    ],
)
def test_a_drive_is_learned_through_a_resonance_and_its_fault_is_named(way, share, period_s):
    rig, rpm = on_a_drive(way, learn_s=60), wandering(100, share, period_s)
    readings = run(rig, rpm)
    judged = [
        (r, true) for r, true in zip(readings, rpm.reshape(50, -1).mean(1), strict=True) if r.steady
    ]
    assert len(judged) >= 45
    assert [r.rpm for r, _ in judged] == pytest.approx([true for _, true in judged], rel=0.003)
    assert conditions(r for r, _ in judged[-12:]) == {"healthy"}
    assert not rig.events and not any(r.provisional for r in readings)
    assert sum(len(r.notices) for r in readings) == 1

    run(rig, wandering(20, share, period_s), fault_g=0.04, order=BPFI)
    assert rig.events[-1].alarm.diagnosis == "inner_race"


def test_an_unbalance_on_a_learned_drive_is_no_resonance():
    rig, rpm = on_a_drive("tacho", learn_s=80), wandering(100, 0.12, 20)
    run(rig, rpm)
    heavy = drive(rpm) + 0.09 * (rpm / 1500) ** 2 * np.sin(
        2 * np.pi * np.cumsum(rpm) / 60 / RATE_HZ + 1
    )
    run(rig, rpm[: 30 * RATE_HZ], heavy[: 30 * RATE_HZ])
    assert rig.events[-1].alarm.diagnosis == "unbalance"


@pytest.mark.parametrize("way", ["tacho", "range"])
def test_starts_and_stops_stay_transient(way):
    parts = [ramp(4, 0, 0), ramp(30, 0, 1500), ramp(30, 1500, 1500), ramp(30, 1500, 0)]
    rpm = np.concatenate(parts)
    hiss = np.random.default_rng(1).normal(0, 3e-4, len(rpm))
    states = [r.op_state for r in run(on_a_drive(way), rpm, drive(rpm, fixed_g=0) + hiss)]
    assert "steady" not in states[4:17] + states[33:45]
    assert set(states[22:32]) == {"steady"}


def test_a_neighbours_still_tones_do_not_end_a_controllers_coast_down():
    rig, coast = on_a_drive("topic", learn_s=None), ramp(40, 1500, 100)
    run(rig, ramp(30, 1500, 1500))
    readings = run(rig, coast, drive(coast) + 0.25 * drive(ramp(40, 2230, 2230)))
    assert not any(reading.steady for reading in readings[2:])


def test_a_steady_machine_is_not_tracked(monkeypatch):
    calls = []
    monkeypatch.setattr(following, "follow_ridges", calls.append)
    run(on_a_drive("range"), ramp(40, 1400, 1400))
    assert len(calls) == 1


def test_a_speed_between_learned_ones_needs_no_confirmation():
    rig = on_a_drive("topic", learn_s=50)
    for rpm in (1200, 1800):
        run(rig, ramp(36, rpm, rpm))
    between = run(rig, ramp(40, 1400, 1400))
    assert conditions(r for r in between if r.steady) == {"healthy"}
    assert not any(r.notices or r.provisional for r in between)
    assert any(r.provisional for r in run(rig, ramp(30, 1000, 1000)))


def test_a_wandering_recording_serves_as_a_healthy_example():
    rig, rpm = on_a_drive("range"), wandering(20, 0.12, 20)
    rig.pipeline.teach([Example("healthy", {"de": Signal(drive(rpm)[None], RATE_HZ)})])
    assert conditions(run(rig, wandering(20, 0.1, 20), seed=1)) == {"healthy"}
    assert said(run(rig, rpm, fault_g=0.04)[-1])[1] == "outer_race"


@pytest.mark.parametrize("way", [30, {"min": 30, "max": 40}, WAYS["tacho"], WAYS["topic"]])
def test_a_race_is_named_at_30_rpm_however_the_speed_is_given(way):
    rig = Rig(rate_hz=RATE_HZ, rpm=way, learn_s=70)
    rpm = ramp(150, 30, 30)
    turning = 1 + 0.3 * np.sin(2 * np.pi * np.cumsum(rpm) / 60 / RATE_HZ) ** 8

    def heard(**fault):
        return 50 * drive(rpm, fixed_g=0, **fault) * turning

    assert said(run(rig, rpm, heard())[-1]) == ("healthy", "healthy")
    assert said(run(rig, rpm, heard(fault_g=0.03, seed=1))[-1])[1] == "outer_race"


def test_a_wrong_stated_speed_gets_one_notice():
    readings = run(on_a_drive(1750), ramp(20, 1430, 1430))
    (hint,) = [text for reading in readings for text in reading.notices if "stated" in text]
    assert "1,430 rpm" in hint


def snapshots(rig, samples, seconds, every_s, first=0):
    parts = samples.reshape(-1, round(seconds * RATE_HZ))
    return [r for i, x in enumerate(parts, first) for r in rig.feed(x, i * every_s, last=True)]


def test_short_snapshots_are_learned_in_a_day_and_say_what_they_cannot_name():
    rig, rpm = on_a_drive(1430, learn_s=None), ramp(3.2, 1430, 1430)
    readings = snapshots(rig, drive(rpm), 0.08, 3600)
    assert Counter(r.verdict.condition for r in readings[26:]) == {"healthy": 14}
    snapshots(rig, drive(rpm, fault_g=0.15), 0.08, 3600, first=40)
    assert rig.story() == ["raised watch unknown"]
    assert "too few turns" in rig.events[0].alarm.evidence


def test_short_snapshots_of_a_drive_are_compared_at_their_own_speeds():
    rig, rng = on_a_drive("range", learn_s=None), np.random.default_rng(0)
    for i, rpm in enumerate(rng.uniform(1150, 1750, 80)):
        rig.feed(drive(ramp(0.4, rpm, rpm), seed=i), 1800.0 * i, last=True)
    assert not rig.events
    for i, rpm in enumerate(rng.uniform(1150, 1750, 10), 80):
        rig.feed(drive(ramp(0.4, rpm, rpm), fault_g=0.3, seed=i), 1800.0 * i, last=True)
    assert rig.story()[-1].endswith("outer_race")


@pytest.mark.parametrize(("every_s", "priority"), [(10, "urgent"), (6 * 3600, "watch")])
def test_a_surge_is_urgent_only_if_it_is_sudden(every_s, priority):
    rig, rpm = on_a_drive(1430, learn_s=3), ramp(4, 1430, 1430)
    snapshots(rig, drive(rpm), 0.1, every_s)
    noise = np.random.default_rng(1).normal(0, 0.45, len(rpm))
    snapshots(rig, drive(rpm) + noise, 0.1, every_s, first=40)
    assert rig.events[-1].alarm.priority == priority
