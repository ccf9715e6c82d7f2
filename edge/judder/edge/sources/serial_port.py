"""A board on a serial port."""

import errno
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import serial

from judder.core.units import Scale, g_per_unit
from judder.edge.config.sources import SerialSourceConfig
from judder.edge.sources.base import BLOCK_S, WAIT_S, Block, SourceError
from judder.edge.sources.binary import FrameDecoder
from judder.edge.sources.decoder import Decoder, Run
from judder.edge.sources.link_quality import LinkQuality
from judder.edge.sources.port_finder import PortFinder
from judder.edge.sources.rate import RateMeter
from judder.edge.sources.text import LineDecoder
from judder.edge.sources.timeline import Timeline

DEFAULT_BAUD = 115_200  # native USB ignores it, but 1,200 would reset an Arduino into its loader
# Linux holds 4,095 bytes for a reader and then throttles the board, so poll before that.
TTY_BYTES = 4095
POLL_BYTES = 3000
SHORTEST_NAP_S = 0.001  # USB sends no more often
LONGEST_NAP_S = 0.045  # a board that starts during a nap must buffer the rest of it
MAX_BATCH_BYTES = 1 << 18

SHORTEST_RUN = 64  # crumbs between two gaps are of no use, and each would cost a block
MAX_COUNTED_LOSS_S = 60.0  # a larger jump of the counter is a restart, not a loss

_REMEDIES: dict[int | None, str] = {
    errno.ENOENT: "no such port; check the cable, and the port in the config",
    errno.EACCES: "permission denied; add this user to the group dialout",
    errno.EAGAIN: "in use; stop the other judder or program that holds it",
    errno.EBUSY: "in use; stop the other program that holds it",
}


@lru_cache(64)
def _g_per_value(stated: Scale, units: tuple[str | None, ...]) -> list[float] | None:
    """Where some channels have a unit, the others are no accelerations, and stay as they are."""
    if stated != Scale():  # the config overrides the stream, for every channel
        units = (None,) * len(units)
    factors = [stated.g_per_value(unit) for unit in units]
    return [factor or 1.0 for factor in factors] if any(factors) else None


def _contradiction(config: SerialSourceConfig, units: tuple[str | None, ...]) -> str:
    """`unit: g` is what examples show, so it is too easily left in to outrank the board's word."""
    if config.unit != "g" or config.counts_per_g:
        return ""
    other = next((unit for unit in units if unit and g_per_unit(unit) != 1), None)
    return f"the lines say {other}, but the config says `unit: g`; remove that" if other else ""


class SerialSource:
    live = True

    def __init__(self, config: SerialSourceConfig, known_rate_hz: float | None = None) -> None:
        self._config = config
        self._finder = PortFinder(config.port)
        self._timeline = Timeline()
        self._meter = RateMeter(config.rate_hz, known_rate_hz)
        self._port = serial.Serial(baudrate=config.baud or DEFAULT_BAUD, timeout=0, exclusive=True)
        self._blocks: deque[Block] = deque()
        self._nap_s = 0.0
        self._start_stream()

    def open(self) -> None:
        self.close()
        self._port.port = self._finder.find()
        try:
            self._port.open()
        except Exception as error:  # OSError, ValueError for a bad baud, and termios.error
            remedy = _REMEDIES.get(getattr(error, "errno", None))
            remedy = remedy or f"cannot open it as a serial port ({error}); check port and baud"
            raise SourceError(f"{self._port.port}: {remedy}") from error
        self._start_stream()

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        give_up = time.monotonic() + WAIT_S - block_s
        while not self._blocks:
            if time.monotonic() > give_up:
                return None
            data = self._gather(block_s)
            runs = self._decoder.feed(data) if data else []
            self._unread_bytes += len(data)
            if runs:
                self._accept(runs)
            elif time.monotonic() - self._heard_at > self._config.silence_s:
                raise SourceError(self._why_silent())
        return self._blocks.popleft()

    def close(self) -> None:
        with suppress(OSError):
            self._port.close()

    def _start_stream(self) -> None:
        config = self._config
        self._decoder: Decoder = (
            FrameDecoder() if config.format == "frames" else LineDecoder(config.counter_column)
        )
        self._link = LinkQuality(config)
        self._heard_at = self._polled_at = time.monotonic()
        self._unread_bytes = 0  # since the last that gave samples
        self._timeline.interrupt()
        self._meter.restart()

    def _gather(self, block_s: float) -> bytes:
        """About one block's worth of bytes. Sleeping is far cheaper than waking for each packet."""
        data, due = b"", self._polled_at + block_s
        while len(data) < MAX_BATCH_BYTES:
            wait_s = min(self._polled_at + self._nap_s, due) - time.monotonic()
            if wait_s > 0:
                time.sleep(wait_s)
            try:
                chunk: bytes = self._port.read(TTY_BYTES + 1)
            except OSError as error:
                if data:  # the next call fails again, after these are delivered
                    break
                raise SourceError(f"{self._port.port}: disconnected; check the cable") from error
            now = time.monotonic()
            if len(chunk) >= TTY_BYTES:
                self._nap_s = 0.0
            else:
                filling_s = (now - self._polled_at) * POLL_BYTES / max(len(chunk), 1)
                self._nap_s = max(SHORTEST_NAP_S, min(filling_s, 2 * self._nap_s, LONGEST_NAP_S))
            data, self._polled_at = data + chunk, now
            if now + self._nap_s / 2 >= due and self._nap_s:
                break
        return data

    def _accept(self, runs: list[Run]) -> None:
        config, meter = self._config, self._meter
        if (config.counter_column or 0) >= len(runs[0].values):
            raise SourceError(
                f"{self._port.port}: lines have {len(runs[0].values)} columns, counted from 0; "
                "correct counter_column"
            )
        longest = MAX_COUNTED_LOSS_S * meter.rate_hz
        runs = [replace(run, lost=None) if (run.lost or 0) > longest else run for run in runs]
        if any(run.lost is None for run in runs):
            meter.restart()
        meter.add(self._polled_at, sum(run.count + (run.lost or 0) for run in runs))
        self._link.add(runs, self._unread_bytes, self._decoder.damaged)
        self._unread_bytes = self._decoder.damaged = 0
        self._heard_at = self._polled_at

        concern = self._link.concern or meter.concern or _contradiction(config, runs[-1].units)
        for run in runs:
            if run.lost != 0:
                self._timeline.skip((run.lost or 0) / meter.rate_hz)
                if run.count < SHORTEST_RUN and run is not runs[-1]:
                    self._timeline.skip(run.count / meter.rate_hz)
                    continue
            values, factors = run.values - config.zero, _g_per_value(config.stated_scale, run.units)
            self._blocks.append(self._timeline.block(values, meter.rate_hz, factors, concern))

    def _why_silent(self) -> str:
        config = self._config
        if not self._unread_bytes:
            return f"{self._port.port}: silent for {config.silence_s:g} s; check the board"
        return (
            f"{self._port.port}: bytes arrive, but no samples in the format {config.format}; "
            "check the source's format and baud"
        )
