"""One fault, from its first finding until its alarm clears."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from judder.core.machine.faults import UNKNOWN
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event, Kind
from judder.edge.alarms.forecast import Forecast, Growth
from judder.edge.alarms.surge import Surge
from judder.edge.alarms.votes import Tally
from judder.edge.analysis import wording
from judder.edge.analysis.diagnosis.priority import headroom_db
from judder.edge.analysis.findings import Basis, Finding, Line, Priority
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Condition, Reading

_NAME_SHARE = 3  # a new name must fill one in so many findings: a young defect's lines come and go
_MAX_DOUBLINGS = 6
_FAINTER_DB = 6.0  # more than a family's height scatters between frames


@dataclass
class Episode:
    finding: Finding
    """The latest, under the name that the fault has earned."""
    alarm: Alarm | None = None
    tallies: dict[str, Tally] = field(default_factory=dict)
    """By point."""
    rivals: list[str] = field(default_factory=list)
    """The names that it has been given since its own was last heard."""
    renames: int = 0
    growth: Growth = field(default_factory=Growth)
    grown_at_s: float | None = None
    surge: Surge = field(default_factory=Surge)

    def hear(
        self,
        finding: Finding,
        reading: Reading,
        clock_s: float,
        needed: int,
        new_id: Callable[[], str],
        policy: Policy,
    ) -> AlarmEvent | None:
        """Take the latest finding, whose votes are in. `reading` is of its point."""
        if finding.headroom_db is not None and not finding.fleeting and reading.steady:
            elapsed_s = clock_s - (self.grown_at_s or clock_s)
            self.growth.add(elapsed_s, finding.headroom_db, reading.rpm)
            self.grown_at_s = clock_s
        if reading.steady:
            self.surge.add(finding, clock_s, policy)
        if self.alarm:
            return self._update(self.alarm, finding, reading, needed, policy)
        self.finding = finding if finding.fault != UNKNOWN else _named_as(finding, self.finding)
        if not (ayes := self._carried(needed, lambda _: True)):
            return None
        names = Counter(aye.diagnosis for aye in ayes)
        # A label is matched only once the running is steady, so it may have the fewest votes.
        labels = {aye.label for aye in ayes}
        name = max(reversed(names), key=lambda name: (name in labels, name != UNKNOWN, names[name]))
        named = [aye for aye in reversed(ayes) if aye.diagnosis == name]
        places = Counter(aye.component for aye in named if aye.located)
        self.finding = max(named, key=lambda aye: places[aye.component])
        ranks = sorted((aye.priority for aye in ayes), key=lambda priority: priority.rank)
        blank = Alarm(new_id(), Kind.MACHINE, Condition.WARNING, "", "", "", frozenset())
        alarm = self._citing(blank, ranks[len(ranks) // 2], reading, needed, policy)
        # The first frames of a step show only part of it, since they are pooled with sound ones.
        self.alarm = replace(alarm, announced_db=_usual_sizes(ayes[needed // 2 :]))
        return AlarmEvent(Event.RAISED, self.alarm, reading.t_s)

    def is_over(self, needed: int) -> bool:
        if self.alarm is None:
            return not any(tally.votes for tally in self.tallies.values())
        points = self.alarm.suspects or self.tallies.keys()
        runs = [self.tallies[p].good_run if p in self.tallies else 0 for p in points]
        return min(runs, default=needed) >= needed

    def _update(
        self, alarm: Alarm, finding: Finding, reading: Reading, needed: int, policy: Policy
    ) -> AlarmEvent | None:
        renamed = self._takes_over(finding, needed)
        if renamed or not finding.fleeting or self._carried(needed, lambda f: f.fleeting):
            # What has left its own baseline is not cleared by being in line with another.
            basis = Basis.OWN if self.finding.basis == Basis.OWN else finding.basis
            self.finding = replace(
                finding if renamed else _named_as(finding, self.finding), basis=basis
            )
        priority = self._priority(alarm.priority, needed, policy)
        self.alarm = self._citing(alarm, priority, reading, needed, policy)
        if (announced := alarm.announced_db) is None:
            ayes = self._carried(needed, lambda _: True)
            self.alarm = replace(self.alarm, announced_db=_usual_sizes(ayes) if ayes else None)
        grown = self._carried(
            needed, lambda f: announced is not None and has_grown(f.sizes_db, announced, policy)
        )
        if priority != alarm.priority:
            reason = f"its priority has risen from {alarm.priority} to {priority}"
        elif grown:
            reason = f"it has grown by {policy.again_db:g} dB or more"
        elif renamed:
            moved = alarm.diagnosis == self.alarm.diagnosis
            reason = (
                f"it was put at {alarm.component}" if moved else f"it was called {alarm.diagnosis}"
            )
        else:
            return None
        latest = _usual_sizes(grown or self._carried(needed, lambda _: True))
        sizes = latest | {k: max(db, latest.get(k, db)) for k, db in (announced or {}).items()}
        self.alarm = replace(self.alarm, announced_db=sizes)
        worse = priority != alarm.priority or bool(grown)
        return AlarmEvent(Event.UPDATED, self.alarm, reading.t_s, worse, reason)

    def _carried(self, needed: int, motion: Callable[[Finding], bool]) -> list[Finding]:
        return next(filter(None, (t.carried(needed, motion) for t in self.tallies.values())), [])

    def _priority(self, before: Priority, needed: int, policy: Policy) -> Priority:
        def rank(finding: Finding) -> int:
            return self._ranked(finding, policy).rank

        for higher in list(Priority)[: before.rank : -1]:
            if self._carried(needed, lambda f: rank(f) >= higher.rank):  # noqa: B023
                return higher
        return before

    def _ranked(self, finding: Finding, policy: Policy) -> Priority:
        """A frame's priority, given how fast the fault grows."""
        hurried = self._is_fast(policy) and finding.overall_db >= policy.well_over_db
        hurried |= self.surge.is_urgent(finding, policy)
        return Priority.URGENT if hurried else finding.priority

    def _is_fast(self, policy: Policy) -> bool:
        return self.growth.db_per_day >= policy.fast_db_per_day

    def _takes_over(self, finding: Finding, needed: int) -> bool:
        """Whether a new name or place has persisted since the present one was last heard.

        Each change of name doubles what the next one needs, so names cannot flap.
        """
        name, own = finding.diagnosis, self.finding
        if not finding.label and name != own.fault and _is_fainter(finding.line, own.line):
            name = UNKNOWN
        if name != UNKNOWN and name in (own.diagnosis, own.fault):
            if not _is_elsewhere(finding, own):
                self.rivals.clear()
                return False
            name = f"{name} of {finding.component}"
        needed <<= min(self.renames, _MAX_DOUBLINGS)
        self.rivals = [*self.rivals, name][-_NAME_SHARE * needed :]
        if name == UNKNOWN or self.rivals.count(name) < needed:
            return False
        self.renames += own.diagnosis != UNKNOWN
        self.rivals.clear()
        return True

    def _forecast(self, needed: int, policy: Policy) -> Forecast:
        finding, sooner_db, surging = self.finding, 0.0, self.surge.is_under_way(policy)
        if surging or self._is_fast(policy):
            hurried_db = headroom_db(finding.overall_db, policy.well_over_db)
            if finding.headroom_db is not None and hurried_db is not None:
                sooner_db = max(finding.headroom_db - hurried_db, 0.0)
        ayes = (
            [self._ranked(vote.finding, policy) == Priority.URGENT for vote in tally.votes]
            for tally in self.tallies.values()
        )
        return self.growth.forecast(max(ayes, key=sum, default=[]), needed, sooner_db, surging)

    def _citing(
        self, alarm: Alarm, priority: Priority, reading: Reading, needed: int, policy: Policy
    ) -> Alarm:
        finding, forecast = replace(self.finding, priority=priority), self._forecast(needed, policy)
        return replace(
            alarm,
            severity=Condition.of(priority),
            priority=priority,
            diagnosis=finding.diagnosis,
            evidence=wording.evidence(finding),
            action=wording.action(finding),
            point=finding.point,
            component=finding.component,
            suspects=alarm.suspects | {p for p, tally in self.tallies.items() if tally.votes},
            rpm=reading.rpm or alarm.rpm,
            anomaly_score=reading.verdict.anomaly_score,
            neighbours=reading.verdict.neighbours,
            forecast=Forecast(forecast.growth_db_per_day)
            if priority == Priority.URGENT
            else forecast,
            finding=finding,
        )


