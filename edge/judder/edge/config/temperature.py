"""A point's `temperature:`."""

from typing import Self

from pydantic import Field, PositiveFloat, model_validator

from judder.edge.config.section import Section


class TemperatureConfig(Section):
    channel: int | None = Field(None, ge=0)
    """A channel of the point's own source. Give this or `topic`."""
    topic: str | None = Field(None, min_length=1)
    key: str | None = None
    """The field that holds the value, if the topic's payload is a JSON object."""
    max_age_s: PositiveFloat | None = None
    """Forget a topic's value when it is this old. By default it holds."""
    c_per_value: float = 1.0
    """Degrees Celsius for each unit of the raw value, such as 100 for 10 mV a degree."""
    offset_c: float = 0.0
    """The temperature at a raw value of 0."""
    warning_c: float | None = None
    alarm_c: float | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.channel is None) == (self.topic is None):
            raise ValueError("give either its channel or its topic")
        if self.topic is None and (self.key or self.max_age_s):
            raise ValueError("key and max_age_s belong to a topic; remove them")
        if not self.c_per_value:
            raise ValueError("c_per_value cannot be 0")
        limits_c = [limit for limit in (self.warning_c, self.alarm_c) if limit is not None]
        if limits_c != sorted(limits_c):
            raise ValueError("warning_c must be below alarm_c")
        return self
