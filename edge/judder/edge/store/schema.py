"""The tables. To change them, append a migration; a database's version counts those applied.

All SQL must run on SQLite 3.34, which RHEL 9 has: no RETURNING, DROP COLUMN, STRICT, `->>` or
maths functions, and every ON CONFLICT names its columns. A migration is split at each semicolon.
"""

MIGRATIONS: tuple[str, ...] = (
    """
    CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
    INSERT INTO meta VALUES ('uid', lower(hex(randomblob(4)))), ('revision', 0), ('announced', 0);
    CREATE TABLE reserve (space BLOB);

    CREATE TABLE alarms (
        alarm_id TEXT NOT NULL UNIQUE, machine TEXT NOT NULL, active INT NOT NULL,
        acknowledged INT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX alarms_by_machine ON alarms (machine);
    CREATE INDEX open_alarms ON alarms (machine) WHERE active;

    CREATE TABLE events (
        n INTEGER PRIMARY KEY AUTOINCREMENT, machine TEXT NOT NULL, seq INT NOT NULL,
        alarm_id TEXT NOT NULL, pending INT NOT NULL, message TEXT NOT NULL, UNIQUE (machine, seq));
    CREATE INDEX events_by_alarm ON events (alarm_id);
    CREATE INDEX outbox ON events (n) WHERE pending;
    CREATE TABLE sequences (machine TEXT PRIMARY KEY, seq INT NOT NULL) WITHOUT ROWID;

    CREATE TABLE lessons (
        id INTEGER PRIMARY KEY AUTOINCREMENT, ts INT NOT NULL, machine TEXT NOT NULL,
        origin TEXT NOT NULL, state TEXT NOT NULL, generation INT NOT NULL, label TEXT NOT NULL,
        note TEXT NOT NULL, seconds REAL NOT NULL, alarm_id TEXT NOT NULL, key TEXT NOT NULL);
    CREATE INDEX lessons_by_machine ON lessons (machine);

    CREATE TABLE captures (
        file TEXT NOT NULL UNIQUE, ts INT NOT NULL, machine TEXT NOT NULL, role TEXT NOT NULL,
        owner TEXT NOT NULL, points TEXT NOT NULL, rate_hz REAL NOT NULL, t_s REAL NOT NULL,
        duration_s REAL NOT NULL, rpm REAL, load REAL, teachable INT NOT NULL, bytes INT NOT NULL);
    CREATE INDEX captures_by_owner ON captures (owner, machine);

    CREATE TABLE baselines (
        machine TEXT NOT NULL, generation INT NOT NULL, dumped BLOB NOT NULL,
        PRIMARY KEY (machine, generation));

    CREATE TABLE trends (
        step_s INT, ts INT, machine TEXT, point TEXT, frames INT, acc_rms_g REAL,
        vel_rms_mm_s REAL, kurtosis REAL, anomaly_score REAL, rpm REAL, acc_peak_g REAL,
        vel_max_mm_s REAL, PRIMARY KEY (step_s, ts, machine, point)) WITHOUT ROWID;

    CREATE TABLE states (machine TEXT PRIMARY KEY, status TEXT NOT NULL);
    CREATE TABLE notices (n INTEGER PRIMARY KEY, machine TEXT NOT NULL, message TEXT NOT NULL)
    """,
    """
    CREATE TABLE cursors (output TEXT PRIMARY KEY, n INT NOT NULL) WITHOUT ROWID;
    CREATE TABLE retries (output TEXT, n INT, PRIMARY KEY (output, n)) WITHOUT ROWID;
    INSERT INTO cursors SELECT 'log', value FROM meta WHERE key = 'announced';
    INSERT INTO cursors SELECT 'mqtt', coalesce(max(n), 0) FROM events;
    INSERT INTO retries SELECT 'mqtt', n FROM events WHERE pending;
    DELETE FROM meta WHERE key = 'announced';

    ALTER TABLE events RENAME TO old_events;
    CREATE TABLE events (
        n INTEGER PRIMARY KEY AUTOINCREMENT, machine TEXT NOT NULL, seq INT NOT NULL,
        alarm_id TEXT NOT NULL, message TEXT NOT NULL, UNIQUE (machine, seq));
    UPDATE sqlite_sequence SET name = 'events' WHERE name = 'old_events';
    INSERT INTO events SELECT n, machine, seq, alarm_id, message FROM old_events;
    DROP TABLE old_events;
    CREATE INDEX events_by_alarm ON events (alarm_id);
    CREATE VIEW undelivered AS
        SELECT output, n, alarm_id FROM retries JOIN events USING (n)
        WHERE output IN (SELECT output FROM cursors) UNION ALL
        SELECT output, events.n, alarm_id FROM cursors JOIN events ON events.n > cursors.n;
    CREATE TABLE retired (machine TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE registers (
        address INTEGER PRIMARY KEY, machine TEXT NOT NULL, point TEXT NOT NULL,
        UNIQUE (machine, point));

    CREATE TABLE indicator_names (n INTEGER PRIMARY KEY, component TEXT, name TEXT);
    CREATE TABLE indicators (
        machine TEXT, point TEXT, step_s INT, ts INT, cells BLOB NOT NULL,
        UNIQUE (machine, point, step_s, ts));
    CREATE TABLE spectra (
        machine TEXT, point TEXT, kind TEXT, ts INT, step_s INT, rpm REAL, line_hz REAL,
        top_db REAL, levels BLOB NOT NULL);
    CREATE INDEX spectra_by_point ON spectra (machine, point, kind, ts, step_s);

    CREATE TABLE receipts (
        source TEXT, place TEXT, name BLOB, digest TEXT, size INT, made_ns INT, came_ns INT,
        PRIMARY KEY (source, name)) WITHOUT ROWID;
    CREATE TABLE votes (machine TEXT PRIMARY KEY, ts INT NOT NULL, dumped BLOB NOT NULL);
    ALTER TABLE lessons ADD COLUMN diagnosis TEXT NOT NULL DEFAULT '';
    ALTER TABLE captures ADD COLUMN diagnosis TEXT NOT NULL DEFAULT '';
    ALTER TABLE captures ADD COLUMN scales TEXT NOT NULL DEFAULT '{}';
    UPDATE events SET message = json_set(message,
        '$.component', json_extract(message, '$.point'),
        '$.priority', iif(json_extract(message, '$.severity') = 'alarm', 'plan', 'watch'))
    WHERE json_valid(message);
    UPDATE alarms SET record = json_set(record,
        '$.alarm.component', json_extract(record, '$.alarm.point'),
        '$.alarm.priority',
        iif(json_extract(record, '$.alarm.severity') = 'alarm', 'plan', 'watch'))
    WHERE json_valid(record);
    UPDATE alarms SET record = json_set(record, '$.alarm.finding', json_object(
        'component', json_extract(record, '$.alarm.point'),
        'point', json_extract(record, '$.alarm.point'),
        'priority', json_extract(record, '$.alarm.priority'),
        'basis', iif(json_extract(record, '$.alarm.anomaly_score') > 1, 'own', 'none'),
        iif(json_extract(record, '$.alarm.diagnosis') IN ('unknown', 'outer_race', 'inner_race',
            'ball', 'cage', 'unbalance', 'misalignment', 'looseness'), 'fault', 'label'),
        json_extract(record, '$.alarm.diagnosis')))
    WHERE CASE WHEN json_valid(record) THEN json_extract(record, '$.alarm.kind') END = 'machine';
    CREATE TABLE fleet_alarms (
        site TEXT, alarm_id TEXT, raised_ms INT, cleared_ms INT, job TEXT, UNIQUE (site, alarm_id));
    ALTER TABLE lessons ADD COLUMN undone_ms INT NOT NULL DEFAULT 0;
    """,
)
