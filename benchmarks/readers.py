"""Each file format at a usual size and at ten times that, and memory over an hour's recording."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, cpu_seconds, peak_mb
from judder.core.recordings import open_recording
from tests.recording_files import WRITERS

RATE_HZ = 12800
USUAL_S = 10
STREAMED = ("a.wav", "a.flac", "v73.mat", "a.npy", "a.tdms", "a.csv")
MAX_GROWTH = 15  # ten times the samples, which no longer fit the processor's cache
MAX_PEAK_MB = 100  # an hour of one channel is 184 MB as float32

READ_THROUGH = """
from judder.core.recordings import open_recording
assert sum(block.size for block in open_recording({path!r}).blocks()) == {samples}
"""


def run() -> Iterator[Figure]:
    noise = np.random.default_rng().uniform(-0.9, 0.9, (1, 3600 * RATE_HZ)).astype(np.float32)
    for name, write in WRITERS.items():
        with tempfile.TemporaryDirectory() as folder:
            usual, tenfold, hour = (Path(folder, f"{size}_{name}") for size in range(3))
            write(usual, noise[:, : USUAL_S * RATE_HZ], RATE_HZ)
            write(tenfold, noise[:, : 10 * USUAL_S * RATE_HZ], RATE_HZ)
            short, long = cpu_seconds(partial(_read, usual), partial(_read, tenfold), rounds=3)
            yield Figure(f"{name}: {USUAL_S} s", short * 1e3, "ms")
            yield Figure(f"{name}: ten times as long", long / short, "x", at_most=MAX_GROWTH)
            if name in STREAMED:
                write(hour, noise, RATE_HZ)
                peak = peak_mb(READ_THROUGH.format(path=str(hour), samples=noise.size))
                yield Figure(f"{name}: peak memory over an hour", peak, "MB", at_most=MAX_PEAK_MB)


def _read(path: Path) -> None:
    for _ in open_recording(path).blocks():
        pass
