"""What every encoder has in common."""

import numpy as np
import torch
from torch import Tensor, nn

from judder.core.dsp.signal import Floats
from judder.core.model.frontend import FrontEnd

_BATCH = 32


class Encoder(nn.Module):
    """Features, (B, sensors, ...), to embeddings, (B, size)."""

    size: int

    @property
    def views(self) -> dict[str, slice]:
        """The parts of the embedding that are compared by themselves."""
        return {"main": slice(0, self.size)}

    def embed(self, front_end: FrontEnd, windows: Floats) -> Tensor:
        """(N, sensors, window) to (N, size), in evaluation mode and with no gradient."""
        device = next(self.parameters(), torch.empty(0)).device
        self.eval()
        batches = np.split(windows, range(_BATCH, len(windows), _BATCH))
        with torch.no_grad():
            return torch.cat(
                [self(torch.as_tensor(front_end.features(b), device=device)) for b in batches]
            )


def as_image(waveforms: Tensor) -> Tensor:
    """(B, 1, n) to (B, 1, 1, n), channels last.

    Torch and ONNX Runtime both have their fast kernels for images only, so the waveform networks
    treat a window as an image one pixel high.
    """
    return waveforms[:, 0, None, :, None].permute(0, 3, 1, 2)
