"""The state folder, and people's actions on it."""

import json
import math
import resource
from contextlib import contextmanager
from dataclasses import replace

import pytest

from judder.core.errors import JudderError
from judder.edge.actions import perform
from judder.edge.alarms.alarm import AlarmEvent, Event
from judder.edge.analysis.readings import Condition
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.outputs import Outputs
from judder.edge.messages import now_ms
from judder.edge.store import database, opening, trends
from tests.readings import reading, store_alarm

DAY_MS = 86_400_000


@pytest.fixture
def store(plant):
    with plant.store() as opened:
        yield opened


def tell(store, command, **fields):
    return perform(store, "pump", {"command": command, **fields}, "a test")


def change(store, alarm_id, event, worse=False):
    alarm = store.alarms.get(alarm_id).alarm
    alarm = replace(alarm, severity=Condition.ALARM) if worse else alarm
    store.alarms.record("pump", AlarmEvent(event, alarm, 9.0, worse), "", now_ms())


def test_acknowledging_does_not_clear_and_getting_worse_alerts_again(store):
    alarm_id = store_alarm(store)
    tell(store, "acknowledge")
    tell(store, "acknowledge", alarm_id=alarm_id)
    tell(store, "shelve")
    assert store.alarms.open()[0].acknowledged
    change(store, alarm_id, Event.UPDATED, worse=True)
    events = store.outbox.of_alarm(alarm_id)
    assert [(e.seq, e.event, e.acknowledged, e.shelved_until_ms > 0) for e in events] == [
        (1, "raised", False, False),
        (2, "acknowledged", True, False),
        (3, "shelved", True, True),
        (4, "updated", False, False),
    ]
    assert len({event.id for event in events}) == 4


def test_an_infinite_score_does_not_spoil_the_record(store):
    record = store.alarms.get(store_alarm(store))
    store.alarms.save(replace(record, alarm=replace(record.alarm, anomaly_score=math.inf)))
    assert store.alarms.open()[0].alarm.anomaly_score == math.inf


def test_a_cleared_alarm_that_nobody_saw_still_awaits_acknowledgement(store):
    change(store, store_alarm(store), Event.CLEARED)
    assert store.alarms.needing_attention() and not store.alarms.open()
    tell(store, "acknowledge")
    assert not store.alarms.needing_attention()


def test_a_shelf_covers_an_alarm_that_comes_back_and_then_expires(store):
    first = store_alarm(store)
    tell(store, "shelve", hours=1)
    change(store, first, Event.CLEARED)
    second = store_alarm(store, ts=now_ms())
    assert not store.alarms.expire_shelves(now_ms())
    assert store.alarms.expire_shelves(now_ms() + 3_600_001)
    raised, woken = store.outbox.of_alarm(second)
    assert raised.shelved_until_ms > 0 == woken.shelved_until_ms


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"command": "label"}, "label: missing"),
        ({"command": "label", "label": "Unknown"}, "name the fault"),
        ({"command": "label", "label": "a\x1b[2J"}, "control character"),
        ({"command": "label", "label": "\ud800"}, "label: "),
        ({"command": "label", "label": "x", "alarm_id": "' OR 1 --"}, "no alarm is called"),
        ({"command": "capture", "label": "x", "seconds": 1e9}, "seconds: "),
        ({"command": "undo"}, "no such label"),
        ({"command": "resend", "from_seq": 9}, "no stored event"),
        ({"command": "shelve", "hour": 1}, "hour: unknown key"),
    ],
)
def test_a_refused_action_changes_nothing(store, request_, cause):
    store_alarm(store)
    with pytest.raises(JudderError, match=cause):
        perform(store, "pump", request_, "a test")
    assert store.db.revision == 0 and not store.lessons.of("pump")


def test_a_command_reaches_only_its_own_machines_alarms(store):
    with pytest.raises(JudderError, match="fan's"):
        tell(store, "acknowledge", alarm_id=store_alarm(store, "fan"))


