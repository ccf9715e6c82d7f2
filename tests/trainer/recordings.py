"""Small labelled sets of simulated recordings."""

import csv

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav
from judder.core.simulator import Simulator, reference_fault, reference_machine

RATE_HZ = 12_000
LABELS = ("healthy", "looseness", "outer_race")


def simulated(label, rpm=1797, seconds=1.0, rate_hz=RATE_HZ, channels=2):
    fault = None if label == "healthy" else reference_fault(label)
    simulator = Simulator(reference_machine(), rate_hz=rate_hz)
    runs = [simulator.run(seconds, rpm=rpm, fault=fault) for _ in range(channels)]
    return Signal(np.vstack(runs), rate_hz)


def write_list(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def write_set(folder, speeds=(1797,), labels=LABELS, **signal):
    """A recording for each label and speed, and the CSV that lists them."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for label in labels:
        for rpm in speeds:
            write_wav(folder / f"{label}-{rpm}.wav", simulated(label, rpm, **signal))
            rows.append({"path": f"{label}-{rpm}.wav", "label": label, "condition": rpm})
    return write_list(folder / "list.csv", rows)
