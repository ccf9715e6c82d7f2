from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.findings import Line
from judder.edge.config.machine import AlarmConfig
from judder.edge.instrument import Health, Status
from tests.readings import reading

CONFIG = AlarmConfig(raise_after=4, clear_after=6)
# One letter a frame.
VERDICTS = {
    ".": {"condition": "healthy", "diagnosis": "healthy"},
    "l": {"condition": "learning", "op_state": "unlearned"},
    "_": {"condition": "unavailable", "op_state": "stopped"},
    "w": {"condition": "warning"},
    "A": {"condition": "alarm"},
    "o": {"condition": "warning", "diagnosis": "outer_race"},
    "i": {"condition": "warning", "diagnosis": "inner_race"},
    "O": {"condition": "alarm", "diagnosis": "outer_race"},
    "U": {"condition": "alarm", "diagnosis": "unbalance"},
    **{
        str(n): {
            "condition": "alarm",
            "diagnosis": "ball",
            "finding": {"sizes_db": {"2xBSF": 3.0 * n}},
        }
        for n in range(8)
    },
    **{
        shaft[0]: {
            "condition": "warning",
            "diagnosis": "bearing",
            "finding": {"component": shaft, "located": True, "line": Line("", 160, 6.5, 12, 11)},
        }
        for shaft in ("motor", "fan")
    },
    **{
        letter: {
            "condition": "warning",
            "diagnosis": name,
            "finding": {"line": Line("", 107, 3.58, height_db, 9, (1500, 3000))},
        }
        for letter, name, height_db in (
            ("R", "outer_race", 17),
            ("b", "ball", 8),
            ("B", "ball", 16),
        )
    },
    "x": {"condition": "unavailable", "instrument": Health(Status.FAILURE, "flat line")},
    "c": {"condition": "unavailable", "instrument": Health(Status.OUT_OF_SPEC, "clipping")},
}


def play(*points, step_s=2.0, tracker=None):
    tracker = tracker or AlarmTracker(CONFIG)
    return [
        event
        for k, letters in enumerate(zip(*points, strict=True))
        for event in tracker.observe(
            [reading(f"p{i}", (k + 1) * step_s, **VERDICTS[c]) for i, c in enumerate(letters)]
        )
    ]


def story(events):
    return [f"{e.event} {e.alarm.severity} {e.alarm.diagnosis}" for e in events]


def test_persistence_then_hysteresis():
    events = play("..oooo.....o......")
    assert story(events) == ["raised warning outer_race", "cleared warning outer_race"]
    assert [e.t_s for e in events] == [12, 36]
    assert events[0].alarm.alarm_id == events[1].alarm.alarm_id


def test_the_daemon_hurries_only_while_an_alarm_may_come_or_worsen():
    for letters, hurries in {"....": False, "...w": True, "wwww": True, "AAAA": False}.items():
        play(letters, tracker=(tracker := AlarmTracker(CONFIG)))
        assert tracker.imminent == hurries


def test_scattered_verdicts_never_add_up_but_an_intermittent_fault_does():
    assert not play("A.." * 200)
    assert not play(("A" + "_" * 3600) * 6)
    assert len(play("ww." * 50)) == 1
    assert len(play(("w" + "_" * 100) * 4)) == 1, "a machine that runs in bursts"
    assert len(play("wwww", step_s=86400)) == 1, "daily snapshots"


def test_a_stop_or_a_failed_sensor_clears_nothing_and_learning_does():
    assert story(play("AAAA" + "_" * 50)) == ["raised alarm unknown"]
    events = play("AAAA" + "x" * 50, "." * 54)
    assert [(e.event, e.alarm.kind) for e in events] == [
        ("raised", "machine"),
        ("raised", "instrument"),
    ]
    assert play("AAAA" + "l" * 6)[-1].event == "cleared"


def test_an_unlearned_speed_does_not_clear_a_departure_from_the_baseline():
    alarm = play("AAAA")[0].alarm
    alarm = replace(alarm, finding=replace(alarm.finding, basis="own"))
    tracker = AlarmTracker(CONFIG, [alarm])
    assert not play("l" * 50, tracker=tracker)
    assert story(play("." * 6, tracker=tracker)) == ["cleared alarm unknown"]


