"""The alarms that the fleet has heard of, kept for its report."""

from judder.edge.messages import now_ms
from judder.edge.store.database import Database
from judder.edge.web.views.period import Period
from judder.edge.web.views.work import Job

KEPT_ALARMS = 50_000


class AlarmLog:
    def __init__(self, db: Database) -> None:
        self._db = db
        db.run("PRAGMA synchronous = NORMAL")  # the sites hold the record; this must keep up
        db.run("INSERT OR IGNORE INTO meta VALUES ('fleet since', ?)", now_ms())
        self.since_ms = int(db.value("SELECT value FROM meta WHERE key = 'fleet since'"))

    def note(self, job: Job) -> Job:
        """Returns it with the time at which it was first heard of."""
        key = job.site, job.alarm_id
        sql = "SELECT raised_ms FROM fleet_alarms WHERE site = ? AND alarm_id = ?"
        with self._db.transaction():
            job = job.model_copy(update={"raised_ms": self._db.value(sql, *key) or job.raised_ms})
            self._db.run(
                "REPLACE INTO fleet_alarms VALUES (?, ?, ?, ?, ?)",
                *(*key, job.raised_ms, job.cleared_ms, job.model_dump_json()),
            )
            self._db.run(
                "DELETE FROM fleet_alarms WHERE rowid <= last_insert_rowid() - ?", KEPT_ALARMS
            )
        return job

    def open(self) -> list[Job]:
        return self._select("NOT cleared_ms")

    def within(self, period: Period) -> list[Job]:
        """Oldest first."""
        return [job for job in self._select("raised_ms <= ?", period.to_ms) if period.holds(job)]

    def _select(self, where: str, *parameters: object) -> list[Job]:
        rows = self._db.run(
            f"SELECT job FROM fleet_alarms WHERE {where} ORDER BY raised_ms", *parameters
        )
        return self._db.parsed("alarm", Job.model_validate_json, (row[0] for row in rows))
