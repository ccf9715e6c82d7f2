"""The machines that a state folder knows by name: renaming one, and retiring one."""

from collections.abc import Collection
from shlex import quote

from judder.core.errors import JudderError
from judder.edge.alarms.alarm import AlarmEvent, Event
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.captures import baseline_owner
from judder.edge.store.database import Database
from judder.edge.store.journal import new_event_id

_NAMES_IN_JSON = {
    "events": ("message", "$.machine"),
    "alarms": ("record", "$.machine"),
    "notices": ("message", "$.machine"),
    "states": ("status", "$.state.machine"),
}


def unconfigured(store: Store, configured: Collection[str]) -> list[str]:
    """A sentence, with its remedies, on each machine that the config lacks."""
    sql = (
        "SELECT machine FROM baselines EXCEPT SELECT machine FROM retired "
        "UNION SELECT machine FROM states UNION SELECT machine FROM alarms WHERE active"
    )
    sentences = []
    for name in (row[0] for row in store.db.run(sql) if row[0] not in configured):
        successors = [new for new in configured if not _overlap(store.db, name, new)]
        new = quote(successors[0]) if len(successors) == 1 else "NEW_NAME"
        count = len(store.alarms.open(name))
        alarms = f", with {count} open alarm{'s' * (count > 1)}" if count else ""
        sentences.append(
            f"the state folder holds the machine {name}{alarms}, but the config does not; if it "
            f"has a new name, stop judder and run `judder rename {quote(name)} {new}` to keep its "
            f"baselines and alarms; if it is gone, run `judder retire {quote(name)}`"
        )
    return sentences


def retire(store: Store, name: str) -> int:
    """Clear its alarms, and keep its history. Returns how many were open."""
    with store.db.transaction():
        _require(store.db, name)
        records = store.alarms.open(name)
        for record in records:
            event = AlarmEvent(Event.CLEARED, record.alarm, record.t_s, reason="it was retired")
            store.alarms.record(name, event, new_event_id(), now_ms())
        store.db.run("DELETE FROM states WHERE machine = ?", name)
        store.db.run("REPLACE INTO retired VALUES (?)", name)
        store.db.revise()
    return len(records)


def rename(store: Store, old: str, new: str, force: bool = False) -> None:
    """Move all that is kept of a machine, and join it to what was kept under its new name."""
    db = store.db
    with db.transaction():
        _require(db, old)
        if old == new:
            raise JudderError(f"{old} has that name already; give its new one")
        if _overlap(db, old, new) and not force:
            raise JudderError(
                f"{old} and {new} were watched at the same time, so they seem to be two machines; "
                "check the names, or add --force to join their histories"
            )
        carried = store.alarms.open(old)
        # What was learned under the new name may have taken a fault for normal.
        learned = db.value("SELECT 1 FROM captures WHERE machine = ? AND role = 'baseline'", old)
        if _holds(db, new):
            _give_way(store, *((new, old) if learned or carried else (old, new)))
        _join_sequences(db, old, new)
        for table, (column, path) in _NAMES_IN_JSON.items():
            sql = f"UPDATE {table} SET {column} = json_set({column}, '{path}', ?)"
            db.run(f"{sql} WHERE machine = ? AND json_valid({column})", new, old)
        for table in _tables(db):
            db.run(f"UPDATE OR REPLACE {table} SET machine = ? WHERE machine = ?", new, old)
        for record in reversed(carried):  # for those who listen to the new name alone
            renamed = store.alarms.get(record.alarm_id)
            store.alarms.change(renamed, Event.UPDATED, now_ms(), f"the machine was called {old}")


def _tables(db: Database) -> list[str]:
    sql = (
        "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c "
        "WHERE t.type = 'table' AND c.name = 'machine'"
    )
    return [row[0] for row in db.run(sql)]


def _holds(db: Database, name: str) -> bool:
    return any(db.value(f"SELECT 1 FROM {t} WHERE machine = ? LIMIT 1", name) for t in _tables(db))


def _require(db: Database, name: str) -> None:
    if not (name and _holds(db, name)):
        known = " or ".join(row[0] for row in db.run("SELECT machine FROM states"))
        remedy = f"use {known}" if known else "check state_dir"
        raise JudderError(f"the state folder holds no machine called {name!r}; {remedy}")


def _overlap(db: Database, old: str, new: str) -> bool:
    """Whether something was recorded of `new` before the last that was of `old`."""
    times = (
        "SELECT ts FROM captures WHERE machine = ?1 UNION SELECT ts FROM lessons WHERE machine = ?1"
    )
    state = (
        "SELECT json_extract(status, '$.state.ts') FROM states "
        "WHERE machine = ?1 AND json_valid(status)"
    )
    first = db.value(f"SELECT min(ts) FROM ({times} UNION {state})", new)
    last = db.value(f"SELECT max(ts) FROM ({times} UNION {state})", old)
    return first is not None and last is not None and first <= last


def _give_way(store: Store, machine: str, other: str) -> None:
    """Put a machine's baselines out of use for the other's, as an undone relearn would."""
    db = store.db
    db.run(
        "UPDATE lessons SET generation = ? WHERE machine = ? AND generation = ?",
        store.lessons.generation(other),
        machine,
        store.lessons.generation(machine),
    )
    db.run(
        "UPDATE lessons SET state = 'undone', key = '' WHERE machine = ? AND (origin IN "
        "('relearn', 'confirm') "
        "OR key IN (SELECT key FROM lessons WHERE machine = ? AND key != ''))",
        machine,
        other,
    )
    aside = store.lessons.add(machine, "relearn", "undone", note=f"learned as {machine}")
    db.run(
        "UPDATE baselines SET generation = ? WHERE machine = ? AND generation = 0", aside, machine
    )
    sql = "UPDATE captures SET owner = ? WHERE machine = ? AND owner = ?"
    db.run(sql, baseline_owner(aside), machine, baseline_owner(0))


def _join_sequences(db: Database, old: str, new: str) -> None:
    """Events under the new name follow the old ones, so that `seq` never goes back."""
    sql = "SELECT coalesce(max(seq), 0) FROM sequences WHERE machine = ?"
    before, since = db.value(sql, old), db.value(sql, new)
    db.run("UPDATE events SET seq = -seq - ? WHERE machine = ?", before, new)  # each stays unique
    db.run(
        "UPDATE events SET seq = -seq, "
        "message = iif(json_valid(message), json_set(message, '$.seq', -seq), message) "
        "WHERE machine = ?",
        new,
    )
    db.run("REPLACE INTO sequences VALUES (?, ?)", old, before + since)
