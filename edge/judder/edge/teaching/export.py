"""Carrying what one machine has been taught to a sister machine, or to the trainer."""

import csv
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.core.recordings import write_wav
from judder.edge.analysis.readings import Example
from judder.edge.config.machine import MachineConfig
from judder.edge.config.site import SiteConfig
from judder.edge.store import Store
from judder.edge.teaching.examples import (
    baseline_samples,
    captures_in_force,
    stated_scales,
    support_in_force,
)
from judder.edge.teaching.support import read_support, support_key


def export_support(
    store: Store,
    machine: str,
    site: SiteConfig,
    folder: Path,
    healthy: bool = False,
    paired: bool = False,
) -> str:
    """Write the recordings and a support.csv. Returns the `support:` block that teaches them.

    A sister machine learns its own baseline, so healthy recordings are left out. `healthy` adds
    them for training, and then keeps every point of an alarm, as a `paired` model does.
    """
    config = site.machines[machine]
    taught = _taught(store, machine, site, paired or healthy)
    examples = [example for example in taught if healthy or example.label != HEALTHY]
    if not examples:
        raise JudderError(
            f"{machine} has been taught no fault; label an alarm or capture one first"
        )
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise JudderError(f"{folder} is not an empty folder; name a new one")
    folder.mkdir(parents=True, exist_ok=True)
    rows, block = [], ["    support:"]
    for number, example in enumerate(examples, 1):
        rpm = example.rpm and round(example.rpm, 1)
        for point, signal in _recordings(example, config).items():
            path = folder.absolute() / (f"{number:03}-{point}.wav" if point else f"{number:03}.wav")
            write_wav(path, signal)
            rows.append((path.name, _as_text(example.label), signal.rate_hz, rpm))
            entry = {
                "label": example.label,
                "files": [str(path)],
                "rate_hz": signal.rate_hz,
                "unit": "g",
                "rpm": rpm,
                "point": point,
            }
            given = {key: value for key, value in entry.items() if value}
            block.append(f"      - {json.dumps(given, ensure_ascii=False)}")
    with (folder / "support.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "label", "rate_hz", "rpm"), *rows])
    return "\n".join(block)


def _taught(store: Store, machine: str, site: SiteConfig, paired: bool) -> list[Example]:
    """The examples that are in force, and the samples of the baseline."""
    config = site.machines[machine]
    points, scales = list(config.points), stated_scales(config, site.sources)
    support = {support_key(example): example for example in read_support(config)}
    kept = [
        *captures_in_force(store, machine, points, paired),
        *baseline_samples(store, machine, points),
    ]
    return [
        *support_in_force(store, machine, support),
        *filter(None, (one.read(scales) for one in kept)),
    ]


def _recordings(example: Example, config: MachineConfig) -> Mapping[str, Signal]:
    """By point; but if it has all of the machine's points, as one signal under no name."""
    signals = [example.signals[point] for point in config.points if point in example.signals]
    if len(signals) < len(config.points):
        return example.signals
    return {"": Signal(np.vstack([signal.samples for signal in signals]), signals[0].rate_hz)}


def _as_text(label: str) -> str:
    """A leading space keeps a spreadsheet from running it as a formula. Our reader drops it."""
    return f" {label}" if label[0] in "=+-@" else label
