"""`judder fleet` as a process, and sites that send what a daemon would."""

import json
import subprocess
from contextlib import contextmanager

from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import Packet
from judder.edge.config.network import MqttConfig
from judder.edge.messages import VALID_S, StateMessage, StatusMessage, now_ms
from tests.mosquitto import TIMEOUT_S, free_port
from tests.page import DIRECT, await_port
from tests.plant import JUDDER


class FleetPage:
    def __init__(self, process, port):
        self.process, self.url = process, f"http://127.0.0.1:{port}"

    def text(self, path):
        with DIRECT.open(self.url + path, timeout=TIMEOUT_S) as response:
            return response.read().decode()

    def json(self, path="/api/fleet"):
        return json.loads(self.text(path))


@contextmanager
def fleet_page(folder, broker, **settings):
    port = free_port()
    settings["page"] = settings.get("page", {}) | {"port": port}
    (folder / "fleet.yaml").write_text(json.dumps(settings))
    command = [*JUDDER, "fleet", "--broker", f"127.0.0.1:{broker.port}"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            await_port(port)
            yield FleetPage(process, port)
        finally:
            process.terminate()
    assert process.returncode == 0


def state(site, machine, **fields):
    usual = {"condition": "healthy", "diagnosis": "healthy", "op_state": "steady", "rpm": 1480}
    usual |= {"instrument": "ok", "learned_pct": 100, "ts": now_ms()}
    usual["valid_until_ms"] = now_ms() + 1000 * VALID_S
    return StateMessage(site=site, machine=machine, **usual | fields)


def failing(site, machine, priority="plan", hours=-1.0, **fields):
    fault = {"condition": "alarm", "diagnosis": "outer_race", "component": "motor/de"}
    fault |= {"alarm_id": f"{machine}-1", "action": "Plan to replace the bearing"}
    fault |= {"urgent_in_h": hours, "urgent_in_low_h": 0.7 * hours, "urgent_in_high_h": 1.6 * hours}
    fault["growth_db_per_day"] = 240 / hours if hours > 0 else 0
    return state(site, machine, priority=priority, **fault | fields)


class Sender:
    """One site's connection, with a daemon's will."""

    def __init__(self, broker, site):
        self.site = site
        endpoint = Endpoint(MqttConfig(port=broker.port, keepalive_s=3600))  # it sends no pings
        self.connection = connect(endpoint, f"sender-{site}", _packet(self.status("lost")))
        self.send(self.status("online"))

    def status(self, word, **fields):
        return StatusMessage(
            **{"ts": now_ms(), "site": self.site, "version": "1"} | fields, status=word
        )

    def send(self, *messages):
        for message in messages:
            self.connection.publish(message if isinstance(message, Packet) else _packet(message))
        while not self.connection.idle:
            self.connection.exchange(0.1)

    def die(self):
        self.connection.close(cleanly=False)


def _packet(message):
    topic = message.topic("judder")
    return Packet(topic, message.model_dump_json(), retain=not topic.endswith("/alarm"))
