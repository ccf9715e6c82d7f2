"""Short forms of the fault run and the soak."""

from benchmarks.faults import fault_run
from benchmarks.soak import soak
from benchmarks.witnesses import judge, judge_inbox
from tests.plant import Plant


def missed(figures):
    return [figure for figure in figures if not figure.met]


def test_no_alarm_is_lost_or_raised_twice_under_faults(tmp_path):
    assert not missed(fault_run(tmp_path, count=7, seed=3))


def test_the_judge_sees_what_it_is_there_to_see():
    same = {"machine": "m", "kind": "machine", "event": "raised", "active": True}
    events = [same | {"id": str(i), "alarm_id": str(i), "seq": i + 1} for i in range(3)]
    assert len(missed(judge(events, [events[2], events[0]]))) == 4
    told = ["plant: m plan: ball\nSee `judder report 0`", "2 alarm events;\nm cleared: ball (1)"]
    assert judge_inbox("mail", events, told).measured == 2


def test_memory_is_flat_and_the_disk_bounded(tmp_path):
    assert not missed(soak(tmp_path, cycles=4, idle_minutes=0, quota_mb=1.5, channels=2))
    with Plant(tmp_path).store() as store:
        newest, *_, oldest = (
            store.captures.of(r.machine, r.alarm_id) for r in store.alarms.recent()
        )
        assert newest and not oldest and store.used_bytes() < 1.5e6