def has_grown(sizes_db: Mapping[str, float], before: Mapping[str, float], policy: Policy) -> bool:
    """Whether an indicator that is beyond normal has doubled."""
    return any(db > 0 and db - before.get(k, 0.0) >= policy.again_db for k, db in sizes_db.items())


def _is_fainter(new: Line | None, old: Line | None) -> bool:
    """Of two families in an envelope. A defect's lines beat and ring into weaker families."""
    if not (new and old and new.envelope_hz and old.envelope_hz):
        return False
    return new.height_db < old.height_db - _FAINTER_DB


def _is_elsewhere(finding: Finding, earlier: Finding) -> bool:
    return finding.located and earlier.located and finding.component != earlier.component


def _named_as(finding: Finding, earlier: Finding) -> Finding:
    """A fault keeps its name and its place while its lines are unclear."""
    placed = (finding.located or not earlier.located) and not _is_elsewhere(finding, earlier)
    if finding.diagnosis == earlier.diagnosis and placed:
        return replace(
            finding, component=earlier.component if finding.line is None else finding.component
        )
    same = finding.fault == earlier.fault
    return replace(
        finding,
        component=earlier.component,
        located=earlier.located,
        fault=earlier.fault,
        label=earlier.label,
        from_model=earlier.from_model,
        line=finding.line if same or earlier.fault == UNKNOWN else earlier.line,
        caveat=finding.caveat if earlier.diagnosis == UNKNOWN else None,
    )


def _usual_sizes(findings: Sequence[Finding]) -> dict[str, float]:
    def seen(key: str) -> Iterable[float]:
        return (finding.sizes_db[key] for finding in findings if key in finding.sizes_db)

    return {key: statistics.median(seen(key)) for f in findings for key in f.sizes_db}
