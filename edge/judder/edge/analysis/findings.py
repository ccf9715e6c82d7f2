"""What judder has found, as data. It is worded only at the outputs."""

from enum import StrEnum


class Priority(StrEnum):
    NONE = "none"
    WATCH = "watch"
    PLAN = "plan"
    URGENT = "urgent"

    @property
    def rank(self) -> int:
        return list(Priority).index(self)
