"""How one point's frames count for and against one alarm."""

from collections.abc import Callable
from dataclasses import dataclass, field

from judder.core.machine.faults import UNKNOWN
from judder.edge.analysis.findings import Finding

# A machine that runs in short bursts still gathers its bad verdicts within an hour; knocks on one
# that stands still do not.
VOTE_LIFE_S = 3600.0
_FIRM_MEMORY = 10  # times `raise_after` verdicts: a plain fault need show in one frame of ten
_NAMED_MEMORY = 100  # and with a name, which no knock earns, in one of a hundred


@dataclass(frozen=True)
class Vote:
    """One frame's finding. It holds no samples, so that it is cheap to keep."""

    finding: Finding
    firm: bool
    """Nothing but a fault explains it, so it counts for longer."""
    clock_s: float
    frame: int
    verdict: int

    def memory(self, needed: int) -> int:
        """For how many verdicts it counts."""
        if not self.firm:
            return 2 * needed - 1
        return needed * (_FIRM_MEMORY if self.finding.fault == UNKNOWN else _NAMED_MEMORY)


@dataclass
class Tally:
    """One point's latest votes. `needed` of them are a majority of its latest verdicts."""

    votes: list[Vote] = field(default_factory=list)
    frames: int = 0
    verdicts: int = 0
    """The frames that were good or bad; a stop, a start or a failed sensor is neither."""
    good_run: int = 0

    def bad(self, finding: Finding, firm: bool, clock_s: float, needed: int) -> None:
        self.verdicts, self.good_run = self.verdicts + 1, 0
        self.votes.append(Vote(finding, firm, clock_s, self.frames + 1, self.verdicts))
        self.neither(clock_s, needed)

    def good(self, clock_s: float, needed: int) -> None:
        self.verdicts += 1
        self.good_run += 1
        self.neither(clock_s, needed)

    def neither(self, clock_s: float, needed: int) -> None:
        self.frames += 1
        span = 2 * needed - 1
        self.votes = [
            vote
            for vote in self.votes[-span:]
            if self.verdicts - vote.verdict < vote.memory(needed)
            # Old in frames as well as in time, since snapshots in a row may be hours apart.
            and (clock_s - vote.clock_s <= VOTE_LIFE_S or self.frames - vote.frame < span)
        ]

    def carried(self, needed: int, motion: Callable[[Finding], bool]) -> list[Finding]:
        """The latest findings of which `motion` is true, if there are enough."""
        ayes = [vote.finding for vote in self.votes if motion(vote.finding)]
        return ayes[-needed:] if len(ayes) >= needed else []
