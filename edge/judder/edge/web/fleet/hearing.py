"""The fleet's connection to the broker. It subscribes, and publishes nothing."""

import logging
import threading
import time
import uuid
from collections import deque

from judder.edge.outputs.mqtt.connection import Endpoint
from judder.edge.outputs.retrying import keep_trying
from judder.edge.web.fleet.sites import Fleet

_LONGEST_WAIT_S = 5.0
# A broker drops what it cannot queue (Mosquitto past 1,000 messages), so the retained states are
# asked for one site at a time, whenever the last site's have stopped coming.
_LULL_S = 0.005
_LONGEST_TURN_S = 0.2

log = logging.getLogger(__name__)


def hear(endpoint: Endpoint, fleet: Fleet, stop: threading.Event) -> None:
    """Until `stop` is set."""

    def failed(trouble: str) -> None:
        if trouble != fleet.trouble:
            log.warning("%s", trouble)
        fleet.trouble = trouble

    keep_trying(lambda: _listen(endpoint, fleet, stop), failed, stop, _LONGEST_WAIT_S)


def _listen(endpoint: Endpoint, fleet: Fleet, stop: threading.Event) -> None:
    prefix, known, waiting = endpoint.config.prefix, set[str](), deque[str]()
    heard_s = asked_s = 0.0

    def receive(topic: str, payload: bytes, _retained: bool) -> None:
        nonlocal heard_s
        heard_s, levels = time.monotonic(), topic.removeprefix(f"{prefix}/").split("/")
        if fleet.hear(levels, payload) and levels[0] not in known:
            known.add(levels[0])
            waiting.append(levels[0])

    connection = endpoint.connect(
        endpoint.config.client_id or f"judder-fleet-{uuid.uuid4().hex[:8]}"
    )
    try:
        fleet.connected()
        connection.on_message = receive
        connection.on_refusal = lambda trouble: setattr(fleet, "trouble", trouble)
        connection.subscribe([f"{prefix}/+/status", f"{prefix}/+/+/alarm"])
        while not stop.is_set():
            connection.exchange(_LULL_S if waiting else _LONGEST_TURN_S)
            now_s = time.monotonic()
            lull = now_s - max(heard_s, asked_s) > _LULL_S
            if waiting and (lull or now_s - asked_s > _LONGEST_TURN_S):
                connection.subscribe([f"{prefix}/{waiting.popleft()}/+/state"])
                asked_s = now_s
    finally:
        connection.close()
