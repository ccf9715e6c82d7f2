"""The `machines:` section."""

from typing import Annotated, Literal, Self

from pydantic import (
    Discriminator,
    Field,
    PositiveFloat,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from judder.core.machine.train import Direction, Mount, Train
from judder.edge.config.section import ConfigPath, Label, Section
from judder.edge.config.shafts import BearingConfig, Shafts, build_shafts
from judder.edge.config.temperature import TemperatureConfig

SCALE_KEYS = {"unit", "sensitivity_mv_per_g", "counts_per_g", "full_scale_g"}
RPM_RANGE = (30, 120_000)
Rpm = Annotated[float, Field(ge=RPM_RANGE[0], le=RPM_RANGE[1])]

# Velocity RMS in mm/s at the zone boundaries A/B, B/C and C/D.
ZONES_MM_S = {
    # Per ISO 20816-3.
    "medium_rigid": (1.4, 2.8, 4.5),
    "medium_flexible": (2.3, 4.5, 7.1),
    "large_rigid": (2.3, 4.5, 7.1),
    "large_flexible": (3.5, 7.1, 11.0),
    # Per ISO 10816-7 up to 200 kW: its category II, and its category I.
    "pump": (3.2, 5.1, 8.5),
    "critical_pump": (2.5, 4.0, 6.6),
}
MachineClass = Literal[
    "medium_rigid", "medium_flexible", "large_rigid", "large_flexible", "pump", "critical_pump"
]


class PointConfig(BearingConfig):
    source: str
    channel: int = Field(0, ge=0)
    """The source's channel, counted from 0."""
    shaft: str | None = None
    """The shaft that it is nearest to; by default the first."""
    direction: Direction | None = None
    temperature: TemperatureConfig | None = None

    @model_validator(mode="after")
    def _temperature_has_its_own_channel(self) -> Self:
        if self.temperature and self.temperature.channel == self.channel:
            raise ValueError("temperature.channel is the point's own; give the thermometer's")
        return self


class Tacho(Section):
    """Speed from pulses on a channel."""

    source: str
    channel: int = Field(ge=0)
    pulses_per_rev: int = Field(1, ge=1)


class Topic(Section):
    """A number or a boolean that the plant's controller publishes."""

    topic: str = Field(min_length=1)
    key: str | None = None
    """The field that holds the value, if the payload is a JSON object."""
    max_age_s: PositiveFloat | None = None
    """Forget a value this old. By default it holds, since many controllers send changes only."""


class SpeedRange(Section):
    """Speed found in the signal, between two limits."""

    min: Rpm
    max: Rpm

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be below max")
        return self


def _speed_form(value: object) -> str:
    if isinstance(value, Section):
        value = value.model_dump()
    if not isinstance(value, dict):
        return "fixed"
    if "topic" in value:
        return "mqtt"
    return "tacho" if {"source", "channel"} & value.keys() else "range"


Speed = Annotated[
    Annotated[Rpm, Tag("fixed")]
    | Annotated[Tacho, Tag("tacho")]
    | Annotated[Topic, Tag("mqtt")]
    | Annotated[SpeedRange, Tag("range")],
    Discriminator(_speed_form),
]


class Limit(Section):
    warning: PositiveFloat | None = None
    alarm: PositiveFloat | None = None


class Limits(Section):
    """Limits on the levels. They apply whether or not the machine is steady or learned."""

    zones: MachineClass | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = "medium_flexible"
    """A machine class, or the boundaries A/B, B/C and C/D in mm/s. Zone C warns; zone D alarms."""
    acc_rms_g: Limit = Limit()
    acc_peak_g: Limit = Limit()
    crest_factor: Limit = Limit()
    kurtosis: Limit = Limit()

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if sorted(self.zones_mm_s) != list(self.zones_mm_s):
            raise ValueError("zones must rise: A/B, B/C, C/D")
        return self

    @property
    def zones_mm_s(self) -> tuple[float, float, float]:
        return ZONES_MM_S[self.zones] if isinstance(self.zones, str) else self.zones


class GateConfig(Section):
    stopped_below_g: PositiveFloat | None = None
    """Under this RMS the machine is stopped; by default 0.004 g until it has a baseline, and then
    by comparison. A machine that gives only sensor noise is stopped too."""
    settle_s: float = Field(4.0, ge=0)
    """How long level and speed must hold after a start or a change."""
    unsettled_s: PositiveFloat = 900.0
    """Warn of a machine that runs this long without settling."""


class AlarmConfig(Section):
    raise_after: int = Field(4, ge=1)
    """Bad verdicts, one per 2 s frame or snapshot, that raise an alarm or make it worse."""
    clear_after: int = Field(30, ge=1)
    """Healthy verdicts in a row that clear it."""


class _Labelled(Section):
    label: Label

    @field_validator("label")
    @classmethod
    def _reserved_words(cls, label: str) -> str:
        if label.lower() == "unknown":
            raise ValueError("`unknown` is what judder says when nothing matches; name the fault")
        return "healthy" if label.lower() == "healthy" else label


class SupportConfig(_Labelled):
    """Recordings of one known condition."""

    files: list[ConfigPath] = Field(min_length=1)
    point: str | None = None
    """The one point that the files show. By default a file's channels go to the points in order."""
    rpm: Rpm | None = None
    rate_hz: PositiveFloat | None = None
    unit: str | None = None
    sensitivity_mv_per_g: PositiveFloat | None = None
    counts_per_g: PositiveFloat | None = None
    full_scale_g: PositiveFloat | None = None


class CaptureConfig(_Labelled):
    """A condition to record once, at the next steady running, and then enrol."""

    seconds: float = Field(60.0, gt=0, le=600)


class MachineConfig(Section):
    points: dict[str, PointConfig] = Field(min_length=1)
    rpm: Speed | None = None
    """A number, `{source, channel}` of a tacho, `{topic}`, or `{min, max}` to search."""
    line_hz: float | None = Field(None, ge=10, le=1000)
    """The supply's frequency, for a motor that is not on a drive."""
    shafts: Shafts = Field(default_factory=dict)
    """The machine's shafts, by name. Without them it is one shaft."""
    running: Topic | None = None
    """False or 0 while the controller has the machine stopped."""
    load: Topic | None = None
    """Load in per cent; each band of `load_step` gets a baseline of its own."""
    load_step: PositiveFloat = 25.0
    model: ConfigPath | None = None
    """An `.onnx` file for this machine alone; by default the site's."""
    pair: tuple[str, str] | None = None
    """The two points of one source that a two-sensor model takes; by default the first two."""
    learn_s: PositiveFloat = 86_400.0
    """Seconds of steady signal that a baseline is learned from."""
    limits: Limits = Field(Limits(), validate_default=True)
    gate: GateConfig = GateConfig()
    alarm: AlarmConfig = AlarmConfig()
    support: list[SupportConfig] = Field(default_factory=list)
    capture: list[CaptureConfig] = Field(default_factory=list)

    @field_validator("limits")
    @classmethod
    def _zones_of_its_kind(cls, limits: Limits, info: ValidationInfo) -> Limits:
        pumps = any(shaft.kind == "pump" for shaft in info.data.get("shafts", {}).values())
        if pumps and "zones" not in limits.model_fields_set:
            return limits.model_copy(update={"zones": "pump"})
        return limits

    @model_validator(mode="after")
    def _points_are_on_shafts(self) -> Self:
        for name, point in self.points.items():
            if point.shaft is not None and point.shaft not in self.shafts:
                remedy = f"use {' or '.join(self.shafts)}" if self.shafts else "add `shafts:`"
                raise ValueError(
                    f"no shaft is called {point.shaft!r}, as point {name} says; {remedy}"
                )
        return self

    def train(self) -> Train:
        shafts = build_shafts(self.shafts)
        mounts = {
            name: Mount(point.shaft or shafts[0].name, point.direction, point.described(name))
            for name, point in self.points.items()
        }
        return Train(shafts, mounts, self.line_hz)

    @model_validator(mode="after")
    def _names_are_points(self) -> Self:
        for name in [*(self.pair or ()), *(s.point for s in self.support if s.point)]:
            if name not in self.points:
                raise ValueError(f"no point is called {name!r}; use {' or '.join(self.points)}")
        return self
