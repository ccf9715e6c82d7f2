"""A machine's history follows its name, or is retired."""

import pytest

from tests.plant import judder, machine, pump
from tests.readings import store_alarm

LEARN, FAULT, WELL = pump(24), pump(24, "outer_race", 1), pump(24, seed=2)


def rows_by_table(store, name):
    tables = [row[0] for row in store.db.run("SELECT name FROM sqlite_master WHERE type = 'table'")]
    rows = {
        table: [dict(row) for row in store.db.run(f"SELECT * FROM {table}")] for table in tables
    }
    counts = {table: sum(row.get("machine") == name for row in rows[table]) for table in tables}
    return {table: count for table, count in counts.items() if count}


@pytest.mark.parametrize("ran_under_the_new_name", [False, True])
def test_a_renamed_machine_keeps_its_baseline_its_alarm_and_its_seq(plant, ran_under_the_new_name):
    raised = plant.replay(LEARN, FAULT).said("/alarm")[0]
    plant.judder("alarms", "label", raised["alarm_id"], "outer_race")
    plant.configure(machines={"feed pump": machine()})
    assert "with 1 open alarm" in (told := plant.judder("check"))
    assert "`judder rename pump 'feed pump'`" in told
    if ran_under_the_new_name:
        plant.judder("relearn")
        plant.replay(FAULT)  # and learns the fault as healthy
        assert "judder rename" in plant.said("/notice", trouble=True)[0]["text"]
        assert not plant.said("pump/alarm", event="cleared")
    with plant.store() as store:
        if ran_under_the_new_name:
            other = store_alarm(store, "feed pump")
        before = rows_by_table(store, "pump")

    plant.judder("rename", "pump", "feed pump")
    assert "warning" not in plant.judder("check") and "outer_race" in plant.judder("alarms")
    with plant.store() as store:
        after = rows_by_table(store, "feed pump")
        assert not rows_by_table(store, "pump")
        assert all(after[table] >= count for table, count in before.items())
        assert before.keys() >= {"baselines", "captures", "alarms", "lessons", "trends", "events"}
    plant.replay(FAULT)
    assert plant.said("feed pump/alarm", alarm_id=raised["alarm_id"], event="updated")
    assert not plant.said("/telemetry", condition="healthy") + plant.said(
        "/alarm", active=False, alarm_id=raised["alarm_id"]
    )
    plant.replay(WELL)
    assert plant.said("feed pump/alarm", alarm_id=raised["alarm_id"], event="cleared")
    with plant.store() as store:
        events = [event for _, event in store.outbox.newest(-1)]
    assert [(e.machine, e.seq) for e in events] == [
        ("feed pump", i + 1) for i in range(len(events))
    ]
    assert not ran_under_the_new_name or other in {event.alarm_id for event in events}


def test_a_name_that_had_learned_nothing_displaces_no_baseline(plant):
    plant.replay(LEARN[:, :20_000]).configure(machines={"fan": machine()}).replay(LEARN)
    plant.judder("rename", "pump", "fan")
    assert plant.replay(FAULT).said("fan/alarm", event="raised", diagnosis="outer_race")


def test_a_rename_that_could_do_harm_is_refused(plant, sensor):
    plant.configure(machines={"pump": machine(), "fan": machine()}).replay(LEARN)
    for names, cause in [
        (("pump", "fan"), "two machines"),
        (("fan", "pump"), "two machines"),
        (("pupm", "feed"), "use fan or pump"),
        (("pump", "a/b"), "MQTT topic"),
    ]:
        code, _, err = judder("rename", *names, "-c", plant.path)
        assert code == 1 and cause in err
    with plant.configure(sources={"s": sensor.source}).running():
        assert "stop it" in judder("rename", "pump", "feed", "-c", plant.path)[2]


def test_a_machine_that_leaves_the_config_keeps_its_alarm_until_it_is_retired(plant, sensor):
    with plant.store() as store:
        store_alarm(store, "scrapped")
        store.baselines.save("scrapped", 0, b"kept")
    with plant.running():
        assert "judder retire scrapped" in plant.wait("/notice", trouble=True)["text"]
        assert not plant.said("/alarm", event="cleared")
        assert "remove it" in judder("retire", "pump", "-c", plant.path)[2]
        plant.judder("retire", "scrapped")
        assert "retired" in plant.wait("scrapped/alarm", event="cleared")["note"]
    assert "scrapped" not in plant.judder("check", "--seconds", 0)
