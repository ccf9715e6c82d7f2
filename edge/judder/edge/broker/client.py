"""paho's client, with a limit on what it holds of one packet."""

from paho.mqtt import client as paho

KEPT_BYTES = 1 << 17  # more than any command or controller's value
HEADER_BYTES = 1 << 17  # room for the longest topic, and for properties
_READ_BYTES = 1 << 18


class BoundedClient(paho.Client):
    """A longer message arrives cut short, though still longer than `kept_bytes`.

    MQTT's own limit would not do: 3.1.1 has none, and under 5 the broker discards without a word.
    """

    kept_bytes = KEPT_BYTES

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][self.kept_bytes + HEADER_BYTES :]
        return super()._sock_recv(min(bufsize, _READ_BYTES))
