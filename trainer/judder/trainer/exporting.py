"""From a trained encoder to a model file: its prototypes, their radii, and the export."""

import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from judder.core.dsp.signal import Floats
from judder.core.model.file import MAIN_VIEW, Model, View
from judder.core.model.prototypes import enrol
from judder.export.exporter import ParityError, export_model, write_atomically
from judder.trainer.encoders.scorer import AttentionScorer
from judder.trainer.loop import Run
from judder.trainer.radii import choose_radii
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows, evenly

_WINDOWS_PER_LABEL = 32  # a prototype's error is then a sixth of one window's
_SAMPLES = 32  # for the parity check and int8's ranges
_BATCH = 16
_INT8_MAX_LOSS = 0.005
_INT8_WINDOWS = 400  # so that half a point is two windows


def export_trained(
    trained: Trained,
    data: Windows,
    path: Path,
    method: str,
    training: Mapping[str, str | int | float | bool] | None = None,
    *,
    int8: bool = False,
    per_label: int = _WINDOWS_PER_LABEL,
) -> Model:
    """Export the model with a prototype for each label in `data`."""
    encoder, front_end = trained.encoder, trained.front_end
    data = data.thinned(per_label)
    embeddings = encoder.embed(front_end, data.samples)
    scorer = (trained.scorer or AttentionScorer(encoder.size)).to(embeddings.device)
    with torch.no_grad():
        scores = scorer(embeddings).cpu().numpy()
    points, named = embeddings.cpu().numpy(), data.labels != ""
    prototypes = enrol(points[named], scores[named], data.labels[named].tolist(), 0.0)
    views = {}
    for name, part in encoder.views.items():
        reach, radii = choose_radii(points[:, part], data, prototypes.labels)
        views[name] = View(start=part.start, stop=part.stop, reach=reach, radii=radii)
    rows = evenly(np.arange(len(data)), _SAMPLES if int8 else _SAMPLES // 8)
    return export_model(
        encoder,
        scorer,
        front_end=front_end,
        method=method,
        labels=prototypes.labels,
        centres=prototypes.centres,
        views=views,
        references=data.references,
        samples={"features": front_end.features(data.samples[rows])},
        path=path,
        training=training,
        int8=int8,
        attachment=trained.attachment,
    )


def try_int8(trained: Trained, data: Windows, path: Path, exact: Model, run: Run) -> Model:
    """Replace the file with its int8 form, if that is faster here and as good on `data`."""
    if len(data.names) < 2:
        run.choose("int8", "not kept: its accuracy cannot be checked without two labels")
        return exact
    trial = path.with_name(f".{path.name}.int8")
    try:
        small = export_trained(
            trained, data, trial, exact.card.method, exact.card.training, int8=True
        )
        check = data.labelled().thinned(_INT8_WINDOWS // len(data.names))
        features = trained.front_end.features(check.samples)
        (before, before_s), (after, after_s) = (_trial(m, features, check) for m in (exact, small))
        keep = before - after < _INT8_MAX_LOSS and after_s < before_s
        measured = f"{after:.1%} against {before:.1%}, at {before_s / after_s:.1f} times the speed"
        run.choose("int8", f"{'kept' if keep else 'not kept'}: {measured}")
        if keep:
            write_atomically(path, trial.read_bytes())
        return small if keep else exact
    except ParityError:
        run.choose("int8", "not kept: it strays too far from float32")
        return exact
    finally:
        trial.unlink(missing_ok=True)


def nearest_labels(model: Model, features: Floats) -> list[str]:
    """The nearest of the model's own prototypes to each window, however far."""
    batches = np.split(features, range(_BATCH, len(features), _BATCH))
    embeddings = np.concatenate([model.run({"features": batch})[0] for batch in batches])
    prototypes, part = model.prototypes(), model.card.views[MAIN_VIEW].part
    return [prototypes.neighbours(embedding[part])[0].label for embedding in embeddings]


def _trial(model: Model, features: Floats, check: Windows) -> tuple[float, float]:
    """The accuracy of the model's own prototypes, and the CPU time that it took."""
    began = time.process_time()
    answers = nearest_labels(model, features)
    return float(np.mean(check.labels == answers)), time.process_time() - began
