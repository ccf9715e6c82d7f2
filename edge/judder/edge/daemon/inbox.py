"""What arrives over MQTT: people's commands, and values from the plant's controller."""

import json
import logging
import math
import queue
import time

from judder.core.errors import JudderError
from judder.edge.actions import MAX_ID_CHARS, perform
from judder.edge.analysis.readings import Controller
from judder.edge.config.machine import MachineConfig, Topic
from judder.edge.config.site import SiteConfig, controller_topics, temperature_key
from judder.edge.daemon.announcer import Announcer
from judder.edge.messages import ReplyMessage, now_ms
from judder.edge.sources.controller import MAX_VALUE_BYTES, read_value
from judder.edge.store import Store

MAX_COMMAND_BYTES = 4096
MAX_WAITING = 100
RETAINED_WAIT_S = 2.0
COMMANDS_PER_TICK = 10  # 20 a second, each of which waits for the disk

log = logging.getLogger(__name__)


class Inbox:
    def __init__(self, store: Store, announcer: Announcer) -> None:
        self._store, self._announcer = store, announcer
        self._machines: dict[str, str] = {}  # by command topic
        self._commands: queue.Queue[tuple[str, bytes]] = queue.Queue(MAX_WAITING)
        self._values: dict[str, tuple[bytes, float]] = {}
        self._watched: set[str] = set()
        self._reported: set[object] = set()

    def configure(self, config: SiteConfig) -> set[str]:
        """Returns the topics to subscribe to."""
        obeyed = config.machines if config.mqtt and config.mqtt.commands else {}
        self._machines = {f"{config.prefix}/{config.site}/{name}/command": name for name in obeyed}
        self._watched = {
            t.topic for m in config.machines.values() for t in controller_topics(m).values()
        }
        return self._watched | self._machines.keys()

    def receive(self, topic: str, payload: bytes, retained: bool) -> None:
        """Runs on the link's thread."""
        if topic in self._watched:
            self._values[topic] = (payload[:MAX_VALUE_BYTES], time.monotonic())
        machine = self._machines.get(topic)
        if machine is None or not payload:
            return
        if retained:
            self._once(topic, "ignored a retained command; send commands without retain", machine)
            return
        try:
            self._commands.put_nowait((machine, payload[: MAX_COMMAND_BYTES + 1]))
        except queue.Full:
            self._once("flood", f"dropping commands: {MAX_WAITING} are waiting already", machine)

    def await_values(self) -> None:
        """Give retained values a moment to arrive, or the first frames would go without them."""
        deadline_s = time.monotonic() + RETAINED_WAIT_S
        while self._watched - self._values.keys() and time.monotonic() < deadline_s:
            time.sleep(0.02)

    def obey(self) -> None:
        if self._commands.empty():
            self._reported.discard("flood")
        for _ in range(min(COMMANDS_PER_TICK, self._commands.qsize())):
            machine, payload = self._commands.get()
            request: dict[str, object] = {}
            try:
                request = _parse_command(payload)
                ok, text = True, perform(self._store, machine, request, "MQTT")
                log.info("%s: %s (from MQTT)", machine, text)
            except JudderError as error:
                ok, text = False, str(error)
                self._announcer.notice(f"refused a command: {text}", machine=machine)
            # As it was sent, even in a refused command; only a lone surrogate cannot go back.
            request_id = str(request.get("request_id", "")).encode(errors="replace").decode()
            self._announcer.publish(
                ReplyMessage(
                    ts=now_ms(),
                    site=self._store.site,
                    machine=machine,
                    request_id=request_id[:MAX_ID_CHARS],
                    ok=ok,
                    text=text,
                )
            )

    def controller(self, name: str, machine: MachineConfig) -> Controller:
        values = {key: self._value(name, t) for key, t in controller_topics(machine).items()}
        rpm, running = values.get("rpm"), values.get("running")
        return Controller(
            rpm and abs(rpm),
            None if running is None else bool(running),
            values.get("load"),
            {point: values.get(temperature_key(point)) for point in machine.points},
        )

    def _value(self, machine: str, topic: Topic) -> float | None:
        payload, at_s = self._values.get(topic.topic, (b"", 0.0))
        if not payload or time.monotonic() - at_s > (topic.max_age_s or math.inf):
            return None
        try:
            return read_value(topic, payload)
        except JudderError as error:
            self._once(topic, str(error), machine)
            return None

    def _once(self, key: object, text: str, machine: str) -> None:
        if key not in self._reported:
            self._reported.add(key)
            self._announcer.notice(text, trouble=True, machine=machine)


def _parse_command(payload: bytes) -> dict[str, object]:
    if len(payload) > MAX_COMMAND_BYTES:
        raise JudderError(f"a command is at most {MAX_COMMAND_BYTES} bytes; shorten it")
    try:
        request = json.loads(payload)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise JudderError('not a JSON object; send one such as {"command": "acknowledge"}')
    return request
