"""Each output's place in the outbox."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from judder.edge.store import Store
from judder.edge.store.schema import MIGRATIONS
from tests.readings import store_alarm


def pending(store, output):
    return [number for number, _ in store.outbox.cursor(output).pending()]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sets(st.integers(1, 8)), st.booleans())))
def test_an_event_is_pending_until_that_output_has_delivered_it(steps):
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder), "plant") as store:
        store.db.run("PRAGMA synchronous = OFF")
        store.outbox.register(["a", "b"])
        expected, count = {"a": set(), "b": set()}, 0
        for output, numbers, add in steps:
            if add:
                store_alarm(store)
                count += 1
                expected = {name: owed | {count} for name, owed in expected.items()}
            store.outbox.cursor(output).delivered([n for n in numbers if n <= count])
            expected[output] -= numbers
            for name, owed in expected.items():
                assert pending(store, name) == sorted(owed)
                assert store.outbox.cursor(name).count() == len(owed)


def test_a_new_output_gets_no_old_news_but_what_one_of_its_kind_has_left(plant):
    with plant.store() as store:
        store.outbox.register(["notify mistyped"])
        for _ in range(3):
            store_alarm(store)
        store.outbox.cursor("log").delivered([1, 2])
        store.outbox.cursor("notify mistyped").delivered([1])
        store.outbox.register([])
        store.outbox.register(["notify mended", "modbus"])
        assert (pending(store, "notify mended"), pending(store, "modbus")) == ([2, 3], [3])
        store.outbox.register(["notify mended", "notify another"])
        assert pending(store, "notify another") == [3]


def test_pending_events_and_seq_carry_on_from_the_first_schema(plant, tmp_path):
    with Store(tmp_path / "sample", "plant") as sample:
        [event] = sample.outbox.of_alarm(store_alarm(sample))
    (plant.folder / "state").mkdir()
    with closing(sqlite3.connect(plant.folder / "state/judder.db")) as old, old:
        old.executescript(f"{MIGRATIONS[0]}; PRAGMA user_version = 1")
        for seq, unsent in enumerate([0, 1, 0, 1, 0], 1):
            text = event.model_copy(update={"seq": seq}).model_dump_json()
            old.execute(
                "INSERT INTO events VALUES (NULL, 'pump', ?, 'a', ?, ?)", (seq, unsent, text)
            )
        old.execute("DELETE FROM events WHERE seq = 5")
        old.execute("INSERT INTO sequences VALUES ('pump', 5)")
        old.execute("UPDATE meta SET value = 3 WHERE key = 'announced'")
    with plant.store() as store:
        assert store.outbox.of_alarm(store_alarm(store))[0].seq == 6
        assert (pending(store, "mqtt"), pending(store, "log")) == ([2, 4, 6], [4, 6])
