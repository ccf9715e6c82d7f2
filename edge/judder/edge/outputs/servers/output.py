"""A server as an output: its thread, its retries, and its care against clients that misbehave."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Protocol

from judder.edge.config.network import ServerConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import AlarmMessage, Message
from judder.edge.outputs.base import Services, Troubles
from judder.edge.outputs.retrying import keep_trying
from judder.edge.outputs.servers.view import View
from judder.edge.store import Store, StoreError

MAX_CLIENTS = 32
MAX_UNREAD_BYTES = 1 << 20  # on top of what the kernel holds for a client
REFRESH_S = 0.25
LONGEST_WAIT_S = 5.0
_BATCH = 200


class Server(Protocol):
    """Lives on one event loop."""

    async def start(self) -> None: ...

    async def show(self, events: list[AlarmMessage]) -> None:
        """Catch up with the view, and pass these events on."""

    def clients(self) -> Iterable[asyncio.Transport]: ...

    async def stop(self) -> None: ...


MakeServer = Callable[[ServerConfig, View, Store], Server]


class Port:
    """Where a server is to listen."""

    def __init__(self, name: str, config: ServerConfig, make: MakeServer) -> None:
        self.name, self.settings, self.make = name, config, make

    def check(self, config: SiteConfig, daemon_runs: bool) -> str:
        return self.settings.check(self.name, daemon_runs)

    def open(self, config: SiteConfig, services: Services) -> "ServerOutput":
        return ServerOutput(self, config, services)


class ServerOutput:
    def __init__(self, port: Port, config: SiteConfig, services: Services) -> None:
        self._port, self._services = port, services
        self._view = View(config, services.ticks)
        self._cursor = services.store.outbox.cursor(port.name)
        self._troubles = Troubles(services.report)
        self._shown = 0  # ahead of the cursor while the disk refuses writes
        self._news = True
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=port.name, daemon=True)
        self._thread.start()

    def configure(self, config: SiteConfig) -> None:
        self._view.config = config

    def publish(self, message: Message) -> None:
        self._view.add(message)

    def deliver(self) -> None:
        self._news = True

    def close(self, patience_s: float) -> None:
        self._closing.set()
        self._thread.join(patience_s)

    def _run(self) -> None:
        keep_trying(
            lambda: asyncio.run(self._serve()), self._troubles.add, self._closing, LONGEST_WAIT_S
        )

    async def _serve(self) -> None:
        port = self._port
        port.settings.listen(port.name).close()  # the libraries do not say why they cannot
        server = port.make(port.settings, self._view, self._services.store)
        self._news = True
        await server.start()
        try:
            while True:
                last = self._closing.is_set()
                await self._refresh(server)
                self._troubles.clear()
                if last:
                    return
                await asyncio.sleep(REFRESH_S)
        finally:
            for client in list(server.clients()):
                client.abort()
            await server.stop()

    async def _refresh(self, server: Server) -> None:
        pending = []
        if self._news:
            self._news = False
            pending = self._cursor.pending(self._shown, _BATCH)
            self._view.open_alarms = self._services.store.outbox.open_alarms()
        await server.show([event for _, event in pending])
        if pending:
            self._news, self._shown = True, pending[-1][0]
            with suppress(StoreError):
                self._cursor.delivered_up_to(self._shown)
        for client in list(server.clients()):
            if client.get_write_buffer_size() > MAX_UNREAD_BYTES:
                client.abort()
