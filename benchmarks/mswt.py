"""The MSWT's speed against ssqueezepy, and its agreement with the plain transform."""

from collections.abc import Iterator

import numpy as np
from ssqueezepy import ssq_cwt

from benchmarks.harness import Figure, cpu_seconds
from judder.core.dsp.mswt import MswtParams, mswt
from tests.mswt_reference import correlation, plain_mswt, ssqueezepy_calls

FULL = MswtParams()
SMALL = MswtParams(rows=32, columns=32, scales=32)
LENGTH = 2048


def run() -> Iterator[Figure]:
    rng = np.random.default_rng()  # unseeded: inputs that nothing was tuned to
    windows = rng.normal(size=(6, LENGTH)).astype(np.float32)
    # A wavelet caches one signal length, so each job has its own.
    calls, unpadded_calls = ssqueezepy_calls(FULL), ssqueezepy_calls(FULL)
    peer, unpadded, full, small = cpu_seconds(
        lambda: [ssq_cwt(windows[0], **call) for call in calls],
        lambda: [ssq_cwt(windows[0], padtype=None, **call) for call in unpadded_calls],
        lambda: mswt(windows[:1], FULL),
        lambda: mswt(windows, SMALL),
        rounds=15,
    )
    yield Figure("Three ssq_cwt calls, 224 scales", peer * 1e3, "ms")
    yield Figure("judder, 3 x 224 scales, 224 x 224", full * 1e3, "ms")
    yield Figure("Speed over ssqueezepy", peer / full, "x", at_least=20)
    yield Figure("Speed over ssqueezepy with its padding off", unpadded / full, "x")
    yield Figure("Six windows, 3 x 32 scales, 32 x 32", small * 1e3, "ms", at_most=3)

    for name, make in {"white noise": _noise, "chirps": _chirp, "impacts": _impacts}.items():
        samples = np.stack([make(rng) for _ in range(5)])
        for params in (FULL, SMALL):
            pairs = zip(mswt(samples, params), samples, strict=True)
            worst = min(correlation(image, plain_mswt(one, params)) for image, one in pairs)
            yield Figure(f"Worst correlation, {name}, {params.rows} rows", worst, at_least=0.95)


def _noise(rng: np.random.Generator) -> np.ndarray:
    return rng.normal(size=LENGTH)


def _chirp(rng: np.random.Generator) -> np.ndarray:
    frequency = np.linspace(*rng.uniform(0.01, 0.4, 2), LENGTH)
    return np.sin(2 * np.pi * np.cumsum(frequency)) + 0.1 * _noise(rng)


def _impacts(rng: np.random.Generator) -> np.ndarray:
    since = np.arange(LENGTH) % rng.uniform(60, 200)
    return np.exp(-since / 12) * np.sin(2 * np.pi * rng.uniform(0.1, 0.4) * since) + 0.1 * _noise(
        rng
    )
