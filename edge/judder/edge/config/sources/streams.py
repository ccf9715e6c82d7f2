"""Sources that stream: serial boards, raw devices and audio inputs."""

from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from judder.core.recordings.digiducer import MODELS
from judder.core.units import Scale
from judder.edge.config.section import ConfigPath
from judder.edge.config.sources.sample_type import SampleText
from judder.edge.config.sources.sensor import MAX_CHANNELS, Rate, ScaledConfig, SensorConfig

BITS_PER_BYTE = 10  # 8N1: a start bit, eight data bits and a stop bit
# The least that one sample of one channel takes: an int16, or a digit and a separator.
MIN_BYTES_PER_VALUE = 2


class AudioSourceConfig(SensorConfig):
    """A USB accelerometer, or a sound card's input."""

    type: Literal["audio"] = "audio"
    """`audio`."""
    device: Annotated[str, Field(min_length=1)]
    """Part of the device's name, such as 333D01 or its serial number."""
    rate_hz: Rate
    """A rate that the device offers."""
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] | None = None
    """How many channels to open. By default two, or as many as the points need."""
    sensitivity_mv_per_g: PositiveFloat | None = None
    """The sensor's sensitivity, behind a conditioner that is calibrated in volts."""

    @property
    def states_scale(self) -> bool:
        """A calibrated device's range scales nothing."""
        calibrated = any(model in self.device.upper() for model in MODELS)
        return bool(self.sensitivity_mv_per_g or (self.full_scale_g and not calibrated))

    @property
    def channel_count(self) -> int | None:
        return self.channels

    def scale(self, channel: int) -> float:
        """g per volt or at full scale, as the config states it; 1 where it states neither."""
        volts = Scale(sensitivity_mv_per_g=self.sensitivity_mv_per_g)
        return volts.g_per_value() or self.full_scale_g or 1.0


class ClockedConfig(ScaledConfig):
    """A sensor that runs on a clock of its own, which judder times."""

    rate_hz: Rate
    """The sensor's nominal sample rate. The true rate is measured while it runs."""
    zero: float = 0.0
    """The value that the sensor sends at 0 g, such as 2048 for a 12-bit converter."""
    silence_s: PositiveFloat = 10.0
    """How long the sensor may send no samples before it counts as failed."""


class RawSourceConfig(ClockedConfig):
    """Interleaved binary samples from an IIO device or a FIFO."""

    type: Literal["raw"] = "raw"
    """`raw`."""
    path: ConfigPath
    """The device or FIFO, such as /dev/iio:device0."""
    sample: SampleText
    """One value's type: as NumPy writes it (`<i2`, `<f4`), or as IIO does (`le:s13/16>>0`)."""
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] = 1
    """How many values make one sample."""

    @property
    def channel_count(self) -> int | None:
        return self.channels


class SerialSourceConfig(ClockedConfig):
    """A board that streams samples over USB or a UART."""

    type: Literal["serial"] = "serial"
    """`serial`."""
    port: Annotated[str, Field(min_length=1)]
    """The device, such as /dev/ttyACM0. A pattern such as /dev/serial/by-id/usb-Acme* will do."""
    format: Literal["csv", "frames"] = "csv"
    """`csv` for one line of text per sample, or `frames` for judder's binary frames."""
    baud: Annotated[int, Field(gt=0, le=100_000_000)] | None = None
    """The line's speed, for a UART. Leave it out for native USB."""
    counter_column: NonNegativeInt | None = None
    """The column of text lines, from 0, that counts samples, so that lost lines are seen."""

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
