"""A machine runs up and down in a hall where others go on running."""

import numpy as np
import pytest

from judder.core.features.observation import Frame, Pool
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.baseline.curve import nearest_change
from judder.edge.analysis.baseline.learning import Learner, Step
from judder.edge.analysis.duty import Measurement
from judder.edge.analysis.policy import POLICY
from judder.edge.analysis.readings import Controller
from tests.machines import RATE_HZ
from tests.rig import Rig
from tests.sounds import FIXED_HZ, held, path, rumble, shaft, tones


def running(hz):
    """Its noise and its tones follow the speed, in dB for dB."""
    return rumble(hz / 47) + hz / 47 * shaft(hz, 0.02, (1, 2, 3, 4, 5, 6, 11, 17))


@pytest.mark.parametrize(("seconds", "alarms"), [(40, 0), (90, 1)])
def test_a_stop_that_lingers_is_no_loose_sensor_for_a_minute(seconds, alarms):
    gains = 10 ** (path((0, 0), (76, 0), (90, -14), (90 + seconds, -14)) / 20)
    rig = Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, learn_s=30)
    rig.controller = Controller(2820.0)
    rig.feed(gains * running(held(90 + seconds, 47)))
    assert len(rig.events) == alarms and not rig.story()


def test_a_coast_down_is_not_judged_for_being_louder_than_a_slow_state():
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=60)
    rig.feed(running(path((0, 47), (30, 47), (36, 24), (70, 24), (76, 47), (100, 47))))
    readings = rig.feed(running(path((0, 47), (10, 20))))
    assert not any(reading.verdict.frames for reading in readings if not reading.steady)


def test_a_neighbours_harmonics_are_not_the_machines_at_a_speed_that_it_never_has():
    rig = Rig(rate_hz=RATE_HZ, rpm={"min": 2700, "max": 3300}, learn_s=None)
    rig.feed(running(path((0, 47), (30, 47), (36, 0))))
    rig.feed(0.6 * running(held(4, 30)))
    hall = 0.65 * running(held(40, 30)) + shaft(held(40, 52.3), 0.004)
    assert {reading.op_state for reading in rig.feed(hall)[-14:]} == {"stopped"}


def test_the_ends_of_stops_do_not_add_up_to_a_state():
    rig, notices = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=40), []
    rig.feed(running(held(50, 47)))
    for _ in range(6):
        still = np.random.default_rng(0).normal(0, 1e-4, 6 * RATE_HZ)
        readings = rig.feed(np.concatenate([running(held(12, 38)), still]))
        notices += [notice for reading in readings for notice in reading.notices]
    assert not any("new operating state" in notice for notice in notices)


def test_a_stop_in_a_loud_hall_does_not_make_a_slow_shaft_of_the_next_start():
    def sound(seconds, gain):
        return rumble(held(seconds, gain)) + tones(seconds, 0.02, 5, *FIXED_HZ)

    rig = Rig(rate_hz=RATE_HZ, rpm={"topic": "rpm"}, limits={"zones": [9, 19, 29]})
    velocities = []
    for rpm, seconds, gain in ((1500.0, 20, 1), (0.0, 80, 0.4), (450.0, 6, 0.7)):
        rig.controller = Controller(rpm)
        velocities.append(rig.feed(sound(seconds, gain))[-1].levels.vel_rms_mm_s)
    assert velocities == pytest.approx([velocities[0]] * 3, rel=0.1)


@pytest.mark.parametrize(("own_g", "state"), [(0.0, "stopped"), (0.02, "steady")])
def test_tones_that_have_gone_are_a_stop_and_tones_that_have_moved_are_not(own_g, state):
    hall = tones(80, 0.02, 100, 173, 731) + rumble(path((0, 1), (40, 1), (46, 0.6), (80, 0.6)))
    own = shaft(path((0, 47), (40, 47), (46, 35), (80, 35)), 1, range(1, 12))
    own *= path((0, 0.02), (40, 0.02), (46, own_g), (80, own_g))
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    assert {reading.op_state for reading in rig.feed(hall + own)[-6:]} == {state}


