"""An alarm as it stands, and the events of its life."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from judder.core.model.prototypes import Neighbour
from judder.edge.alarms.forecast import Forecast
from judder.edge.analysis.findings import Finding, Priority
from judder.edge.analysis.readings import Condition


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
    """One fault of a machine, or one point's instrument. Its priority never falls."""

    alarm_id: str
    kind: Kind
    severity: Condition
    diagnosis: str
    evidence: str
    point: str
    """Where the evidence was seen."""
    suspects: frozenset[str]
    """The points that have shown it. Each must read good again to clear it."""
    rpm: float | None = None
    anomaly_score: float = 0.0
    neighbours: tuple[Neighbour, ...] = ()
    component: str = ""
    priority: Priority = Priority.WATCH
    action: str = ""
    forecast: Forecast = field(default=Forecast())
    finding: Finding | None = None
    """The latest; None for an instrument."""
    announced_db: Mapping[str, float] | None = None
    """The finding's sizes when the alarm last spoke; None if they are not known."""

    def headline(self) -> dict[str, Any]:
        """The fields that its events and its machine's state share."""
        names = ("alarm_id", "diagnosis", "evidence", "component", "priority", "action")
        return {name: getattr(self, name) for name in names} | asdict(self.forecast)


@dataclass(frozen=True)
class AlarmEvent:
    event: Event
    alarm: Alarm
    t_s: float
    """Of the reading that completed it."""
    worse: bool = False
    """It is no longer what a person saw, so their acknowledgement and their shelf end."""
    reason: str = ""
    """Why it has changed or cleared."""
    relearn: int = 0
    """The lesson that cleared it, whose undoing raises it again."""
