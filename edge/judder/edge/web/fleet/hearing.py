"""The fleet's connection to the broker. It subscribes, and publishes nothing."""

import logging
import threading
import time
import uuid
from collections import deque

from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.negotiation import connect
from judder.edge.broker.packets import Received
from judder.edge.outputs.retrying import keep_trying
from judder.edge.web.fleet.sites import Fleet

_LONGEST_WAIT_S = 5.0
_TURN_S = 0.2
_PATIENCE_S = 2.0  # for a site's retained messages

log = logging.getLogger(__name__)


def hear(endpoint: Endpoint, fleet: Fleet, stop: threading.Event) -> None:
    """Until `stop` is set."""

    def failed(trouble: str) -> None:
        if trouble != fleet.trouble:
            log.warning("%s", trouble)
        fleet.trouble = trouble

    keep_trying(lambda: _listen(endpoint, fleet, stop), failed, stop, _LONGEST_WAIT_S)


def _listen(endpoint: Endpoint, fleet: Fleet, stop: threading.Event) -> None:
    """A broker drops what it cannot queue, as Mosquitto does past 1,000 messages. So retained
    states are asked for one site at a time, with its status behind them to mark their end."""
    prefix, known, waiting = endpoint.config.prefix, set[str](), deque[str]()
    awaited, due_s = "", 0.0

    def receive(message: Received) -> None:
        nonlocal due_s
        # `judder check` offers empty messages, which clear nothing. MQTT 3.1.1 hides the flag.
        if connection.v5 and not (message.payload or message.retained):
            return
        levels = message.topic.removeprefix(f"{prefix}/").split("/")
        if fleet.hear(levels, message.payload) and levels[0] not in known:
            known.add(levels[0])
            waiting.append(levels[0])
        elif levels == [awaited, "status"]:
            due_s = 0.0

    own_id = f"judder-fleet-{uuid.uuid4().hex[:8]}"
    connection = connect(endpoint, endpoint.config.client_id or own_id)
    try:
        fleet.connected()
        connection.on_message = receive
        connection.on_refusal = lambda trouble: setattr(fleet, "trouble", trouble)
        connection.subscribe([f"{prefix}/+/status", f"{prefix}/+/+/alarm"])
        while not stop.is_set():
            connection.exchange(_TURN_S)
            if waiting and time.monotonic() >= due_s:
                awaited, due_s = waiting.popleft(), time.monotonic() + _PATIENCE_S
                leaves = ("+/+/open", "+/state", "status")
                connection.subscribe([f"{prefix}/{awaited}/{leaf}" for leaf in leaves])
    finally:
        connection.close()
