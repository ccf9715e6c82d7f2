"""A real Mosquitto on a free loopback port, and a subscriber that records what it receives.

The `broker` fixture is in every test's scope; `broker.subscribe()` gives a `Subscriber`.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import paho.mqtt.client as mqtt

TIMEOUT_S = 90  # generous: tests share their cores


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", timeout_s=TIMEOUT_S):
    """Poll until `condition()` gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return result


class Broker:
    """`settings` are further lines of mosquitto.conf. It keeps its port across restarts."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.settings = settings
        self.process = None
        self._subscribers = []

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin:/usr/local/sbin")
        assert program, "these tests need Mosquitto: apt install mosquitto"
        user = "user root\n" if os.geteuid() == 0 else ""  # else it cannot read its own files
        kinds = ("error", "warning", "notice", "information", "subscribe")
        logged = "".join(f"log_type {kind}\n" for kind in kinds)
        conf = self.folder / "mosquitto.conf"
        conf.write_text(
            f"{user}listener {self.port} 127.0.0.1\nset_tcp_nodelay true\n{logged}{self.settings}\n"
        )
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", conf], stdout=log, stderr=log)
        wait_for(self._listening, "Mosquitto to listen")
        return self

    @property
    def log(self):
        return (self.folder / "mosquitto.log").read_text()

    def _listening(self):
        assert self.process.poll() is None, self.log
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            self.thaw()
            self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def subscribe(self, topic="#", **options):
        self._subscribers.append(Subscriber(self.port, topic, **options))
        return self._subscribers[-1]

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for subscriber in self._subscribers:
            subscriber.close()
        self.stop()


class Subscriber:
    """Subscribed by the time it is built. `received` holds (topic, payload) in order of arrival.

    `prepare` may set credentials or TLS on the client. With a `durable` id the broker keeps
    messages for it while it is away.
    """

    def __init__(self, port, topic="#", prepare=lambda client: None, durable=""):
        self.received = []
        self.arrived_s = []
        subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, durable, not durable)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._keep
        self.client.reconnect_delay_set(1, 1)
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        wait_for(subscribed.is_set, "the subscription")

    def _keep(self, _client, _userdata, message):
        self.arrived_s.append(time.monotonic())
        try:
            payload = json.loads(message.payload)
        except (ValueError, RecursionError):
            payload = message.payload
        self.received.append((message.topic, payload))

    def payloads(self, suffix, **fields):
        """Those whose topic ends with `suffix` and that have these values."""
        return matching(self.received, suffix, **fields)

    def wait(self, suffix, **fields):
        """The first such payload, once there is one."""
        return wait_for(lambda: self.payloads(suffix, **fields), f"{suffix} with {fields}")[0]

    def publish(self, topic, payload, retain=False):
        text = payload if isinstance(payload, str | bytes) else json.dumps(payload)
        self.client.publish(topic, text, qos=1, retain=retain).wait_for_publish(TIMEOUT_S)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()


def matching(messages, suffix, **fields):
    return [
        payload
        for topic, payload in list(messages)
        if topic.endswith(suffix) and all(payload.get(k) == v for k, v in fields.items())
    ]
