"""judder's messages as MQTT packets."""

from judder.edge.broker.packets import Packet
from judder.edge.messages import (
    VALID_S,
    Message,
    OpenAlarmMessage,
    StateMessage,
    StatusMessage,
    TelemetryMessage,
)


def packet_for(message: Message, prefix: str) -> Packet:
    expires = isinstance(message, StateMessage | OpenAlarmMessage)
    return Packet(
        message.topic(prefix),
        message.model_dump_json(),
        qos=0 if isinstance(message, TelemetryMessage) else 1,
        retain=expires or isinstance(message, StatusMessage),
        expiry_s=VALID_S if expires else 0,
    )
