"""`judder check` on the sources: each is read as the daemon will read it."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.levels import Levels, measure_levels
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum
from judder.edge.analysis.measured import LEAST_OBSERVED_S
from judder.edge.analysis.temperature import read_temperature
from judder.edge.config.machine import Limits
from judder.edge.config.site import SiteConfig, check_channels, inputs
from judder.edge.config.sources import ClockedConfig
from judder.edge.daemon.backlog import Arrival
from judder.edge.daemon.intake import Intake
from judder.edge.daemon.losses import unscaled_advice
from judder.edge.instrument import Health, Status, inspect
from judder.edge.sources.base import Block
from judder.edge.sources.rate import prompt_pace

PATIENCE_S = 12.0
SNAPSHOT_PATIENCE_S = 2.0  # the next may be an hour away
REMARKED_RATE_ERROR = 0.02  # a few seconds do not time a sensor any better
# The daemon follows a clock to 12 %, and a sensor near that edge would cross it as it warms.
MAX_RATE_ERROR = 0.1


@dataclass
class Report:
    channels: list[tuple[str, ...]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    rates_hz: dict[str, float] = field(default_factory=dict)
    """Of each source that was heard."""


def check_sources(
    config: SiteConfig, intakes: list[Intake], seconds: float, wake: threading.Event, report: Report
) -> None:
    for intake, heard in _listen(intakes, seconds, wake).items():
        refusal = f"sources.{intake.name}: {intake.refusals[0]}" if intake.refusals else ""
        if intake.failure or (refusal and not heard):
            report.problems.append(intake.failure or refusal)
        elif heard:
            report.remarks += [f"warning: {refusal}"] if refusal else []
            report.rates_hz[intake.name] = heard[-1].block.rate_hz
            _check_signal(config, intake, heard, report)
        elif intake.snapshots:
            report.remarks.append(
                f"warning: {intake.name} has had no snapshot, so its format is untried; check "
                "again once one has come, or wait for one with --seconds"
            )
        else:
            report.problems.append(f"sources.{intake.name}: silent; check the sensor")


def _listen(
    intakes: list[Intake], seconds: float, wake: threading.Event
) -> dict[Intake, list[Arrival]]:
    heard: dict[Intake, list[Arrival]] = {intake: [] for intake in intakes}

    def listening(intake: Intake) -> bool:
        over = intake.finished or intake.failure
        patience_s = getattr(intake.config, "quiet_s", 0) + (
            SNAPSHOT_PATIENCE_S if intake.snapshots else PATIENCE_S
        )
        late = time.monotonic() > intake.expected_from_s + seconds + patience_s
        heard[intake] += intake.take()
        heard_s = sum(arrival.duration_s for arrival in heard[intake])
        # A sensor that is far faster than stated gives that much before it can be timed.
        enough = heard_s >= seconds and (not intake.live or _span_s(heard[intake]) >= seconds / 2)
        if over or late or enough or (heard_s and intake.snapshots):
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


def _span_s(heard: list[Arrival]) -> float:
    return heard[-1].at_s - heard[0].at_s


def _check_signal(config: SiteConfig, intake: Intake, heard: list[Arrival], report: Report) -> None:
    block = _first_run(heard)
    check_channels(config, {intake.name: len(block.samples)})
    if not block.scaled:
        report.remarks.append(f"warning: {unscaled_advice(intake)}")
    users: dict[int, list[str]] = {}
    for name, machine in config.machines.items():
        for key, (source, channel) in inputs(machine).items():
            if source == intake.name:
                users.setdefault(channel, []).append(f"{name}/{key.removeprefix('points.')}")
    _check_machines(config, intake, block, report)
    rate = _rate(intake, heard, report)
    for channel, health in enumerate(_healths(config, intake, block, users)):
        names = users.get(channel, [])
        where = (intake.name, str(channel), ", ".join(names) or "-")
        figures = _figures(block.samples[channel], block.rate_hz)
        report.channels.append((*where, rate, *figures, health.reason or "ok"))
        if names and health.status != Status.OK:
            report.problems.append(f"{names[0]}: {health.reason}")


def _check_machines(config: SiteConfig, intake: Intake, block: Block, report: Report) -> None:
    """Whether those that use this source can learn from it, and have their temperatures."""
    whole = intake.snapshots or (
        intake.replay and block.last and getattr(intake.config, "every_s", None)
    )
    for name, machine in config.machines.items():
        points = {key: p for key, p in machine.points.items() if p.source == intake.name}
        if points and whole and block.duration_s < LEAST_OBSERVED_S:
            report.problems.append(
                f"{name}: {intake.name} gives snapshots of {block.duration_s:.2g} s, which is too "
                f"short to learn from; record {LEAST_OBSERVED_S:g} s or more, and better 2 s"
            )
        for key, point in points.items():
            if not (heat := point.temperature) or heat.channel is None:
                continue
            if (celsius := read_temperature(heat, block, None)) is None:
                report.problems.append(
                    f"{name}/{key}: no plausible temperature; check the probe, and c_per_value"
                )
            else:
                report.remarks.append(f"{name}/{key}: {celsius:.1f} °C")


def _first_run(heard: list[Arrival]) -> Block:
    blocks = [heard[0].block]
    for arrival in heard[1:]:
        if blocks[-1].last or len(arrival.block.samples) != len(blocks[0].samples):
            break
        blocks.append(arrival.block)
    return replace(blocks[-1], samples=np.hstack([block.samples for block in blocks]), start_s=0.0)


def _healths(
    config: SiteConfig, intake: Intake, block: Block, users: Collection[int]
) -> list[Health]:
    """Of each channel. The points' come first, so that none is the copy of an unused one."""
    machines = config.machines.values()
    points = {p.channel for m in machines for p in m.points.values() if p.source == intake.name}
    order = sorted(range(len(block.samples)), key=lambda channel: channel not in points)
    # As if scaled: the table shows g, and thousands of them are not good.
    found = inspect(block.samples[order], block.rate_hz, intake.config.full_scale_g)
    healths = dict(zip(order, found, strict=True))
    if intake.concern:
        healths |= dict.fromkeys(points, Health(Status.OUT_OF_SPEC, intake.concern))
    # A tacho's pulses or a temperature are no acceleration.
    healths |= dict.fromkeys(set(users) - points, Health())
    return [healths[channel] for channel in sorted(healths)]


