"""The plots of one point: live, over time, and as a waterfall."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from judder.core.dsp.signal import Signal
from judder.edge.alarms.alarm import Kind
from judder.edge.analysis.findings import Finding, worst_first
from judder.edge.config.machine import MachineConfig
from judder.edge.instrument import Status
from judder.edge.store import Store
from judder.edge.store import spectra as stored
from judder.edge.store.history import Live
from judder.edge.store.journal import AlarmRecord
from judder.edge.web.plots import figures
from judder.edge.web.plots.cursors import families
from judder.edge.web.plots.plot import Plot
from judder.edge.web.plots.study import Case, Side, Study
from judder.edge.web.plots.trends import Timeline, indicator_plots, level_plots, temperature_plots
from judder.edge.web.plots.waterfall import MOST_ROWS, waterfall
from judder.edge.web.words import when


@dataclass(frozen=True)
class Point:
    store: Store
    machine: str
    config: MachineConfig
    name: str

    @cached_property
    def _alarms(self) -> list[AlarmRecord]:
        return [
            record
            for record in self.store.alarms.recent(self.machine)
            if record.alarm.kind == Kind.MACHINE and record.alarm.point == self.name
        ]

    @property
    def open_fault(self) -> Finding | None:
        """That of the worst alarm that is open at it."""
        found = (r.alarm.finding for r in self._alarms if r.active and r.alarm.finding)
        return next(iter(worst_first(found)), None)

    def study(self, live: Live, baseline: Side | None) -> Study:
        """Of the faults that it hears, it leads with the worst that it hears best."""
        reading = live.reading
        return Study(
            Case(
                joined(live),
                self.name,
                self.config.train(),
                reading.rpm,
                min(reading.findings, key=lambda found: found.point != self.name, default=None),
                baseline,
                instrument=reading.instrument.status != Status.OK,
                scaled=reading.scaled,
            )
        )

    def trends(self, from_ms: int, to_ms: int) -> list[Plot]:
        timeline = Timeline(to_ms, self._alarms, self.store.lessons.of(self.machine))
        parts = self.store.history.indicators.read(self.machine, self.name, from_ms, to_ms)
        levels = self.store.trends.read(from_ms, to_ms, self.machine).get((self.machine, self.name))
        zones_mm_s = self.config.limits.zones_mm_s
        heat = temperature_plots(
            parts, timeline, self.name, self.config.points[self.name].temperature
        )
        return (
            indicator_plots(parts, timeline)
            + heat
            + (level_plots(levels, timeline, zones_mm_s) if levels else [])
        )

    def waterfall(self, kind: stored.Kind, from_ms: int, to_ms: int) -> list[Plot]:
        past = self._past(kind, from_ms, to_ms, MOST_ROWS)
        return [waterfall(past, kind, self.config.train(), self.name)] if past else []

    def first_and_last(self, from_ms: int, to_ms: int) -> list[Plot]:
        """The period's last stored spectra, beside its first."""
        now, before = {}, {}
        for kind in stored.KINDS:
            if past := self._past(kind, from_ms, to_ms, 2):
                first, last = past[0], past[-1]
                now[kind] = last.curve
                moves = kind != "acceleration" and first.rpm and last.rpm
                stretch = (last.rpm or 1) / (first.rpm or 1) if moves else 1
                if first is not last:
                    before[kind] = replace(first.curve, line_hz=first.curve.line_hz * stretch)
        if not now:
            return []
        shaft_hz = last.rpm / 60 if last.rpm else None
        found = families(self.config.train(), self.name, shaft_hz)
        names = when(last.ts), when(first.ts)
        return figures.spectra(figures.Comparison(now, before, found, shaft_hz, names))

    def _past(self, kind: stored.Kind, from_ms: int, to_ms: int, most: int) -> list[stored.Past]:
        return self.store.history.spectra.read(self.machine, self.name, kind, from_ms, to_ms, most)


def joined(live: Live) -> Signal:
    return Signal(np.hstack([signal.samples for signal in live.signals]), live.signals[-1].rate_hz)
