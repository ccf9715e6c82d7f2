"""What benchmarks share: CPU timing, peak memory, and the table of figures against targets."""

import multiprocessing
import os
import platform
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Figure:
    """One measurement, and its target if it has one."""

    name: str
    measured: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        above = self.at_least is None or self.measured >= self.at_least
        return above and (self.at_most is None or self.measured <= self.at_most)


def cpu_seconds(*jobs: Callable[[], object], rounds: int = 9, least_s: float = 0.05) -> list[float]:
    """Each job's median CPU time per call, after one call to warm it up.

    The jobs take turns, so a busy spell slows them alike and their ratios hold. A quick job is
    repeated for `least_s` in each turn.
    """
    for job in jobs:
        job()
    turns = [[_turn(job, least_s) for job in jobs] for _ in range(rounds)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def _turn(job: Callable[[], object], least_s: float) -> float:
    start, calls = time.process_time(), 0
    while not calls or time.process_time() - start < least_s:
        job()
        calls += 1
    return (time.process_time() - start) / calls


def apart(job: Callable[..., float], *args: object) -> float:
    """In a fresh process, because judder's training loop changes how a process allocates."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *args).result()


def peak_mb(code: str) -> float:
    """The most memory that a fresh Python holds while it runs `code`."""
    # Not ru_maxrss, which starts from the parent's figure.
    report = "\nprint(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", code + report], text=True)
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[-1]) * 1024 / 1e6


def hardware() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text("utf-8"))
    return (
        f"{models[0] if models else platform.machine()}, one thread of {os.cpu_count()}, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f}"
    )


def show(title: str, figures: Sequence[Figure]) -> None:
    table = Table(title, "Measured", "Target", "", box=box.MARKDOWN)
    for figure in figures:
        bounds = {">=": figure.at_least, "<=": figure.at_most}
        target = ", ".join(f"{sign} {at:g}" for sign, at in bounds.items() if at is not None)
        verdict = "[green]met" if figure.met else "[red]MISSED"
        measured = f"{float(f'{figure.measured:.3g}'):g} {figure.unit}"
        table.add_row(figure.name, measured, target, verdict if target else "")
    Console(width=None if sys.stdout.isatty() else 160).print(table)
