"""The one rule for which of a machine's examples are in force."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judder.core.machine.faults import HEALTHY
from judder.edge.analysis.readings import Example
from judder.edge.config.machine import MachineConfig
from judder.edge.config.sources import SourceConfig
from judder.edge.store import Store
from judder.edge.store.captures import Capture, baseline_owner


@dataclass(frozen=True)
class LabelledCapture:
    """A capture, and what it is an example of."""

    capture: Capture
    label: str
    points: frozenset[str]
    false_alarm: bool = False

    def read(self, scales: Mapping[str, float]) -> Example | None:
        """As it would be measured with today's `scales`. None if it holds none of its points."""
        capture, signals = self.capture, {}
        for point, signal in capture.signals().items():
            if point in self.points:
                was = capture.scales.get(point)
                gain = scales.get(point, was) / was if was else 1.0
                signals[point] = replace(signal, samples=signal.samples * gain)
        if not signals:
            return None
        return Example(self.label, signals, capture.rpm, capture.load, self.false_alarm)


def stated_scales(config: MachineConfig, sources: Mapping[str, SourceConfig]) -> dict[str, float]:
    """By point: g per raw value, where the config states it."""
    return {
        name: source.scale(point.channel)
        for name, point in config.points.items()
        if (source := sources[point.source]).states_scale
    }


def support_in_force(store: Store, machine: str, support: Mapping[str, Example]) -> list[Example]:
    """`support` is by `support_key`. A relearn retires the files that were healthy before it."""
    generation = store.lessons.generation(machine)
    retired = {one.key for one in store.lessons.of(machine) if not one.holds_in(generation)}
    return [example for key, example in support.items() if key not in retired]


def captures_in_force(
    store: Store, machine: str, points: Sequence[str], paired: bool
) -> Iterator[LabelledCapture]:
    """A point that read healthy throughout an alarm says nothing about it, unless the points are
    `paired`, as a two-sensor model takes them."""
    generation = store.lessons.generation(machine)
    for lesson in [one for one in store.lessons.of(machine) if one.holds_in(generation)]:
        shown, of_alarm = frozenset(points), lesson.origin == "alarm"
        if of_alarm and not paired:
            record = store.alarms.find(lesson.alarm_id)
            shown &= record.alarm.suspects if record else frozenset()
        for capture in store.captures.teaching(lesson):
            yield LabelledCapture(
                capture, lesson.label, shown, of_alarm and lesson.label == HEALTHY
            )


def baseline_samples(store: Store, machine: str, points: Sequence[str]) -> list[LabelledCapture]:
    owner = baseline_owner(store.lessons.generation(machine))
    return [
        LabelledCapture(c, HEALTHY, frozenset(points)) for c in store.captures.of(machine, owner)
    ]
