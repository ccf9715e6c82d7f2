"""What a healthy machine does in an ordinary day raises nothing, and hides nothing either."""

import numpy as np
import pytest
from scipy.signal import butter, iirpeak, lfilter, sosfilt

from judder.core.features.observation import Frame, Pool
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.baseline.curve import nearest_change
from judder.edge.analysis.baseline.reference import Baseline, Phase
from judder.edge.analysis.duty import Measurement, speed_gap
from judder.edge.analysis.policy import POLICY
from judder.edge.analysis.readings import Controller
from tests import drives
from tests.machines import RATE_HZ, Textbook
from tests.rig import Rig
from tests.sounds import FIXED_HZ, held, path, rumble, shaft, tones


@pytest.mark.parametrize("rpm", [None, {"min": 2000, "max": 2400}, 2200])
def test_with_no_speed_given_or_seen_a_slow_coast_down_is_no_steady_running(rpm):
    gains = np.concatenate([held(30, 1), np.geomspace(1, 0.25, 50 * RATE_HZ)])
    rig = Rig(rate_hz=RATE_HZ, rpm=rpm, learn_s=20)
    readings = rig.feed(rumble(gains) + tones(80, 0.01, *FIXED_HZ))
    assert not any(reading.steady for reading in readings[19:]) and not rig.events


def test_with_no_speed_given_a_tone_may_creep_into_the_next_band():
    hz = np.concatenate([held(30, 1260), np.linspace(1260, 1345, 40 * RATE_HZ), held(20, 1345)])
    whine = 0.3 * np.sin(2 * np.pi * np.cumsum(hz) / RATE_HZ)
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=20)
    rig.feed(rumble(held(90, 0.3)) + whine + tones(90, 0.02, *FIXED_HZ))
    assert not rig.events


def test_with_no_speed_given_a_loud_hall_that_was_learned_does_not_judge_the_machine():
    gains = np.concatenate([held(30, 1), held(40, 0.5), held(30, 1.4)])
    own = tones(100, 0.07, 310, 620) * (np.arange(len(gains)) < 30 * RATE_HZ)
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    readings = rig.feed(rumble(gains) + own + tones(100, 0.02, *FIXED_HZ))
    assert readings[-1].steady and not rig.events


def test_a_knock_before_the_first_start_is_no_part_of_the_baseline():
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm={"min": 1000, "max": 1600}, learn_s=None)
    still = machine.rng.normal(0, 1e-4, 8 * RATE_HZ)
    still[RATE_HZ : RATE_HZ + 600] += machine.rng.normal(0, 4 * machine.rms_g, 600)
    readings = rig.feed(still)
    assert not any(reading.baseline_sample for reading in readings)


@pytest.mark.parametrize(("share", "story"), [(0.05, []), (0.5, ["raised watch unknown"])])
def test_a_neighbour_is_as_slight_at_a_low_speed_as_at_a_high_one(share, story):
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, learn_s=40)
    for speed in (1, 0.55):
        rig.controller = Controller(speed * machine.rpm)
        rig.feed(machine.run(30, speed=speed))
    whine = tones(20, machine.rms_g * (2 * share) ** 0.5, 1900)
    rig.feed(machine.run(20, speed=0.55) + whine)
    assert rig.story()[:1] == story


def test_a_drive_may_pass_a_neighbours_slight_line_with_its_own_1x():
    rpm = drives.wandering(160, 0.05, 20)
    turns = drives.turns_of(rpm)
    balanced = drives.drive(rpm) - 0.0225 * (rpm / 1500) ** 2 * np.sin(2 * np.pi * turns + 1)
    beside = tones(160, 0.008, 25, rate_hz=drives.RATE_HZ) * (turns > turns[-1] / 2)
    rig = Rig(rate_hz=drives.RATE_HZ, rpm={"source": "s", "channel": 1}, learn_s=60)
    readings = rig.feed([balanced + beside, drives.pulses(rpm)])
    assert len(readings) == 80 and not rig.events


def test_a_sensors_own_noise_at_the_end_of_a_coast_down_is_in_no_zone():
    rig = Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"})
    rig.controller = Controller(200.0)
    readings = rig.feed(np.random.default_rng(0).normal(0, 0.4, 50 * RATE_HZ))
    assert {reading.op_state for reading in readings} == {"stopped"} and not rig.events


