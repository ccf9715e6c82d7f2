"""One machine's alarms: one for each fault, and one for each point's instrument.

What people do to an alarm (acknowledge, shelve) changes nothing here, and is kept by the store.
"""

import uuid
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter, ValidationError

from judder.core.machine.faults import OVERHEATING, UNKNOWN
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event, Kind
from judder.edge.alarms.episode import Episode
from judder.edge.alarms.instruments import RAISE_AFTER, Instrument
from judder.edge.alarms.votes import Tally
from judder.edge.analysis.findings import Basis, Finding, Priority
from judder.edge.analysis.policy import POLICY, Policy
from judder.edge.analysis.readings import Condition, OpState, Reading
from judder.edge.config.machine import AlarmConfig
from judder.edge.instrument import Health, Status


@dataclass
class _Memory:
    """All that must outlast a restart."""

    episodes: list[Episode] = field(default_factory=list)
    instruments: dict[str, Instrument] = field(default_factory=dict)
    clocks_s: dict[str, float] = field(default_factory=dict)
    """By point: its streams' time, which runs on when a new stream starts from 0."""


_MEMORY = TypeAdapter(_Memory)


class AlarmTracker:
    def __init__(
        self,
        config: AlarmConfig,
        open_alarms: Iterable[Alarm] = (),
        dumped: bytes | None = None,
        new_id: Callable[[], str] = lambda: uuid.uuid4().hex[:12],
        policy: Policy = POLICY,
    ) -> None:
        """`open_alarms` say which are open, since the votes in `dumped` may be a little older."""
        self.config, self._new_id, self._policy = config, new_id, policy
        self._memory, self._latest_s = _Memory(), dict[str, float]()
        with suppress(ValidationError):  # damaged votes cost a few frames, and no more
            self._memory = _MEMORY.validate_json(dumped or b"{}")
        memory, still_open = self._memory, {alarm.alarm_id: alarm for alarm in open_alarms}
        memory.episodes = [
            e for e in memory.episodes if e.alarm is None or e.alarm.alarm_id in still_open
        ]
        for instrument in memory.instruments.values():
            instrument.alarm = None
        for alarm in still_open.values():
            self._adopt(alarm)

    def dump(self) -> bytes:
        return _MEMORY.dump_json(self._memory)

    @property
    def machine_alarms(self) -> list[Alarm]:
        """Worst first."""
        alarms = [episode.alarm for episode in self._memory.episodes if episode.alarm]
        return sorted(alarms, key=lambda a: (-a.priority.rank, a.diagnosis == UNKNOWN))

    @property
    def open_alarms(self) -> list[Alarm]:
        return self.machine_alarms + [i.alarm for i in self._memory.instruments.values() if i.alarm]

    @property
    def changed(self) -> bool:
        """An alarm is open on a departure from a baseline."""
        return any(e.alarm and e.finding.basis != Basis.NONE for e in self._memory.episodes)

    @property
    def gathering(self) -> int:
        """How many votes have gathered toward a new machine alarm."""
        waiting = (e for e in self._memory.episodes if e.alarm is None)
        return max((len(t.votes) for e in waiting for t in e.tallies.values()), default=0)

    @property
    def idle(self) -> bool:
        """No alarm is open, and no vote is cast."""
        instruments = self._memory.instruments.values()
        return not (self._memory.episodes or any(i.alarm or i.tally.votes for i in instruments))

    @property
    def imminent(self) -> bool:
        """The very next frame might raise an alarm, or raise one's severity."""
        watched = [(e.alarm, e.tallies.values()) for e in self._memory.episodes]
        sensors = [(i.alarm, [i.tally]) for i in self._memory.instruments.values()]
        return self.config.raise_after == 1 or any(
            not (alarm and alarm.severity == Condition.ALARM) and any(t.votes for t in tallies)
            for alarm, tallies in (*watched, *sensors)
        )

    def observe(self, readings: Sequence[Reading]) -> list[AlarmEvent]:
        """Take the readings of one frame."""
        for reading in readings:
            self._tick(reading)
        by_point, episodes = {r.point: r for r in readings}, self._memory.episodes
        heard: dict[int, Finding] = {}  # by episode
        findings = [f for r in readings for f in r.findings if f.point == r.point]
        for finding in sorted(findings, key=lambda f: f.fault == UNKNOWN):
            # One fault that has lost its name for a frame may look different at two points.
            vague = [episodes[i].finding for i, other in heard.items() if other.fault == UNKNOWN]
            if not any(earlier.is_same_fault(finding) for earlier in vague):
                heard[self._episode_of(finding, taken=heard.keys())] = finding
        events = [self._vote(e, heard.get(i), by_point) for i, e in enumerate(episodes)]
        over = [e for e in episodes if e.is_over(self.config.clear_after)]
        reason = f"back to normal for {self.config.clear_after} frames in a row"
        events += self._end(over, max((r.t_s for r in readings), default=0.0), reason)
        for reading in readings:
            # What only a comparison shows cannot be ruled out while the machine is not steady.
            doubted = self._instrument(reading.point).by_comparison
            unsure = doubted and not (reading.steady or reading.instrument.status)
            events.append(
                self._hear_instrument(
                    reading.point, reading.t_s, None if unsure else reading.instrument
                )
            )
        return [event for event in events if event]

    def blind(self, point: str, t_s: float, health: Health) -> list[AlarmEvent]:
        """A point has given no readings for a while, which is persistence enough."""
        events = [self._hear_instrument(point, t_s, health) for _ in range(RAISE_AFTER)]
        return [event for event in events if event]

    def pass_time(self, points: Iterable[str], seconds: float) -> None:
        """In which these points were not watched."""
        for point in self._memory.clocks_s.keys() & points:
            self._memory.clocks_s[point] += seconds

    def start_afresh(self, t_s: float, relearn: int) -> list[AlarmEvent]:
        """Close the machine alarms, because what they were judged against no longer holds."""
        events = self._end(list(self._memory.episodes), t_s, "relearning")
        return [replace(event, relearn=relearn) for event in events]

    def raise_again(self, alarm: Alarm, t_s: float, reason: str) -> list[AlarmEvent]:
        """Unless its fault has an alarm already."""
        assert alarm.finding
        if any(a.finding and a.finding.is_same_fault(alarm.finding) for a in self.machine_alarms):
            return []
        self._adopt(alarm)
        return [AlarmEvent(Event.RAISED, alarm, t_s, worse=True, reason=reason)]

    def keep_points(self, points: Collection[str], t_s: float) -> list[AlarmEvent]:
        """Stop waiting for points that have left the config."""
        for episode in self._memory.episodes:
            if alarm := episode.alarm:
                # A renamed point's alarm stays open until the machine's points read good.
                suspects = alarm.suspects.intersection(points) or frozenset(points)
                episode.alarm = replace(alarm, suspects=suspects)
            episode.tallies = {p: tally for p, tally in episode.tallies.items() if p in points}
        instruments = self._memory.instruments
        gone = [instruments.pop(point) for point in instruments.keys() - points]
        events = [instrument.clear(t_s, "the point has left the config") for instrument in gone]
        return [event for event in events if event]

    def _adopt(self, alarm: Alarm) -> None:
        if alarm.kind == Kind.INSTRUMENT or alarm.finding is None:
            self._instrument(alarm.point).alarm = alarm
            return
        episodes, finding = self._memory.episodes, alarm.finding
        own = [e for e in episodes if e.alarm and e.alarm.alarm_id == alarm.alarm_id]
        own = own or [e for e in episodes if not e.alarm and e.finding.is_same_fault(finding)]
        if not own:
            episodes.append(Episode(finding))
        episode = (own or episodes[-1:])[0]
        episode.alarm, episode.finding = alarm, finding

    def _tick(self, reading: Reading) -> None:
        point, clocks_s = reading.point, self._memory.clocks_s
        before_s = self._latest_s.get(point, reading.t_s - reading.signal.duration_s)
        clocks_s[point] = clocks_s.get(point, 0.0) + max(reading.t_s - before_s, 0.0)
        self._latest_s[point] = reading.t_s

    def _episode_of(self, finding: Finding, taken: Collection[int]) -> int:
        episodes = self._memory.episodes
        fits = [
            (
                e.alarm is not None,
                e.finding.fault == finding.fault,
                e.finding.low == finding.low,
                -i,
            )
            for i, e in enumerate(episodes)
            if i not in taken and e.finding.is_same_fault(finding)
        ]
        if fits:
            return -max(fits)[-1]
        episodes.append(Episode(finding))
        return len(episodes) - 1

    def _vote(
        self, episode: Episode, finding: Finding | None, readings: dict[str, Reading]
    ) -> AlarmEvent | None:
        needed, clocks_s, policy = self.config.raise_after, self._memory.clocks_s, self._policy
        for point, reading in readings.items():
            tally = episode.tallies.setdefault(point, Tally())
            if finding and point in finding.points:
                plain = (
                    finding.size_db >= policy.least_rise_db or finding.priority != Priority.WATCH
                )
                tally.bad(finding, plain and not finding.fleeting, clocks_s[point], needed)
            elif _rules_out(reading, episode.finding):
                tally.good(clocks_s[point], needed)
            else:
                tally.neither(clocks_s[point], needed)
        if finding is None:
            return None
        reading, clock_s = readings[finding.point], max(clocks_s.values())
        return episode.hear(finding, reading, clock_s, needed, self._new_id, policy)

    def _end(self, over: Sequence[Episode], t_s: float, reason: str) -> list[AlarmEvent]:
        for episode in over:
            self._memory.episodes.remove(episode)
        return [AlarmEvent(Event.CLEARED, e.alarm, t_s, reason=reason) for e in over if e.alarm]

    def _instrument(self, point: str) -> Instrument:
        return self._memory.instruments.setdefault(point, Instrument())

    def _hear_instrument(self, point: str, t_s: float, health: Health | None) -> AlarmEvent | None:
        clock_s = self._memory.clocks_s.get(point, 0.0)
        return self._instrument(point).hear(point, health, t_s, clock_s, self._new_id)


def _rules_out(reading: Reading, finding: Finding) -> bool:
    """Whether a reading that does not show the fault could have."""
    if finding.fault == OVERHEATING:  # a machine that cools because it has stopped is not mended
        return reading.temperature_c is not None and reading.op_state != OpState.STOPPED
    seen = (
        reading.instrument.status == Status.OK
        and reading.verdict.condition != Condition.UNAVAILABLE
    )
    elsewhere = reading.op_state == OpState.UNLEARNED and finding.basis == Basis.OWN
    return seen and reading.steady and not elsewhere
