"""A machine as a train of shafts, and every frequency at which its parts can make it shake.

All orders are multiples of the first shaft's speed, so that one speed serves the whole machine.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from judder.core.machine.bearings import Orders
from judder.core.machine.faults import ELEMENTS

Direction = Literal["horizontal", "vertical", "axial"]
Kind = Literal["motor", "pump", "fan", "compressor", "gearbox", "other"]

# How far a true frequency may lie from the described one, as a share of it.
ROLLER_SLIP = 0.015
BELT_SLIP = 0.03  # creep, and pulleys measured at the rim and not at the pitch line
RATIO_ROUNDING = 0.01  # a nameplate gives a ratio to two or three figures
MAINS_DRIFT = 0.004

ELEMENT_LINES = dict(zip(ELEMENTS, ("BPFO", "BPFI", "2xBSF", "FTF"), strict=True))
"""The trade's name for each element's line."""


@dataclass(frozen=True)
class Bearing:
    name: str
    orders: Orders | None = None
    """In multiples of its own shaft; None where its geometry is not known."""
    designation: str | None = None


@dataclass(frozen=True)
class Shaft:
    name: str = ""
    """Empty for the one shaft of a machine that is not described."""
    kind: Kind | None = None
    bearings: tuple[Bearing, ...] = ()
    vanes: int | None = None
    poles: int | None = None
    # The rest says how it is driven, and comes from `driving`.
    order: float = 1.0
    slack: float = 0.0
    """How far its true speed may lie from `order`, as a share of it."""
    driven_by: str | None = None
    drive: Literal["coupling", "gears", "belt", "ratio"] | None = None
    teeth: tuple[int, int] | None = None
    """Of the driving gear, and of its own."""
    belt_order: float | None = None

    def driving(
        self,
        shaft: "Shaft",
        teeth: tuple[int, int] | None = None,
        pulleys_mm: tuple[float, float] | None = None,
        belt_mm: float | None = None,
        ratio: float | None = None,
    ) -> "Shaft":
        """`shaft` as driven by this one; coupled, unless gears, pulleys or a ratio are given."""
        shaft = replace(shaft, order=self.order, slack=self.slack, driven_by=self.name)
        if teeth:
            order = self.order * teeth[0] / teeth[1]
            return replace(shaft, drive="gears", order=order, teeth=teeth)
        if pulleys_mm:
            return replace(
                shaft,
                drive="belt",
                order=self.order * pulleys_mm[0] / pulleys_mm[1],
                slack=self.slack + BELT_SLIP,
                belt_order=self.order * math.pi * pulleys_mm[0] / belt_mm if belt_mm else None,
            )
        if ratio and ratio != 1:
            slack = self.slack + RATIO_ROUNDING
            return replace(shaft, drive="ratio", order=self.order * ratio, slack=slack)
        return replace(shaft, drive="coupling")


@dataclass(frozen=True)
class Mount:
    """Where a point's sensor sits."""

    shaft: str = ""
    direction: Direction | None = None
    bearing: Bearing | None = None
    """The bearing under it, if the point itself names one."""


@dataclass(frozen=True)
class Forcing:
    """A family of lines that one part can make: a fundamental, its harmonics and sidebands."""

    kind: str
    """`shaft`, `mesh`, `vane_pass`, `belt`, `electrical`, or one of a bearing's ELEMENTS."""
    name: str
    """As a cursor is labelled: `1x`, `BPFO`, `mesh`."""
    component: str
    """`SHAFT` or `SHAFT/BEARING`; the point's name on a machine that is not described."""
    shaft: str
    order: float
    slack: float = 0.0
    """How far the true frequency may lie from the described one, as a share of it."""
    sidebands: tuple[float, ...] = ()
    """The spacings to expect, in orders."""
    fixed_hz: float = 0.0
    """In place of `order`, for a line that follows the supply."""

    def hz(self, shaft_hz: float) -> float:
        """At this speed of the first shaft."""
        return self.fixed_hz or self.order * shaft_hz


