"""The training loop that every method shares: seed, device, time budget, progress and resuming."""

import copy
import math
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TextColumn
from torch import Tensor, nn

from judder.core.dsp.signal import Floats
from judder.trainer import checkpoint
from judder.trainer.allocator import keep_freed_memory
from judder.trainer.checkpoint import Position
from judder.trainer.norms import set_momentum

_SAVE_EVERY_S = 15.0  # the largest checkpoint takes a third of a second to write

Loss = Callable[[np.random.Generator], Tensor]


def cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def has_bfloat16() -> bool:
    """Without the instructions it is emulated, and slower than float32."""
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Sure answers have gradients so small that the processor slows threefold on them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@dataclass(frozen=True)
class Stage:
    """One optimisation with Adam."""

    name: str
    steps: int
    learning_rate: float = 1e-3
    share: float = 1.0
    """Of the budget that is left when the stage starts."""
    decay: Callable[[float], float] | None = None
    """From progress, 0 to 1, to a factor on the learning rate."""
    weight_decay: float = 0.0
    bfloat16: bool = False
    """Whether layers compute in bfloat16 on a processor that has it. Weights stay float32."""


@dataclass
class EarlyStop:
    """Keeps the weights with the lowest validation loss, and says when to give up."""

    loss: Callable[[], float]
    every: int
    patience: int
    """In steps, as is `every`."""
    _best: tuple[float, int, dict[str, Tensor]] | None = None

    def exhausted(self, module: nn.Module, step: int) -> bool:
        module.eval()
        with torch.no_grad():
            loss = self.loss()
        module.train()
        if self._best is None or loss < self._best[0]:
            self._best = (loss, step, copy.deepcopy(module.state_dict()))
        return step - self._best[1] >= self.patience

    def finish(self, module: nn.Module, step: int) -> None:
        if step % self.every:
            self.exhausted(module, step)
        if self._best is not None:
            module.load_state_dict(self._best[2])


@dataclass
class Run:
    """A sequence of stages. Create it before any network, since it seeds their first weights.

    A step's randomness depends only on the seed, the stage and the step's number, so a resumed
    run takes the same steps as an unbroken one.
    """

    seed: int = 0
    budget_s: float | None = None
    checkpoints: Path | None = None
    clock: Callable[[], float] = time.monotonic
    quiet: bool = False
    curves: dict[str, list[float]] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)
    """What the run settled on, such as the steps that the budget allowed."""

    def __post_init__(self) -> None:
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._started = self.clock()
        keep_freed_memory()
        torch.manual_seed(self.seed)

    @property
    def left_s(self) -> float:
        if self.budget_s is None:
            return math.inf
        return max(0.0, self.budget_s - (self.clock() - self._started))

    def affords(self, cpu_s: float) -> bool:
        """Whether there is time for work that takes one processor core so long."""
        return self.device.type == "cuda" or self.left_s >= cpu_s

    def tensor(self, array: Floats | np.typing.NDArray[np.intp]) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def choose(self, what: str, choice: str) -> None:
        self.choices[what] = choice
        if not self.quiet:
            Console(stderr=True).print(f"{what}: {choice}", markup=False, soft_wrap=True)

    def train(
        self, stage: Stage, module: nn.Module, loss: Loss, stop: EarlyStop | None = None
    ) -> None:
        """Minimise `loss` over the module's parameters, and leave it in evaluation mode."""
        module.to(self.device).train()
        optimiser = torch.optim.AdamW(
            module.parameters(), stage.learning_rate, weight_decay=stage.weight_decay, fused=True
        )
        path = self.checkpoints / f"{stage.name}.npz" if self.checkpoints else None
        at = checkpoint.restore(path, module, optimiser) if path else Position()
        if at.losses:
            self.choose(f"{stage.name} resumed", f"at step {len(at.losses)}")
        allowed_s, saved = max(1e-9, stage.share * self.left_s), self.clock()
        began = saved - at.spent_s
        self._started -= at.spent_s  # a budget covers the time before an interruption too
        with self._progress_bar() as bar, _without_denormals():
            task = bar.add_task(stage.name, total=1, loss=math.nan)
            while at.progress < 1:
                set_momentum(module, len(at.losses))
                self._step(stage, optimiser, loss, at)
                step, now = len(at.losses), self.clock()
                at.spent_s = now - began
                at.progress = max(step / stage.steps, at.spent_s / allowed_s)
                if stop and step % stop.every == 0 and stop.exhausted(module, step):
                    at.progress = 1
                if stop and at.progress >= 1:
                    stop.finish(module, step)
                if path and (at.progress >= 1 or now - saved > _SAVE_EVERY_S):
                    checkpoint.save(path, module, optimiser, at)
                    saved = now
                bar.update(task, completed=at.progress, loss=at.losses[-1])
        module.eval().zero_grad()
        torch.manual_seed(self.seed)
        self.curves[stage.name] = at.losses
        self.choose(stage.name, f"{len(at.losses):,} of {stage.steps:,} steps")

    def _step(
        self, stage: Stage, optimiser: torch.optim.Optimizer, loss: Loss, at: Position
    ) -> None:
        rng = np.random.default_rng([self.seed, zlib.crc32(stage.name.encode()), len(at.losses)])
        torch.manual_seed(int(rng.integers(2**62)))
        if stage.decay:
            optimiser.param_groups[0]["lr"] = stage.learning_rate * stage.decay(at.progress)
        optimiser.zero_grad()
        with torch.autocast("cpu", enabled=stage.bfloat16 and has_bfloat16()):
            value = loss(rng)
        torch.autograd.backward(value)
        optimiser.step()
        at.losses.append(float(value.detach()))

    def _progress_bar(self) -> Progress:
        console = Console(stderr=True)
        return Progress(
            *Progress.get_default_columns(),
            TextColumn("loss {task.fields[loss]:.3f}"),
            console=console,
            transient=True,
            disable=self.quiet or not console.is_terminal,
        )