def test_two_speeds_are_two_states_though_fixed_tones_outweigh_the_shafts():
    def sound(shaft_hz):
        own = tones(40, 0.012, *(shaft_hz * np.array([6, 9, 14, 20])))
        swell = 1 + 0.5 * tones(40, 1, shaft_hz, 2 * shaft_hz, 3 * shaft_hz) / 3
        return rumble(swell) + own + tones(40, 0.05, 12.2, 17.1, *FIXED_HZ)

    rig = Rig(rate_hz=RATE_HZ, rpm={"min": 2400, "max": 3300}, learn_s=30)
    readings = rig.feed(np.concatenate([sound(43.6), sound(50.9)]))
    assert any("3,054 rpm is a new operating state" in n for r in readings for n in r.notices)


def test_a_sensors_noise_that_was_learned_before_the_first_start_is_forgotten():
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm={"min": 1000, "max": 1600}, learn_s=None)
    hiss = machine.rng.normal(0, 0.03, 54 * RATE_HZ)
    hiss[: 20 * RATE_HZ] += tones(20, 0.004, 731)
    hiss[24 * RATE_HZ :] += machine.run(30)
    assert rig.feed(hiss)[-1].steady and not rig.events


def test_a_speed_that_shows_only_after_the_baseline_has_settled_is_learned():
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, learn_s=None)
    rig.feed(machine.run(20))
    rig.controller = Controller(machine.rpm)
    readings = rig.feed(machine.run(20))
    assert readings[-1].rpm == pytest.approx(machine.rpm, rel=0.002) and not rig.events


@pytest.mark.parametrize(
    ("own_hz", "ratio"), [((262, 381), 1.25), ((43.6, 87.2, 131, 218, 349, 262, 381), 1.0)]
)
def test_two_sure_speeds_are_believed_only_if_tones_have_left(own_hz, ratio):
    def measured(shaft_hz, *hz):
        samples = rumble(held(2, 0.3)) + tones(2, 0.05, *hz, 290, 410, 530, 770, *FIXED_HZ)
        return Measurement(Pool([Frame(samples, RATE_HZ)]).observe(Speed(shaft_hz, 3)), None, None)

    before, now = measured(43.6, 43.6, 87.2, 131, 218, 349), measured(54.5, *own_hz)
    assert np.exp(speed_gap(before, now, POLICY).log_ratio) == pytest.approx(ratio)


def test_one_sure_speed_does_not_stand_against_tones_that_have_slid():
    def measured(ratio):
        samples = rumble(held(2, 0.3)) + tones(2, 0.05, *(ratio * np.array(FIXED_HZ)))
        return Measurement(Pool([Frame(samples, RATE_HZ)]).observe(Speed(17.0, 3)), None, None)

    gap = speed_gap(measured(1), measured(1.15), POLICY)
    assert np.exp(gap.log_ratio) == pytest.approx(1.15, rel=0.01)


def test_slip_may_take_the_1x_up_to_a_fixed_tone():
    def sound(shaft_hz):
        own = tones(30, 0.008, shaft_hz) + tones(30, 0.03, *(shaft_hz * np.arange(2, 7)))
        return rumble(held(30, 0.1)) + own + tones(30, 0.05, 44.8)

    rig = Rig(rate_hz=RATE_HZ, rpm=2600, learn_s=None)
    readings = rig.feed(np.concatenate([sound(43.4), sound(43.9)]))
    assert readings[-1].rpm == pytest.approx(2634, abs=3) and not rig.events


def test_a_stop_in_a_loud_hall_lasts_until_something_grows_louder():
    rig = Rig(rate_hz=RATE_HZ, rpm={"min": 2400, "max": 3300}, learn_s=None)
    rig.feed(rumble(held(30, 1)) + shaft(held(30, 43)))
    hall = rumble(held(50, 0.66), 1) + tones(50, 0.01, 731, 1913)
    hall[30 * RATE_HZ :] += shaft(held(20, 52))
    assert {reading.op_state for reading in rig.feed(hall)[-14:]} == {"stopped"}


def with_blows(samples, rate_hz):
    """One in every frame, as a press gives."""
    struck = np.arange(len(samples)) / rate_hz % 2 < 0.05
    return samples + struck * np.random.default_rng(1).normal(0, 8 * samples.std(), len(samples))


