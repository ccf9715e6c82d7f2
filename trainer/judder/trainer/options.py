"""What a user may choose about a method. It imports no torch, so that `--help` is quick."""

from dataclasses import dataclass, fields
from typing import Literal

Backbone = Literal["resnet1d", "lightcnn", "transformer1d", "informer1d", "cnn"]
Fusion = Literal["attention", "concat", "late"]
Pairs = Literal["window", "recording"]

PAPERS_RATE_HZ = 12_800.0
"""The papers' windows were sized for 12 to 12.8 kHz."""
SHOTS = 5
"""In TS-SSML's episodes. CGML++'s have one."""


@dataclass(frozen=True)
class Options:
    """None leaves a choice to the method: the paper's, or a cheaper one on a short budget."""

    shots: int | None = None
    """Support windows of each label in a training episode."""
    pairs: Pairs | None = None
    """TS-SSML's positive pairs: two views of one window, or two windows of one recording."""
    backbone: Backbone | None = None
    gamma_n: float | None = None
    first_order: bool | None = None
    """Whether CGML++'s experts drop MAML's second derivatives."""
    jobs: int | None = None
    image_px: int | None = None
    recolour: bool | None = None
    """Whether training windows pass through random filters, which none of the papers does."""
    noise: bool | None = None
    """Whether Scan-Net meets half of its training windows in white noise; the paper's does not."""
    log_images: bool | None = None
    """Whether Scan-Net's images show the log of the magnitude in place of the energy."""
    head: bool | None = None
    """Whether TS-SSML's second stage fits an output head, which its equations lack."""
    fusion: Fusion = "attention"
    cbam: bool = True
    mutual: bool = True
    """Whether Scan-Net's loss has its KL term."""

    def given(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]
