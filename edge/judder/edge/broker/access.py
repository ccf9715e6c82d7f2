"""Asking a broker whether we may publish to a topic, without publishing anything.

A message of QoS 2 is offered and never released. Under MQTT 5 the broker's answer to the offer says
whether it is allowed. paho would release it at once, so these packets are written by hand. Some
brokers pass a message on before its release, or have no QoS 2: for their sake it is empty.
"""

import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import VariableByteIntegers
from paho.mqtt.reasoncodes import ReasonCode

from judder.edge.broker.connection import ANSWER_TIMEOUT_S, Connection
from judder.edge.broker.endpoint import Endpoint

_MORE_LENGTH = 0x80


def refused_topics(
    endpoint: Endpoint, client_id: str, topics: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Each with the broker's reason. Raises LinkError if it does not take us under MQTT 5."""
    left = list(topics)
    while left:
        connection = Connection(endpoint, client_id, None, v5=True).open()
        # What is never released stays in flight, so one connection can offer only so many.
        batch, left = left[: connection.window], left[connection.window :]
        sock = connection.open_socket()
        sock.settimeout(ANSWER_TIMEOUT_S)
        try:
            with sock.makefile("rb") as answers:
                for number, topic in enumerate(batch, 1):
                    sock.sendall(_offer(topic, number, connection.max_qos))
                    if reason := _refusal(answers):
                        yield topic, reason
        except (OSError, EOFError):
            yield topic, "it hangs up, or gives no answer"
            return
        finally:
            connection.close()


def _offer(topic: str, number: int, qos: int) -> bytes:
    name = topic.encode()
    body = struct.pack(f">H{len(name)}sHx", len(name), name, number)  # no properties, no payload
    length: bytes = VariableByteIntegers.encode(len(body))  # type: ignore[no-untyped-call]
    return bytes([PacketTypes.PUBLISH << 4 | qos << 1]) + length + body


def _refusal(answers: BinaryIO) -> str:
    """From the next packet: a PUBACK or PUBREC, whose reason follows the number, if it has one."""
    kind, length = _read(answers, 1)[0] >> 4, _read(answers, 1)
    while length[-1] & _MORE_LENGTH:
        length += _read(answers, 1)
    body = _read(answers, VariableByteIntegers.decode(length)[0])  # type: ignore[no-untyped-call]
    if kind not in (PacketTypes.PUBACK, PacketTypes.PUBREC):
        raise EOFError
    reason = ReasonCode(kind, identifier=body[2] if len(body) > 2 else 0)
    return str(reason) if reason.is_failure else ""


def _read(answers: BinaryIO, count: int) -> bytes:
    if len(data := answers.read(count)) < count:
        raise EOFError
    return data
