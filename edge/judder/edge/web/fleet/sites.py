"""What the broker has said of each site. Anything not heard lately reads `unavailable`."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from judder.edge.analysis.findings import Priority
from judder.edge.config.fleet import FleetConfig
from judder.edge.messages import (
    MESSAGES,
    VALID_S,
    AlarmMessage,
    OpenAlarmMessage,
    StateMessage,
    StatusMessage,
    now_ms,
)
from judder.edge.store import StoreError
from judder.edge.web.fleet.log import AlarmLog
from judder.edge.web.views.site import Machine, Site, worst_first
from judder.edge.web.views.work import (
    Job,
    Standing,
    counted,
    most_urgent_first,
    standing_of,
)

_MOST_BYTES = 16_384  # several times any message of judder's
_LATEST_MS = 4_000_000_000_000  # in 2096: a later time is no time

log = logging.getLogger(__name__)


class SiteSummary(BaseModel):
    site: str
    link: str | None
    contact: Literal["online", "stopped", "quiet"]
    why: str
    """If it is not online."""
    heard_ms: int
    """0 if never."""
    counts: dict[Standing, int]


class FleetView(BaseModel):
    ts: int
    trouble: str
    """With the broker; empty if there is none."""
    counts: dict[Standing, int]
    work: list[Job]
    sites: list[SiteSummary]

    @property
    def quiet(self) -> list[str]:
        return [site.site for site in self.sites if site.contact != "online"]


@dataclass
class _Heard:
    status: StatusMessage | None = None
    heard_ms: int = 0
    states: dict[str, StateMessage] = field(default_factory=dict)
    others: dict[str, dict[int, OpenAlarmMessage]] = field(default_factory=dict)
    """By machine and rank. A state names only its machine's worst alarm."""
    jobs: dict[str, Job] = field(default_factory=dict)
    """Open alarms by id, as of their last events."""

    def current_jobs(self, state: StateMessage) -> list[Job]:
        """The machine alarms that stand with this state."""
        if not state.alarm_id:
            return []
        others = self.others.get(state.machine, {}).values()
        return [Job(**vars(state), standing=standing_of(state, watched=True))] + [
            Job(**vars(other), standing=Standing(other.priority.value))
            for other in others
            if other.rank <= state.open_alarms and other.priority != Priority.NONE
        ]


