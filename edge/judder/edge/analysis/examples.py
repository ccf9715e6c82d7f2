"""Studying a site's examples: healthy ones become baselines, and all become lessons."""

from collections.abc import Iterator, Sequence

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.features.observation import POOLED_FRAMES, Frame, Observation, Pool
from judder.core.machine.bearings import Orders
from judder.edge.analysis.baseline import Baseline
from judder.edge.analysis.duty import Duty
from judder.edge.analysis.framing import cut_signal
from judder.edge.analysis.states import Sighting
from judder.edge.instrument import Status, inspect

LEAST_OBSERVED_S = 0.4  # shorter spectra are too coarse to compare
_MOST_FRAMES = 60  # spread over a longer example: more would teach nothing new
_STOPPED_RATIO = 0.25  # of the example's usual RMS


def usable_frames(label: str, signal: Signal, frame_s: float) -> list[Signal]:
    """The frames in which the machine runs and the sensors work."""
    frames = cut_signal(signal, frame_s)
    frames = frames[:: max(-(-len(frames) // _MOST_FRAMES), 1)]
    failures = [
        [h.reason for h in inspect(frame.samples, frame.rate_hz) if h.status == Status.FAILURE]
        for frame in frames
    ]
    sound = [frame for frame, failed in zip(frames, failures, strict=True) if not failed]
    if not sound:
        reason = failures[0][0] if failures else "it is empty"
        raise JudderError(f"an example of {label!r} cannot be used: {reason}")
    rms = np.array([frame.samples[0].std() for frame in sound])
    return [
        f for f, level in zip(sound, rms, strict=True) if level > _STOPPED_RATIO * np.median(rms)
    ]


def observe_example(
    frames: Sequence[Signal], duty: Duty, orders: Orders | None
) -> Iterator[tuple[list[Frame], Observation]]:
    """The first channel's frames in groups, each with its observation."""
    if frames[0].duration_s < LEAST_OBSERVED_S:
        return
    for group in np.array_split(np.arange(len(frames)), -(-len(frames) // POOLED_FRAMES)):
        pooled = [Frame(frames[i].samples[0], frames[i].rate_hz) for i in group]
        pool = Pool(pooled)
        yield pooled, pool.observe(duty.find_speed(pool, orders), orders)


def healthy_baselines(
    frames: Sequence[Signal], duty: Duty, load_band: int | None, orders: Orders | None
) -> list[Baseline]:
    """One for each operating state in a healthy example."""
    baselines: list[Baseline] = []
    for pooled, now in observe_example(frames, duty, orders):
        baseline = Sighting(now, duty.rpm, load_band).find(baselines)
        if baseline is None:
            baselines.append(baseline := Baseline(load_band, frozen=True))
        for frame in pooled:
            baseline.learn(now, frame.bands_db, duty.rpm, now.frame_s, now.frame_s)
    return baselines
