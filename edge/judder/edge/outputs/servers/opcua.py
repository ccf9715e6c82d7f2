"""OPC UA, for anonymous clients that may only read."""

import asyncio
import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib.metadata import version

from asyncua import Server, ua

from judder.edge.config.network import ServerConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import AlarmMessage
from judder.edge.outputs.servers.opcua_events import Events
from judder.edge.outputs.servers.opcua_nodes import Nodes
from judder.edge.outputs.servers.output import MAX_CLIENTS
from judder.edge.outputs.servers.view import View
from judder.edge.store import Store

NAMESPACE = "urn:judder"
MAX_REQUEST_BYTES = 4 << 20  # enough to subscribe to every variable of a large site at once

logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # a port scanner is not worth a line


class OpcUaServer:
    _nodes: Nodes
    _events: Events

    def __init__(self, config: ServerConfig, view: View, store: Store) -> None:
        self._view, self._store = view, store
        self._mapped: SiteConfig | None = None
        self._server = server = Server()
        server.set_endpoint(f"opc.tcp://{config.authority}/")
        server.socket_address = (config.host, config.port)
        server.set_server_name(f"judder {view.config.site}")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        server.allow_remote_admin(False)
        server.limits.max_message_size = MAX_REQUEST_BYTES
        server.limits.max_chunk_count = MAX_REQUEST_BYTES // 8192  # the smallest chunk there is
        server.iserver.max_connections = MAX_CLIENTS

    async def start(self) -> None:
        server = self._server
        await server.init()
        await server.set_application_uri(f"{NAMESPACE}:{self._store.db.uid}")
        await server.set_build_info(
            NAMESPACE, "judder", "judder", version("judder"), "", datetime.now(UTC)
        )
        self._nodes = Nodes(server, await server.register_namespace(NAMESPACE), self._view)
        self._events = Events(server, self._nodes, self._store.outbox)
        await self._events.install()
        await self.show([])
        await server.start()

    async def show(self, events: list[AlarmMessage]) -> None:
        if (config := self._view.config) is not self._mapped:
            self._mapped = config
            await self._nodes.add_missing()
        await self._nodes.refresh()
        for event in events:
            await self._events.emit(event)
        for client in self._server.bserver.clients if self._server.bserver else ():
            # asyncua gathers a whole chunk, however large it claims to be, before it checks that.
            if len(client._buffer) > MAX_REQUEST_BYTES and client.transport:
                client.transport.abort()

    def clients(self) -> Iterable[asyncio.Transport]:
        return list(self._server.iserver.asyncio_transports)

    async def stop(self) -> None:
        await self._server.stop()
