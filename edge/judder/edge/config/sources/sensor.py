"""What the config of every source holds: the sensor's range, and the scale of its values."""

from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    model_validator,
)

from judder.core.units import Scale
from judder.edge.config.section import Section

MAX_CHANNELS = 255


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = BeforeValidator(_listed)
Rate = Annotated[float, Field(ge=500, le=1_000_000)]


class SensorConfig(Section):
    full_scale_g: PositiveFloat | None = None
    """The sensor's range. It scales integer audio, and makes the check for clipping surer."""

    @property
    def states_scale(self) -> bool:
        return True

    @property
    def channel_count(self) -> int | None:
        """How many rows the blocks have, if the config alone tells."""
        return None


class ScaledConfig(SensorConfig):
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

    @property
    def states_scale(self) -> bool:
        return self.stated_scale != Scale()

    def scale(self, channel: int) -> float:
        """g per raw value, as the config states it; 1 where it states none."""
        return self.stated_scale.g_per_value() or 1.0
