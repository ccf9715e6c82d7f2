"""A user's model on a user's recordings."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.trainer.episodes import Split
from judder.trainer.exporting import export_trained
from judder.trainer.loop import Run
from judder.trainer.methods.spectral import spectrum_baseline
from judder.trainer.options import Options
from judder.trainer.sources import read_list
from judder.trainer.study.fewshot import Embedded, device_enrolment
from judder.trainer.study.results import Result, Trial
from judder.trainer.windows import Windows, read_windows

_WINDOWS_PER_LABEL = 200  # on each side: more would narrow no interval that matters


def evaluate_model(
    path: Path,
    data: Path,
    support: Path | None,
    rate_hz: float | None,
    channels: Sequence[str],
    shots: int,
    episodes: int,
    seed: int,
) -> Result:
    began, model = time.process_time(), Model.load(path)
    front_end = model.front_end
    if front_end.evidence:
        raise JudderError(f"{path} judges whole frames, not windows; use `evaluate field` for it")

    def read(listing: Path) -> Windows:
        entries = read_list(listing, rate_hz, labelled=True)
        windows = read_windows(
            entries, front_end.window, front_end.sensors, front_end.rate_hz, channels
        )
        if windows.samples.shape[1] < front_end.sensors:
            raise JudderError(f"{path} needs two channels, and a recording in {listing} has one")
        return windows.labelled()

    whole = Split(read(support), read(data)) if support else Split.by_time(read(data))
    split = Split(
        whole.support.thinned(_WINDOWS_PER_LABEL), whole.query.thinned(_WINDOWS_PER_LABEL)
    )
    with tempfile.TemporaryDirectory() as scratch:
        plain = spectrum_baseline(split.support, Options(), Run(seed))
        baseline = export_trained(plain, split.support, Path(scratch, "spectrum.onnx"), "spectrum")
    ours, theirs = Embedded.of(model, split), Embedded.of(baseline, split)
    trial = Trial(protocol=f"{len(split.names)} labels, {shots} shots", model=path.name, seed=seed)
    result = Result(
        name=path.name,
        scores=[
            ours.score(trial, device_enrolment, shots, episodes),
            theirs.score(trial.but(model="Spectrum baseline"), device_enrolment, shots, episodes),
        ],
        pictures=[ours.tsne(path.name), ours.attention(path.name, shots)],
        notes=["If the model was fitted on these recordings, its figure is too high."],
    )
    if unasked := set(split.support.names) ^ set(split.query.names):
        result.notes.append(f"Left out, being on one side only: {', '.join(sorted(unasked))}")
    result.cpu_s = time.process_time() - began
    return result