def test_making_room_spares_what_is_labelled_open_or_undelivered(store):
    labelled, plain, still_open, undelivered = ids = [store_alarm(store) for _ in range(4)]
    for alarm_id in ids:
        store.captures.add("pump", "during", alarm_id, [[reading()]], 0)
    tell(store, "label", alarm_id=labelled, label="pitting")
    for alarm_id in (labelled, plain):
        change(store, alarm_id, Event.CLEARED)
    for output in ("log", "mqtt"):
        store.outbox.cursor(output).delivered([number for number, _ in store.outbox.newest(-1)])
    change(store, undelivered, Event.CLEARED)

    assert store.captures.make_room(1e9) > 0
    store.alarms.thin(keep=0)
    assert {r.alarm_id for r in store.alarms.recent()} == {labelled, still_open, undelivered}
    assert [bool(store.captures.of("pump", one)) for one in ids] == [True, False, True, True]
    assert len(list((store.folder / "captures").iterdir())) == 3
    assert store.outbox.of_alarm(store_alarm(store))[0].seq == 9


def test_trends_are_thinned_and_a_clock_jump_erases_nothing(store, monkeypatch):
    monkeypatch.setitem(trends.KEPT_STEPS, 10, 50)
    start = 20_000 * DAY_MS
    for hour in range(24 * 120):
        store.trends.add("pump", reading(), start + hour * 3_600_000)
    store.trends.add("pump", reading(), start + 9000 * DAY_MS)
    store.trends.flush()
    store.trends.thin(days=3650)
    counts = dict(store.db.run("SELECT step_s, count(*) FROM trends GROUP BY step_s"))
    assert counts == {**trends.KEPT_STEPS, trends.DAY_S: 121}
    end = start + 120 * DAY_MS
    year = store.trends.read(end - 365 * DAY_MS, end)["pump", "de"]
    assert (year.step_s, len(year.ts)) == (trends.DAY_S, 120)
    assert year.values["acc_rms_g"] == pytest.approx(0.7)
    assert len(store.trends.read(end - 30 * DAY_MS, end)["pump", "de"].ts) == 720


@contextmanager
def files_no_larger_than(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_alarms_are_stored_in_the_reserve_when_no_file_can_grow(store):
    store.db.reserve()
    sizes = {path: path.stat().st_size for path in store.folder.iterdir()}
    for _ in range(500):
        store_alarm(store)
    assert {path: path.stat().st_size for path in store.folder.iterdir()} == sizes


def test_an_alarm_that_the_disk_refuses_is_held_and_stored_later(store):
    alarm = replace(store.alarms.get(store_alarm(store)).alarm, alarm_id="new")
    lines = []
    disk = Disk(store.db)
    announcer = Announcer(store, disk, Outputs(store.outbox, disk, "judder", lines.append))
    announcer.flush()
    with files_no_larger_than(0):
        announcer.alarm("pump", AlarmEvent(Event.RAISED, alarm, 2.0), 5)
    assert announcer.unstored == 1 and "state_dir" in disk.trouble
    announcer.flush()
    _, held, stored = (json.loads(line)["payload"] for line in lines)
    assert (held["seq"], stored["seq"], held["id"]) == (0, 2, stored["id"])


def test_an_old_store_is_migrated_and_a_newer_or_damaged_one_is_refused(plant, monkeypatch):
    with plant.store() as store:
        alarm_id = store_alarm(store)
    with monkeypatch.context() as patch:
        later = (*opening.MIGRATIONS, "ALTER TABLE meta ADD COLUMN extra")
        patch.setattr(opening, "MIGRATIONS", later)
        with plant.store() as store:
            assert store.alarms.get(alarm_id) and store.db.run("SELECT extra FROM meta")
    with pytest.raises(JudderError, match="newer judder"):
        plant.store()
    plant.folder.joinpath("state").rename(plant.folder / "old")
    plant.folder.joinpath("state").mkdir()
    (store.folder / database.DATABASE_FILE).write_bytes(b"rubbish" * 1000)
    with pytest.raises(JudderError, match="damaged"):
        plant.store()
