"""judder's binary frames, as firmware_config/serial/README.md specifies them."""

import math
import struct
from binascii import crc_hqx
from dataclasses import dataclass, field

import numpy as np
from cobs import cobs

from judder.edge.sources.decoder import Run

VERSION = 1
HEADER = struct.Struct("<BBBIf")  # version, sample type, channels, counter, scale
SAMPLE_TYPES = (np.dtype("<i2"), np.dtype("<i4"), np.dtype("<f4"))
CRC_BYTES = 2
CRC_START = 0xFFFF
MAX_FRAME_BYTES = 8192  # on the wire
FRAME_UNIT = "g"  # what the format defines a frame's scale in, unless the config names another
COUNTER_WRAP = 1 << 32

Layout = tuple[np.dtype, int, float]  # sample type, channels, scale


def encode(values: np.ndarray, counter: int, scale: float = 1.0) -> bytes:
    """One frame of (channels, n) int16, int32 or float32 values, as a board sends it."""
    kind = SAMPLE_TYPES.index(values.dtype)
    body = HEADER.pack(VERSION, kind, len(values), counter % COUNTER_WRAP, scale)
    body += values.T.tobytes()
    return b"\0%b\0" % cobs.encode(body + crc_hqx(body, CRC_START).to_bytes(CRC_BYTES, "big"))


@dataclass
class _Payloads:
    """Consecutive frames of one layout, kept as bytes so that one conversion serves them all."""

    layout: Layout
    lost: int | None
    parts: list[bytes] = field(default_factory=list)

    def run(self) -> Run:
        dtype, channels, scale = self.layout
        counts = np.frombuffer(b"".join(self.parts), dtype).reshape(-1, channels).T
        with np.errstate(invalid="ignore"):  # a signalling NaN among float samples
            values = np.multiply(counts, scale, dtype=np.float64, order="C")
        return Run(values, self.lost, (FRAME_UNIT,) * channels)


class FrameDecoder:
    damaged = 0  # the counter accounts for every loss

    def __init__(self) -> None:
        self._tail = b""
        self._expected: int | None = None
        self._channels = 0

    def feed(self, data: bytes) -> list[Run]:
        *frames, tail = (self._tail + data).split(b"\0")
        self._tail = tail[: MAX_FRAME_BYTES + 1]
        groups: list[_Payloads] = []
        for layout, counter, payload in filter(None, map(_unpack, filter(None, frames))):
            dtype, channels, _ = layout
            lost = self._lost_before(counter, channels)
            self._expected = counter + len(payload) // (dtype.itemsize * channels)
            self._channels = channels
            if lost != 0 or not groups or groups[-1].layout != layout:
                groups.append(_Payloads(layout, lost))
            groups[-1].parts.append(payload)
        return [group.run() for group in groups]

    def _lost_before(self, counter: int, channels: int) -> int | None:
        if self._expected is None:
            return 0
        ahead = (counter - self._expected) % COUNTER_WRAP
        restarted = ahead >= COUNTER_WRAP // 2 or channels != self._channels
        return None if restarted else ahead


def _unpack(frame: bytes) -> tuple[Layout, int, bytes] | None:
    """The layout, counter and samples of a sound frame."""
    if not HEADER.size + CRC_BYTES < len(frame) <= MAX_FRAME_BYTES:
        return None
    try:
        body = cobs.decode(frame)
    except cobs.DecodeError:
        return None
    payload = body[HEADER.size : -CRC_BYTES]
    if not payload or crc_hqx(body, CRC_START):  # a message with its own CRC sums to zero
        return None
    version, kind, channels, counter, scale = HEADER.unpack_from(body)
    if version != VERSION or kind >= len(SAMPLE_TYPES) or not channels or not math.isfinite(scale):
        return None
    dtype = SAMPLE_TYPES[kind]
    if len(payload) % (dtype.itemsize * channels):
        return None
    return (dtype, channels, scale), counter, payload
