"""What happened at a site between two times, for a report."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self

import numpy as np

from judder.core.errors import JudderError
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.trends import DAY_S, Trend
from judder.edge.web.plots.trends import sparkline
from judder.edge.web.views.work import Job

USUAL_DAYS, MOST_DAYS = 30.0, 36_500
_SPARK_STEPS = 200
_END_SHARE = 0.1  # of a trend, whose median stands for its start or its end


@dataclass(frozen=True)
class Period:
    from_ms: int
    to_ms: int

    @classmethod
    def of(cls, days: float | str | None = None, until: str | None = None) -> Self:
        """So many days, up to now or to the end of the day `until`, in this computer's zone."""
        try:
            length = USUAL_DAYS if days is None else float(days)
        except ValueError:
            length = 0
        if not 0 < length <= MOST_DAYS:
            raise JudderError(f"days: give a number over 0, up to {MOST_DAYS:,}")
        to_ms = now_ms()
        if until:
            try:
                midnight = datetime.combine(date.fromisoformat(until) + timedelta(1), time())
                to_ms = min(to_ms, round(1000 * midnight.timestamp()) - 1)
            except (ValueError, OverflowError):
                raise JudderError(
                    "until: give a day as year-month-day, such as 2026-03-31"
                ) from None
        return cls(max(to_ms - round(1000 * DAY_S * length), 0), to_ms)

    def holds(self, job: Job) -> bool:
        """Whether the alarm was open at any time in it."""
        return job.raised_ms <= self.to_ms and not 0 < job.cleared_ms < self.from_ms


@dataclass(frozen=True)
class Course:
    """How a machine's overall velocity went, at its loudest point."""

    point: str
    first_mm_s: float
    last_mm_s: float
    paths: list[str]


def alarms_in(store: Store, period: Period, machine: str | None = None) -> list[Job]:
    """Oldest first."""
    jobs = (Job.of_record(store.site, r) for r in reversed(store.alarms.recent(machine, -1)))
    return sorted(filter(period.holds, jobs), key=lambda job: job.raised_ms)


def trends_by_machine(store: Store, period: Period) -> dict[str, dict[str, Trend]]:
    """Coarse enough for a sparkline."""
    found: dict[str, dict[str, Trend]] = defaultdict(dict)
    trends = store.trends.read(period.from_ms, period.to_ms, None, _SPARK_STEPS)
    for (machine, point), trend in trends.items():
        found[machine][point] = trend
    return found


def courses(store: Store, period: Period, names: Collection[str]) -> dict[str, Course]:
    found = {}
    for machine, trends in trends_by_machine(store, period).items():
        point = max(trends, key=lambda point: trends[point].values["vel_rms_mm_s"][-1])
        mm_s = trends[point].values["vel_rms_mm_s"]
        end = max(round(_END_SHARE * len(mm_s)), 1)
        first, last = (float(np.median(part)) for part in (mm_s[:end], mm_s[-end:]))
        paths = sparkline([trends[point]], "vel_rms_mm_s", 1.0)
        found[machine] = Course(point, first, last, paths)
    return {name: found[name] for name in names if name in found}