def test_a_drive_that_strikes_in_every_frame_is_learned():
    rpm = drives.wandering(100, 0.05, 20)
    rig = Rig(rate_hz=drives.RATE_HZ, rpm={"source": "s", "channel": 1}, learn_s=60)
    readings = rig.feed([with_blows(drives.drive(rpm), drives.RATE_HZ), drives.pulses(rpm)])
    assert readings[-1].learned == 1


def test_so_is_a_machine_that_does_though_judder_restarts_for_each_frame():
    machine, learned = Textbook(), None
    for _ in range(6):
        rig = Rig(rate_hz=RATE_HZ, rpm=machine.rpm)
        rig.pipeline.restore(learned)
        [reading] = rig.feed(with_blows(machine.run(2), RATE_HZ), last=True)
        learned = rig.pipeline.dump()
    assert reading.learned == 1


@pytest.mark.parametrize("rpm", [1520, {"min": 1200, "max": 1800}])
def test_a_longer_comb_nearby_does_not_take_a_learned_speed(rpm):
    own = rumble(held(50, 0.3)) + tones(50, 0.02, *(25 * np.arange(1, 9)), 17, 37, 61, 89, 113)
    comb = tones(50, 0.012, *(26.1 * np.arange(1, 21))) * (np.arange(len(own)) > 30 * RATE_HZ)
    readings = Rig(rate_hz=RATE_HZ, rpm=rpm, learn_s=20).feed(own + comb)
    assert readings[-1].rpm == pytest.approx(1500, abs=3)


@pytest.mark.parametrize(("point", "story"), [(None, []), ({}, ["raised watch bearing"])])
def test_a_faint_rhythm_that_fits_no_bearing_here_may_be_a_neighbours(point, story):
    machine = Textbook()
    rig = Rig(point, RATE_HZ, rpm=machine.rpm, learn_s=30)
    rig.feed(machine.run(30))
    blows = Textbook(1).run(20, "outer_race", 47, speed=1.19) / 1000
    rig.feed(machine.run(20) + blows)
    assert rig.story() == story


def test_the_band_of_a_slow_shaft_is_not_for_one_that_only_passes_through_its_speeds():
    rig, readings = Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, limits={"zones": [9, 19, 29]}), []
    for rpm, seconds in ((700.0, 4), (450.0, 70)):
        rig.controller = Controller(rpm)
        readings += rig.feed(rumble(held(seconds, 0.1)) + tones(seconds, 0.02, 5, 35, 70))
    fast, passing, staying = (readings[i].levels.vel_rms_mm_s for i in (1, 20, -1))
    assert passing == pytest.approx(fast, rel=0.1) and staying > 4 * fast


def test_a_shafts_own_blows_are_no_race_though_the_load_moves_them_onto_its_rate():
    shaft_hz = np.concatenate([held(20, hz) for hz in (17.4, 17.2) * 6])
    turns = np.cumsum(shaft_hz) / RATE_HZ
    blows = lfilter(*iirpeak(2200, 8, RATE_HZ), np.diff(np.floor(2 * turns), prepend=0))
    own = sum(0.004 * np.sin(2 * np.pi * k * turns) for k in range(1, 7))
    rig = Rig({"orders": [5.93, 8.07, 3.2, 0.42]}, RATE_HZ, rpm=1040, learn_s=None)
    readings = rig.feed(rumble(held(240, 0.3)) + own + 0.03 * blows / blows.std())
    assert not any(reading.findings for reading in readings)


def test_knocks_that_come_close_together_say_nothing_of_the_frames_after_them():
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm=None, learn_s=20)
    rig.feed(machine.run(30))
    rig.feed(with_blows(machine.run(8), RATE_HZ))
    assert not any(reading.findings for reading in rig.feed(machine.run(10)))


def test_lines_that_a_neighbours_noise_had_hidden_have_not_grown_when_it_stops():
    machine, rig = Textbook(), Rig(rate_hz=RATE_HZ, rpm=Textbook.rpm, learn_s=30)
    white = machine.rng.normal(size=70 * RATE_HZ)
    hiss = sosfilt(butter(4, (2300, 4300), "bandpass", fs=RATE_HZ, output="sos"), white)
    hiss *= 0.1 / hiss.std() * (np.arange(len(hiss)) < 40 * RATE_HZ)
    rig.feed(machine.run(70, "outer_race", -10) + hiss)
    assert not rig.events


