"""How far a target domain lies from the source: CGML++'s three measures, section 2.5."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from judder.core.dsp.signal import Floats
from judder.trainer.losses import mmd
from judder.trainer.windows import Windows

_SEGMENT = 256
_NEIGHBOURS = 4  # go to one fold together, since consecutive windows may overlap


@dataclass(frozen=True)
class Shift:
    mmd: float
    a_distance: float
    spectral: float


def measure_shift(source: Windows, target: Windows, ours: Tensor, theirs: Tensor) -> Shift:
    """From each domain's windows, and their embeddings by the transfer model."""
    return Shift(
        embedding_mmd(ours, theirs),
        proxy_a_distance(ours.cpu().numpy(), theirs.cpu().numpy()),
        spectral_distance(source, target),
    )


def embedding_mmd(source: Tensor, target: Tensor) -> float:
    with torch.no_grad():
        return max(0.0, float(mmd(source.cpu(), target.cpu())))


def proxy_a_distance(source: Floats, target: Floats) -> float:
    """2 (1 - 2 e), where e is a linear SVM's held-out error at telling (N, D) from (M, D)."""
    from sklearn.model_selection import PredefinedSplit, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    both, side = np.concatenate([source, target]), np.repeat([0, 1], [len(source), len(target)])
    svm = make_pipeline(StandardScaler(), SVC(kernel="linear", class_weight="balanced"))
    folds = PredefinedSplit(np.arange(len(both)) // _NEIGHBOURS % 2)
    error = 1 - cross_val_score(svm, both, side, cv=folds, scoring="balanced_accuracy").mean()
    return max(0.0, float(2 * (1 - 2 * error)))


def spectral_distance(source: Windows, target: Windows) -> float:
    """The mean distance between windows' unit-length power spectra, over the common band."""
    from scipy.signal import welch
    from scipy.spatial.distance import cdist

    lowest_hz = min(source.rate_hz, target.rate_hz)
    spectra = []
    for side in (source, target):
        segment = min(round(_SEGMENT * side.rate_hz / lowest_hz), side.samples.shape[-1])
        hz, power = welch(side.samples[:, 0], side.rate_hz, nperseg=segment)
        common_hz = np.fft.rfftfreq(_SEGMENT, 1 / lowest_hz)
        common = np.stack([np.interp(common_hz, hz, row) for row in power])
        spectra.append(common / np.linalg.norm(common, axis=1, keepdims=True))
    return float(cdist(*spectra).mean())