def _figures(samples: Floats, rate_hz: float) -> list[str]:
    levels = Levels()
    if np.isfinite(samples).all() and len(samples) >= rate_hz / 10:
        levels = measure_levels(samples, Spectrum.of(samples, rate_hz), None, Limits().zones_mm_s)
    return [f"{v:.3g}" for v in (levels.acc_rms_g, levels.acc_peak_g, levels.vel_rms_mm_s)]


def _rate(intake: Intake, heard: list[Arrival], report: Report) -> str:
    """Only a sensor with its own clock has to be timed: the others state their rate."""
    rate_hz = heard[-1].block.rate_hz
    settled = heard[len(heard) // 4 :]  # the first blocks hold what had queued up
    clocked = isinstance(intake.config, ClockedConfig) and intake.live
    if not clocked or _span_s(settled) < 0.5:
        return f"{rate_hz:g}"
    ends_s = [arrival.block.start_s + arrival.duration_s for arrival in settled]
    measured_hz = rate_hz * prompt_pace([arrival.at_s for arrival in settled], ends_s)
    text = f"{intake.name} sends {measured_hz:.0f} samples a second, not {rate_hz:g}"
    if abs(measured_hz / rate_hz - 1) > MAX_RATE_ERROR:
        report.problems.append(f"{text}; correct its rate_hz")
    elif abs(measured_hz / rate_hz - 1) > REMARKED_RATE_ERROR:
        report.remarks.append(f"{text}; the daemon times it, and uses the true rate")
    return f"{rate_hz:g} ({measured_hz:.0f} measured)"
