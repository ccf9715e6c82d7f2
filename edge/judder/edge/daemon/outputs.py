"""The outputs that are open, replaced as the config asks."""

from collections.abc import Callable, Sequence

from judder.edge.config.site import SiteConfig
from judder.edge.daemon.disk import Disk
from judder.edge.messages import Message
from judder.edge.outputs.base import Destination, Output, Services
from judder.edge.outputs.console import Console
from judder.edge.store.outbox import LOG, Outbox


class Outputs:
    """Any thread may `publish` and `deliver`."""

    def __init__(
        self, outbox: Outbox, disk: Disk, prefix: str, write: Callable[[str], None] | None
    ) -> None:
        self._outbox, self._disk = outbox, disk
        self._console = Console(outbox.cursor(LOG), prefix, write)
        self._open: dict[str, tuple[Destination, Output]] = {}
        self._registered = True
        """The outbox has a cursor for each."""

    def publish(self, message: Message) -> None:
        for output in self._all():
            output.publish(message)

    def deliver(self) -> None:
        if not self._registered:
            self._register(list(self._open))
        for output in self._all():
            output.deliver()

    def unsent(self) -> dict[str, int]:
        """How many alarm events wait for each output."""
        return {name: self._outbox.cursor(name).count() for name in self._open}

    def open(self, config: SiteConfig, wanted: Sequence[Destination], services: Services) -> None:
        """Those that are open already stay so."""
        self._register([destination.name for destination in wanted])
        for output in self._all():
            output.configure(config)
        for destination in wanted:
            if destination.name not in self._open:
                output = destination.open(config, services)
                self._open = {**self._open, destination.name: (destination, output)}

    def close(
        self, patience_s: float, farewell: Sequence[Message] = (), keep: Sequence[Destination] = ()
    ) -> None:
        """All but those to `keep` get the `farewell`, and are closed."""
        kept = [(destination.name, destination.settings) for destination in keep]
        for name, (destination, output) in self._open.items():
            if (name, destination.settings) not in kept:
                for message in farewell:
                    output.publish(message)
                output.close(patience_s)
                self._open = {key: pair for key, pair in self._open.items() if key != name}

    def _register(self, names: list[str]) -> None:
        self._registered = self._disk.keep(lambda: self._outbox.register(names))

    def _all(self) -> list[Output]:
        """The console comes last, since it takes its caller's time."""
        return [*(output for _, output in self._open.values()), self._console]
