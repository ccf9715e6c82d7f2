"""What every output is to the daemon, and what the daemon is to every output."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

from judder.edge.config.site import SiteConfig
from judder.edge.messages import Message, StatusMessage
from judder.edge.store import Store


class Output(Protocol):
    """Any thread may call it, and only `close` waits for the network.

    It takes alarm events from the outbox through a cursor of its own, so one that is down holds up
    no other and loses nothing.
    """

    def configure(self, config: SiteConfig) -> None:
        """After a reload that has left it open."""

    def publish(self, message: Message) -> None:
        """News that the outbox does not hold, which includes an event that the disk has refused."""

    def deliver(self) -> None:
        """The outbox may have more for it."""

    def close(self, patience_s: float) -> None:
        """Send what is waiting, unless the other end stays silent for this long."""


@dataclass(frozen=True)
class Services:
    """What the daemon lends to its outputs. Any thread may use them."""

    store: Store
    report: Callable[[str], None]
    """Tells people of trouble."""
    ticks: Callable[[], int]
    """Counts on for as long as the analysis does."""
    last_will: Callable[[], StatusMessage]
    topics: Callable[[], Collection[str]]
    """Those that the daemon listens to."""
    receive: Callable[[str, bytes, bool], None]
    """Takes a topic, its payload, and whether that was retained."""


class Destination(Protocol):
    """Where an output goes. Building one reads its secrets, and opens nothing."""

    @property
    def name(self) -> str:
        """Of its cursor. The first word is its kind."""

    @property
    def settings(self) -> object:
        """A reload opens the output afresh if this has changed."""

    def check(self, config: SiteConfig, daemon_runs: bool) -> str:
        """Try it as the daemon will, and say how that went. Raises JudderError if badly."""

    def open(self, config: SiteConfig, services: Services) -> Output: ...


class Troubles:
    """Reports each trouble once, until the output has worked again."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report, self._reported = report, set[str]()

    def add(self, text: str) -> None:
        if text not in self._reported:
            self._reported.add(text)
            self._report(text)

    def clear(self) -> None:
        self._reported.clear()
