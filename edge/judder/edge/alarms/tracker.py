"""From verdicts to alarms: persistence, hysteresis, and one episode per machine.

No I/O and no clock: the readings time it. What people do to an alarm (acknowledge, shelve) changes
nothing here, and is kept by the store.
"""

import uuid
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from judder.core.machine.faults import UNKNOWN
from judder.core.model.prototypes import Neighbour
from judder.edge.alarms.votes import (
    Tally,
    Vote,
    instrument_vote,
    machine_vote,
    prevailing_name,
    strongest,
)
from judder.edge.analysis.readings import Condition, Reading
from judder.edge.config.machine import AlarmConfig
from judder.edge.instrument import Health

# Three frames outlast a gap or a shock; ten keep a loose connector from chattering.
INSTRUMENT_PERSISTENCE = AlarmConfig(raise_after=3, clear_after=10)
# A new name must fill one in this many bad verdicts: a young defect's lines come and go.
_NAME_SHARE = 3
_MAX_DOUBLINGS = 6


class Kind(StrEnum):
    MACHINE = "machine"
    INSTRUMENT = "instrument"


class Event(StrEnum):
    RAISED = "raised"
    UPDATED = "updated"
    ACKNOWLEDGED = "acknowledged"
    SHELVED = "shelved"
    CLEARED = "cleared"


@dataclass(frozen=True)
class Alarm:
    """One episode, as it stands."""

    alarm_id: str
    kind: Kind
    severity: Condition
    diagnosis: str
    evidence: str
    point: str
    """Where the evidence was seen."""
    suspects: frozenset[str]
    """The points that have read bad in this episode. Each must read good again to clear it."""
    rpm: float | None = None
    anomaly_score: float = 0.0
    neighbours: tuple[Neighbour, ...] = ()


@dataclass(frozen=True)
class AlarmEvent:
    event: Event
    alarm: Alarm
    t_s: float
    """Of the reading that completed it."""
    worse: bool = False
    """The severity rose, so an acknowledgement or a shelf no longer holds."""
    reason: str = ""
    """Why it cleared."""


class _Episodes:
    """The alarms of one kind over a set of points, of which at most one is open."""

    def __init__(self, kind: Kind, config: AlarmConfig, new_id: Callable[[], str]) -> None:
        self._kind, self._config, self._new_id = kind, config, new_id
        self.reset()

    def reset(self) -> None:
        self.alarm: Alarm | None = None
        self.tallies: dict[str, Tally] = defaultdict(lambda: Tally(self._config.raise_after))
        self._rivals: list[Vote] = []
        self._renames = 0

    @property
    def stirring(self) -> bool:
        if self.alarm and self.alarm.severity == Condition.ALARM:
            return False
        return self._config.raise_after == 1 or any(tally.bad for tally in self.tallies.values())

    def observe(self, votes: Sequence[Vote]) -> AlarmEvent | None:
        for vote in votes:
            self.tallies[vote.point].add(vote)
        t_s = max(vote.t_s for vote in votes)
        bad = [vote for vote in votes if vote.bad]
        if self.alarm is None:
            return self._raise(t_s) if bad else None
        if bad:
            self.alarm = replace(self.alarm, suspects=self.alarm.suspects | {v.point for v in bad})
            return self._update(self.alarm, strongest(bad), t_s)
        needed = self._config.clear_after
        if all(self.tallies[p].good_run >= needed for p in self.alarm.suspects or self.tallies):
            return self.clear(t_s, f"back to normal for {needed} frames in a row")
        return None

    def clear(self, t_s: float, reason: str) -> AlarmEvent | None:
        alarm = self.alarm
        self.reset()
        return AlarmEvent(Event.CLEARED, alarm, t_s, reason=reason) if alarm else None

    def _persistent(self, severities: Collection[Condition]) -> list[Vote]:
        """The votes of these severities, from the points that have enough of them."""
        by_point = [[v for v in t.bad if v.severity in severities] for t in self.tallies.values()]
        return [v for votes in by_point if len(votes) >= self._config.raise_after for v in votes]

    def _raise(self, t_s: float) -> AlarmEvent | None:
        votes = self._persistent((Condition.WARNING, Condition.ALARM))
        if not votes:
            return None
        counts = Counter((v.point, v.severity) for v in votes)
        suspects = frozenset(v.point for v in votes)
        severe = any(counts[p, Condition.ALARM] >= counts[p, Condition.WARNING] for p in suspects)
        name = prevailing_name(votes)
        witness = strongest(v for v in votes if v.diagnosis == name)
        severity = Condition.ALARM if severe else Condition.WARNING
        self.alarm = _citing(
            Alarm(self._new_id(), self._kind, severity, name, "", "", suspects), witness
        )
        return AlarmEvent(Event.RAISED, self.alarm, t_s)

    def _update(self, alarm: Alarm, lead: Vote, t_s: float) -> AlarmEvent | None:
        severe = [] if alarm.severity == Condition.ALARM else self._persistent((Condition.ALARM,))
        if self._takes_over(alarm.diagnosis, lead):
            alarm = _citing(replace(alarm, diagnosis=lead.diagnosis), lead)
        elif severe:
            alarm = _citing(alarm, strongest(severe))
        else:
            return None
        self.alarm = replace(alarm, severity=Condition.ALARM) if severe else alarm
        return AlarmEvent(Event.UPDATED, self.alarm, t_s, worse=bool(severe))

    def _takes_over(self, current: str, lead: Vote) -> bool:
        """Whether a new name has persisted since the current one was last heard.

        Each change of name doubles what the next one needs, so names cannot flap.
        """
        if lead.diagnosis == current != UNKNOWN:
            self._rivals.clear()
            return False
        needed = self._config.raise_after << min(self._renames, _MAX_DOUBLINGS)
        self._rivals = [*self._rivals[1 - _NAME_SHARE * needed :], lead]
        heard = sum(vote.diagnosis == lead.diagnosis for vote in self._rivals)
        if lead.diagnosis == UNKNOWN or heard < needed:
            return False
        self._renames += current != UNKNOWN
        self._rivals.clear()
        return True