def test_with_no_speed_given_a_tone_may_creep_from_a_wide_band_into_the_next():
    whine = shaft(path((0, 49.6), (30, 49.6), (50, 39.4), (70, 39.4)), 1, [1])
    whine *= path((0, 0.03), (30, 0.03), (50, 0.044), (70, 0.044))
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=20)
    rig.feed(rumble(held(70, 0.3)) + whine + tones(70, 0.02, *np.geomspace(400, 2000, 24)))
    assert not rig.events


@pytest.mark.parametrize(("speed", "story"), [(1.2, []), (1, ["raised watch unknown"])])
def test_a_machine_that_was_always_spiky_may_be_more_so_at_another_speed(speed, story):
    def sound(speed, gain):
        blows = lfilter(*iirpeak(2200, 8, RATE_HZ), gain * (np.arange(30 * RATE_HZ) % 907 == 0))
        return rumble(held(30, 0.3)) + blows + tones(30, 0.2, *np.array(FIXED_HZ) * 9 * speed)

    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    rig.feed(np.concatenate([sound(1, 6), sound(speed, 14)]))
    assert rig.story()[:1] == story


@pytest.mark.parametrize(("kept", "story"), [(0, []), (1, ["raised watch unknown"])])
def test_with_no_speed_given_tones_in_new_places_are_a_change_only_if_the_old_ones_stay(
    kept, story
):
    old_hz, new_hz = np.random.default_rng(0).uniform(100, 1200, (2, 12))
    old, new = tones(30, 0.01, *old_hz), tones(30, 0.01, *new_hz) + tones(30, 0.12, 1782)
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=20)
    rig.feed(rumble(held(60, 0.6)) + np.concatenate([old, kept * old + new]))
    assert rig.story()[:1] == story


def test_a_sister_machines_slight_1x_beside_a_small_one_is_no_change():
    own = rumble(held(70, 0.1)) + tones(70, 0.001, 13) + shaft(held(70, 13), 0.03, range(2, 7))
    sister = tones(70, 0.0035, 13.7) * (np.arange(len(own)) > 40 * RATE_HZ)
    rig = Rig(rate_hz=RATE_HZ, rpm=780, learn_s=30)
    rig.feed(own + sister)
    assert not rig.events


def measured(speed, *hz, tracked=False):
    samples = rumble(held(2, 0.3)) + tones(2, 0.05, *hz)
    observed = Pool([Frame(samples, RATE_HZ)]).observe(speed)
    return Measurement(observed, speed.rpm if tracked else None, None, tracked)


def baseline_of(measurement):
    baseline = Baseline(phase=Phase.LEARNING)
    baseline.learn(measurement, measurement.observed.bands_db)
    return baseline


def test_a_speed_that_is_tracked_is_not_judged_by_a_baseline_that_has_none():
    own = baseline_of(measured(Speed(17.0, 3), 17, 34, 51, 85))
    hall = baseline_of(measured(None, 731))
    now = measured(Speed(17.1, 3), 17.1, 34.2, 51.3, 85.5, 731, tracked=True)
    assert nearest_change([hall, own], now, POLICY).baseline is own


@pytest.mark.parametrize("tracked", [False, True])
def test_a_speed_that_was_heard_in_passing_does_not_judge_a_machine_that_stays_there(tracked):
    orders = np.array([1, 2, 3, 5])
    full, passing = (baseline_of(measured(Speed(hz, 3), *hz * orders)) for hz in (20.0, 17.0))
    passing.unannounced = True
    now = measured(Speed(17.0, 3), *17 * orders, tracked=tracked)
    assert nearest_change([full, passing], now, POLICY).baseline is (passing if tracked else full)


def test_a_baseline_whose_shaft_and_tones_agree_outranks_one_that_is_less_alike():
    orders = np.array([1, 2, 3, 5, 8, 13, 21])
    own = baseline_of(measured(Speed(17.0, 3), *17 * orders))
    other = baseline_of(measured(Speed(24.0, 3), 111, 233))
    now = measured(Speed(20.0, 3), *20 * orders, 111, 233)
    assert nearest_change([other, own], now, POLICY).baseline is own
