"""What is said of a sensor."""

from dataclasses import dataclass
from enum import IntEnum


class Status(IntEnum):
    OK = 0
    FAILURE = 1
    FUNCTION_CHECK = 2
    OUT_OF_SPEC = 3
    MAINTENANCE = 4


@dataclass(frozen=True)
class Health:
    status: Status = Status.OK
    reason: str = ""
    under_reads: bool = False
    """The true levels are higher than those measured, so a limit that these exceed is exceeded."""
    by_comparison: bool = False
    """The signal is sound in itself, but unlike its baseline in a way that no fault explains."""
