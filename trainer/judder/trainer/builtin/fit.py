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

from judder.core.dsp.signal import Floats
from judder.core.model.file import MAIN_VIEW, Model, View
from judder.export.exporter import export_model
from judder.trainer.builtin.naming import train_namer
from judder.trainer.builtin.network import MATCHING_SIZE, Matching
from judder.trainer.builtin.tables import CONDITIONS, FRONT_END, Table, matching_rows, naming_rows
from judder.trainer.encoders.scorer import AttentionScorer
from judder.trainer.loop import Run, Stage, cosine
from judder.trainer.losses import nt_xent, prototype_loss

NAMING_MACHINES, MATCHING_MACHINES = 1400, 400
_LEAST_MACHINES = 4
_REACH = 2.05  # the distance that the signature's weights put between loads


def fit_builtin(out: Path, budget_s: float | None, seed: int) -> Model:
    run = Run(seed, budget_s)
    naming = _simulate(run, "naming", naming_rows, NAMING_MACHINES, share=0.55)
    matching = _simulate(run, "matching", matching_rows, MATCHING_MACHINES, share=0.2)
    return train_builtin(naming, matching, run, out)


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
    namer = train_namer(naming, run, share=0.5)
    pictures, signatures = (run.tensor(np.stack(part)) for part in zip(*matching, strict=True))
    network = Matching(pictures.shape[-2]).to(run.device)
    _train_pictures(network, pictures, run)
    scorer = _train_scorer(network, pictures, signatures, run)
    samples: dict[str, Floats] = {
        "features": pictures[0, :, 0].float().cpu().numpy(),
        "evidence": signatures[0, :, 0].cpu().numpy(),
    }
    # It has no prototypes of its own but the namer's: a site enrols them.
    return export_model(
        network,
        scorer,
        front_end=FRONT_END,
        method="builtin",
        labels=(),
        centres=np.zeros((0, MATCHING_SIZE), np.float32),
        views={MAIN_VIEW: View(start=0, stop=MATCHING_SIZE, reach=_REACH, radii=())},
        samples=samples,
        path=out,
        namer=namer,
        training={"seed": run.seed, **run.choices},
    )


def _train_pictures(network: Matching, pictures: Tensor, run: Run) -> None:
    """Self-supervised: a condition is paired with itself at another speed, among its siblings."""

    def loss(rng: np.random.Generator) -> Tensor:
        machines = run.tensor(rng.choice(len(pictures), min(6, len(pictures)), replace=False))
        seen = network.pictures(pictures[machines, :, :2].float().flatten(0, 2))
        pairs = seen.reshape(len(machines), CONDITIONS, 2, -1)
        return torch.stack([nt_xent(p[:, 0], p[:, 1], 0.2) for p in pairs]).mean()

    stage = Stage("pictures", 2 * len(pictures), 3e-3, 0.7, cosine, 0.05)
    run.train(stage, network.pictures, loss)


def _train_scorer(
    network: Matching, pictures: Tensor, signatures: Tensor, run: Run
) -> AttentionScorer:
    """Episodes whose support holds a knock, so that attention learns to discount one."""
    with torch.no_grad():
        embedded = torch.stack(
            [
                network(seen.float().flatten(0, 1), signed.flatten(0, 1))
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
