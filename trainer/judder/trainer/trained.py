"""What a method hands back, and the inputs that it trains on."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from judder.core.dsp.mswt import MswtParams
from judder.core.model.frontend import SPECTRUM_TOP, FrontEnd, Pixels
from judder.trainer.augment import add_random_noise, recolour
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.scorer import AttentionScorer
from judder.trainer.loop import Run
from judder.trainer.options import Options
from judder.trainer.windows import Indices, Windows

_CACHE_BYTES = 2 * 2**30  # 1,700 pairs of full-size images; the rest are computed each time


@dataclass(frozen=True)
class Trained:
    encoder: Encoder
    front_end: FrontEnd
    scorer: AttentionScorer | None = None
    """None weighs all support windows alike."""
    head: nn.Module | None = None
    """The paper's own way from embeddings to labels, where that is not by prototypes."""
    attachment: bytes = b""
    """What `judder-train adapt` needs, to be carried in the model file."""


def waveform_front_end(data: Windows) -> FrontEnd:
    return FrontEnd(kind="waveform", rate_hz=data.rate_hz, window=data.samples.shape[-1])


def mswt_front_end(data: Windows, rows: int, columns: int, pixels: Pixels = "log") -> FrontEnd:
    _, sensors, window = data.samples.shape
    mswt = MswtParams(rows=rows, columns=columns, scales=rows, high=SPECTRUM_TOP)
    return FrontEnd(
        kind="mswt", rate_hz=data.rate_hz, window=window, sensors=sensors, mswt=mswt, pixels=pixels
    )


def choose_recolouring(options: Options, run: Run) -> bool:
    """A run on a budget is not the paper's anyway, and is meant for use."""
    chosen = run.budget_s is not None if options.recolour is None else options.recolour
    if chosen:
        run.choose("augmentation", "random colouring, to hold at other loads")
    return chosen


class Inputs:
    """Windows as tensors. Each goes through the front end once, when it is first asked for."""

    def __init__(self, windows: Windows, front_end: FrontEnd, run: Run) -> None:
        self.windows, self._front_end, self._run = windows, front_end, run
        self._cache: dict[int, Tensor] = {}

    def __getitem__(self, rows: Indices) -> Tensor:
        """The features of the flattened rows."""
        wanted: list[int] = rows.ravel().tolist()
        missing = list(set(wanted) - self._cache.keys())
        fresh = {}
        if missing:
            features = torch.from_numpy(self._front_end.features(self.windows.samples[missing]))
            fresh = dict(zip(missing, features, strict=True))
            if len(self._cache) * features[0].nbytes < _CACHE_BYTES:
                self._cache |= fresh
        batch = [fresh[row] if row in fresh else self._cache[row] for row in wanted]
        return torch.stack(batch).to(self._run.device)

    def augmented(
        self, rows: Indices, rng: np.random.Generator, coloured: bool, noisy: bool = False
    ) -> Tensor:
        """The rows through random filters, and with half of them buried in noise, as asked."""
        if not (coloured or noisy):
            return self[rows]
        windows = self.windows.samples[rows.ravel()]
        windows = recolour(windows, rng) if coloured else windows
        if noisy:
            windows[::2] = add_random_noise(windows[::2], rng)
        return self._run.tensor(self._front_end.features(windows))

    def targets(self, rows: Indices, names: tuple[str, ...] = ()) -> Tensor:
        """The flattened rows' labels, as positions in the sorted `names`."""
        labels = self.windows.labels[rows.ravel()]
        return self._run.tensor(np.searchsorted(names or self.windows.names, labels))

    def balanced(self, count: int, rng: np.random.Generator) -> Indices:
        """Random rows in which every label is as likely, however many windows it has."""
        per_label = -(-count // len(self.windows.names))
        return rng.permutation(self.windows.draw(per_label, rng).ravel())[:count]
