"""One machine's analysis: samples in, readings out, timed by sample count, with no I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from judder.core.errors import JudderError
from judder.core.features.observation import Frame
from judder.core.model.file import Model
from judder.edge.analysis.background import Background
from judder.edge.analysis.baseline.archive import Setup, pack, unpack
from judder.edge.analysis.baseline.learning import Progress
from judder.edge.analysis.baseline.reference import Phase
from judder.edge.analysis.diagnosis.faults import Signs
from judder.edge.analysis.diagnosis.indicators import Indicators
from judder.edge.analysis.diagnosis.labels import Matcher, SignatureMatcher
from judder.edge.analysis.diagnosis.textbook import Textbook
from judder.edge.analysis.diagnosis.trained_labels import TrainedMatcher
from judder.edge.analysis.enrolment import Enrolment
from judder.edge.analysis.findings import Basis, Finding, merged
from judder.edge.analysis.framing import Cut, Framer
from judder.edge.analysis.idling import Idling
from judder.edge.analysis.measured import Measured
from judder.edge.analysis.point import Point, Recent
from judder.edge.analysis.policy import POLICY, Policy
from judder.edge.analysis.readings import Context, Example, OpState, Reading, Spectra
from judder.edge.analysis.speeds import SpeedMemory, Speeds
from judder.edge.analysis.verdicts import (
    can_wait,
    indicators,
    point_findings,
    read_signs,
    seen,
    verdict,
)
from judder.edge.config.machine import MachineConfig, PointConfig, Tacho
from judder.edge.config.sources import SourceConfig
from judder.edge.instrument import Health, Status, inspect
from judder.edge.sources.base import Block

_SOURCE_SKEW = 5  # frames by which one source's stream may be ahead of another's
_SAME_READINGS = "the new scale makes up for a change in the sensor, so its baseline is as it was"

builtin_model = cache(Model.load)


@dataclass
class Stream:
    """All that a pipeline remembers of the signal so far, but for its baselines."""

    framers: dict[str, Framer]
    idling: dict[str, Idling] = field(default_factory=lambda: defaultdict(Idling))
    points: dict[str, Recent] = field(default_factory=lambda: defaultdict(Recent))
    speed: SpeedMemory = field(default_factory=SpeedMemory)


class Pipeline:
    """Not thread-safe, but different machines' pipelines may run on different threads."""

    def __init__(
        self,
        machine: MachineConfig,
        model: Model,
        sources: Mapping[str, SourceConfig] | None = None,
        *,
        learns: bool = True,
        policy: Policy = POLICY,
    ) -> None:
        """Raises JudderError if the model does not fit."""
        self._machine, self._sources = machine, sources or {}
        self._learns, self._policy = learns, policy
        self._points = {name: Point(name, machine, policy) for name in machine.points}
        # A model trained on a site's own labels leaves the textbook faults to the built-in one.
        builtin = model.front_end.evidence
        namer, train = model.namer or builtin_model().namer, machine.train()
        assert namer
        self._textbook = Textbook(train, namer, policy)
        self._indicators = {name: Indicators(train, name) for name in self._points}
        groups = [_pair(machine)] if model.front_end.sensors == 2 else [(p,) for p in self._points]
        self._matchers: dict[tuple[str, ...], Matcher] = {
            names: (SignatureMatcher if builtin else TrainedMatcher)(model, policy)
            for names in groups
        }
        self._speeds = speeds = Speeds(machine, policy)
        parts = self._points, self._textbook, self._matchers
        self._enrolment = Enrolment(
            *parts, model.front_end, speeds.stated, speeds.finder, speeds.frame_s, policy
        )
        self._notices: dict[str, list[str]] = defaultdict(list)
        self.resume(None)

    def feed(
        self, source: str, block: Block, context: Callable[[], Context] = Context
    ) -> Iterator[list[Reading]]:
        """For each frame that the block completes, the readings of that source's points; none
        if it went unread. `context` is asked before each."""
        framer, idling = self.stream.framers[source], self.stream.idling[source]
        if framer.channels[-1] >= len(block.samples):
            raise JudderError(
                f"source {source!r} has {len(block.samples)} channel(s), counted from 0, so there "
                f"is no channel {framer.channels[-1]}; correct `channel:`"
            )
        for cut in framer.push(block):
            now = context()
            calm = not (
                block.concern or self._speeds.duty(now.controller, self.stream.speed).running
            )
            if now.may_idle and calm and idling.skips(cut):
                yield []
            elif readings := self._read(source, cut, block.concern, now):
                idling.note(cut, readings)
                yield readings

    def teach(self, examples: Sequence[Example]) -> None:
        """Replace the whole support set. Examples already taught (by identity) cost nothing."""
        for point, text in self._enrolment.teach(examples):
            self._notices[point].append(text)

    def confirm(self) -> None:
        """Accept the provisional baselines."""
        for point in self._points.values():
            point.learner.confirm()

    def resume(self, stream: Stream | None) -> None:
        """Carry on from another pipeline's stream, losing no samples; with none, start afresh."""
        inputs: list[PointConfig | Tacho] = [*self._machine.points.values()]
        inputs += filter(None, [self._speeds.tacho])
        framers = {}
        for source in {one.source for one in inputs}:
            new = Framer(
                self._speeds.frame_s, sorted({i.channel for i in inputs if i.source == source})
            )
            old = stream.framers.get(source, new) if stream else new
            old.frame_s = new.frame_s
            framers[source] = old if old.channels == new.channels else new
        self.stream: Stream = replace(stream, framers=framers) if stream else Stream(framers)

    def dump(self) -> bytes:
        """The learned baselines, finished or not."""
        baselines = {name: point.learner.learned for name, point in self._points.items()}
        return pack(baselines, {name: self._setup(p) for name, p in self._points.items()})

    def restore(
        self, dumped: bytes | None, samples: Callable[[], Sequence[Example]] = list
    ) -> None:
        """Take up dumped baselines, or with none, forget those that are learned.

        They hold for any model. What they lack is measured again from `samples`, the frames that
        were marked `baseline_sample`.
        """
        baselines, setups = unpack(dumped) if dumped else ({}, {})
        for name, point in self._points.items():
            point.learner.learned = learned = baselines.get(name, [])
            recent = self.stream.points[name]
            recent.learned, recent.background = 0.0, Background()  # its scale may have changed
            if not learned:
                continue
            self._notices[name] += self._adapt(point, setups[name])
            lines = setups[name].lines != self._setup(point).lines
            if lines or any(baseline.is_partial for baseline in learned):
                self._enrolment.measure_again(point, samples(), lines)
            for baseline in [b for b in learned if b.phase != Phase.SETTLING]:
                baseline.set_ceiling(self._policy)

    def _setup(self, point: Point) -> Setup:
        speed = self._machine.model_dump_json(include={"rpm"})
        channel = f"channel {point.config.channel} of {point.config.source}"
        return Setup(lines=speed, channel=channel)

    def _adapt(self, point: Point, was: Setup) -> Iterator[str]:
        """Bring a point's baselines in line with its config, and tell of what has changed."""
        relearn = "if the sensor or its place has changed, relearn"
        if was.channel not in (None, self._setup(point).channel):
            yield f"its baseline was measured on {was.channel}, and still holds; {relearn}"
        if ratio := point.learner.rescale(self._scale(point, scaled=True)):
            yield f"its scale and its baseline are now {ratio:.3g} times what they were; {relearn}"

    def _scale(self, point: Point, scaled: bool) -> float | None:
        source = self._sources.get(point.config.source)
        if source and source.states_scale:
            return source.scale(point.config.channel)
        return None if scaled else 1.0

    def _read(self, source: str, cut: Cut, concern: str, context: Context) -> list[Reading]:
        found = self._measure(source, cut, concern, context)
        matchers = self._hear(found)
        policy, limits, recents = self._policy, self._machine.limits, self.stream.points
        for name, one in found.items():
            recents[name].seen = seen(one, policy)
        namings = self._textbook.name({n: s for n in self._points if (s := recents[n].seen)})
        signs, findings = {}, []
        for name, one in found.items():
            signs[name] = read_signs(name, one, namings.get(name), matchers.get(name), policy)
            unsettled = recents[name].gate.unsettled_s > self._machine.gate.unsettled_s
            own = point_findings(signs[name], one, unsettled, limits, policy)
            findings += [f for f in own if not (self._learns and can_wait(f, one, policy))]
        findings = merged(findings)
        departed = context.changed or any(f.basis != Basis.NONE for f in findings)
        return [self._conclude(one, signs[name], findings, departed) for name, one in found.items()]

    def _measure(
        self, source: str, cut: Cut, concern: str, context: Context
    ) -> dict[str, Measured]:
        stream, rate_hz, samples = self.stream, cut.signal.rate_hz, cut.signal.samples
        framer, memory = stream.framers[source], stream.speed
        duty = self._speeds.read(source, cut, framer, context.controller, memory)
        points = {n: p for n, p in self._points.items() if p.config.source == source}
        row_of = {name: framer.channels.index(p.config.channel) for name, p in points.items()}
        rows = sorted(set(row_of.values()))
        full_scale_g = self._sources[source].full_scale_g if self._sources else None
        inspected = inspect(samples[rows], rate_hz, full_scale_g, cut.scaled)
        healths = dict(zip(rows, inspected, strict=True))
        frames = {row: Frame(samples[row], rate_hz) for row in rows}
        sound = {r: f for r, f in frames.items() if not healths[r].status or healths[r].under_reads}
        followed, duty = self._speeds.follow(source, list(sound.values()), cut, duty, memory)
        frames |= zip(sound, followed, strict=True)
        if concern:
            healths = dict.fromkeys(rows, Health(Status.OUT_OF_SPEC, concern))
        gated = {
            name: points[name].gate(frames[row], cut, duty, healths[row], stream.points[name])
            for name, row in row_of.items()
        }
        known = [(one, points[name].learner.in_force) for name, one in gated.items()]
        speed, doubt = self._speeds.find(known, memory)
        if doubt:
            self._notices[next(iter(points))].append(doubt)
        found = {
            name: points[name].measure(one, speed, stream.points[name], context)
            for name, one in gated.items()
        }
        self._speeds.note(source, list(found.values()), speed, memory)
        return {name: self._cross_checked(name, one, found) for name, one in found.items()}

    def _cross_checked(
        self, name: str, one: Measured, together: Mapping[str, Measured]
    ) -> Measured:
        """A point that hears a stopped machine, while another hears it run, has a failed sensor."""
        recent = self.stream.points[name]
        if one.op_state != OpState.STOPPED or one.duty.running is False:
            recent.others_ran.clear()
            return one
        for other in self._points.keys() - {name}:
            frames = self.stream.points[other].running_frames
            recent.others_ran[other] = first = min(recent.others_ran.get(other, frames), frames)
            if frames - first >= _SOURCE_SKEW or (frames and other in together):
                return self._points[name].unheard(one)
        return one

    def _hear(self, found: Mapping[str, Measured]) -> dict[str, Matcher]:
        """By point, the matcher that has heard its frame."""
        heard: dict[str, Matcher] = {}
        for names, matcher in self._matchers.items():
            if names[0] not in found:
                continue
            fit = [name for name in names if found[name].steady and not found[name].health.status]
            wanted = fit and matcher.has_labels
            if not wanted or any(found[name].motion.changed for name in fit):
                matcher.forget()
            if wanted and matcher.hear([found[n].frame if n in fit else None for n in names]):
                heard |= dict.fromkeys(fit, matcher)
        return heard

    def _conclude(
        self, found: Measured, signs: Signs, findings: Sequence[Finding], departed: bool
    ) -> Reading:
        """Learn from the frame, if it is fit for that, and sum it up."""
        point, recent, change = (
            self._points[signs.point],
            self.stream.points[signs.point],
            found.change,
        )
        own = tuple(finding for finding in findings if point.name in finding.points)
        scale, progress = self._scale(point, found.cut.scaled), Progress()
        said = verdict(found, signs, own)
        fit = found.measurement and found.steady and not found.health.status
        if change and point.learner.takes_back_rescale(change):
            self._notices[point.name].append(_SAME_READINGS)
        elif fit and self._learns and not (change and departed):
            progress = point.learn(found, signs.naming, own, scale, recent)
        baseline = change.baseline if change and change.in_state else None
        if fit and change and change.covered:
            recent.learned = 1.0
        elif fit or not recent.learned:
            recent.learned = point.learner.share(baseline, elsewhere=bool(change and not baseline))
        had_baseline, recent.had_baseline = recent.had_baseline, bool(point.learner.in_force)
        recent.trim()
        return Reading(
            point=point.name,
            t_s=found.cut.end_s,
            signal=replace(found.cut.signal, samples=found.frame.samples[None]),
            contiguous=found.cut.contiguous,
            levels=found.levels,
            instrument=found.health,
            op_state=found.op_state,
            verdict=said,
            rpm=found.speed.rpm if found.speed and (found.steady or own) else None,
            load=found.duty.load,
            analysed_s=recent.analysed_s,
            learned=recent.learned,
            provisional=baseline.provisional if baseline else not fit and point.learner.provisional,
            findings=own,
            indicators=indicators(point.name, found, self._indicators[point.name]),
            spectra=Spectra(pool.spectrum, pool.envelopes.overall)
            if (pool := found.pool)
            else None,
            scaled=found.cut.scaled,
            scale=scale,
            next_frame_s=self.stream.framers[point.config.source].frame_s,
            baseline_sample=progress.keep_frame,
            first_baseline=recent.had_baseline and not had_baseline,
            notices=(*self._notices.pop(point.name, ()), *progress.notices),
        )


def _pair(machine: MachineConfig) -> tuple[str, ...]:
    names = machine.pair or tuple(machine.points)[:2]
    if len(set(names)) < 2 or len({machine.points[name].source for name in names}) > 1:
        raise JudderError(
            "this model takes two synchronous sensors: give it two points (channels) of one source"
        )
    return names
