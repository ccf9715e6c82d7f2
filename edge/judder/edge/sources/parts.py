"""A snapshot that comes as several messages, numbered down to 0 by their topics' last level."""

from judder.core.errors import JudderError
from judder.edge.broker.packets import Received


class Parts:
    """Nothing marks a first part. If that is missed, the rest is a shorter snapshot."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._stem, self._number, self._missing = "", 0, 0
        self._joined, self._part = bytearray(), b""

    def join(self, message: Received) -> bytes | None:
        """The whole, once its last part has come. Past `max_bytes`, it is cut short."""
        stem, _, level = message.topic.rpartition("/")
        if not (level.isdecimal() and len(level) < 10):
            raise JudderError(f"{message.topic}: does not end in a part's number; correct `topic`")
        number = int(level)
        # Drop a repeat. A second part 0 with other contents is a new snapshot of one part.
        if (stem, number) == (self._stem, self._number) and (
            number or message.payload == self._part
        ):
            return None
        self._part = message.payload
        if stem != self._stem or number > self._number or not self._number:
            self._stem, self._missing, self._joined = stem, 0, bytearray()
        else:
            self._missing += self._number - number - 1
        self._number = number
        if len(self._joined) <= self._max_bytes:
            self._joined += message.payload
        if number:
            return None
        if self._missing:
            raise JudderError(
                f"{stem}: lacks {self._missing} of its parts; check the gateway's link"
            )
        return bytes(self._joined)