def test_scattered_verdicts_of_two_points_do_not_add_up():
    assert not play("w..w..w..w..", ".w..w..w..w.")


def test_a_name_beats_unknown_and_is_never_given_up_for_it():
    assert story(play("wwow" + "w" * 50)) == ["raised warning outer_race"]
    assert story(play("wwww" + "oww" * 4)) == [
        "raised warning unknown",
        "updated warning outer_race",
    ]


def test_an_alarm_moves_to_another_component_only_once_that_persists_and_then_says_so():
    events = play("mmmf" + "mfmffm" + "ffff")
    assert [(e.event, e.alarm.component) for e in events] == [
        ("raised", "motor"),
        ("updated", "fan"),
    ]
    assert (events[1].t_s, events[1].reason) == (28, "it was put at motor")


def test_a_name_stands_against_one_whose_lines_are_far_fainter():
    assert story(play("RRRR" + "b" * 20)) == ["raised warning outer_race"]
    assert story(play("RRRR" + "B" * 20))[-1] == "updated warning ball"


def test_names_do_not_flap():
    assert len(play("oooo" + "iio" * 100)) == 1
    assert len(play("ooooiiiii" * 100)) == 2


def test_only_lasting_worsening_is_announced():
    assert len(play("oooo" + "Ooo" * 30)) == 1
    events = play("ooooOOOO" + "o" * 50)
    assert story(events) == ["raised warning outer_race", "updated alarm outer_race"]
    assert events[1].worse


def test_instrument_alarms_are_per_point_and_name_no_fault():
    events = play("c.ccxxx" + "." * 10, "x" + "." * 16)
    assert story(events) == [
        "raised warning unknown",
        "updated alarm unknown",
        "cleared alarm unknown",
    ]
    assert {(e.alarm.kind, e.alarm.point) for e in events} == {("instrument", "p0")}


def test_a_lost_source_raises_once():
    tracker = AlarmTracker(CONFIG)
    assert story(tracker.blind("p0", 5, Health(Status.FAILURE, "unplugged"))) == [
        "raised alarm unknown"
    ]
    assert not tracker.blind("p0", 5, Health(Status.FAILURE, "unplugged"))
    assert not tracker.machine_alarms
    assert story(tracker.keep_points(["p1"], 5)) == ["cleared alarm unknown"]


@given(st.lists(st.text(".l_wAoiOxc", max_size=8).map(lambda s: s * 4), max_size=12))
def test_restarts_never_raise_an_open_alarm_again(runs):
    tracker, open_kinds = AlarmTracker(CONFIG), {}
    for letters in runs:
        tracker = AlarmTracker(CONFIG, tracker.open_alarms, tracker.dump())
        for event in play(letters, tracker=tracker):
            alarm_id = event.alarm.alarm_id
            kind = event.alarm.kind
            assert open_kinds.get(kind) == (None if event.event == "raised" else alarm_id)
            open_kinds[kind] = None if event.event == "cleared" else alarm_id


def test_it_speaks_again_at_each_doubling_and_its_evidence_stays_current():
    tracker = AlarmTracker(CONFIG)
    events = play("".join(size * 5 for size in "0123456543"), tracker=tracker)
    assert [e.alarm.finding.size_db for e in events] == [0, 6, 12, 18]
    assert all(event.worse for event in events[1:])
    assert tracker.machine_alarms[0].finding.size_db == 9


def test_a_plain_fault_that_shows_now_and_then_adds_up():
    assert story(play("O....." * 4)) == ["raised alarm outer_race"]


def test_another_fault_is_another_alarm_and_each_clears_by_itself():
    assert story(play("OOOO" + "U" * 6)) == [
        "raised alarm outer_race",
        "raised alarm unbalance",
        "cleared alarm outer_race",
    ]


def test_votes_outlast_a_restart_and_damaged_ones_stop_nothing():
    tracker, events = AlarmTracker(CONFIG), []
    for _ in range(4):
        tracker = AlarmTracker(CONFIG, dumped=tracker.dump())
        events += play("w", tracker=tracker)
    assert story(events) == ["raised warning unknown"]
    assert AlarmTracker(CONFIG, tracker.open_alarms, b"\\xff{").open_alarms == tracker.open_alarms
