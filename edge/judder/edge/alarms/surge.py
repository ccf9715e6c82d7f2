"""Growth too sudden for a trend: many bearings stay flat, and then fail within minutes."""

import statistics
from dataclasses import dataclass, field

from judder.edge.analysis.findings import Caveat, Finding
from judder.edge.analysis.policy import Policy

_MEMORY_S = 3600.0  # a rise of `surge_db` that takes longer is left to the trend
_FRAMES = 3  # whose median outvotes a lull


@dataclass
class Surge:
    """How far one fault's RMS has risen lately."""

    latest_db: list[float] = field(default_factory=list)
    trough_db: float | None = None
    """The lowest that it has been, less and less remembered."""
    clock_s: float = 0.0

    def add(self, finding: Finding, clock_s: float, policy: Policy) -> None:
        if not self.latest_db and _is_blind(finding):
            self.trough_db, self.clock_s = 0.0, clock_s  # the first step counts too
        self.latest_db = [*self.latest_db, finding.overall_db][-_FRAMES:]
        if len(self.latest_db) == _FRAMES:
            level_db = statistics.median(self.latest_db)
            faded_db = policy.surge_db * (clock_s - self.clock_s) / _MEMORY_S
            before_db = level_db if self.trough_db is None else self.trough_db + faded_db
            self.trough_db, self.clock_s = min(before_db, level_db), clock_s

    def is_under_way(self, policy: Policy) -> bool:
        """It is sudden enough, so the fault will be urgent once it is large enough."""
        if self.trough_db is None:
            return False
        return statistics.median(self.latest_db) - self.trough_db >= policy.surge_db

    def is_urgent(self, finding: Finding, policy: Policy) -> bool:
        if self.trough_db is None or finding.overall_db - self.trough_db < policy.surge_db:
            return False
        blind = _is_blind(finding) and finding.broadband
        return finding.overall_db >= (policy.blind_surge_db if blind else policy.well_over_db)


def _is_blind(finding: Finding) -> bool:
    """No line can be read, so nothing can rule out a bearing."""
    return finding.caveat == Caveat.FEW_TURNS
