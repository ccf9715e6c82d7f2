"""What every source delivers."""

from dataclasses import dataclass
from typing import Protocol

from judder.core.errors import JudderError
from judder.core.signal import Floats


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive samples of every channel of one source."""

    samples: Floats
    """(channels, n), float32, in g."""
    rate_hz: float
    """The true rate, as read back or measured."""
    start_s: float
    """Where the first sample lies in the source's stream."""
    gap: bool = False
    """Samples were lost just before this block."""
    last: bool = False
    """A file or a snapshot ends here, so the next block does not continue this one."""
    concern: str = ""
    """Why the source is out of specification though it still delivers, such as a wrong rate."""


class SourceError(JudderError):
    """The device is missing or failed. The source may be closed and opened again."""


class Source(Protocol):
    @property
    def live(self) -> bool:
        """Whether samples keep coming when nobody reads. A file waits; a sensor does not."""

    def open(self) -> None:
        """Start or restart the stream. After a restart `start_s` carries on, behind a gap."""

    def read(self) -> Block | None:
        """The next block, or None if none came within about half a second.

        Raises SourceError when the device fails or stays silent, and EOFError after the last file.
        """

    def close(self) -> None: ...
