"""What the outputs cost at the usual size and ten times that, and what a bad client costs them."""

import asyncio
import logging
import socket
import struct
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
from asyncua import Client, ua

from benchmarks.harness import Figure
from judder.edge.config.load import load_config
from judder.edge.outputs.base import Services
from judder.edge.outputs.destinations import destinations
from tests.mosquitto import free_port, wait_for
from tests.plant import Plant, default_machine, pump
from tests.plant_systems import Plc, Webhook, scada
from tests.readings import store_alarm

MACHINES = 12
EVENTS = 1000
POLLED_S = 10
ABUSE_S = 20


def run() -> Iterator[Figure]:
    usual, tenfold = flood(EVENTS), flood(10 * EVENTS)
    yield Figure(f"notifying of {EVENTS} waiting events, CPU", usual[0], "s")
    yield Figure("ten times as many", tenfold[0] / usual[0], "x", at_most=15)
    yield Figure("the messages that those take", tenfold[1], at_most=10)
    for count in (MACHINES, 10 * MACHINES):
        with (
            _serving(count) as (_, daemon, modbus, opcua),
            Plc(modbus) as plc,
            scada(opcua) as client,
        ):
            start_s = _servers_cpu_s(daemon)
            for _ in range(POLLED_S):
                for i in range(count):
                    plc.condition(1000 + 50 * i)
                client.client.read_values([client.node(f"m{i}:condition") for i in range(count)])
                time.sleep(1)
            share = (_servers_cpu_s(daemon) - start_s) / POLLED_S
        yield Figure(
            f"both servers, {count} machines polled each second", 100 * share, "% of a core"
        )
    with _serving(1) as (plant, daemon, modbus, opcua):
        with scada(opcua):
            wait_for(lambda: plant.said("/telemetry"))
        for name, abuse, port in [("Modbus", _deaf_plc, modbus), ("OPC UA", _deaf_scada, opcua)]:
            frames, start_mb = len(plant.said("/telemetry")), daemon.memory_info().rss / 1e6
            drops, start_s = 0, time.monotonic()
            while time.monotonic() < start_s + ABUSE_S:
                abuse(port)
                drops += 1
            spent_s, what = time.monotonic() - start_s, f"{name} clients that never read"
            yield Figure(f"{what}: time until one is dropped", spent_s / drops, "s", at_most=15)
            grown_mb = daemon.memory_info().rss / 1e6 - start_mb
            yield Figure(f"{what}: growth of memory", grown_mb, "MB", at_most=20)
            analysed_s = 2 * (len(plant.said("/telemetry")) - frames)
            yield Figure(f"{what}: signal analysed meanwhile", analysed_s / spent_s, at_least=0.85)


def flood(count: int) -> tuple[float, int]:
    """The CPU time, and the number of messages."""
    with tempfile.TemporaryDirectory() as folder, Webhook() as hook:
        plant = Plant(folder).files(pump(1)).configure(notify=[{"url": hook.url}])
        [recipient] = destinations(config := load_config(plant.path))
        with plant.store() as store:
            store.outbox.register([recipient.name])
            with store.db.transaction():
                for i in range(count):
                    store_alarm(store, f"m{i % 100}")
            start_s, cursor = time.process_time(), store.outbox.cursor(recipient.name)
            output = recipient.open(config, Services(store, print, *[None] * 4))
            wait_for(lambda: time.sleep(0.5) or not cursor.count())
            output.close(1)
            return time.process_time() - start_s, len(hook.messages)


@contextmanager
def _serving(count: int) -> Iterator[tuple[Plant, psutil.Process, int, int]]:
    with tempfile.TemporaryDirectory() as folder:
        plant, modbus, opcua = Plant(folder), free_port(), free_port()
        paths = [plant.wav("s.wav", pump(120))] * 10
        plant.configure(
            sources={"s": {"type": "file", "paths": paths, "speed": 1}},
            machines={f"m{i}": default_machine() for i in range(count)},
            modbus={"port": modbus},
            opcua={"port": opcua},
        )
        with plant.process() as process:
            yield plant, psutil.Process(process.pid), modbus, opcua


def _servers_cpu_s(daemon: psutil.Process) -> float:
    """All but the main thread, which analyses."""
    return sum(t.user_time + t.system_time for t in daemon.threads() if t.id != daemon.pid)


def _deaf_plc(port: int) -> None:
    requests = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 1000, 125) * 10
    with socket.create_connection(("127.0.0.1", port)) as client, suppress(ConnectionError):
        while True:
            client.sendall(requests)
            time.sleep(0.01)


def _deaf_scada(port: int) -> None:
    async def ask() -> None:
        client = Client(f"opc.tcp://127.0.0.1:{port}", timeout=60)
        await client.connect()
        protocol, request = client.uaclient.protocol, ua.ReadRequest()
        item = ua.ReadValueId(ua.NodeId(ua.ObjectIds.Server_ServerStatus), ua.AttributeIds.Value)
        request.Parameters.NodesToRead = [item] * 100
        transport = protocol.transport
        transport.pause_reading()
        while not transport.is_closing():
            protocol._send_request(request)
            await asyncio.sleep(0.005)

    logging.getLogger("asyncio").disabled = True  # it lists every request that went unanswered
    with suppress(ConnectionError):
        asyncio.run(ask())
