"""What every source delivers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.edge.sources.rhythm import Rhythm

BLOCK_S = 0.2  # waking for shorter blocks would be most of an idle daemon's cost
PROMPT_BLOCK_S = 0.04  # under half of the 100 ms from a sample to its alarm
WAIT_S = 0.5  # the longest that `Source.read` keeps its caller


@dataclass(frozen=True)
class Receipt:
    """What a snapshot is known by. Once this is stored, that snapshot is not taken again."""

    name: bytes
    digest: str
    size: int = 0
    made_ns: int = 0
    """When it was recorded, as far as the source can tell: Unix time."""
    came_ns: int = 0
    """When it reached the source."""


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
    scaled: bool = True
    """The config or the data has stated the unit. If not, the samples are in an unknown one."""
    g_per_value: tuple[float, ...] = ()
    """What each channel's raw values were multiplied by, whoever stated it. Empty means 1."""
    receipt: Receipt | None = None
    """Of a block that is one whole snapshot."""

    @property
    def duration_s(self) -> float:
        return float(self.samples.shape[1] / self.rate_hz)


class SourceError(JudderError):
    """The device is missing or failed. The source may be closed and opened again."""


class SilenceError(SourceError):
    """No samples come, but the source is to stay open and be read again."""


class BadSnapshotError(JudderError):
    """One file or message is of no use. The source goes on with the next."""


class Ledger(Protocol):
    """The receipts of one source's snapshots, from earlier runs too."""

    def receipts(self) -> Iterable[Receipt]: ...

    def rhythm(self) -> Rhythm: ...

    def forget(self, names: Iterable[bytes]) -> None: ...


class Source(Protocol):
    @property
    def live(self) -> bool:
        """Whether samples keep coming when nobody reads. A file waits; a sensor does not."""

    def open(self) -> None:
        """Start or restart the stream. After a restart `start_s` carries on, behind a gap."""

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        """What comes in the next `block_s` of wall time, or None if nothing came within WAIT_S.

        Raises SourceError when the device fails or stays silent, BadSnapshotError for one
        that it passes over, and EOFError after the last file.
        """

    def close(self) -> None: ...
