"""Fixed signals, sent through all the code that feeds a model.

A model file holds what came out when it was made. If a library or judder itself has since changed
what a model is fed, the file is refused.
"""

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.features.cursor import Cursor
from judder.core.features.evidence import evidence
from judder.core.features.observation import FRAME_S, Frame, Pool
from judder.core.features.orders import Contrast, OrderSpectra
from judder.core.features.signature import signature
from judder.core.machine.bearings import CATALOGUE
from judder.core.machine.train import Train
from judder.core.model.frontend import FrontEnd

_RATE_HZ, _SHAFT_HZ = 6400.0, 24.0
_OTHER_RATE = 1.25  # of a model's own, so that the resampler is used
_KEPT_SAMPLES = 16  # of each window


def check_inputs(front_end: FrontEnd) -> dict[str, Floats]:
    """The graph's inputs, a batch of one, for a fixed signal of a tone, a chirp and ringing."""
    windows = _sensors(front_end.window)[None, : front_end.sensors]
    inputs = {"features": front_end.features(windows)}
    if front_end.evidence:
        frame = _frame(1.0)
        inputs["evidence"] = signature(frame, frame.spectrum.top_hz)[None]
    return inputs


def check_windows(front_end: FrontEnd) -> Floats:
    """Some samples of the windows into which a frame at another rate is cut."""
    frame = Signal(_sensors(3 * front_end.window), _OTHER_RATE * front_end.rate_hz)
    return front_end.windows(frame)[:, 0, :: front_end.window // _KEPT_SAMPLES].ravel()


def check_evidence() -> Floats:
    """(ELEMENTS, EVIDENCE_SIZE) of a bearing whose every element rings louder than it did."""
    frames = [_frame(1.0), _frame(0.4, slip=0.01)]
    now, before = (
        OrderSpectra.of(pool.spectrum, pool.envelopes, _SHAFT_HZ)
        for pool in (Pool(frames), Pool(frames[1:]))
    )
    ceiling = before.ceiling(before.power**2 / 9, before.envelopes**2 / 9)
    floor_db = frames[0].floor_db
    contrast = Contrast(now, True, floor_db, before, ceiling, floor_db - frames[1].floor_db)
    train, raw = Train.plain({"": CATALOGUE["6205"]}), Cursor.of(contrast)
    return evidence(contrast, raw, raw.asynchronous(train), next(train.elements("")), 1.0)[1]


def _sensors(length: int) -> Floats:
    n = np.arange(length)
    chirp = np.sin(2 * np.pi * (0.01 + 0.19 * n / length) * n)
    ringing = 4 * np.exp(-(n % 113) / 9) * np.sin(2 * np.pi * 0.27 * n)
    tones = [np.sin(2 * np.pi * 0.031 * (i + 1) * n) for i in range(2)]
    return np.stack([tone + chirp + ringing for tone in tones]).astype(np.float32)


def _frame(strength: float, slip: float = 0.0) -> Frame:
    n = np.arange(round(FRAME_S * _RATE_HZ), dtype=np.uint64)
    noise = (n * n * n * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) / 2**24  # a fixed hash
    turns, orders = n * (_SHAFT_HZ / _RATE_HZ), CATALOGUE["6205"]
    rates = [1.0, *(1 - slip) * np.array([orders.bpfo, orders.bpfi, 2 * orders.bsf, orders.ftf])]
    swell = sum(np.exp(12 * (np.cos(2 * np.pi * rate * turns) - 1)) for rate in rates)
    return Frame(((noise - 0.5) * (1 + 2 * strength * swell)).astype(np.float32), _RATE_HZ)
