"""Modbus TCP. A register is worked out when it is read, so it is never older than the view."""

import asyncio
import logging
import time
from collections.abc import Iterable, Mapping

from pymodbus.constants import ExcCodes
from pymodbus.server import ModbusTcpServer
from pymodbus.server.requesthandler import ServerRequestHandler
from pymodbus.simulator import DataType, SimData, SimDevice

from judder.edge.config.network import ServerConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import AlarmMessage
from judder.edge.outputs.servers.output import MAX_CLIENTS
from judder.edge.outputs.servers.registers import (
    AREAS,
    END,
    EVENTS,
    MACHINES,
    SITE,
    Area,
    Owner,
    assign,
)
from judder.edge.outputs.servers.tags import Value, machine_values, point_values
from judder.edge.outputs.servers.view import View
from judder.edge.store import Store

_READS = (3, 4)  # the function codes for holding registers and input registers
_MAX_BURST_BYTES = 4096  # 340 requests at once: no client that awaits its answers sends so many
_REST_S_PER_BYTE = 2e-4  # about 400 requests a second for each client, to spare the analysis

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # a port scanner is not worth a line


class _Client(ServerRequestHandler):
    transport: asyncio.Transport
    heard_s = 0.0

    def data_received(self, data: bytes) -> None:
        self.heard_s, transport = time.monotonic(), self.transport
        if len(data) > _MAX_BURST_BYTES:
            transport.abort()
            return
        transport.pause_reading()
        self.loop.call_later(len(data) * _REST_S_PER_BYTE, transport.resume_reading)
        super().data_received(data)


class _Listener(ModbusTcpServer):
    def clients(self) -> list[_Client]:
        return [
            c for c in self.active_connections.values() if isinstance(c, _Client) and c.transport
        ]

    def callback_new_connection(self) -> _Client:
        """The longest silent makes way, since a PLC that loses power never says goodbye."""
        by_silence = sorted(self.clients(), key=lambda client: -client.heard_s)
        for client in by_silence[MAX_CLIENTS - 1 :]:
            client.transport.abort()
        return _Client(self, None, None, None)


class ModbusServer:
    def __init__(self, config: ServerConfig, view: View, store: Store) -> None:
        self._view, self._store = view, store
        self._mapped: SiteConfig | None = None
        self._addresses: dict[Owner, int] = {}
        self._owners: dict[int, Owner] = {}
        self._events: dict[int, tuple[int, AlarmMessage]] = {}  # by address
        registers = SimData(0, count=END, datatype=DataType.REGISTERS)
        device = SimDevice(0, registers, action=self._access)  # 0 answers to every unit id
        self._listener = _Listener(device, address=(config.host, config.port))

    async def start(self) -> None:
        await self.show([])
        self._load_events()
        await self._listener.serve_forever(background=True)

    async def show(self, events: list[AlarmMessage]) -> None:
        if (config := self._view.config) is not self._mapped:
            self._addresses, self._mapped = assign(self._store, config), config
            self._owners = {address: owner for owner, address in self._addresses.items()}
        if events:
            self._load_events()

    def clients(self) -> Iterable[asyncio.Transport]:
        return [client.transport for client in self._listener.clients()]

    async def stop(self) -> None:
        await self._listener.shutdown()

    def _load_events(self) -> None:
        newest = self._store.outbox.newest(EVENTS.count)
        self._events = {EVENTS.addresses[n % EVENTS.count]: (n, event) for n, event in newest}

    async def _access(
        self, function: int, _start: int, address: int, count: int, registers: list[int], _: object
    ) -> ExcCodes | None:
        if function not in _READS:
            return ExcCodes.ILLEGAL_FUNCTION
        if address + count > END:
            return ExcCodes.ILLEGAL_ADDRESS
        for area in AREAS:
            first = max(0, (address - area.start) // area.size)
            for at in area.addresses[first:]:
                if at >= address + count:
                    break
                registers[at : at + area.size] = area.encode(self._values(area, at))
        return None

    def _values(self, area: Area, address: int) -> Mapping[str, Value]:
        """A block that nothing owns reads as unavailable, because zeros would read as healthy."""
        if area is SITE:
            return self._site()
        if area is EVENTS:
            return self._event(address)
        machine, point = self._owners.get(address, ("", ""))
        if area is MACHINES:
            return machine_values(self._view, machine)
        return point_values(self._view, machine, point)

    def _site(self) -> dict[str, Value]:
        view = self._view
        states = [view.machine(name).state for name in view.config.machines]
        return {
            "heartbeat": view.ticks() % 2**16,
            "running": view.running,
            "condition_code": max(state.condition_code for state in states),
            "priority_code": max(state.priority_code for state in states),
            "open_alarms": len(view.open_alarms),
            "unavailable_machines": sum(state.condition == "unavailable" for state in states),
            "latest_event": max((number for number, _ in self._events.values()), default=0),
        }

    def _event(self, address: int) -> dict[str, Value]:
        if address not in self._events:
            return dict.fromkeys(EVENTS.fields)
        number, event = self._events[address]
        return event.model_dump(mode="json") | {
            "number": number,
            "time_s": event.ts // 1000,
            "machine_address": self._addresses.get((event.machine, "")),
        }
