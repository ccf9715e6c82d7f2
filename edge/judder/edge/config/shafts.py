"""A machine's `shafts:` and their bearings."""

import math
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveFloat, model_validator

from judder.core.machine.bearings import Orders, catalogue_orders
from judder.core.machine.train import Bearing, Kind, Shaft
from judder.edge.config.section import Label, Section

MAX_SHAFTS = 16
MAX_BEARINGS = 8  # on one shaft
Count = Annotated[int, Field(ge=1, le=2000)]
Millimetres = Annotated[float, Field(ge=1, le=1e6)]


class Geometry(Section):
    rollers: int = Field(ge=3)
    roller_mm: PositiveFloat
    pitch_mm: PositiveFloat
    contact_deg: float = Field(0.0, ge=0, le=90)

    @model_validator(mode="after")
    def _rollers_fit(self) -> Self:
        if self.roller_mm >= self.pitch_mm:
            raise ValueError("roller_mm must be below pitch_mm; are they swapped?")
        return self


class BearingConfig(Section):
    bearing: Label | None = None
    """Any designation. Give one of `bearing`, `orders` and `geometry`, or none."""
    orders: tuple[float, float, float, float] | None = None
    """BPFO, BPFI, BSF (not doubled) and FTF, in multiples of its own shaft's speed."""
    geometry: Geometry | None = None

    @model_validator(mode="after")
    def _one_bearing(self) -> Self:
        if sum(way is not None for way in (self.bearing, self.orders, self.geometry)) > 1:
            raise ValueError("give only one of bearing, orders and geometry")
        self.defect_orders()
        return self

    def defect_orders(self) -> Orders | None:
        if self.bearing is not None:
            return catalogue_orders(self.bearing)
        if self.geometry is not None:
            return Orders.from_geometry(**self.geometry.model_dump()).checked()
        return None if self.orders is None else Orders(*self.orders).checked()

    def described(self, name: str) -> Bearing | None:
        """None if nothing is said of it."""
        orders = self.defect_orders()
        return Bearing(name, orders, self.bearing) if orders or self.bearing else None


def _short_form(value: object) -> object:
    """A bearing may be written as its designation, as its orders, or as nothing at all."""
    if isinstance(value, list):
        return {"orders": value}
    return value if isinstance(value, dict | BearingConfig) else {"bearing": value}


class ShaftConfig(Section):
    kind: Kind | None = None
    driven_by: str | None = None
    """Every shaft but the first names the one that drives it."""
    teeth: tuple[Count, Count] | None = None
    """Of the driving gear, and of the driven one."""
    pulleys_mm: tuple[Millimetres, Millimetres] | None = None
    """Pitch diameters of the driving pulley, and of the driven one."""
    belt_mm: Millimetres | None = None
    """The belt's length."""
    ratio: float | None = Field(None, ge=1e-4, le=1e3)
    """Its speed over the driving shaft's, for any other drive."""
    vanes: Count | None = None
    """Of a pump's impeller, or a fan's blades."""
    poles: int | None = Field(None, ge=2, le=200, multiple_of=2)
    bearings: dict[str, Annotated[BearingConfig, BeforeValidator(_short_form)]] = Field(
        default_factory=dict, max_length=MAX_BEARINGS
    )

    @model_validator(mode="after")
    def _one_drive(self) -> Self:
        drives = [key for key in ("teeth", "pulleys_mm", "ratio") if getattr(self, key)]
        if len(drives) > 1:
            raise ValueError("give only one of teeth, pulleys_mm and ratio")
        if drives and self.driven_by is None:
            raise ValueError(f"{drives[0]} belongs on the driven shaft, beside its driven_by")
        if self.belt_mm and not self.pulleys_mm:
            raise ValueError("belt_mm needs pulleys_mm: [driving, driven]")
        if self.belt_mm and self.pulleys_mm and self.belt_mm < math.pi * max(self.pulleys_mm):
            raise ValueError("belt_mm is too short to go round the pulleys; give all in mm")
        return self


def build_shafts(shafts: dict[str, ShaftConfig]) -> tuple[Shaft, ...]:
    """Each after the one that drives it."""
    if not shafts:
        return (Shaft(),)
    for name, config in shafts.items():
        if config.driven_by is not None and config.driven_by not in shafts:
            raise ValueError(
                f"{name} is driven_by {config.driven_by!r}, but no shaft is called that; "
                f"use {' or '.join(other for other in shafts if other != name) or 'none'}"
            )
    first = [name for name, config in shafts.items() if config.driven_by is None]
    if len(first) > 1:
        raise ValueError(f"say what drives {first[1]}, such as driven_by: {first[0]}")
    built = [_undriven(name, shafts[name]) for name in first]
    for driver in built:
        built.extend(
            driver.driving(_undriven(name, c), c.teeth, c.pulleys_mm, c.belt_mm, c.ratio)
            for name, c in shafts.items()
            if c.driven_by == driver.name
        )
    if circle := shafts.keys() - {shaft.name for shaft in built}:
        raise ValueError(
            f"driven_by goes round in a circle at {min(circle)}; "
            "every shaft must lead back to the first, which has no driven_by"
        )
    return tuple(built)


def _undriven(name: str, config: ShaftConfig) -> Shaft:
    bearings = tuple(one.described(key) or Bearing(key) for key, one in config.bearings.items())
    return Shaft(name, config.kind, bearings, config.vanes, config.poles)


def _connected(shafts: dict[str, ShaftConfig]) -> dict[str, ShaftConfig]:
    build_shafts(shafts)
    return shafts


Shafts = Annotated[dict[str, ShaftConfig], Field(max_length=MAX_SHAFTS), AfterValidator(_connected)]
