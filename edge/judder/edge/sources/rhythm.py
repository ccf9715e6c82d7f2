"""How often a source's snapshots usually come, and so when one is overdue."""

from dataclasses import dataclass, field

KEPT_INTERVALS = 32
MIN_INTERVALS = 3
TOGETHER_S = 0.1  # snapshots that come closer than this are one delivery
LATE_FACTOR = 2.5  # a radio may lose one snapshot; two in a row are trouble
LATE_MARGIN_S = 10.0  # for a file to count as written, and for a busy host
UNKNOWN_INTERVAL_S = 12 * 3600.0  # so a sensor that reports once a day raises no alarm meanwhile


@dataclass
class Rhythm:
    latest_s: float | None = None
    """When the last snapshot came: Unix time."""
    intervals_s: list[float] = field(default_factory=list)

    def add(self, came_s: float) -> None:
        if self.latest_s is not None and came_s - self.latest_s >= TOGETHER_S:
            self.intervals_s = [*self.intervals_s, came_s - self.latest_s][-KEPT_INTERVALS:]
        self.latest_s = came_s

    @property
    def usual_s(self) -> float | None:
        """The second longest of late: one outage does not count, but pauses between batches do."""
        return sorted(self.intervals_s)[-2] if len(self.intervals_s) >= MIN_INTERVALS else None


def patience_s(usual_s: float | None) -> float:
    """How long a source may be silent."""
    return LATE_FACTOR * (usual_s or UNKNOWN_INTERVAL_S) + LATE_MARGIN_S