class Fleet:
    """The broker's thread calls `hear`, and the page's threads read."""

    def __init__(self, config: FleetConfig, alarms: AlarmLog) -> None:
        self.trouble = "the broker has not answered yet"
        self.alarms = alarms
        self._config = config
        self._lock = threading.Lock()
        self._sites = {name: _Heard() for name in config.sites}
        self._logged = {(job.site, job.alarm_id): job for job in alarms.open()}

    def connected(self) -> None:
        """What happened meanwhile is unknown, so only what the broker says again will count."""
        with self._lock:
            self.trouble = ""
            for site in self._sites.values():
                site.status, site.jobs = None, {}

    def hear(self, levels: Sequence[str], payload: bytes) -> bool:
        """Takes a topic's levels after the prefix. Tells whether it was a site's message."""
        if not payload:
            self._forget(levels)
            return False
        try:
            message = MESSAGES[levels[-1]].model_validate_json(payload[:_MOST_BYTES])
        except ValidationError:
            log.debug("%s holds no message of judder's", "/".join(levels))
            return False
        if message.topic("").split("/")[1:] != list(levels) or not 0 < message.ts < _LATEST_MS:
            return False
        with self._lock:
            site = self._sites.setdefault(message.site, _Heard())
            if isinstance(message, StatusMessage):
                site.status = message
                site.heard_ms = max(site.heard_ms, min(message.ts, now_ms()))
            elif isinstance(message, StateMessage):
                self._take_state(site, message)
            elif isinstance(message, OpenAlarmMessage):
                site.others.setdefault(message.machine, {})[message.rank] = message
            elif isinstance(message, AlarmMessage):
                self._take_job(site, Job.of_event(message, message.ts))
        return True

    def view(self) -> FleetView:
        with self._lock:
            sites, work = [], []
            for name, heard in self._sites.items():
                sites.append(summary := self._summary(name, heard))
                work += self._work(heard, summary.contact == "online")
        sites.sort(key=_need)
        standings = (s for site in sites for s, count in site.counts.items() for _ in range(count))
        return FleetView(
            ts=now_ms(),
            trouble=self.trouble,
            counts=counted(standings),
            work=most_urgent_first(work),
            sites=sites,
        )

    def site(self, name: str) -> tuple[SiteSummary, Site] | None:
        with self._lock:
            if (heard := self._sites.get(name)) is None:
                return None
            summary = self._summary(name, heard)
            online = summary.contact == "online"
            machines = [_machine(state, online) for state in heard.states.values()]
            work = most_urgent_first(self._work(heard, online))
        return summary, Site(
            site=name, ts=now_ms(), counts=summary.counts, work=work, machines=worst_first(machines)
        )

    def link(self, site: str) -> str | None:
        pattern = self._config.link
        return self._config.sites.get(site) or (pattern and pattern.replace("{site}", quote(site)))

    def _forget(self, levels: Sequence[str]) -> None:
        """An empty retained message removes a site or a machine that has gone for good."""
        with self._lock:
            if levels[-1] == "status" and levels[0] not in self._config.sites:
                self._sites.pop(levels[0], None)
            elif levels[-1] == "state" and (site := self._sites.get(levels[0])):
                site.states.pop(levels[1], None)
                site.others.pop(levels[1], None)
                site.jobs = {key: job for key, job in site.jobs.items() if job.machine != levels[1]}

    def _take_state(self, site: _Heard, state: StateMessage) -> None:
        latest_ms = now_ms() + 1000 * VALID_S  # a clock that is ahead must not keep it green
        if state.valid_until_ms > latest_ms:
            state = state.model_copy(update={"valid_until_ms": latest_ms})
        site.states[state.machine] = state
        current = {job.alarm_id: job for job in site.current_jobs(state)}
        for job in current.values():
            if (job.site, job.alarm_id) not in self._logged:
                self._take_job(site, job.model_copy(update={"raised_ms": state.ts}))
        # The event that cleared an alarm may have come while nobody listened.
        all_named = {False: len(current) >= state.open_alarms, True: not state.has_sensor_fault}
        for job in self._open_of(state):
            over = all_named[job.of_sensor] and job.alarm_id not in current
            if over and job.raised_ms + 1000 * VALID_S < state.ts:
                self._take_job(site, job.model_copy(update={"cleared_ms": state.ts}))

    def _open_of(self, state: StateMessage) -> list[Job]:
        own = (state.site, state.machine)
        return [job for job in self._logged.values() if (job.site, job.machine) == own]

    def _take_job(self, site: _Heard, job: Job) -> None:
        try:
            job = self.alarms.note(job)
        except StoreError as error:  # a full disk costs the report, and not the work list
            log.warning("%s", error)
        if job.cleared_ms:
            site.jobs.pop(job.alarm_id, None)
            self._logged.pop((job.site, job.alarm_id), None)
        else:
            site.jobs[job.alarm_id] = self._logged[job.site, job.alarm_id] = job

    def _summary(self, name: str, heard: _Heard) -> SiteSummary:
        status = heard.status.status if heard.status else None
        contact: Literal["online", "stopped", "quiet"] = "quiet"
        if self.trouble:
            why = "no contact with the broker"
        elif status == "stopped":
            contact, why = "stopped", "judder was stopped there"
        elif status == "lost":
            why = "the broker has lost it"
        elif status is None:
            why = "the broker knows nothing of it"
        elif heard.heard_ms + 1000 * VALID_S < now_ms():
            why = "it has sent nothing lately, or its clock is behind"
        else:
            contact, why = "online", ""
        now, online = now_ms(), contact == "online"
        standings = (
            standing_of(s, online and s.valid_until_ms >= now) for s in heard.states.values()
        )
        return SiteSummary(
            site=name,
            link=self.link(name),
            contact=contact,
            why=why,
            heard_ms=heard.heard_ms,
            counts=counted(standings),
        )

    def _work(self, heard: _Heard, online: bool) -> list[Job]:
        """A state is newer than its alarm's last event, and is there for a late listener."""
        jobs = dict(heard.jobs)
        deaf = {job.machine for job in jobs.values() if job.of_sensor}
        for state in heard.states.values():
            for job in heard.current_jobs(state):
                known = self._logged.get((job.site, job.alarm_id))
                since = known.model_dump(include={"raised_ms", "shelved_until_ms"}) if known else {}
                jobs[job.alarm_id] = job.model_copy(update=since)
            if online and state.has_sensor_fault and state.machine not in deaf:
                point, _, reason = state.instrument_reason.partition(": ")
                jobs[f"sensor of {state.machine}"] = Job(
                    site=state.site,
                    machine=state.machine,
                    alarm_id="",
                    standing=Standing.SENSOR_FAULT,
                    component=point if reason else "",
                    diagnosis="unknown",
                    evidence=reason or point,
                )
        return list(jobs.values())


def _machine(state: StateMessage, online: bool) -> Machine:
    if online and state.valid_until_ms >= now_ms():
        return Machine(state=state, watched=True)
    return Machine(state=state.unwatched("nothing has been heard of it lately"), watched=False)


def _need(site: SiteSummary) -> tuple[object, ...]:
    worst = min((standing.place for standing in site.counts), default=Standing.UNAVAILABLE.place)
    return site.contact == "online", worst, site.site
