"""What an experiment of the study works with: the public sets, a CPU budget, and a folder."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import Model
from judder.core.model.frontend import FrontEnd
from judder.core.recordings.manifest import Entry
from judder.trainer.adapting import adapted
from judder.trainer.classifier import Classifier
from judder.trainer.episodes import Episode, Split
from judder.trainer.exporting import export_trained
from judder.trainer.loop import Run
from judder.trainer.methods.meta import InnerLoop
from judder.trainer.study.fewshot import Embedded, by_head, device_enrolment
from judder.trainer.study.results import Result, Score, Trial
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows, read_windows

FULL_SCHEDULE = math.inf
CWRU_RATE_HZ = 12_000.0
# CWRU's 12 kHz files roll off above 5.3 kHz and its resampled healthy ones do not. A network
# would read the label there.
_CWRU_TOP_HZ = 5_000.0


class MissingDataError(JudderError):
    """The list has none of the recordings that an experiment needs."""


@dataclass
class Experiment:
    listing: Path
    entries: tuple[Entry, ...]
    folder: Path
    scale: float
    result: Result
    _runs: list[Run] = field(default_factory=list)

    def rig(self, name: str, wanted: Callable[[Entry], bool] = lambda _: True) -> tuple[Entry, ...]:
        """A rig is known by how its `bearing_id`s begin. CWRU's 0.028-inch faults are left out,
        as in the papers."""
        found = [e for e in self.entries if (e.bearing_id or "").startswith(f"{name}_")]
        if not (found := [e for e in found if wanted(e) and not e.label.endswith("_028")]):
            raise MissingDataError(f"the list lacks its {name.upper()} recordings")
        return tuple(found)

    def cwru_entries(self) -> tuple[Entry, ...]:
        return self.rig("cwru", lambda e: e.rate_hz == CWRU_RATE_HZ or e.label == HEALTHY)

    def cwru(self, window: int, sensors: int = 1) -> Windows:
        """Ten labels at four loads, at 12 kHz."""
        return band_limited(read(self.cwru_entries(), window, sensors, CWRU_RATE_HZ))

    def run(self, seed: int, cpu_s: float) -> Run:
        """Budgets are in CPU time, so that a busy machine gives the same steps, only later."""
        checkpoints = self.folder / f"{self.result.name}.checkpoints" / str(len(self._runs))
        budget_s = None if cpu_s == FULL_SCHEDULE else cpu_s * self.scale
        self._runs.append(Run(seed, budget_s, checkpoints, time.process_time, quiet=True))
        return self._runs[-1]

    @property
    def scratch(self) -> Path:
        """For the model file of the moment."""
        return self.folder / f"{self.result.name}.checkpoints" / "model.onnx"

    def export(self, trained: Trained, data: Windows) -> Model:
        """Episodes bring their own prototypes, so the file's own get two windows each."""
        return export_trained(
            replace(trained, attachment=b""), data, self.scratch, "study", per_label=2
        )

    def trial(self, protocol: str, model: str, run: Run) -> Trial:
        """It also keeps the run's training curves."""
        self.result.curves |= {f"{model}, {name}": curve for name, curve in run.curves.items()}
        steps = [f"{k} {v}" for k, v in run.choices.items() if v.endswith(" steps")]
        kept = "; ".join(s for s in steps if not s.startswith("expert "))
        return Trial(protocol=protocol, model=model, seed=run.seed, training=kept)

    def add(self, *scores: Score) -> None:
        self.result.scores += scores

    def adapt_each(
        self,
        trial: Trial,
        start: Classifier,
        front_end: FrontEnd,
        tasks: Sequence[tuple[Split, Episode]],
        inner: InnerLoop,
    ) -> None:
        """Adapt and export once for each episode. The paper's linear head answers, and so do the
        prototypes that the device would use."""
        heads, prototypes = [], []
        for split, episode in tasks:
            support, query = (
                split.support[episode.support.ravel()],
                split.query[episode.query.ravel()],
            )
            tuned = adapted(start, front_end, support, Run(quiet=True), inner.steps, inner.rate)
            embedded = Embedded.of(self.export(tuned, support), Split(support, query))
            whole = Episode(
                *(np.arange(r.size).reshape(r.shape) for r in (episode.support, episode.query))
            )
            assert tuned.head is not None
            heads.append(embedded.answer(whole, by_head(tuned.head)))
            prototypes.append(embedded.answer(whole, device_enrolment))
        trial = trial.but(shares_bearings=split.shares_bearings)
        self.add(
            Score.of_episodes(trial, split.names, heads),
            Score.of_episodes(
                trial.but(model=f"{trial.model}, prototypes"), split.names, prototypes
            ),
        )


@cache
def read(entries: tuple[Entry, ...], window: int, sensors: int, rate_hz: float | None) -> Windows:
    return read_windows(entries, window, sensors, rate_hz)


def band_limited(windows: Windows) -> Windows:
    n = windows.samples.shape[-1]
    kept = np.fft.rfftfreq(n, 1 / windows.rate_hz) <= _CWRU_TOP_HZ
    return replace(windows, samples=np.fft.irfft(np.fft.rfft(windows.samples) * kept, n))


def at(windows: Windows, condition: str) -> Windows:
    if not len(found := windows.where(lambda entry: entry.condition == condition)):
        raise MissingDataError(f"the list has no recordings at {condition}")
    return found
