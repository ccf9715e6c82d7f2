"""Interleaved binary samples from an IIO device or a FIFO."""

import errno
import os
import select
import time
from contextlib import suppress
from dataclasses import replace

from judder.edge.config.sources import RawSourceConfig
from judder.edge.config.sources.sample_type import SampleType
from judder.edge.sources.base import BLOCK_S, Block, SilenceError, SourceError
from judder.edge.sources.rate import RateMeter
from judder.edge.sources.timeline import Timeline

NAP_S = 0.02  # a pipe holds 64 kB, which is 50 ms of the fastest sensors
MAX_BLOCK_S = 2.0
_READ_BYTES = 1 << 16
_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "check the path, and that the sensor's driver is loaded",
    errno.EACCES: "let this user read it",
    errno.EPERM: "add it to the service's DeviceAllow",
    errno.EBUSY: "stop the other program that reads it",
    errno.EINVAL: "enable the device's channels and its buffer",
}


class RawSource:
    def __init__(self, config: RawSourceConfig, known_rate_hz: float | None = None) -> None:
        self.live = not config.path.is_file()  # a saved stream is replayed, once
        self._config = config
        self._type = SampleType.parse(config.sample)
        self._sample_bytes = self._type.dtype.itemsize * config.channels
        self._factors = [config.scale(0)] * config.channels if config.states_scale else None
        self._timeline = Timeline()
        self._meter = RateMeter(config.rate_hz, known_rate_hz)
        self._fd: int | None = None
        self._held = b""
        self._heard_at_s = 0.0

    def open(self) -> None:
        if self._fd is None:
            try:
                self._fd = os.open(self._config.path, os.O_RDONLY | os.O_NONBLOCK)
            except OSError as error:
                raise self._explained(error) from error
            self._start_stream()
        self._heard_at_s = time.monotonic()

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        config, meter = self._config, self._meter
        ended = self._gather(block_s)
        whole = len(self._held) // self._sample_bytes * self._sample_bytes
        data, self._held = self._held[:whole], self._held[whole:]
        now_s, block = time.monotonic(), None
        if data:
            self._heard_at_s = now_s
            values = self._type.values(data).reshape(-1, config.channels).T
            meter.add(now_s, values.shape[1])
            values = values.astype(float) - config.zero
            block = self._timeline.block(values, meter.rate_hz, self._factors, meter.concern)
        if ended and not self.live:
            if block is None:
                raise EOFError
            return replace(block, last=True)
        if ended:  # the FIFO has no writer. The next one starts with a whole sample
            self._start_stream()
            time.sleep(0 if block else block_s)
        if now_s - self._heard_at_s > config.silence_s:
            # A FIFO's writer would die of a close, so the file stays open if it is still there.
            self._start_timing()
            self._heard_at_s = now_s
            raise (SilenceError if self._is_current() else SourceError)(
                f"{config.path}: silent for {config.silence_s:g} s; check that the device's "
                "buffer is enabled, or that a program writes to the FIFO"
            )
        return block

    def close(self) -> None:
        fd, self._fd = self._fd, None
        if fd is not None:
            os.close(fd)

    def _start_stream(self) -> None:
        self._held = b""
        self._start_timing()

    def _start_timing(self) -> None:
        self._timeline.interrupt()
        self._meter.restart()

    def _is_current(self) -> bool:
        """Whether the path still names the FIFO that is open."""
        with suppress(OSError):
            path = self._config.path
            return path.is_fifo() and os.path.samestat(path.stat(), os.fstat(self._fd or -1))
        return False

    def _gather(self, block_s: float) -> bool:
        """Adds one block's bytes to those held. Returns whether the stream has ended."""
        assert self._fd is not None, "open() comes first"
        due_s = time.monotonic() + block_s
        most = MAX_BLOCK_S * self._config.rate_hz * self._sample_bytes
        while len(self._held) < most and (left_s := due_s - time.monotonic()) > 0:
            if not select.select([self._fd], [], [], left_s)[0]:
                break
            try:
                chunk = os.read(self._fd, _READ_BYTES)
            except BlockingIOError:
                continue
            except OSError as error:
                raise self._explained(error) from error
            if not chunk:
                return True
            self._held += chunk
            if len(chunk) < _READ_BYTES // 2:
                time.sleep(min(NAP_S, left_s))
        return False

    def _explained(self, error: OSError) -> SourceError:
        remedy = _REMEDIES.get(error.errno, "check the device")
        return SourceError(f"{self._config.path}: {error.strerror}; {remedy}")
