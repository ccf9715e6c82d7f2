"""The `sources:` section: where samples come from."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    field_validator,
    model_validator,
)

from judder.core.units import Scale
from judder.edge.config.section import ConfigPath, Label, Section

MAX_CHANNELS = 255
BITS_PER_BYTE = 10  # 8N1: a start bit, eight data bits and a stop bit
# The least that one sample of one channel takes: an int16, or a digit and a separator.
MIN_BYTES_PER_VALUE = 2


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = BeforeValidator(_listed)
Rate = Annotated[float, Field(ge=500, le=1_000_000)]


class _SensorConfig(Section):
    full_scale_g: PositiveFloat | None = None
    """The sensor's range. Clipping is found without it, but more surely with it."""


class _ScaledConfig(_SensorConfig):
    unit: str | None = None
    """The values' unit, such as g, mg, m/s2 or V, where the data states none or a wrong one."""
    sensitivity_mv_per_g: PositiveFloat | None = None
    """The sensor's sensitivity, for values in volts."""
    counts_per_g: PositiveFloat | None = None
    """For raw converter counts. Takes the place of `unit`."""

    @model_validator(mode="after")
    def _scale_is_sound(self) -> Self:
        self.scale(0)
        return self

    @property
    def stated_scale(self) -> Scale:
        return Scale(self.unit, self.sensitivity_mv_per_g, self.counts_per_g)

    def scale(self, channel: int) -> float:
        """g per raw value, as the config states it; 1 where it states none."""
        return self.stated_scale.g_per_value() or 1.0


class FileSourceConfig(_ScaledConfig):
    """Recordings, replayed in order."""

    type: Literal["file"] = "file"
    """`file`."""
    paths: Annotated[tuple[ConfigPath, ...], OneOrMore, Field(min_length=1)]
    """The recordings, relative to the config file."""
    speed: Literal["max"] | PositiveFloat = "max"
    """`max`, or a multiple of real time."""
    every_s: Annotated[float, Field(ge=1)] | None = None
    """Makes each file a separate snapshot: file k starts at k times this many seconds."""
    rate_hz: PositiveFloat | None = None
    """The sample rate, for files that state none or a wrong one."""
    channels: Annotated[tuple[str, ...], OneOrMore] = ()
    """The files' channels to read, by name or index. By default, all but time columns."""

    @field_validator("speed", mode="wrap")
    @classmethod
    def _one_message(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValueError:
            raise ValueError("write max, or a multiple of real time above 0") from None

    @property
    def channel_count(self) -> int | None:
        """How many rows the blocks have, if the config alone tells."""
        return len(self.channels) or None


class SerialSourceConfig(_ScaledConfig):
    """A board that streams samples over USB or a UART."""

    type: Literal["serial"] = "serial"
    """`serial`."""
    port: Annotated[str, Field(min_length=1)]
    """The device, such as /dev/ttyACM0. A pattern such as /dev/serial/by-id/usb-Acme* will do."""
    format: Literal["csv", "frames"] = "csv"
    """`csv` for one line of text per sample, or `frames` for judder's binary frames."""
    rate_hz: Rate
    """The sensor's nominal sample rate. The true rate is measured while it runs."""
    zero: float = 0.0
    """The value that the board sends at 0 g, such as 2048 for a 12-bit converter."""
    baud: Annotated[int, Field(gt=0, le=100_000_000)] | None = None
    """The line's speed, for a UART. Leave it out for native USB."""
    counter_column: NonNegativeInt | None = None
    """The column of text lines, from 0, that counts samples, so that lost lines are seen."""
    silence_s: PositiveFloat = 10.0
    """How long the board may send no samples before it counts as failed."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.counter_column is not None and self.format == "frames":
            raise ValueError("frames carry their own counter; remove counter_column")
        if problem := self.baud_problem(MIN_BYTES_PER_VALUE):
            raise ValueError(problem)
        return self

    def baud_problem(self, bytes_per_sample: float) -> str:
        """Why the line cannot carry samples of this size (all channels together), or ''."""
        needed = self.rate_hz * bytes_per_sample * BITS_PER_BYTE
        if self.baud is None or needed <= self.baud:
            return ""
        return (
            f"baud {self.baud} cannot carry rate_hz {self.rate_hz:g}, which needs at least "
            f"{needed:.0f}; raise baud, lower rate_hz, or remove baud for a native USB port"
        )

    @property
    def channel_count(self) -> int | None:
        """None: only the stream tells how many channels it has."""
        return None


class NidaqSourceConfig(_SensorConfig):
    """Analogue inputs of one NI-DAQmx chassis or card."""

    type: Literal["nidaq"] = "nidaq"
    """`nidaq`."""
    channels: Annotated[tuple[Label, ...], OneOrMore, Field(min_length=1, max_length=MAX_CHANNELS)]
    """The physical channels, one by one, such as cDAQ1Mod1/ai0."""
    rate_hz: Rate
    """The rate to ask for. The device may round it; judder uses the rate that it reads back."""
    sensitivity_mv_per_g: Annotated[tuple[PositiveFloat, ...], OneOrMore]
    """From the sensor's calibration sheet: one value for all channels, or one for each."""
    input: Literal["iepe", "voltage"] = "iepe"
    """`iepe` powers the sensor; `voltage` is for a sensor with a supply of its own."""
    excitation_ma: Annotated[float, Field(gt=0, le=20)] = 2.0
    """The IEPE current. An NI 9234 gives 2 mA."""
    range_v: PositiveFloat = 5.0
    """The input range, plus or minus. An NI 9234 has 5 V."""
    zero_v: float = 0.0
    """A voltage input's reading at 0 g."""
    settle_s: Annotated[float, Field(ge=0, le=600)] = 8.0
    """Seconds to discard after the start, while an IEPE sensor's bias decays."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if any(mark in name for name in self.channels for mark in ":,"):
            raise ValueError("list the channels one by one, as in [Dev1/ai0, Dev1/ai1]")
        if len({name.lower() for name in self.channels}) < len(self.channels):
            raise ValueError("channels names an input twice; list each once")
        if len(self.sensitivity_mv_per_g) not in (1, len(self.channels)):
            raise ValueError("give one sensitivity_mv_per_g, or one for each of the channels")
        if self.zero_v and self.input == "iepe":
            raise ValueError("an IEPE input has no offset; remove zero_v or set input: voltage")
        return self

    @property
    def channel_count(self) -> int | None:
        """How many rows the blocks have."""
        return len(self.channels)

    def scale(self, channel: int) -> float:
        """g per volt."""
        each = self.sensitivity_mv_per_g
        return 1000 / each[channel % len(each)]


SourceConfig = Annotated[
    FileSourceConfig | SerialSourceConfig | NidaqSourceConfig, Field(discriminator="type")
]
