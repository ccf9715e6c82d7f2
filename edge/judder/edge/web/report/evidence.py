"""All that is shown of one waveform, worked out once."""

from dataclasses import dataclass
from typing import Self

from judder.core.dsp.levels import Levels
from judder.core.model.prototypes import Neighbour
from judder.edge.web.plots.figures import figures
from judder.edge.web.plots.lines import Height, heights
from judder.edge.web.plots.picture import Pictures, pictures
from judder.edge.web.plots.plot import Plot
from judder.edge.web.plots.study import Case, Study


@dataclass(frozen=True, eq=False)
class Evidence:
    plots: list[Plot]
    """The most telling first."""
    heights: list[Height]
    lacking: str
    """Why there are no heights, or none of a bearing."""
    levels: dict[str, Levels]
    neighbours: tuple[Neighbour, ...]
    pictures: Pictures | None
    method: str

    @classmethod
    def of(cls, case: Case) -> Self:
        study = Study(case)
        sides = {"this record": study.now, "baseline": study.before}
        found = [] if case.instrument else heights(study)
        return cls(
            figures(study),
            found,
            "" if case.instrument else _lacking(study, found),
            {name: study.levels(side) for name, side in sides.items() if side and side.has_spectra},
            case.neighbours,
            None if case.instrument else pictures(study),
            _method(study),
        )


def _lacking(study: Study, found: list[Height]) -> str:
    if not study.now.has_spectra:
        return "The record is too short for spectra."
    if any(height.family.in_envelope for height in found):
        return ""
    cause = "No bearing's geometry is known" if study.shaft_hz else "No speed is known"
    return f"{cause}, so there are no defect cursors. Click a peak to see its harmonics."


def _method(study: Study) -> str:
    now, before = study.now, study.before
    words = f"Measured afresh from {now.duration_s:.3g} s at {now.rate_hz:,.0f} Hz"
    if before is None:
        return f"{words}; there is no healthy recording to compare with."
    words += f", beside {before.duration_s:.3g} s of healthy running"
    if study.stretch != 1:
        words += f" at {before.true_rpm:,.0f} rpm, stretched so that orders line up"
    return f"{words}."
