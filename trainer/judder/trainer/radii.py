"""How far from a prototype a query may lie before it reads `unknown`."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.signal import Floats
from judder.trainer.windows import Windows

# On CWRU a fault that is still nearest its own prototype at another load lies within 0.65 of the
# median distance between labels. Training data at one load cannot show that drift itself.
_REACH_PER_SPACING = 0.8
_RADIUS_PER_SPREAD = 1.5  # a new recording may lie somewhat beyond the farthest one seen


def choose_radii(
    embeddings: Floats, data: Windows, labels: Sequence[str]
) -> tuple[float, tuple[float, ...]]:
    """A view's reach and its labels' radii, from the (N, D) embeddings of `data`.

    With fewer than two labels, the recordings stand in for them.
    """
    groups = [data.labels == label for label in labels]
    kinds = groups if len(groups) > 1 else [data.recording == r for r in np.unique(data.recording)]
    centres = np.stack([embeddings[kind].mean(0) for kind in kinds])
    apart = np.linalg.norm(centres[:, None] - centres, axis=-1)[np.triu_indices(len(centres), 1)]
    scatter = np.median(
        np.concatenate(
            [
                np.linalg.norm(embeddings[k] - c, axis=-1)
                for k, c in zip(kinds, centres, strict=True)
            ]
        )
    )
    reach = max(_REACH_PER_SPACING * np.median(apart) if len(apart) else 0.0, scatter, 1e-6)
    radii = []
    for group in groups:
        members, of = embeddings[group], data.recording[group]
        means = np.stack([members[of == r].mean(0) for r in np.unique(of)])
        spread = np.linalg.norm(means - members.mean(0), axis=-1).max()
        radii.append(float(max(reach, _RADIUS_PER_SPREAD * spread)))
    return float(reach), tuple(radii)
