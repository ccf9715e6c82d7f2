"""Carrying what one machine has been taught to a sister machine, or to the trainer."""

import csv
import json
from pathlib import Path

import numpy as np

from judder.core.errors import JudderError
from judder.core.prototypes import HEALTHY
from judder.core.recordings import write_wav
from judder.core.signal import Signal
from judder.edge.config.machine import MachineConfig
from judder.edge.readings import Example
from judder.edge.store import Store
from judder.edge.store.captures import baseline_owner
from judder.edge.support import read_support


def export_support(
    store: Store, machine: str, config: MachineConfig, folder: Path, healthy: bool = False
) -> str:
    """Write the recordings and a support.csv. Returns the `support:` block that teaches them.

    A sister machine learns its own baseline, so healthy recordings are left out unless asked for.
    """
    examples = [e for e in _examples(store, machine, config) if healthy or e.label != HEALTHY]
    if not examples:
        raise JudderError(
            f"{machine} has been taught no fault; label an alarm or capture one first"
        )
    if folder.exists() and any(folder.iterdir()):
        raise JudderError(f"{folder} is not empty; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    rows, entries = [], []
    for number, example in enumerate(examples, 1):
        points = [point for point in config.points if point in example.signals]
        signals = [example.signals[point] for point in points]
        rate_hz, rpm = signals[0].rate_hz, example.rpm and round(example.rpm, 1)
        files: dict[str, tuple[str | None, Signal]]
        if len(points) == len(config.points):
            files = {
                f"{number:03}.wav": (None, Signal(np.vstack([s.samples for s in signals]), rate_hz))
            }
        else:
            files = {f"{number:03}-{p}.wav": (p, s) for p, s in zip(points, signals, strict=True)}
        for name, (point, signal) in files.items():
            write_wav(folder / name, signal)
            rows.append((name, _as_text(example.label), rate_hz, rpm))
            entry: dict[str, object] = {
                "label": example.label,
                "files": [str(folder.absolute() / name)],
            }
            entries.append(entry | {"rate_hz": rate_hz, "unit": "g", "rpm": rpm, "point": point})
    with (folder / "support.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "label", "rate_hz", "rpm"), *rows])
    lines = [json.dumps({k: v for k, v in e.items() if v}, ensure_ascii=False) for e in entries]
    return "\n".join(["    support:", *(f"      - {line}" for line in lines)])


def _examples(store: Store, machine: str, config: MachineConfig) -> list[Example]:
    generation = store.lessons.generation(machine)
    examples = read_support(config)
    for lesson in store.lessons.of(machine):
        if lesson.holds_in(generation):
            examples += [
                c.example(lesson.label) for c in store.captures.teaching(machine, lesson.owner)
            ]
    examples += [c.example(HEALTHY) for c in store.captures.of(machine, baseline_owner(generation))]
    return [example for example in examples if example.signals.keys() & config.points]


def _as_text(label: str) -> str:
    """A leading space keeps a spreadsheet from running it as a formula. Our reader drops it."""
    return f" {label}" if label[0] in "=+-@" else label
