"""Builds the built-in model from nothing but the simulator."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track
from torch import Tensor
from torch.nn import functional

from judder.core.dsp.signal import Floats
from judder.core.model.file import MAIN_VIEW, TEXTBOOK_VIEW, Model, View
from judder.export.exporter import export_model
from judder.trainer.builtin.cases import LABELS, simulate_history
from judder.trainer.builtin.network import MAIN, TEXTBOOK, Builtin, MainScorer, Namer
from judder.trainer.builtin.tables import CONDITIONS, FRONT_END, matching_rows, naming_rows
from judder.trainer.encoders.scorer import AttentionScorer
from judder.trainer.loop import Run, Stage, cosine
from judder.trainer.losses import nt_xent, prototype_loss

NAMING_MACHINES, MATCHING_MACHINES = 3000, 400
_LEAST_MACHINES = 4
_HELD_OUT = 0.05
_REACH = 2.05  # the distance that the signature's weights put between loads
_RADIUS_MARGIN = 2.0  # real faults lie farther out than simulated ones
_NOISE = 0.1  # on every input, so that no single exact reading is relied upon
_PULL = 0.01  # toward the true prototype, which keeps a class inside a radius

Table = tuple[np.ndarray, np.ndarray]


def fit_builtin(out: Path, budget_s: float | None, seed: int) -> Model:
    run = Run(seed, budget_s)
    naming = _simulate(run, "naming", _naming, NAMING_MACHINES, share=0.55)
    matching = _simulate(run, "matching", matching_rows, MATCHING_MACHINES, share=0.2)
    return train_builtin(naming, matching, run, out)


def _naming(seed: tuple[int, int]) -> Table:
    return naming_rows(simulate_history(seed), np.random.default_rng([*seed, 1]))


def _simulate(
    run: Run, name: str, one: Callable[[tuple[int, int]], Table], machines: int, share: float
) -> list[Table]:
    deadline = time.monotonic() + share * run.left_s
    seeds = (
        (run.seed, i) for i in range(machines) if i < _LEAST_MACHINES or time.monotonic() < deadline
    )
    tables = Parallel(-1, return_as="generator", batch_size=2)(map(delayed(one), seeds))
    console = Console(stderr=True)
    done = list(track(tables, f"simulating for {name}", machines, console=console, transient=True))
    run.choose(f"machines for {name}", f"{len(done):,} of {machines:,}")
    return done


def train_builtin(naming: list[Table], matching: list[Table], run: Run, out: Path) -> Model:
    """Each list has one table for each simulated machine."""
    pictures, signatures = (run.tensor(np.stack(part)) for part in zip(*matching, strict=True))
    network = Builtin(len(LABELS), pictures.shape[-2]).to(run.device)
    held = max(round(_HELD_OUT * len(naming)), 1)
    (rows, labels), (held_rows, held_labels) = (
        [run.tensor(np.concatenate(part)) for part in zip(*tables, strict=True)]
        for tables in (naming[held:], naming[:held])
    )
    for i, namer in enumerate(network.namers):
        assert isinstance(namer, Namer)
        _train_namer(namer, rows, labels, run, i, share=0.7 / (len(network.namers) - i * 0.7))
    _train_pictures(network, pictures, run)
    scorer = _train_scorer(network, pictures, signatures, run)

    with torch.no_grad():
        centres = network.textbook_centres()
        distances = torch.cdist(network.textbook(held_rows.float()), centres)
    nearest, guesses = distances.min(1)
    accuracy = float((guesses == held_labels).float().mean())
    run.choose("accuracy on other simulated machines", f"{accuracy:.1%}")
    radius = _RADIUS_MARGIN * float(nearest.quantile(0.999))
    few = min(len(held_rows), CONDITIONS)
    samples: dict[str, Floats] = {
        "features": pictures[0, :few, 0].float().cpu().numpy(),
        "evidence": torch.cat([held_rows[:few].float(), signatures[0, :few, 0]], 1).cpu().numpy(),
    }
    return export_model(
        network,
        MainScorer(scorer),
        front_end=FRONT_END,
        method="builtin",
        labels=LABELS,
        centres=functional.pad(centres, (0, MAIN.stop - MAIN.start)).cpu().numpy(),
        views={
            name: View(start=part.start, stop=part.stop, reach=reach, radii=(reach,) * len(LABELS))
            for name, part, reach in ((MAIN_VIEW, MAIN, _REACH), (TEXTBOOK_VIEW, TEXTBOOK, radius))
        },
        samples=samples,
        path=out,
        training={"seed": run.seed, **run.choices},
    )


def _train_namer(
    namer: Namer, rows: Tensor, labels: Tensor, run: Run, number: int, share: float
) -> None:
    def loss(rng: np.random.Generator) -> Tensor:
        batch = run.tensor(rng.integers(len(rows), size=256))
        evidence, truth = rows[batch].float(), labels[batch]
        squared = namer.squared_distances(evidence + _NOISE * torch.randn_like(evidence))
        own = squared.gather(1, truth[:, None]).mean()
        return functional.cross_entropy(-squared, truth) + _PULL * own

    steps = max(10 * len(rows) // 256, 20)
    run.train(Stage(f"namer {number + 1}", steps, 4e-3, share, cosine, 0.1), namer, loss)


def _train_pictures(network: Builtin, pictures: Tensor, run: Run) -> None:
    """Self-supervised: a condition is paired with itself at another speed, among its siblings."""

    def loss(rng: np.random.Generator) -> Tensor:
        machines = run.tensor(rng.choice(len(pictures), min(6, len(pictures)), replace=False))
        seen = network.pictures(pictures[machines, :, :2].float().flatten(0, 2))
        pairs = seen.reshape(len(machines), CONDITIONS, 2, -1)
        return torch.stack([nt_xent(p[:, 0], p[:, 1], 0.2) for p in pairs]).mean()

    stage = Stage("pictures", 2 * len(pictures), 3e-3, 0.7, cosine, 0.05)
    run.train(stage, network.pictures, loss)


def _train_scorer(
    network: Builtin, pictures: Tensor, signatures: Tensor, run: Run
) -> AttentionScorer:
    """Episodes whose support holds a knock, so that attention learns to discount one."""
    with torch.no_grad():
        embedded = torch.stack(
            [
                network.main(seen.float().flatten(0, 1), signed.flatten(0, 1))
                for seen, signed in zip(pictures, signatures, strict=True)
            ]
        ).reshape(len(pictures), CONDITIONS, 3, -1)
    scorer = AttentionScorer(embedded.shape[-1], hidden=16)

    def loss(rng: np.random.Generator) -> Tensor:
        episode = embedded[rng.integers(len(embedded))]
        support = episode[:, ::2]
        return prototype_loss(support, episode[:, 1:2], scorer(support))

    run.train(
        Stage("attention", 2 * len(embedded), 1e-3, decay=cosine, weight_decay=0.1), scorer, loss
    )
    return scorer