def test_a_neighbours_comb_is_no_half_speed_though_some_of_its_lines_fit():
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    rig.feed(running(path((0, 47), (30, 47), (34, 20))))
    other = shaft(held(40, 27), 0.006, (1, 2, 3, 4, 7, 8, 9, 13))
    other += tones(40, 0.006, 62, 93, 141, 341, 467)
    readings = rig.feed(rumble(held(40, 0.25)) + other)
    assert {reading.op_state for reading in readings[-12:]} == {"stopped"}


def test_a_neighbour_that_turns_at_the_machines_speed_is_no_loose_mount():
    rig = Rig(rate_hz=RATE_HZ, rpm=2820, learn_s=None)
    rig.feed(rumble(held(30, 0.5)) + shaft(held(30, 47), 0.03))
    other = rumble(held(30, 0.1)) + shaft(held(30, 47), 0.03, (2, 4, 5))
    assert rig.feed(other)[-1].op_state == "stopped" and not rig.events


@pytest.mark.parametrize(
    ("own", "beside", "hiss"),
    [
        ([(30, 1), (44, 0.05), (45, 0)], [], [(47, 1), (47.9, 1), (48, 1.7)]),
        ([(30, 1), (30.1, 0)], [(30, 1), (30.1, 0), (50, 0), (50.1, 1)], []),
    ],
    ids=["a coast-down that ends in a bump", "a neighbour that starts during a stop"],
)
def test_a_stop_is_no_loose_mount_though_the_low_bands_and_tones_are_the_halls(own, beside, hiss):
    def gains(corners):
        return path((0, 1), *corners, (130, corners[-1][1] if corners else 1))

    samples = np.diff(rumble(3 * gains(own)), prepend=0)
    samples += gains(beside) * tones(130, 0.004, *FIXED_HZ)
    samples += gains(hiss) * np.random.default_rng(1).normal(0, 0.01, len(samples))
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    assert rig.feed(samples)[-1].op_state == "stopped" and not rig.events


def test_the_slowest_first_run_up_is_not_learned():
    gains = 10 ** (path((0, -4.5), (30, 0), (60, 0)) / 20)
    rig = Rig(rate_hz=RATE_HZ, rpm=None, learn_s=None)
    readings = rig.feed(rumble(gains) + tones(60, 0.01, *FIXED_HZ))
    [first] = [reading for reading in readings if reading.first_baseline]
    assert 30 < first.t_s < 50


def test_a_neighbour_whose_speed_was_followed_for_a_moment_leaves_no_baseline():
    def heard(hz, gain, tracked, starting=False):
        frame = Frame(gain * running(held(2, hz)), RATE_HZ)
        now = Measurement(Pool([frame]).observe(Speed(hz, 3)), 60 * hz, None, tracked)
        change = nearest_change(learner.in_force, now, POLICY)
        learner.learn(now, Step(frame.bands_db, 2, 2, False, None, starting), change, None)
        return len(learner.in_force)

    learner = Learner(86_400, POLICY)
    assert [heard(40, 1, False) for _ in range(8)][-1] == 1
    assert heard(46, 0.45, True) == heard(36, 1, True, starting=True) == 1
    assert heard(43, 1, True) == 2


def test_a_first_start_that_is_barely_louder_than_the_hall_is_a_start():
    hz, own = path((0, 0), (20, 0), (40, 47), (60, 47)), path((0, 0), (20, 0), (40, 1), (60, 1))
    hall = rumble(10 ** (2.4 * own / 20)) + tones(60, 0.01, 731)
    rig = Rig(rate_hz=RATE_HZ, rpm=2820, learn_s=None)
    readings = rig.feed(hall + own * shaft(hz, 0.02, range(2, 7)))
    assert readings[-1].steady and not rig.events
