"""Models as `judder-train fit` makes them, asked through the device's pipeline."""

from pathlib import Path

from judder.trainer.fitting import fit
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import Options
from judder.trainer.study.bench import CWRU_RATE_HZ, Bench, read

SOURCE_LOAD = "3hp"


def model_path(bench: Bench, method: str) -> Path:
    return bench.folder / f"{method}.onnx"


def fit_at_one_load(method: str, cpu_s: float, bench: Bench) -> None:
    """On the ten labels at 3 hp, as they are read, with no band limit."""
    spec, entries = METHODS[method], [e for e in bench.cwru_entries() if e.condition == SOURCE_LOAD]
    data = read(tuple(entries), spec.window, spec.sensors, CWRU_RATE_HZ)
    run = bench.run(0, cpu_s)
    fit(method, data, model_path(bench, method), Options(), run)
    bench.trial("", method, run)
