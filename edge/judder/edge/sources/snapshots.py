"""What the sources of snapshots share."""

import hashlib
import time
from dataclasses import replace
from io import BufferedIOBase

from judder.core.errors import JudderError
from judder.core.recordings import Recording
from judder.edge.sources.base import Block, Receipt
from judder.edge.sources.file import block_of

MAX_SAMPLES = 1 << 24  # 64 MB. A snapshot is judged in one go, and other machines wait meanwhile


def digest(data: BufferedIOBase) -> str:
    return hashlib.file_digest(data, "sha256").hexdigest()[:16]


class Snapshots:
    """Makes each recording one block, and places it in the stream by when it was made."""

    def __init__(self, channels: int) -> None:
        """`channels`: how many the machines need."""
        self._channels = channels
        self._start_s = self._end_s = 0.0
        self._made_s: float | None = None

    def block(self, recording: Recording, receipt: Receipt) -> Block:
        if len(recording.channels) < self._channels:
            raise JudderError(
                f"{recording.path}: has no channel {self._channels - 1}, counting from 0; "
                "check the sensor, or the points' channels"
            )
        samples, made_s = recording.signal(MAX_SAMPLES).samples, receipt.made_ns / 1e9
        since_s = 0.0 if self._made_s is None else made_s - self._made_s
        self._start_s = max(self._end_s, self._start_s + since_s)  # time never runs backwards
        self._end_s = self._start_s + samples.shape[1] / recording.rate_hz
        # A straggler does not set the clock back, and a wrong date ahead does not hold it there.
        straggler = since_s < 0 and made_s - since_s <= time.time()
        self._made_s = self._made_s if straggler else made_s
        return replace(block_of(recording, samples, self._start_s), last=True, receipt=receipt)
