"""A site at a glance. Nothing here is older than its state's `valid_until_ms`."""

import re
from collections.abc import Collection

from pydantic import BaseModel, computed_field

from judder.edge.messages import NoticeMessage, StateMessage, TelemetryMessage, now_ms
from judder.edge.store import Store
from judder.edge.web.views.work import (
    Job,
    Standing,
    counted,
    most_urgent_first,
    standing_of,
)

_NOTICES = 8


class Machine(BaseModel):
    state: StateMessage
    watched: bool
    """If not, its running state, instrument status and progress are not known."""
    points: list[TelemetryMessage] = []
    """The last frame of each point."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def standing(self) -> Standing:
        return standing_of(self.state, self.watched)

    @property
    def seen(self) -> bool:
        """Its sensors give signals that can be believed now."""
        return self.watched and not self.state.has_sensor_fault

    @property
    def loudest(self) -> TelemetryMessage | None:
        return max(self.points if self.seen else (), key=lambda p: p.vel_rms_mm_s, default=None)


class Site(BaseModel):
    site: str
    ts: int
    counts: dict[Standing, int]
    """Of machines."""
    work: list[Job]
    """Open alarms, and then cleared ones that nobody has acknowledged."""
    machines: list[Machine]
    notices: list[NoticeMessage] = []


def read_site(store: Store, names: Collection[str]) -> Site:
    machines = read_machines(store, names)
    # An open alarm stays even if its machine has left the config, until that is retired.
    waiting = (r for r in store.alarms.needing_attention() if r.active or r.machine in names)
    return Site(
        site=store.site,
        ts=now_ms(),
        counts=counted(machine.standing for machine in machines),
        work=most_urgent_first(Job.of_record(store.site, record) for record in waiting),
        machines=machines,
        notices=store.notices.recent(limit=_NOTICES),
    )


def read_machines(store: Store, names: Collection[str]) -> list[Machine]:
    """With those that have no state yet."""
    known = {
        s.state.machine: Machine(
            state=s.state, points=s.points, watched=s.state.valid_until_ms >= now_ms()
        )
        for s in store.states.read(names)
    }
    return worst_first([known.get(name) or _unheard(store, name) for name in names])


def worst_first(machines: list[Machine]) -> list[Machine]:
    def name(machine: Machine) -> str:
        """So that pump2 comes before pump10."""
        return re.sub(r"\d+", lambda number: number[0].zfill(12), machine.state.machine)

    return sorted(machines, key=lambda machine: (machine.standing.place, name(machine)))


def _unheard(store: Store, name: str) -> Machine:
    return Machine(state=StateMessage.before_any_verdict(store.site, name, now_ms()), watched=False)
