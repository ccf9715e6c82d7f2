"""What is sent to a broker, and what it may answer."""

from dataclasses import dataclass
from enum import Enum, auto

from paho.mqtt.reasoncodes import ReasonCode

from judder.core.errors import JudderError

# MQTT 5's reason codes. paho gives 3.1.1's return codes as these too.
UNSUPPORTED_VERSION, _TAKEN_OVER, NO_RETAIN, NO_QOS = 0x84, 0x8E, 0x9A, 0x9B
_REMEDIES = {
    UNSUPPORTED_VERSION: "check mqtt.protocol",
    0x85: "set mqtt.client_id to one that it allows",
    0x86: "check the credentials",
    0x87: "check the credentials, and the broker's access rules",
    _TAKEN_OVER: "another client has the same id, as a copy of this judder would; give each its "
    "own `site`, or its own mqtt.client_id",
}
SHARED_ID = _REMEDIES[_TAKEN_OVER]


class LinkError(JudderError):
    """The broker cannot be reached, refused us, or has gone."""


class HangUpError(LinkError):
    """The connection has ended, and the broker gave no reason."""


class Answer(Enum):
    """The broker's, to a packet of QoS 1."""

    ACCEPTED = auto()
    REFUSED = auto()
    NONE = auto()
    """Not in time."""
    NEVER = auto()
    """It takes only QoS 0, and so acknowledges nothing."""


@dataclass(frozen=True)
class Packet:
    topic: str
    payload: str
    qos: int = 1
    retain: bool = False
    expiry_s: int = 0


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes
    retained: bool
    qos: int
    number: int
    """Within its session."""
    resent: bool


def explained(reason: ReasonCode) -> str:
    return f"({reason}); {_REMEDIES.get(reason.value, 'its log says why')}"
