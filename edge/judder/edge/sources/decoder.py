"""What the decoders of serial formats share."""

from dataclasses import dataclass
from typing import Protocol

from judder.core.dsp.signal import Floats


@dataclass(frozen=True, eq=False)
class Run:
    """Samples that follow one another with none missing."""

    values: Floats
    """(channels, n), in the board's unit."""
    lost: int | None = 0
    """How many samples are missing just before these; None if some are, but nothing counts them."""
    units: tuple[str | None, ...] = ()
    """Of each channel, as far as the stream itself states them."""

    @property
    def count(self) -> int:
        return int(self.values.shape[1])


class Decoder(Protocol):
    damaged: int
    """Samples dropped without breaking the run, since the caller last set this to zero."""

    def feed(self, data: bytes) -> list[Run]:
        """The samples that these bytes complete. Never raises, and holds bounded memory."""
