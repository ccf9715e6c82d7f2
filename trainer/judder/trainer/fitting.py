"""`judder-train fit`: from a list of recordings to a model file."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.trainer.exporting import export_trained, try_int8
from judder.trainer.loop import Run
from judder.trainer.methods.registry import method_named
from judder.trainer.options import Options
from judder.trainer.windows import Windows

# Of a budget. The rest is for the prototypes, the export and its check, and for trying int8.
TRAINING_SHARE = 0.92
_INT8_SHARE = 0.2


def fit(
    name: str, data: Windows, out: Path, options: Options, run: Run, int8: bool = False
) -> Model:
    """Train and export. Called again after an interruption, it carries on from its checkpoints."""
    folder = _checkpoint_folder(out)
    share = TRAINING_SHARE - int8 * _INT8_SHARE
    run = replace(
        run,
        budget_s=None if run.budget_s is None else share * run.left_s,
        checkpoints=folder / _work_digest(name, data, options, run),
    )
    run.choose("data", data.summary())
    if data.names and not data.references:
        run.choose("fingerprints", "none, as a label is too short; untaught faults will get labels")
    try:
        trained = method_named(name).train(data, options, run)
        model = export_trained(trained, data, out, name, {"seed": run.seed, **run.choices})
    except JudderError:
        shutil.rmtree(run.checkpoints or folder, ignore_errors=True)  # it would fail the same way
        if not any(folder.iterdir()):
            folder.rmdir()
        raise
    if int8:
        model = try_int8(trained, data, out, model, run)
    shutil.rmtree(folder)
    return model


def _checkpoint_folder(out: Path) -> Path:
    """Made first, so that an output that cannot be written costs no training."""
    if out.is_dir():
        raise JudderError(f"{out} is a folder; give --out a file name, such as model.onnx")
    folder = out.with_name(f"{out.name}.checkpoints")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise JudderError(f"cannot write {out}: {error.strerror}; choose another path") from error
    return folder


def _work_digest(name: str, data: Windows, options: Options, run: Run) -> str:
    """Checkpoints serve only the same work on the same data."""
    digest = hashlib.sha256(data.samples.tobytes())
    labels = [(entry.label, entry.condition, entry.domain) for entry in data.entries]
    digest.update(repr((name, labels, replace(options, jobs=None), run.seed)).encode())
    return digest.hexdigest()[:16]
