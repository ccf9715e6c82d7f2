"""The tables. To change them, append a migration; a database's version counts those applied."""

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
)
