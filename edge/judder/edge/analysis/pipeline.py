"""One machine's analysis: samples in, readings out, timed by sample count, with no I/O."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from judder.core.errors import JudderError
from judder.core.features.observation import FRAME_S, Frame
from judder.core.model.file import Model
from judder.core.speed.tacho import tacho_rpm
from judder.edge.analysis.archive import pack, unpack
from judder.edge.analysis.doze import Doze
from judder.edge.analysis.duty import MEASURED_TOLERANCE, Duty
from judder.edge.analysis.framing import Cut, Framer
from judder.edge.analysis.matching import Matcher
from judder.edge.analysis.point import Point
from judder.edge.analysis.readings import Controller, Example, Reading
from judder.edge.analysis.teacher import Teacher
from judder.edge.config.machine import MachineConfig, PointConfig, SpeedRange, Tacho, Topic
from judder.edge.instrument import Health, Status, inspect
from judder.edge.sources.base import Block

_LEAST_TURNS, _LONGEST_FRAME_S = 12, 16.0  # a slow shaft gets longer frames
_SLOWEST_RPM = 20.0  # a speed signal under this means stopped

builtin_model = cache(Model.load)


class Pipeline:
    """Not thread-safe, but different machines' pipelines may run on different threads."""

    def __init__(
        self,
        machine: MachineConfig,
        model: Model,
        *,
        full_scale_g: Mapping[str, float | None] | None = None,
        learns: bool = True,
    ) -> None:
        """`full_scale_g` is by source. Raises JudderError if the model does not fit."""
        self.controller = Controller()
        self.alarm_open = False
        self.may_doze = False
        """Whether frames of a stopped machine may go unread. The caller keeps all three current."""
        self._machine = machine
        self._full_scale_g = full_scale_g or {}
        # A model trained on a site's own labels leaves the textbook faults to the built-in one.
        namer = model if model.front_end.evidence else builtin_model()
        self._points = {name: Point(name, machine, namer, learns) for name in machine.points}
        groups = (
            [_pair(machine)] if model.front_end.sensors == 2 else [(p,) for p in machine.points]
        )
        self._matchers = {names: Matcher(model) for names in groups}

        self._stated = Duty(
            rpm=machine.rpm if isinstance(machine.rpm, float) else None,
            search=machine.rpm if isinstance(machine.rpm, SpeedRange) else None,
        )
        slowest = self._stated.search.min if self._stated.search else self._stated.rpm or 1e9
        frame_s = min(max(FRAME_S, 60 * _LEAST_TURNS / slowest), _LONGEST_FRAME_S)
        self._teacher = Teacher(self._points, self._matchers, model, self._stated, frame_s)
        self._tacho = machine.rpm if isinstance(machine.rpm, Tacho) else None
        self._tacho_duty = Duty()
        inputs: list[PointConfig | Tacho] = [*machine.points.values(), *filter(None, [self._tacho])]
        self._framers = {
            source: Framer(frame_s, sorted({i.channel for i in inputs if i.source == source}))
            for source in {i.source for i in inputs}
        }
        self._dozes = {source: Doze() for source in self._framers}

    def feed(self, source: str, block: Block) -> Iterator[list[Reading]]:
        """For each frame that the block completes, the readings of that source's points; none
        if it went unread."""
        framer = self._framers[source]
        if framer.channels[-1] >= len(block.samples):
            raise JudderError(
                f"source {source!r} has {len(block.samples)} channel(s), counted from 0, so there "
                f"is no channel {framer.channels[-1]}; correct `channel:`"
            )
        for cut in framer.push(block):
            doze, calm = self._dozes[source], not (block.concern or self._duty().running)
            if self.may_doze and calm and doze.passes(cut):
                yield []
            elif readings := self._read(source, cut, block.concern):
                doze.note(cut, readings)
                yield readings

    def teach(self, examples: Sequence[Example]) -> None:
        """Replace the whole support set. Examples already taught (by identity) cost nothing."""
        self._teacher.teach(examples)

    def confirm(self) -> None:
        """Accept the provisional baselines."""
        for point in self._points.values():
            point.states.confirm()

    def relearn(self) -> None:
        """Forget the learned baselines and start again."""
        for point in self._points.values():
            point.states.learned = []

    def restart(self) -> None:
        """Forget the stream so far, because an unrelated recording follows."""
        self._framers = {s: Framer(f.frame_s, f.channels) for s, f in self._framers.items()}
        for point in self._points.values():
            point.restart()

    def dump(self) -> bytes:
        """The learned baselines, finished or not."""
        return pack({n: p.states.learned for n, p in self._points.items()}, self._settings())

    def restore(self, dumped: bytes, samples: Callable[[], Sequence[Example]]) -> None:
        """Take up dumped baselines. They hold for any model; if a point's bearing or the speed has
        been set anew, its lines are read again from `samples`, the frames that were marked
        `baseline_sample`."""
        baselines, settings = unpack(dumped)
        for name, point in self._points.items():
            point.states.learned = baselines.get(name, [])
            if point.states.learned and settings[name] != self._settings()[name]:
                self._teacher.reread_lines(point, samples())

    def take_over(self, old: "Pipeline") -> None:
        """Carry on from the pipeline of an earlier config or model, losing no samples.

        The baselines come through `dump` and `restore`.
        """
        self.controller, self._tacho_duty = old.controller, old._tacho_duty
        for source, framer in old._framers.items():
            new = self._framers.get(source)
            if new and (new.channels, new.frame_s) == (framer.channels, framer.frame_s):
                self._framers[source] = framer
        for name in self._points.keys() & old._points.keys():
            self._points[name].carry_on(old._points[name])

    def _settings(self) -> dict[str, str]:
        speed = self._machine.model_dump_json(include={"rpm"})
        return {name: f"{point.orders} {speed}" for name, point in self._points.items()}

    def _read(self, source: str, cut: Cut, concern: str) -> list[Reading]:
        rate_hz, channels = cut.signal.rate_hz, self._framers[source].channels
        if self._tacho and self._tacho.source == source:
            pulses = cut.signal.samples[channels.index(self._tacho.channel)]
            rpm, change = tacho_rpm(pulses, rate_hz, self._tacho.pulses_per_rev)
            self._tacho_duty = Duty(rpm, MEASURED_TOLERANCE, speed_change=change)
        points = [point for point in self._points.values() if point.config.source == source]
        rows = sorted({channels.index(point.config.channel) for point in points})
        healths = inspect(cut.signal.samples[rows], rate_hz, self._full_scale_g.get(source))
        duty, looks = self._duty(), {}
        for point in points:
            row = channels.index(point.config.channel)
            health = Health(Status.OUT_OF_SPEC, concern) if concern else healths[rows.index(row)]
            looks[point.name] = point.look(
                Frame(cut.signal.samples[row], rate_hz), cut, duty, health
            )

        heard: dict[str, Matcher] = {}
        for names, matcher in self._matchers.items():
            if names[0] not in looks:
                continue
            fit = [name for name in names if looks[name].fit]
            if not fit or any(self._points[name].gate.changed for name in fit):
                matcher.forget()
            if fit and matcher.hear([looks[n].frame if n in fit else None for n in names]):
                heard |= dict.fromkeys(fit, matcher)
        return [p.read(looks[p.name], heard.get(p.name), self.alarm_open) for p in points]

    def _duty(self) -> Duty:
        duty, running = self._stated, self.controller.running
        if self._tacho:
            duty = self._tacho_duty
        elif isinstance(self._machine.rpm, Topic) and self.controller.rpm is not None:
            duty = Duty(abs(self.controller.rpm))
        if duty.rpm is not None and duty is not self._stated:
            turning = duty.rpm >= _SLOWEST_RPM
            # A failed tacho must not hide a running machine: only the signal calls it stopped.
            running = True if turning and running is None else running
            duty = duty if turning else Duty()
        return replace(duty, load=self.controller.load, running=running)


def _pair(machine: MachineConfig) -> tuple[str, ...]:
    names = machine.pair or tuple(machine.points)[:2]
    if len(set(names)) < 2 or len({machine.points[name].source for name in names}) > 1:
        raise JudderError(
            "this model takes two synchronous sensors: give it two points (channels) of one source"
        )
    return names
