"""What a person waits for: start-up, `diagnose`, enrolment, and an evaluation."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, cpu_seconds
from judder.core.dsp.signal import Signal
from judder.core.machine.bearings import CATALOGUE
from judder.core.model.file import Model
from judder.core.recordings import write_wav
from judder.core.simulator import Simulator, reference_fault, reference_machine
from judder.edge.analysis.recording import Diagnoser, example
from judder.trainer.field.contenders import Judder
from judder.trainer.field.plan import Record
from judder.trainer.field.protocols import unseen_bearing

RATE_HZ, RPM = 12_800, 1797


def sound(seconds: float, fault: str | None = None, seed: int = 0) -> Signal:
    simulator = Simulator(reference_machine(), RATE_HZ, seed)
    samples = simulator.run(seconds, RPM, fault=reference_fault(fault) if fault else None)
    return Signal(samples[None], RATE_HZ)


def wall_s(*arguments: object, rounds: int = 5) -> float:
    """Of the installed command, in a new process each time."""
    command = [Path(sys.executable).with_name("judder"), *map(str, arguments)]
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def enrolling_s(windows: int) -> float:
    """From examples to prototypes: the first verdict after teaching, less a later one."""
    model = Model.load()
    seconds, query = windows * model.front_end.window_s / 2, sound(2, "outer_race", 1)
    signals = {fault: sound(seconds, fault) for fault in ("outer_race", "inner_race")}
    diagnoser = Diagnoser(model, orders=CATALOGUE["6205"])

    def ask() -> None:
        diagnoser.diagnose([query.samples], RATE_HZ, 1, RPM)

    def teach_and_ask() -> None:
        diagnoser.teach([example(label, signal, RPM) for label, signal in signals.items()])
        ask()

    both, alone = cpu_seconds(teach_and_ask, ask, rounds=5)
    return both - alone


def evaluating_s(faults: int) -> float:
    labels = ["healthy", *["inner_race"] * faults]
    signals = {"healthy": sound(4), "inner_race": sound(4, "inner_race")}
    rig = [Record("", label, "", RPM, CATALOGUE["6205"], signals[label]) for label in labels]
    model = Model.load()
    return cpu_seconds(lambda: unseen_bearing(Judder(model), {"rig": rig}), rounds=1)[0]


def run() -> Iterator[Figure]:
    yield Figure("judder --help", wall_s("--help"), "s", at_most=0.3)
    with tempfile.TemporaryDirectory() as folder:
        healthy, file = Path(folder, "healthy.wav"), Path(folder, "fault.wav")
        write_wav(healthy, sound(2))
        options = ("--healthy", healthy, "--rpm", RPM, "--bearing", 6205)
        for seconds, target_s in ((10, 1.5), (100, None)):
            write_wav(file, sound(seconds, "inner_race"))
            measured = wall_s("diagnose", file, *options)
            yield Figure(f"diagnose, {seconds} s, cold", measured, "s", at_most=target_s)
    yield Figure("enrol 100 windows", enrolling_s(100), "s", at_most=0.2)
    yield Figure("enrol 1,000 windows", enrolling_s(1000), "s")
    for faults in (10, 100):
        yield Figure(f"evaluate {faults} recordings of 4 s", evaluating_s(faults), "s")
