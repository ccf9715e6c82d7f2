"""A serial source on a pty that another process feeds in real time, and the instrument checks."""

import multiprocessing
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, cpu_seconds
from judder.edge.config.sources import SerialSourceConfig
from judder.edge.instrument import inspect
from judder.edge.sources.base import BLOCK_S, PROMPT_BLOCK_S, Source
from judder.edge.sources.binary import encode
from judder.edge.sources.factory import make_source
from tests.serial_streams import Board

SECONDS = 10
PACKET = 64  # samples that the board sends at a time


def run() -> Iterator[Figure]:
    rng = np.random.default_rng()
    counts = rng.normal(0, 500, (3, SECONDS * 26667)).astype("<i2")
    frames = [encode(counts[:, at : at + PACKET], at) for at in range(0, counts.shape[1], PACKET)]
    yield from _stream("frames, 3 x 26.7 kHz", "frames", 26667, frames, 3)

    rows = rng.normal(0, 1, (SECONDS * 12800 // PACKET, PACKET, 3)).tolist()
    for name, line in {
        "text, 1 x 12.8 kHz": "{:.4f}\r\n",
        "text, 3 x 12.8 kHz": "{:.4f},{:.4f},{:.4f}\r\n",
        "labelled text, 3 x 12.8 kHz": "x:{:.4f} y:{:.4f} z:{:.4f}\r\n",
    }.items():
        packets = ["".join(line.format(*row) for row in packet).encode() for packet in rows]
        yield from _stream(name, "csv", 12800, packets, 5)

    noise = rng.normal(0, 0.1, (1, 2 * 12800)).astype(np.float32)
    signals = {"fine": noise, "coarse": 1 + np.round(noise * 32) / 32}
    times = cpu_seconds(*(partial(inspect, frame, 12800.0) for frame in signals.values()))
    for name, seconds in zip(signals, times, strict=True):
        yield Figure(f"checks on 2 s of a {name} sensor", seconds * 1e3, "ms")


def _stream(
    name: str, form: str, rate_hz: int, packets: list[bytes], at_most_pct: float
) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        board = Board(Path(folder, "tty"))
        source = make_source(SerialSourceConfig(port=str(board.link), format=form, rate_hz=rate_hz))
        source.open()
        start_s = time.monotonic() + 0.2
        sender = multiprocessing.get_context("fork").Process(
            target=_send, args=(board, packets, start_s, PACKET / rate_hz)
        )
        sender.start()
        usual = _percent(source, BLOCK_S, start_s + SECONDS / 2)
        prompt = _percent(source, PROMPT_BLOCK_S, start_s + SECONDS - 0.2)
        sender.kill()
        source.close()
        board.unplug()
    yield Figure(name, usual, "% of a core", at_most=at_most_pct)
    yield Figure(f"{name}, while an alarm is near", prompt, "% of a core", at_most=at_most_pct)


def _percent(source: Source, block_s: float, until_s: float) -> float:
    cpu_s, wall_s = time.process_time(), time.monotonic()
    while time.monotonic() < until_s:
        block = source.read(block_s)
        assert not (block and block.gap)
    return 100 * (time.process_time() - cpu_s) / (time.monotonic() - wall_s)


def _send(board: Board, packets: list[bytes], start_s: float, every_s: float) -> None:
    for index, packet in enumerate(packets):
        time.sleep(max(0.0, start_s + index * every_s - time.monotonic()))
        board.send(packet)
