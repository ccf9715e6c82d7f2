"""Nothing hides a fault, nothing makes one normal, and ordinary running raises nothing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from judder.core.dsp.signal import Signal
from judder.core.simulator import Simulator, reference_machine
from judder.edge.analysis.readings import Controller, Example
from tests.machines import RATE_HZ, Simulated, Textbook, cwru
from tests.rig import RPM, Rig, conditions, said

WIDE_ZONES = {"zones": [100, 200, 300]}
TWO_POINTS = {"de": {"source": "s", "bearing": "6205"}, "fe": {"source": "s", "channel": 1}}


@pytest.fixture(params=[Simulated, Textbook])
def machine(request):
    return request.param()


def watch(machine, healthy_s=20, **settings):
    rig = Rig(rate_hz=RATE_HZ, **{"rpm": machine.rpm, "learn_s": 20, **settings})
    rig.feed(machine.run(healthy_s))
    return rig


def neighbour(machine, seconds, size_db=-12):
    other = replace(reference_machine(), rpm=2540.0)
    other = replace(other, path=replace(other.path, modes_hz=other.path.modes_hz * 0.7))
    heard = Simulator(other, RATE_HZ, 9).run(seconds, other.rpm)
    return heard * machine.rms_g * 10 ** (size_db / 20) / heard.std()


@pytest.mark.parametrize("size_db", [-12, -6, 0, 6, 12, 24])
def test_a_clean_race_fault_is_named_at_every_size(size_db):
    machine = Textbook()
    last = watch(machine).feed(machine.run(16, "outer_race", size_db))[-1]
    assert last.verdict.diagnosis == "outer_race"


def test_a_growing_unbalance_speaks_at_every_doubling(machine):
    rig = watch(machine)
    rig.feed(
        np.concatenate([machine.run(20, "unbalance", 7), machine.run(120, "unbalance", (7, 28))])
    )
    assert rig.story()[0] == "raised plan unbalance"
    assert rig.story()[-1] == "updated urgent unbalance"
    assert 3 <= sum(event.worse for event in rig.events) <= 5
    assert rig.tracker.machine_alarms[0].finding.line.mm_s > 15 * machine.mm_s


@pytest.mark.parametrize("fault", ["outer_race", "unbalance"])
@pytest.mark.parametrize("size_db", [6, 12, 20])
def test_a_fault_that_steps_in_and_stays_is_not_said_to_have_grown(machine, fault, size_db):
    rig = watch(machine)
    rig.feed(machine.run(40, fault, size_db))
    assert rig.events and not any("grown" in event.reason for event in rig.events)


def test_an_urgent_bearing_is_to_be_replaced_and_not_planned_for(machine):
    rig = watch(machine)
    rig.feed(np.concatenate([machine.run(16, "outer_race", 3), machine.run(16, "outer_race", 20)]))
    first, *_, last = (event.alarm.action for event in rig.events)
    assert (
        "and plan to replace" in first
        and ": replace the bearing" in last
        and last.startswith("Now")
    )


def test_two_faults_at_one_point_are_two_alarms(machine):
    rig = watch(machine)
    rig.feed(machine.run(16, "outer_race", 0))
    shaking = machine.run(24, "unbalance", 12)
    rig.feed(shaking + machine._fault("outer_race", 1, np.arange(len(shaking))))
    assert [a.diagnosis for a in rig.tracker.machine_alarms] in (
        ["outer_race", "unbalance"],
        ["unbalance", "outer_race"],
    )


def test_a_fault_that_two_points_hear_is_one_alarm_and_trouble_elsewhere_is_another():
    de, fe = Simulated(), Simulated(5)
    rig = Rig(rate_hz=RATE_HZ, points=TWO_POINTS, learn_s=20)
    rig.feed([de.run(20), fe.run(20)])
    rig.feed([de.run(20, "outer_race", 6), fe.run(20, "outer_race", -2)])
    [race] = rig.tracker.machine_alarms
    assert (race.diagnosis, race.component, race.suspects) == ("outer_race", "de", {"de", "fe"})
    shaking = 0.4 * np.sin(2 * np.pi * 41.3 * np.arange(20 * RATE_HZ) / RATE_HZ)
    rig.feed([de.run(20, "outer_race", 6), fe.run(20) + shaking])
    found = [(a.priority, a.diagnosis, a.point) for a in rig.tracker.machine_alarms]
    assert found == [("urgent", "unknown", "fe"), ("plan", "outer_race", "de")]


@pytest.mark.parametrize(("fault", "story"), [("noise", "unknown"), ("outer_race", "outer_race")])
def test_the_first_day_is_protected_from_its_first_minute(machine, fault, story):
    rig = watch(machine, 30, learn_s=None)
    rig.feed(machine.run(20, fault, 25))
    assert rig.story()[-1].endswith(f"urgent {story}")


def test_so_are_its_first_seconds():
    machine = Textbook()
    rig = watch(machine, 6, learn_s=None)
    rig.feed(np.concatenate([machine.run(10, "noise", (0, 20)), machine.run(20, "noise", 20)]))
    assert rig.tracker.machine_alarms


def test_a_rotor_fault_that_comes_and_goes_is_named():
    machine = Simulated()
    rig = watch(machine)
    for _ in range(6):
        rig.feed(np.concatenate([machine.run(4, "unbalance", 22), machine.run(10)]))
    assert [alarm.diagnosis for alarm in rig.tracker.machine_alarms] == ["unbalance"]


def test_so_are_the_first_few_snapshots_and_their_learning_ends_by_the_calendar(machine):
    rig, faulty = (Rig(rate_hz=RATE_HZ, rpm=machine.rpm, learn_s=None) for _ in range(2))
    for hour in range(26):
        [last] = rig.feed(machine.run(1), 3600.0 * hour, last=True)
        faulty.feed(machine.run(1, "noise" if hour > 3 else None, 14), 3600.0 * hour, last=True)
    assert (said(last), rig.events) == (("healthy", "healthy"), [])
    assert faulty.events[0].t_s == 7 * 3600 + 1


def test_what_comes_and_goes_during_learning_does_not_become_normal(machine):
    rig = watch(machine, 30, learn_s=80, alarm={"clear_after": 3})
    rig.feed(np.concatenate([machine.run(20, "noise", 20), machine.run(80)]))
    assert said(rig.feed(machine.run(2))[0]) == ("healthy", "healthy")
    assert said(rig.feed(machine.run(10, "noise", 20))[-1]) == ("alarm", "unknown")


def test_a_ramp_during_learning_does_not_count_as_scatter(machine):
    rig = watch(machine, learn_s=200)
    rig.feed(machine.run(180, "noise", (-20, 20)))
    assert rig.events[0].t_s < 20 + 180 * 0.7, "before it is 8 dB over the healthy RMS"
    assert not conditions(rig.feed(machine.run(20, "noise", 20))) & {"healthy", "learning"}


@pytest.mark.parametrize("rpm", ["fixed", "range", None])
@pytest.mark.parametrize(("fault", "size_db"), [("noise", 6), ("unbalance", 10)])
def test_a_fault_that_comes_with_a_new_speed_is_not_learned(machine, rpm, fault, size_db):
    ways = {"fixed": machine.rpm, "range": {"min": 1000, "max": 1900}}
    rig = watch(machine, rpm=ways.get(rpm), limits=WIDE_ZONES)
    readings = rig.feed(machine.run(50, fault, size_db, speed=0.78))
    assert rig.story() and "healthy" not in conditions(readings)


@pytest.mark.parametrize("speed", [0.7, 1.15])
def test_a_race_is_named_at_a_speed_far_from_the_stated_one(speed):
    machine = Textbook()
    rig = watch(machine)
    last = rig.feed(machine.run(30, "outer_race", -6, speed))[-1]
    assert last.rpm == pytest.approx(speed * machine.rpm, rel=0.002)
    assert [alarm.diagnosis for alarm in rig.tracker.machine_alarms] == ["outer_race"]


@pytest.mark.parametrize(("on_s", "every_s"), [(10, 30), (4, 14), (3, 11)])
def test_the_gate_hides_no_fault_that_comes_and_goes(data, on_s, every_s):
    healthy, faulty = cwru(data, "98.mat", 48_000), cwru(data, "131.mat", 12_000)
    rig = Rig(rate_hz=RATE_HZ, rpm=1772, learn_s=20)
    rig.feed(np.resize(healthy, 21 * RATE_HZ))
    cycle = [faulty[: on_s * RATE_HZ], np.resize(healthy, (every_s - on_s) * RATE_HZ)]
    rig.feed(np.concatenate(cycle * 6))
    assert [alarm.diagnosis for alarm in rig.tracker.machine_alarms] == ["outer_race"]


def test_nor_one_with_no_name(machine):
    rig = watch(machine)
    rig.feed(np.concatenate([machine.run(4, "noise", 12), machine.run(11)] * 5))
    assert rig.story()[0].startswith("raised")


def test_teaching_a_fault_makes_it_no_less_alert():
    plain, taught = Rig(), Rig()
    healthy = plain.example("healthy")
    plain.pipeline.teach([healthy])
    taught.pipeline.teach([healthy, plain.example("spalled", "outer_race")])
    louder = 2.1 * plain.sound(12)
    assert said(taught.feed(louder)[-1]) == said(plain.feed(louder)[-1]) == ("warning", "unknown")


def test_what_a_faster_rate_newly_hears_is_not_taken_for_healthy():
    slow, fast, loud = Rig(rate_hz=3200).learned(), Rig(), Rig()
    for rig in (fast, loud):
        rig.pipeline.restore(slow.pipeline.dump())
    readings = fast.run(8)
    assert conditions(readings) == {"learning"}
    assert any("new operating state" in text for r in readings for text in r.notices)
    hiss = sosfilt(
        butter(4, 2500, "high", fs=12_800, output="sos"),
        np.random.default_rng(0).normal(size=153_600),
    )
    loud.feed(loud.sound(12) + hiss / hiss.std())
    assert loud.story() == ["raised urgent unknown"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: sosfilt(butter(2, 700, fs=RATE_HZ, output="sos"), x), "mount"),
        (lambda x: sosfilt(butter(1, 1500, fs=RATE_HZ, output="sos"), x), "mount"),
        (lambda x: x * 10 ** (-9 / 20), "mount"),
        (lambda x: x * 10.5, "sensitivity"),
        (lambda x: x * 0.1, "sensitivity"),
        (lambda x: x * 0.01, "sensitivity"),
    ],
)
def test_a_loose_mount_or_a_wrong_gain_is_the_instruments(machine, spoil, words):
    rig = watch(machine)
    last = rig.feed(spoil(machine.run(24)))[-1]
    assert (last.verdict.condition, last.instrument.status.name) == ("unavailable", "OUT_OF_SPEC")
    assert words in last.instrument.reason
    assert rig.story("instrument") == ["raised watch unknown"]


def test_a_sensor_that_fades_slowly_after_a_start_is_no_stopped_machine(machine):
    rig = watch(machine)
    fading = machine.run(80) * np.geomspace(1, 0.3, 80 * RATE_HZ)
    last = rig.feed(np.concatenate([machine.stop(4), machine.run(10), fading]))[-1]
    assert (last.op_state, last.instrument.status.name) == ("steady", "OUT_OF_SPEC")


def test_a_sensor_that_has_fallen_off_is_given_away_by_the_other():
    de, fe = Simulated(), Simulated(5)
    rig = Rig(rate_hz=RATE_HZ, points=TWO_POINTS, learn_s=20)
    rig.feed([de.run(20), fe.run(20)])
    rig.feed([de.run(20), neighbour(fe, 20, -25)])
    [alarm] = rig.tracker.open_alarms
    assert (alarm.kind, alarm.point, alarm.severity) == ("instrument", "fe", "alarm")


def test_a_fault_that_clips_the_sensor_is_still_the_machines(machine):
    rig = watch(machine)
    rig.feed(np.clip(machine.run(16, "outer_race", 26), -1, 1))
    assert rig.story("instrument") and rig.story()[-1].endswith("outer_race")


@pytest.mark.parametrize("learn_s", [20, None])
@pytest.mark.parametrize("rpm", [True, None])
def test_a_stopped_machine_that_hears_a_neighbour_is_stopped(machine, learn_s, rpm):
    rig = watch(machine, learn_s=learn_s, rpm=rpm and machine.rpm)
    for _ in range(2):
        stop = machine.stop(40)
        readings = rig.feed(stop + neighbour(machine, len(stop) / RATE_HZ))
        assert {(r.op_state, r.verdict.condition) for r in readings[7:21]} == {
            ("stopped", "unavailable")
        }
        rig.feed(machine.run(12))
    assert not rig.events


def test_a_neighbour_that_was_heard_at_a_stop_is_no_change_but_more_than_that_is(machine):
    def rumble(seconds, times=1.5):
        peak_g = 2**0.5 * times * machine.mm_s * 2 * np.pi * 17 / 9807
        return peak_g * np.sin(2 * np.pi * 17 * np.arange(seconds * RATE_HZ) / RATE_HZ)

    warned, unwarned = (watch(machine, limits=WIDE_ZONES) for _ in range(2))
    warned.feed(machine.stop(20) + rumble(28))
    for rig in (warned, unwarned):
        rig.feed(machine.run(30) + rumble(30))
    assert (warned.story(), unwarned.story()) == ([], ["raised watch unknown"])
    warned.feed(machine.run(20) + rumble(20, 3))
    assert warned.story() == ["raised watch unknown"]


def test_a_speed_of_zero_is_believed_of_a_quiet_machine_and_not_of_a_running_one(machine):
    rig = Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, learn_s=20)
    rig.controller = Controller(machine.rpm)
    rig.feed(machine.run(20))
    rig.controller = Controller(0.0)
    assert said(rig.feed(machine.run(20))[-1])[0] == "healthy"
    beside = rig.feed(neighbour(machine, 40, -5))
    assert {reading.op_state for reading in beside[8:]} == {"stopped"}


def test_a_neighbour_that_outlasts_a_stop_is_no_slower_state(machine):
    rig = watch(machine, rpm=None, learn_s=None)
    rig.feed(machine.stop(8)[: 12 * RATE_HZ] + neighbour(machine, 12))
    # What is heard next has the machine's own tones at 70 % of its speed, but is no louder.
    twin = machine.run(40, speed=0.7)
    readings = rig.feed(twin * machine.rms_g * 10 ** (-11 / 20) / twin.std())
    assert not any(reading.steady for reading in readings)
    assert rig.feed(machine.run(12))[-1].steady and not rig.events


def test_faint_lines_from_the_start_get_a_notice_and_an_alarm_once_they_grow():
    machine = Textbook()
    rig = Rig(rate_hz=RATE_HZ, rpm=machine.rpm, learn_s=20)
    readings = rig.feed(machine.run(40, "outer_race", -11))
    [notice] = [text for r in readings for text in r.notices if "from the start" in text]
    assert "faint outer_race" in notice and not rig.events
    rig.feed(machine.run(20, "outer_race", -3))
    assert rig.story()[0].endswith("outer_race")


def test_a_taught_fault_is_raised_under_its_label():
    rig = Rig().learned()
    rig.pipeline.teach([rig.example("spall", "outer_race")])
    rig.run(16, fault="outer_race")
    assert rig.story()[0].endswith("spall")


def test_the_hall_is_forgotten_when_the_machine_first_starts(machine):
    rig = Rig(rate_hz=RATE_HZ, rpm=machine.rpm, learn_s=None)
    rig.feed(np.concatenate([neighbour(machine, 30, -18), machine.stop(0)[4 * RATE_HZ :]]))
    assert said(rig.feed(machine.run(30))[-1])[0] == "learning"
    assert not rig.events


def test_with_no_speed_given_a_lone_tone_that_moves_is_another_speed_and_a_second_is_a_change():
    rng, t = np.random.default_rng(0), np.arange(40 * RATE_HZ) / RATE_HZ
    fixed = sum(0.01 * np.sin(2 * np.pi * hz * t) for hz in (50, 100, 173, 211, 830, 1130))

    def sound(*hz):
        return (
            fixed + rng.normal(0, 0.05, len(t)) + sum(0.1 * np.sin(2 * np.pi * f * t) for f in hz)
        )

    moved, added = (Rig(rate_hz=RATE_HZ, rpm=None, learn_s=20) for _ in range(2))
    moved.feed(np.concatenate([sound(320), sound(470)]))
    added.feed(np.concatenate([sound(320), sound(320, 470)]))
    assert (moved.story(), added.story()) == ([], ["raised watch unknown"])


def test_a_start_that_lingers_is_no_loose_sensor_for_a_minute():
    machine = Textbook()
    rig = watch(machine, 30)
    rig.feed(machine.stop(20)[: 24 * RATE_HZ])
    muffled = sosfilt(butter(4, 700, fs=RATE_HZ, output="sos"), machine.run(90))
    assert conditions(rig.feed(muffled[: 40 * RATE_HZ])) == {"unavailable"} and not rig.events
    rig.feed(muffled[40 * RATE_HZ :])
    assert rig.story("instrument")


def test_a_loud_hall_with_no_shaft_in_the_range_is_a_stop():
    machine = Textbook()
    rig = watch(machine, 30, rpm={"min": 1100, "max": 1600})
    hall = machine.run(40, speed=0.6)
    readings = rig.feed(hall * 0.55 * machine.rms_g / hall.std())
    assert not any(reading.steady for reading in readings) and not rig.events


def test_blows_every_few_seconds_raise_nothing():
    rig = Rig().learned()
    rig.run(120, knocks_s=np.arange(3.0, 120, 9))
    assert not rig.events


def test_nor_do_blows_to_a_machine_that_stands():
    rig = Rig().learned()
    rig.run(6, RPM, 0)
    readings = rig.feed(4 * rig.sound(120, 0, knocks_s=np.arange(9.0, 120, 14)))
    assert max(reading.levels.acc_rms_g for reading in readings) > 0.04
    assert not any(reading.findings for reading in readings)


def test_a_fault_that_moves_the_speed_estimate_is_still_compared_with_the_baseline():
    rig = Rig()
    rig.pipeline.teach([Example("healthy", {"de": Signal(rig.sound(4)[None], rig.rate_hz)}, RPM)])
    for fault in ("outer_race", "inner_race", "ball"):
        assert rig.run(14, fault=fault, strength=3)[-1].op_state == "steady"


def test_with_no_stated_unit_it_compares_and_names_but_gives_no_zone():
    machine = Simulated()
    rig = Rig(rate_hz=RATE_HZ, learn_s=20)
    last = rig.feed(100 * machine.run(24), scaled=False)[-1]
    assert (said(last), last.levels.iso_zone) == (("healthy", "healthy"), "")
    last = rig.feed(100 * machine.run(12, "unbalance", 12), scaled=False)[-1]
    assert said(last) == ("alarm", "unbalance") and "mm/s" not in last.verdict.evidence


def test_a_label_holds_though_its_example_begins_before_the_fault():
    rig = Rig().learned()
    onset = np.concatenate([rig.sound(1.8), rig.sound(6.2, fault="outer_race")])
    rig.pipeline.teach([Example("spall", {"de": Signal(onset[None], rig.rate_hz)}, RPM)])
    nearest = rig.run(12, fault="outer_race")[-1].verdict.neighbours[0]
    assert nearest.label == "spall" and nearest.distance < 0.4


def test_a_young_baseline_does_not_keep_up_with_a_young_fault():
    machine = Textbook()
    rig = watch(machine, 16, learn_s=None)
    rig.feed(machine.run(24, "outer_race", (-16, -8)))
    assert rig.story() == ["raised watch outer_race"]


def test_with_no_speed_given_blows_that_come_with_a_new_speed_are_not_learned():
    machine = Textbook()
    rig = watch(machine, rpm=None)
    rig.feed(machine.run(30, "outer_race", 0, speed=0.78))
    assert rig.story() == ["raised watch unknown"]


def test_a_named_fault_that_shows_once_a_minute_adds_up():
    machine = Simulated()
    rig = watch(machine)
    for _ in range(5):
        rig.feed(np.concatenate([machine.run(2, "outer_race", 12), machine.run(58)]))
    assert rig.story()[0] == "raised plan outer_race"


@pytest.mark.parametrize(("size_db", "story"), [(-20, []), (11, ["raised watch unknown"])])
def test_snapshots_too_short_for_the_lowest_bands_are_judged_by_their_velocity(size_db, story):
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm=None, learn_s=2, limits=WIDE_ZONES)
    samples = np.concatenate([machine.run(3), machine.run(3, "unbalance", size_db)])
    for i, snapshot in enumerate(np.split(samples, 60)):
        rig.feed(snapshot, 600.0 * i, last=True)
    assert rig.story() == story


def test_a_new_line_beside_the_1x_does_not_make_a_drive_of_a_steady_machine():
    rng, t = np.random.default_rng(0), np.arange(80 * RATE_HZ) / RATE_HZ

    def lines(hz, *sizes_mm_s):
        peaks_g = [2**0.5 * v * 2 * np.pi * k * hz / 9807 for k, v in enumerate(sizes_mm_s, 1)]
        return sum(g * np.sin(2 * np.pi * k * hz * t + k) for k, g in enumerate(peaks_g, 1))

    belt = (t > 40) * lines(7.9, 0.4, 1.0, 0.9, 0.4)
    rig = Rig(rate_hz=RATE_HZ, rpm=1470, learn_s=None)
    rig.feed(rng.normal(0, 0.03, len(t)) + lines(24.57, 0.6, 0.2, 0.08) + belt)
    assert rig.tracker.machine_alarms


def test_nor_does_an_older_one_keep_up_with_slow_wear():
    machine = Textbook()
    rig = watch(machine, 30, learn_s=None)
    rig.feed(machine.run(300, "outer_race", (-20, -8)))
    assert rig.story() == ["raised watch outer_race"]


def test_nor_does_a_restart_let_it():
    machine = Textbook()
    rig = watch(machine, 30, learn_s=None)
    for size_db in np.linspace(-20, -11, 45):
        rig.feed(machine.run(6, "outer_race", size_db))
        rig.pipeline.restore(rig.pipeline.dump())
    assert rig.story()[:1] == ["raised watch outer_race"]
