"""Connecting with the most that a broker offers."""

from dataclasses import replace

from judder.edge.broker.connection import Connection
from judder.edge.broker.endpoint import Endpoint
from judder.edge.broker.packets import (
    NO_QOS,
    NO_RETAIN,
    UNSUPPORTED_VERSION,
    HangUpError,
    LinkError,
    Packet,
)


def connect(
    endpoint: Endpoint, client_id: str, will: Packet | None = None, kept_s: int = 0
) -> Connection:
    """Asks for less, if the broker refuses MQTT 5, or a will that is retained or of QoS 1."""
    v5 = endpoint.config.protocol != "3.1.1"
    while True:
        connection = Connection(endpoint, client_id, will, v5, kept_s)
        try:
            return connection.open()
        except LinkError as error:
            hung_up, refusal = isinstance(error, HangUpError), connection.refusal
            too_new = hung_up or refusal == UNSUPPORTED_VERSION
            if will and will.retain and refusal == NO_RETAIN:
                will = replace(will, retain=False)
            elif will and will.qos and refusal == NO_QOS:
                will = replace(will, qos=0)
            elif v5 and too_new and endpoint.config.protocol == "auto":
                v5 = False
            else:
                if hung_up and will:
                    _blame_will(endpoint, client_id, v5)
                raise


def _blame_will(endpoint: Endpoint, client_id: str, v5: bool) -> None:
    """Under MQTT 3.1.1 a broker cannot say what it lacks. Does it take us without a will?"""
    Connection(endpoint, client_id, None, v5).open().close()
    raise LinkError(
        f"the broker at {endpoint} hangs up on a will that is retained and of QoS 1; allow both "
        "(in Mosquitto, retain_available and max_qos), or use MQTT 5"
    )
