"""The built-in model's two training tables, one simulated machine at a time."""

import numpy as np

from judder.core.dsp.mswt import MswtParams
from judder.core.dsp.signal import Floats, Signal
from judder.core.features.cursor import Cursor
from judder.core.features.evidence import EVIDENCE_SIZE, evidence
from judder.core.features.observation import Frame
from judder.core.features.signature import signature
from judder.core.machine.faults import ELEMENTS, HEALTHY
from judder.core.model.frontend import FrontEnd
from judder.core.simulator import Simulator, random_fault, random_machine
from judder.core.simulator.machine import reassembled
from judder.core.simulator.parts import log_uniform
from judder.trainer.builtin.cases import PRIOR, simulate_cases

FRONT_END = FrontEnd(
    kind="mswt",
    rate_hz=12_800,
    window=1024,
    mswt=MswtParams(rows=24, columns=16, scales=24, low=0.03, high=0.42),
    evidence=True,
)
LABELS = (HEALTHY, *ELEMENTS)
CONDITIONS = 5
_VIEW_S = 0.6

Table = tuple[np.ndarray, np.ndarray]


def naming_rows(seed: tuple[int, int]) -> Table:
    """Evidence (families, EVIDENCE_SIZE) of one machine's cases, and the index of each's label."""
    rows, labels = [np.empty((0, EVIDENCE_SIZE), np.float32)], []
    for case in simulate_cases(seed):
        raw = Cursor.of(case.contrast)
        cursor = raw.asynchronous(case.train)
        for bearing in case.train.elements(case.point):
            turn = case.train.shaft(bearing[0].shaft).order
            rows.append(evidence(case.contrast, raw, cursor, bearing, turn)[1])
            damaged = case.label if bearing[0].component == case.component else HEALTHY
            labels += [LABELS.index(f.kind if f.kind == damaged else HEALTHY) for f in bearing]
    return np.concatenate(rows), np.array(labels, int)


def matching_rows(seed: tuple[int, int]) -> tuple[Floats, Floats]:
    """Pictures (CONDITIONS, 3, windows, 3, rows, columns) and signatures (CONDITIONS, 3, size).

    Each condition of one machine is recorded at one speed, at another, and at the first again
    with a knock in it.
    """
    rng = np.random.default_rng(seed)
    rate_hz = FRONT_END.rate_hz
    machine = random_machine(rng, rate_hz)
    speeds = machine.rpm * np.array([1, log_uniform(rng, 0.6, 1.6), 1])
    labels = [HEALTHY, *rng.choice(list(PRIOR)[1:], CONDITIONS - 1).tolist()]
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