@dataclass(frozen=True)
class Train:
    shafts: tuple[Shaft, ...] = (Shaft(),)
    """The first is the one whose speed is stated. Each comes after the one that drives it."""
    mounts: Mapping[str, Mount] = field(default_factory=dict, hash=False)
    """By point."""
    line_hz: float | None = None

    @classmethod
    def plain(cls, points: Mapping[str, Orders | None]) -> Self:
        """One shaft, and at each point a bearing of these orders."""
        return cls(mounts={p: Mount(bearing=Bearing(p, orders)) for p, orders in points.items()})

    @property
    def described(self) -> bool:
        return bool(self.shafts[0].name)

    def shaft(self, name: str) -> Shaft:
        return next(shaft for shaft in self.shafts if shaft.name == name)

    def mount(self, point: str) -> Mount:
        return self.mounts.get(point) or Mount(self.shafts[0].name)

    def steps(self, start: str, end: str) -> int:
        """How many couplings, meshes and belts lie between two shafts."""
        return len(self._drivers[start] ^ self._drivers[end])

    def is_nearest(self, point: str, shaft: str) -> bool:
        """Whether no other point is nearer to a shaft."""
        own = self.steps(shaft, self.mount(point).shaft)
        return all(own <= self.steps(shaft, mount.shaft) for mount in self.mounts.values())

    def bearings(self, point: str | None = None) -> Iterator[tuple[str, Shaft, Bearing]]:
        """With its component and shaft, each bearing that a point hears; by default all."""
        for shaft in self.shafts:
            for bearing in shaft.bearings:
                yield f"{shaft.name}/{bearing.name}", shaft, bearing
        for name, mount in self.mounts.items():
            shaft = self.shaft(mount.shaft)
            if mount.bearing is None or name in (bearing.name for bearing in shaft.bearings):
                continue
            if self.described:
                yield f"{shaft.name}/{name}", shaft, mount.bearing
            elif point in (None, name):
                yield name, shaft, mount.bearing

    def forcings(self, point: str | None = None) -> tuple[Forcing, ...]:
        """Every family of lines that a point hears; by default all of the machine's."""
        if point not in self._forcings:
            self._forcings[point] = self._all_forcings(point)
        return self._forcings[point]

    @cached_property
    def _forcings(self) -> dict[str | None, tuple[Forcing, ...]]:
        return {}

    def _all_forcings(self, point: str | None) -> tuple[Forcing, ...]:
        found = [
            replace(forcing, component=forcing.component or point or "")
            for shaft in self.shafts
            for forcing in self._of_shaft(shaft)
        ]
        for component, shaft, bearing in self.bearings(point):
            if bearing.orders:
                found += _of_bearing(component, shaft, bearing.orders)
        return tuple(found)

    def elements(self, point: str) -> Iterator[tuple[Forcing, ...]]:
        """For each bearing of known geometry that a point hears, the forcings of its ELEMENTS."""
        for component, shaft, bearing in self.bearings(point):
            if bearing.orders:
                yield tuple(_of_bearing(component, shaft, bearing.orders))

    @property
    def slowest(self) -> float:
        """The order of the slowest shaft or belt."""
        return min(min(shaft.order, shaft.belt_order or 1) for shaft in self.shafts)

    @property
    def motor(self) -> Shaft:
        """The shaft that the supply drives."""
        return next((s for s in self.shafts if s.kind == "motor" or s.poles), self.shafts[0])

    @cached_property
    def _drivers(self) -> dict[str, frozenset[str]]:
        """Each shaft with all that drive it."""
        chains: dict[str, frozenset[str]] = {}
        for shaft in self.shafts:
            above = frozenset() if shaft.driven_by is None else chains[shaft.driven_by]
            chains[shaft.name] = above | {shaft.name}
        return chains

    def _of_shaft(self, shaft: Shaft) -> Iterator[Forcing]:
        own = Forcing("shaft", "1x", shaft.name, shaft.name, shaft.order, shaft.slack)
        yield own
        if shaft.teeth and shaft.driven_by is not None:
            gears = (self.shaft(shaft.driven_by).order, shaft.order)
            order = shaft.order * shaft.teeth[1]
            yield replace(own, kind="mesh", name="mesh", order=order, sidebands=gears)
        if shaft.belt_order:
            yield replace(own, kind="belt", name="belt", order=shaft.belt_order)
        if shaft.vanes:
            name = "blade pass" if shaft.kind == "fan" else "vane pass"
            order = shaft.order * shaft.vanes
            yield replace(own, kind="vane_pass", name=name, order=order, sidebands=(shaft.order,))
        if self.line_hz and shaft is self.motor:
            supply = replace(own, kind="electrical", name="2x line", slack=MAINS_DRIFT)
            yield replace(supply, order=0.0, fixed_hz=2 * self.line_hz)


def _of_bearing(component: str, shaft: Shaft, orders: Orders) -> Iterator[Forcing]:
    turn, cage = shaft.order, shaft.order * orders.ftf
    own = (orders.bpfo, orders.bpfi, 2 * orders.bsf, orders.ftf)
    # A defect that moves through the load zone is modulated at the speed at which it does so.
    sidebands = ((), (turn,), (cage,), ())
    for element, order, spacings in zip(ELEMENTS, own, sidebands, strict=True):
        name, slack = ELEMENT_LINES[element], shaft.slack + ROLLER_SLIP
        yield Forcing(element, name, component, shaft.name, order * turn, slack, spacings)
