"""`judder check`: tries everything that a config names, and leaves its state folder alone."""

import os
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from judder.core.dsp.levels import Levels, measure_levels
from judder.core.dsp.spectra import Spectrum
from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.config.machine import Limits
from judder.edge.config.site import SiteConfig, check_channels, inputs
from judder.edge.daemon.intake import Arrival, Intake
from judder.edge.instrument import Health, Status, inspect
from judder.edge.outputs.destinations import destinations
from judder.edge.sources.rate import MAX_CLOCK_ERROR
from judder.edge.store.folder import daemon_running
from judder.edge.teaching.support import read_support

PATIENCE_S = 12.0


@dataclass
class Report:
    channels: list[tuple[str, ...]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def check_site(config: SiteConfig, seconds: float) -> Report:
    """Raises JudderError for what `run` would refuse; reports what it would wait for."""
    report = Report()
    outputs = destinations(config)
    if config.page:
        config.page.read_token()
    wake = threading.Event()
    intakes = [Intake(name, source, wake) for name, source in config.used_sources.items()]
    _check_model(config, report)
    nearest = next(p for p in (config.state_dir, *config.state_dir.parents) if p.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        report.problems.append(
            f"state_dir: cannot write in {nearest}; run as its owner, or move it"
        )
    if not seconds:
        return report
    if daemon_running(config.state_dir):
        report.remarks.append("judder is running and holds the sensors; see `judder status`")
        intakes = [intake for intake in intakes if not intake.live]
    for intake, arrivals in _listen(intakes, seconds, wake).items():
        _check_source(config, intake, arrivals, report)
    for output in outputs:
        try:
            report.remarks.append(output.check(config, daemon_running(config.state_dir)))
        except JudderError as error:
            report.problems.append(str(error))
    return report


def _check_model(config: SiteConfig, report: Report) -> None:
    model = Model.load(config.model)
    for name, machine in config.machines.items():
        try:
            Pipeline(machine, model).teach(read_support(machine))
        except JudderError as error:
            raise JudderError(f"machines.{name}: {error}") from error
        if machine.rpm is None or not any(p.defect_orders() for p in machine.points.values()):
            report.remarks.append(
                f"{name}: add its rpm and bearing, and judder can name faults too"
            )
    report.remarks.append(f"model {config.model or 'built in'}: {model.digest}")


def _listen(
    intakes: list[Intake], seconds: float, wake: threading.Event
) -> dict[Intake, list[Arrival]]:
    heard: dict[Intake, list[Arrival]] = {intake: [] for intake in intakes}

    def listening(intake: Intake) -> bool:
        over = intake.finished or intake.failure
        late = time.monotonic() > intake.expected_from_s + seconds + PATIENCE_S
        heard[intake] += intake.take()
        if over or late or sum(arrival.duration_s for arrival in heard[intake]) >= seconds:
            intake.stop()
            return False
        return True

    for intake in intakes:
        intake.eager = True
        intake.start()
    while intakes := list(filter(listening, intakes)):
        wake.wait(0.1)
        wake.clear()
    for intake in heard:
        intake.join()
    return heard


def _check_source(config: SiteConfig, intake: Intake, heard: list[Arrival], report: Report) -> None:
    if intake.failure or not heard:
        report.problems.append(intake.failure or f"sources.{intake.name}: silent; check the sensor")
        return
    blocks = [heard[0].block]
    for arrival in heard[1:]:
        if blocks[-1].last or len(arrival.block.samples) != len(blocks[0].samples):
            break
        blocks.append(arrival.block)
    samples, rate_hz = np.hstack([block.samples for block in blocks]), blocks[-1].rate_hz
    check_channels(config, {intake.name: len(samples)})
    users: dict[int, list[str]] = {}
    for name, machine in config.machines.items():
        for key, (source, channel) in inputs(machine).items():
            if source == intake.name:
                users.setdefault(channel, []).append(f"{name}/{key.removeprefix('points.')}")
    rate = _rate(intake, heard, report)
    for channel, health in enumerate(inspect(samples, rate_hz, intake.config.full_scale_g)):
        if intake.concern and health.status == Status.OK:
            health = Health(Status.OUT_OF_SPEC, intake.concern)
        names = users.get(channel, [])
        if names and all(name.endswith("/rpm") for name in names):
            health = Health()  # a tacho's pulses are no acceleration
        levels, row = Levels(), samples[channel]
        if np.isfinite(row).all() and len(row) >= rate_hz / 10:
            levels = measure_levels(row, Spectrum.of(row, rate_hz), None, Limits().zones_mm_s)
        figures = (f"{v:.3g}" for v in (levels.acc_rms_g, levels.acc_peak_g, levels.vel_rms_mm_s))
        where = (intake.name, str(channel), ", ".join(names) or "-")
        report.channels.append((*where, rate, *figures, health.reason or "ok"))
        if names and health.status != Status.OK:
            report.problems.append(f"{names[0]}: {health.reason}")


def _rate(intake: Intake, heard: list[Arrival], report: Report) -> str:
    """Only a serial board has to be timed: a DAQ reads its rate back, and a file states it."""
    rate_hz = heard[-1].block.rate_hz
    settled = heard[len(heard) // 4 :]  # the first blocks hold what had queued up
    if intake.config.type != "serial" or settled[-1].at_s - settled[0].at_s < 0.5:
        return f"{rate_hz:g}"
    ends_s = [arrival.block.start_s + arrival.duration_s for arrival in settled]
    times_s = [arrival.at_s - settled[0].at_s for arrival in settled]
    measured_hz = rate_hz * np.polyfit(times_s, ends_s, 1)[0]
    if abs(measured_hz / rate_hz - 1) > MAX_CLOCK_ERROR:
        report.remarks.append(
            f"warning: {intake.name} sends {measured_hz:.0f} samples a second, not {rate_hz:g}; "
            "correct its rate_hz"
        )
    return f"{rate_hz:g} ({measured_hz:.0f} measured)"
