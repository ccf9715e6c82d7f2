"""The built-in model's two training tables, one simulated machine at a time."""

from dataclasses import replace

import numpy as np

from judder.core.dsp.mswt import MswtParams
from judder.core.dsp.signal import Floats, Signal
from judder.core.features.evidence import evidence
from judder.core.features.lines import SPIKINESS
from judder.core.features.observation import Frame, Observation
from judder.core.features.signature import signature
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.frontend import FrontEnd
from judder.core.simulator import Simulator, random_fault, random_machine
from judder.core.simulator.defects import DEFECTS
from judder.core.simulator.machine import reassembled
from judder.core.simulator.parts import log_uniform
from judder.trainer.builtin.cases import LABELS, History

FRONT_END = FrontEnd(
    kind="mswt",
    rate_hz=12_800,
    window=2560,
    mswt=MswtParams(rows=24, columns=32, scales=24, low=0.03, high=0.42),
    evidence=True,
)
CONDITIONS = 5
_VIEW_S = 0.6
_ELSEWHERE_SHARE, _NO_BEARING_SHARE = 0.35, 0.12


def naming_rows(history: History, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    """Evidence (rows, EVIDENCE_SIZE) and its labels' indices: each case with and without a
    baseline, and some with a baseline from another speed or with no bearing given."""
    rows, labels = [], []
    for label, now in history.cases:
        baselines: list[Observation | None] = [history.baselines[rng.integers(2)], None]
        if rng.random() < _ELSEWHERE_SHARE * (2 if label == HEALTHY else 1):
            baselines.append(history.baselines[2])
        for before in baselines:
            if rng.random() < _NO_BEARING_SHARE:
                rows.append(evidence(_no_bearing(now), before and _no_bearing(before)))
                labels.append(UNKNOWN if label in DEFECTS else label)
            else:
                rows.append(evidence(now, before))
                labels.append(label)
    return np.array(rows, np.float16), np.array([LABELS.index(label) for label in labels])


def _no_bearing(now: Observation) -> Observation:
    assert now.lines
    envelope = now.lines.envelope.copy()
    envelope[:, :, :-1] *= 0
    envelope[:, :, :-1, SPIKINESS] = envelope[:, :, -1:, SPIKINESS]
    return replace(now, lines=replace(now.lines, envelope=envelope))


def matching_rows(seed: tuple[int, int]) -> tuple[Floats, Floats]:
    """Pictures (CONDITIONS, 3, windows, 3, rows, columns) and signatures (CONDITIONS, 3, size).

    Each condition of one machine is recorded at one speed, at another, and at the first again
    with a knock in it.
    """
    rng = np.random.default_rng(seed)
    rate_hz = FRONT_END.rate_hz
    machine = random_machine(rng, rate_hz)
    speeds = machine.rpm * np.array([1, log_uniform(rng, 0.6, 1.6), 1])
    labels = [HEALTHY, *rng.choice(LABELS[1:], CONDITIONS - 1).tolist()]
    pictures, signatures = [], []
    for label in labels:
        fault = None if label == HEALTHY else random_fault(rng, machine, label, rng.uniform(0.3, 1))
        for rpm, knocks_s in zip(speeds, ([], [], [rng.uniform(0, _VIEW_S)]), strict=True):
            simulator = Simulator(reassembled(machine, rng, 0.3), rate_hz, int(rng.integers(2**31)))
            samples = simulator.run(_VIEW_S, rpm, fault=fault, knocks_s=knocks_s)
            frame = Frame(samples, rate_hz)
            windows = FRONT_END.windows(Signal(samples[None], rate_hz))
            pictures.append(FRONT_END.features(windows)[:, 0])
            signatures.append(signature(frame, frame.spectrum.top_hz))
    return (
        np.array(pictures, np.float16).reshape(CONDITIONS, 3, *pictures[0].shape),
        np.reshape(signatures, (CONDITIONS, 3, -1)),
    )
