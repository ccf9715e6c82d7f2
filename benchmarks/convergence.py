"""CPU time to the same accuracy: a paper's settings in a plain eager loop, against a budget's.

The recordings are simulated afresh, and asked at another speed through each method's own head.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.harness import Figure, apart
from benchmarks.papers_stack import RATE_HZ, plain_trunk, plainly
from judder.core.dsp.signal import cut_windows
from judder.core.recordings.manifest import Entry
from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.trainer.classifier import Classifier
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.loop import Run
from judder.trainer.methods import cgml, scan_net
from judder.trainer.norms import measure_norms
from judder.trainer.options import Options
from judder.trainer.trained import Inputs, Trained, mswt_front_end, waveform_front_end
from judder.trainer.windows import Windows

LABELS = ("ball", "healthy", "inner_race", "outer_race")
ENOUGH = 0.9
PATIENCE_S = 240  # a plain loop that has not arrived by then counts as if it had

Sets = tuple[Windows, Windows]


def run() -> Iterator[Figure]:
    rng = np.random.default_rng()
    # Without noise, ResNet1D arrives in one to three steps, which times nothing.
    for name, plain, ours, sensors, window, asked, snr_db in (
        ("CGML++", _plain_cgml, _cgml, 1, 1024, 16, -6),
        ("Scan-Net", _plain_scan_net, _scan_net, 2, 2048, 8, np.inf),
    ):
        sets = (
            _simulated(1797, sensors, window).noised(snr_db, rng),
            _simulated(1760, sensors, window).thinned(asked).noised(snr_db, rng),
        )
        peer_s, ours_s = apart(plain, sets), apart(_least_budget_s, ours, sets)
        outcome = "to" if peer_s < PATIENCE_S else "given up short of"
        yield Figure(f"{name}: a plain loop, {outcome} {ENOUGH:.0%}", peer_s, "s")
        yield Figure(f"{name}: a run on a budget is sooner by", peer_s / ours_s, "x", at_least=2)


def _simulated(rpm: float, sensors: int, window: int) -> Windows:
    seeds, cuts = np.random.default_rng(), []
    for label in LABELS:
        fault = None if label == "healthy" else reference_fault(label)
        simulators = [
            Simulator(reference_machine(), RATE_HZ, seeds.integers(2**32)) for _ in range(sensors)
        ]
        rows = np.stack([simulator.run(8, rpm, fault=fault) for simulator in simulators])
        cuts.append(cut_windows(rows, window, window))
    count = len(cuts[0])
    span = np.tile(np.add.outer(np.arange(count), [0, 1]) / count, (len(LABELS), 1))
    entries = tuple(Entry(Path(label), label) for label in LABELS)
    recording = np.arange(len(LABELS)).repeat(count)
    return Windows(np.concatenate(cuts), RATE_HZ, entries, recording, span)


def _accuracy(trained: Trained, asked: Windows) -> float:
    with torch.no_grad():
        answers = trained.head(trained.encoder.embed(trained.front_end, asked.samples)).argmax(1)
    return float(np.mean(np.take(LABELS, answers.numpy()) == asked.labels))


def _plain_s(
    trained: Trained, loss: Callable[[Tensor, Tensor], Tensor], rate: float, batch: int, sets: Sets
) -> float:
    """Only its steps are timed: its features are free, and so is asking it after each."""
    module, rng = nn.ModuleList([trained.encoder, trained.head]), np.random.default_rng()
    optimiser, spent_s = torch.optim.Adam(module.parameters(), rate), 0.0
    inputs = Inputs(sets[0], trained.front_end, _AsIs())
    while spent_s < PATIENCE_S:
        rows = inputs.balanced(batch, rng)
        features, began_s = inputs[rows], time.process_time()
        module.train().zero_grad()
        loss(trained.encoder(features), inputs.targets(rows)).backward()
        optimiser.step()
        spent_s += time.process_time() - began_s
        measure_norms(trained.encoder, features)
        if _accuracy(trained, sets[1]) >= ENOUGH:
            break
    return spent_s


class _AsIs(Run):
    """A run that leaves the process's allocator alone."""

    def __post_init__(self) -> None:
        self.device = torch.device("cpu")


def _plain_cgml(sets: Sets) -> float:
    """The transfer stage alone, which flatters it."""
    model = plainly(Classifier("resnet1d", 1024, LABELS))
    trained = Trained(model.encoder, waveform_front_end(sets[0]), head=model.head)
    return _plain_s(
        trained, lambda z, y: functional.cross_entropy(model.head(z), y), 1e-3, 32, sets
    )


def _plain_scan_net(sets: Sets) -> float:
    encoder = SiameseEncoder()
    encoder.trunk, heads = plain_trunk(), scan_net.Heads(encoder, len(LABELS))
    trained = Trained(encoder, mswt_front_end(sets[0], 224, 224), head=heads)
    return _plain_s(trained, lambda z, y: heads.loss(z, y, True), 5e-5, scan_net.BATCH, sets)


def _least_budget_s(train: Callable[[Windows, Run], Trained], sets: Sets) -> float:
    """The whole of the first run that arrives, features included, as budgets double."""
    torch.optim.Adam([torch.zeros(1)])  # its imports take a second, untimed for the plain loop too
    for budget_s in 2.0 ** np.arange(-2, 7):
        began_s = time.process_time()
        trained = train(sets[0], Run(0, budget_s, clock=time.process_time, quiet=True))
        spent_s = time.process_time() - began_s
        if _accuracy(trained, sets[1]) >= ENOUGH:
            return spent_s
    return np.inf


def _cgml(data: Windows, run: Run) -> Trained:
    return cgml.train(data, Options(), run)


def _scan_net(data: Windows, run: Run) -> Trained:
    return scan_net.train_on(data, None, Options(), run)