def _citing(alarm: Alarm, vote: Vote) -> Alarm:
    return replace(
        alarm,
        point=vote.point,
        evidence=vote.evidence,
        rpm=vote.rpm,
        anomaly_score=vote.anomaly_score,
        neighbours=vote.neighbours,
    )


class AlarmTracker:
    """One machine's alarms: an episode for the machine, and one for each point's instrument."""

    def __init__(
        self,
        config: AlarmConfig,
        open_alarms: Iterable[Alarm] = (),
        new_id: Callable[[], str] = lambda: uuid.uuid4().hex[:12],
    ) -> None:
        self._machine = _Episodes(Kind.MACHINE, config, new_id)
        self._instruments: dict[str, _Episodes] = defaultdict(
            lambda: _Episodes(Kind.INSTRUMENT, INSTRUMENT_PERSISTENCE, new_id)
        )
        for alarm in open_alarms:
            machine = alarm.kind == Kind.MACHINE
            (self._machine if machine else self._instruments[alarm.point]).alarm = alarm

    @property
    def machine_alarm(self) -> Alarm | None:
        return self._machine.alarm

    @property
    def machine_alarm_open(self) -> bool:
        return self._machine.alarm is not None

    @property
    def open_alarms(self) -> list[Alarm]:
        return [e.alarm for e in (self._machine, *self._instruments.values()) if e.alarm]

    @property
    def urgency(self) -> int:
        """How many bad verdicts have gathered toward a new machine alarm."""
        tallies = () if self.machine_alarm_open else self._machine.tallies.values()
        return max((len(tally.bad) for tally in tallies), default=0)

    @property
    def stirring(self) -> bool:
        """Whether the very next frame might raise an alarm or make one worse."""
        return any(e.stirring for e in (self._machine, *self._instruments.values()))

    def observe(self, readings: list[Reading]) -> list[AlarmEvent]:
        """Take the readings of one frame."""
        if not readings:
            return []
        changed = self._machine.alarm is not None and self._machine.alarm.anomaly_score > 1
        events = [self._machine.observe([machine_vote(r, changed) for r in readings])]
        for reading in readings:
            vote = instrument_vote(reading.point, reading.t_s, reading.instrument)
            events.append(self._instruments[reading.point].observe([vote]))
        return [event for event in events if event]

    def blind(self, point: str, t_s: float, health: Health) -> list[AlarmEvent]:
        """A point has given no readings for a while, which is persistence enough."""
        votes = [instrument_vote(point, t_s, health)]
        episodes = self._instruments[point]
        events = [episodes.observe(votes) for _ in range(INSTRUMENT_PERSISTENCE.raise_after)]
        return [event for event in events if event]

    def start_afresh(self, t_s: float, reason: str) -> list[AlarmEvent]:
        """Close the machine alarm, because what it was judged against no longer holds."""
        event = self._machine.clear(t_s, reason)
        return [event] if event else []

    def keep_points(self, points: Collection[str], t_s: float) -> list[AlarmEvent]:
        """Stop waiting for points that have left the config."""
        if alarm := self._machine.alarm:
            self._machine.alarm = replace(alarm, suspects=alarm.suspects.intersection(points))
        for point in self._machine.tallies.keys() - points:
            del self._machine.tallies[point]
        gone = [self._instruments.pop(point) for point in self._instruments.keys() - points]
        events = [episodes.clear(t_s, "the point has left the config") for episodes in gone]
        return [event for event in events if event]
