"""NI-DAQmx inputs."""

from collections.abc import Collection
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    Field,
    PositiveFloat,
    model_validator,
)

from judder.edge.config.section import Label
from judder.edge.config.sources.sensor import (
    MAX_CHANNELS,
    OneOrMore,
    Rate,
    SensorConfig,
)

Input = Literal["iepe", "voltage"]
Terminal = Literal["default", "differential", "pseudo_differential", "rse", "nrse"]


class Wiring(NamedTuple):
    """One channel's settings."""

    name: str
    sensitivity_mv_per_g: float
    input: Input
    terminal: Terminal
    zero_v: float


_EACH = Wiring._fields[1:]


class NidaqSourceConfig(SensorConfig):
    """Analogue inputs of one NI-DAQmx chassis or card."""

    type: Literal["nidaq"] = "nidaq"
    """`nidaq`."""
    channels: Annotated[tuple[Label, ...], OneOrMore, Field(min_length=1, max_length=MAX_CHANNELS)]
    """The physical channels, one by one, such as cDAQ1Mod1/ai0."""
    rate_hz: Rate
    """The rate to ask for. The device may round it; judder uses the rate that it reads back."""
    sensitivity_mv_per_g: Annotated[tuple[PositiveFloat, ...], OneOrMore]
    """From the sensor's calibration sheet: one value for all channels, or one for each."""
    input: Annotated[tuple[Input, ...], OneOrMore] = ("iepe",)
    """`iepe` powers the sensor; `voltage` is DC-coupled and does not. One for all, or one each."""
    terminal: Annotated[tuple[Terminal, ...], OneOrMore] = ("default",)
    """How the inputs are wired. NI's default is differential on most cards."""
    excitation_ma: Annotated[float, Field(gt=0, le=20)] = 2.0
    """The IEPE current. An NI 9234 gives 2 mA."""
    range_v: PositiveFloat = 5.0
    """The input range, plus or minus. An NI 9234 has 5 V."""
    zero_v: Annotated[tuple[float, ...], OneOrMore] = (0.0,)
    """A voltage input's reading at 0 g: one value for all, or one for each channel."""
    settle_s: Annotated[float, Field(ge=0, le=600)] = 8.0
    """Seconds to discard after the start, while an IEPE sensor's bias decays."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(mark in name for name in self.channels for mark in ":,"):
            raise ValueError("list the channels one by one, as in [Dev1/ai0, Dev1/ai1]")
        if len({name.lower() for name in self.channels}) < len(self.channels):
            raise ValueError("channels names an input twice; list each once")
        for key in _EACH:
            if len(getattr(self, key)) not in (1, len(self.channels)):
                raise ValueError(f"give one {key}, or one for each of the channels")
        if any(self.zero_v) and "voltage" not in self.input:
            raise ValueError("an IEPE input has no offset; remove zero_v or set input: voltage")
        return self

    @property
    def channel_count(self) -> int | None:
        return len(self.channels)

    def wiring(self, channel: int) -> Wiring:
        settings = (getattr(self, key) for key in _EACH)
        return Wiring(self.channels[channel], *(each[channel % len(each)] for each in settings))

    def scale(self, channel: int) -> float:
        """g per volt."""
        return 1000 / self.wiring(channel).sensitivity_mv_per_g

    def unpowered(self, channels: Collection[int]) -> Self:
        """With no IEPE current on these channels, unless `input` names each channel's kind."""
        if len(self.input) > 1 or not channels:
            return self
        kinds = ["voltage" if i in channels else self.input[0] for i in range(len(self.channels))]
        return self.model_copy(update={"input": tuple(kinds)})
