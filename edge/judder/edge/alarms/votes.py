"""How readings count for and against an alarm."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from judder.core.machine.faults import UNKNOWN
from judder.core.model.prototypes import Neighbour
from judder.edge.analysis.readings import Condition, OpState, Reading
from judder.edge.instrument import Health, Status

# A machine that runs in short bursts still gathers its bad verdicts within an hour; knocks on one
# that stands still do not.
VOTE_LIFE_S = 3600.0


@dataclass(frozen=True)
class Vote:
    """One frame's say about one point. It holds no samples, so that it is cheap to keep."""

    point: str
    t_s: float
    severity: Condition | None
    """WARNING or ALARM is bad, HEALTHY is good, and None is neither."""
    diagnosis: str = UNKNOWN
    evidence: str = ""
    rpm: float | None = None
    anomaly_score: float = 0.0
    neighbours: tuple[Neighbour, ...] = ()

    @property
    def bad(self) -> bool:
        return self.severity in (Condition.WARNING, Condition.ALARM)


def machine_vote(reading: Reading, changed: bool = False) -> Vote:
    """`changed`: the open alarm is a departure from a baseline, which a new speed cannot refute."""
    verdict = reading.verdict
    severity: Condition | None = verdict.condition
    if severity not in (Condition.WARNING, Condition.ALARM):
        judged = reading.op_state in (OpState.STEADY, OpState.UNLEARNED)
        if changed and (reading.op_state, severity) == (OpState.UNLEARNED, Condition.LEARNING):
            judged = False
        severity = Condition.HEALTHY if judged and severity != Condition.UNAVAILABLE else None
    name = UNKNOWN if verdict.diagnosis == Condition.HEALTHY else verdict.diagnosis
    details = (verdict.evidence, reading.rpm, verdict.anomaly_score, verdict.neighbours)
    return Vote(reading.point, reading.t_s, severity, name, *details)


def instrument_vote(point: str, t_s: float, health: Health) -> Vote:
    severity = {
        Status.OK: Condition.HEALTHY,
        Status.FAILURE: Condition.ALARM,
        Status.FUNCTION_CHECK: None,
    }.get(health.status, Condition.WARNING)
    return Vote(point, t_s, severity, evidence=health.reason)


class Tally:
    """One point's recent votes. `raise_after` bad ones are a majority of those kept."""

    def __init__(self, raise_after: int) -> None:
        self._span = 2 * raise_after - 1
        self._votes: deque[tuple[int, Vote]] = deque(maxlen=self._span)
        self._frames = 0
        self.good_run = 0

    def add(self, vote: Vote) -> None:
        self._frames += 1
        if vote.severity is not None:
            self._votes.append((self._frames, vote))
            self.good_run = 0 if vote.bad else self.good_run + 1
        # Old in frames as well as in time, since snapshots in a row may be hours apart.
        while (
            self._votes
            and vote.t_s - self._votes[0][1].t_s > VOTE_LIFE_S
            and self._frames - self._votes[0][0] >= self._span
        ):
            self._votes.popleft()

    @property
    def bad(self) -> list[Vote]:
        return [vote for _, vote in self._votes if vote.bad]


def strongest(votes: Iterable[Vote]) -> Vote:
    """The best witness: a named verdict, then a severe one, then the latest, then the farthest."""
    return max(
        votes,
        key=lambda v: (
            v.diagnosis != UNKNOWN,
            v.severity == Condition.ALARM,
            v.t_s,
            v.anomaly_score,
        ),
    )


def prevailing_name(votes: Sequence[Vote]) -> str:
    weight: dict[str, tuple[int, float]] = {}
    for vote in votes:
        count, score = weight.get(vote.diagnosis, (0, 0.0))
        weight[vote.diagnosis] = (count + 1, score + vote.anomaly_score)
    return max(weight, key=lambda name: (name != UNKNOWN, weight[name]))
