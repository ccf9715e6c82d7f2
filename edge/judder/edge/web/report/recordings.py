"""The report of `judder diagnose`: a section for each recording."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.core.machine.train import Train
from judder.core.recordings import Recording
from judder.edge.analysis.readings import Example, Reading
from judder.edge.analysis.recording import Diagnosis
from judder.edge.web.plots.study import Case, Side
from judder.edge.web.report.evidence import Evidence
from judder.edge.web.report.html import check_target, report_templates, save

MAX_FILES = 24  # each adds half a megabyte and four plots, and browsers slow down


class RecordingsReport:
    def __init__(self, path: Path, files: int) -> None:
        check_target(path)
        if files > MAX_FILES:
            raise JudderError(f"--report holds up to {MAX_FILES} recordings; give fewer at a time")
        self._path = path
        self._evidence: dict[str, tuple[Evidence, float]] = {}

    def add(
        self,
        file: str,
        recording: Recording,
        found: Diagnosis,
        train: Train,
        examples: Sequence[Example],
    ) -> None:
        reading, verdict = found.reading, found.reading.verdict
        healthy = min(
            (e for e in examples if e.label == HEALTHY and reading.point in e.signals),
            key=lambda e: abs(e.rpm - reading.rpm) if e.rpm and reading.rpm else 0,
            default=None,
        )
        case = Case(
            _pooled_stretch(recording, found.row, reading),
            reading.point,
            train,
            reading.rpm,
            next(iter(found.findings), None),
            Side(healthy.signals[reading.point], healthy.rpm, train.slowest) if healthy else None,
            verdict.neighbours,
            instrument=bool(reading.instrument.status),
            scaled=reading.scaled,
        )
        self._evidence[file] = Evidence.of(case), reading.t_s

    def write(self, lines: Sequence[Mapping[str, object]]) -> None:
        """`lines` are what `--json` prints, for the files that were judged and those refused."""
        html = report_templates().render("recordings.html", lines=lines, found=self._evidence)
        save(self._path, html)


def _pooled_stretch(recording: Recording, row: int, reading: Reading) -> Signal:
    """The frames that the reading's verdict rests on, read again."""
    end = round(reading.t_s * recording.rate_hz)
    start = end - max(reading.verdict.frames, 1) * reading.signal.samples.shape[1]
    parts, seen = [], 0
    for block in recording.blocks():
        if seen + block.shape[1] > start:
            parts.append(block[row, max(start - seen, 0) : end - seen])
        if (seen := seen + block.shape[1]) >= end:
            break
    return Signal(np.concatenate(parts)[None], recording.rate_hz)
