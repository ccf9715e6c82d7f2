"""A point's temperature, which joins its readings, and is a finding when over a limit."""

from collections.abc import Mapping
from dataclasses import replace

from judder.core.machine.faults import OVERHEATING
from judder.edge.analysis import wording
from judder.edge.analysis.findings import TEMPERATURE, Excess, Finding, Priority, worst_first
from judder.edge.analysis.readings import Condition, Controller, Reading
from judder.edge.config.machine import PointConfig
from judder.edge.config.temperature import TemperatureConfig
from judder.edge.sources.base import Block

# Beyond this lie the values of a probe that is open or shorted, such as -127 and 850.
PLAUSIBLE_C = (-80.0, 400.0)
DB_PER_DEGREE = 0.6  # ten degrees about halve a lubricant's life, and so count as a doubling


class Thermometers:
    """One machine's."""

    def __init__(self, points: Mapping[str, PointConfig]) -> None:
        self._points = {n: (p.source, p.temperature) for n, p in points.items() if p.temperature}
        self._celsius: dict[str, float | None] = {}

    def hear(self, source: str, block: Block, controller: Controller) -> None:
        for name, (own_source, config) in self._points.items():
            if source == own_source and block.samples.size:
                published = controller.temperatures.get(name)
                self._celsius[name] = read_temperature(config, block, published)

    def added_to(self, frame: list[Reading]) -> list[Reading]:
        return [
            _with_temperature(reading, self._points[name][1], self._celsius.get(name))
            if (name := reading.point) in self._points
            else reading
            for reading in frame
        ]


def read_temperature(
    config: TemperatureConfig, block: Block, published: float | None
) -> float | None:
    """From the block or from the topic's value. None if there is none that can be believed."""
    raw = published
    if (channel := config.channel) is not None and channel < len(block.samples):
        g_per_value = block.g_per_value[channel] if block.g_per_value else 1.0
        raw = float(block.samples[channel].mean(dtype=float)) / g_per_value
    if raw is None:
        return None
    celsius = raw * config.c_per_value + config.offset_c
    return celsius if PLAUSIBLE_C[0] <= celsius <= PLAUSIBLE_C[1] else None


def _with_temperature(
    reading: Reading, config: TemperatureConfig, celsius: float | None
) -> Reading:
    """The limits hold whether or not the machine runs, or its vibration can be judged."""
    reading = replace(reading, temperature_c=celsius)
    if celsius is None or not (hot := _overheating(reading.point, config, celsius)):
        return reading
    findings, verdict = worst_first([*reading.findings, hot]), reading.verdict
    if findings[0] is hot:
        condition, evidence = Condition.of(hot.priority), wording.evidence(hot)
        verdict = replace(verdict, condition=condition, diagnosis=OVERHEATING, evidence=evidence)
    return replace(reading, findings=tuple(findings), verdict=verdict)


def _overheating(point: str, config: TemperatureConfig, celsius: float) -> Finding | None:
    limits = ((config.warning_c, Priority.WATCH), (config.alarm_c, Priority.URGENT))
    over = [
        Excess(TEMPERATURE, celsius, limit_c, priority)
        for limit_c, priority in limits
        if limit_c is not None and celsius > limit_c
    ]
    if not over:
        return None
    size_db = round(DB_PER_DEGREE * (celsius - over[0].limit), 1)
    return Finding(
        point,
        point,
        OVERHEATING,
        priority=over[-1].priority,
        excess=over[-1],
        sizes_db={f"{point}: {TEMPERATURE}": size_db},
    )
