"""One verdict for one recording, through the same pipeline that the daemon runs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from judder.core.dsp.levels import Levels, RunningLevels
from judder.core.dsp.signal import Floats, Signal
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import UNKNOWN
from judder.core.machine.train import Train
from judder.core.model.file import Model
from judder.edge.analysis.findings import Finding, merged
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.policy import POLICY, Policy
from judder.edge.analysis.readings import Condition, Example, Reading
from judder.edge.config.machine import MachineConfig, PointConfig, Tacho, Topic
from judder.edge.sources.base import Block

_SOURCE = "recording"
_LOUDER = 4.0  # in energy

_Kind = tuple[Condition, str]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Of the worst channel."""

    rows: Mapping[str, int]
    """The recording's row for each point."""
    train: Train
    samples: int
    levels: Levels
    """Of the whole recording."""
    reading: Reading
    """The frame whose verdict stands for the recording."""
    findings: list[Finding]
    """Of every channel, worst first. The first is the reading's own."""
    notices: tuple[str, ...]

    @property
    def row(self) -> int:
        return self.rows[self.reading.point]


def example(
    label: str,
    signal: Signal,
    rpm: float | None = None,
    scaled: bool = True,
    machine: MachineConfig | None = None,
) -> Example:
    """A recording's channels as an example for a `Diagnoser` of this machine."""
    rows = point_rows(machine, len(signal.samples)).items()
    signals = {point: Signal(signal.samples[row][None], signal.rate_hz) for point, row in rows}
    return Example(label, signals, rpm, scaled=scaled)


def point_rows(machine: MachineConfig | None, channels: int) -> dict[str, int]:
    """The row of a recording that each point takes: its `channel` if the recording could be its
    source's, and otherwise the rows in order. With no machine, each row is a point."""
    if machine is None:
        return {str(row): row for row in range(channels)}
    own = {name: point.channel for name, point in machine.points.items()}
    one_source = len({point.source for point in machine.points.values()}) == 1
    if one_source and max(own.values()) < channels:
        return own
    return dict(zip(machine.points, range(channels), strict=False))


@dataclass
class _Channel:
    """One channel's readings, in memory that does not grow with the recording."""

    levels: RunningLevels = field(default_factory=RunningLevels)
    velocity_squares: float = 0.0
    weights: Counter[_Kind] = field(default_factory=Counter)
    counts: Counter[_Kind] = field(default_factory=Counter)
    best: dict[_Kind, Reading] = field(default_factory=dict)
    gated_g2: float = 0.0
    judged_g2: float = 0.0

    def add(self, reading: Reading) -> None:
        verdict = reading.verdict
        key = (verdict.condition, verdict.diagnosis)
        self.velocity_squares += reading.levels.vel_rms_mm_s**2
        self.counts[key] += 1
        if verdict.condition == Condition.UNAVAILABLE:
            self.gated_g2 += reading.levels.acc_rms_g**2
        else:
            self.judged_g2 += reading.levels.acc_rms_g**2
        # A verdict that pools more frames has seen what the ones before it saw, and more.
        self.weights[key] += 3**verdict.frames
        if key not in self.best or verdict.frames >= self.best[key].verdict.frames:
            self.best[key] = reading

    def prevailing(self, lasting: int) -> Reading:
        """The usual verdict; but trouble that would have raised an alarm outranks a longer calm,
        and a sensor that failed for most of the time is not called healthy."""
        bad = [key for key, reading in self.best.items() if reading.findings]
        blind = [key for key, reading in self.best.items() if reading.instrument.status]
        judged = [key for key in self.best if key[0] != Condition.UNAVAILABLE]
        if sum(self.counts[key] for key in bad) >= lasting:
            usual_bad = max(bad, key=self.weights.__getitem__)
            firm = [usual_bad, *(key for key in bad if self.counts[key] >= lasting)]
            judged = [max(firm, key=lambda key: (key[0].rank, key[1] != UNKNOWN))]
        elif 2 * sum(self.counts[key] for key in blind) > self.counts.total():
            judged = blind
        usual = self.best[max(judged or self.best, key=self.weights.__getitem__)]
        gated = self.best.get((Condition.UNAVAILABLE, UNKNOWN))
        calm = usual.verdict.condition.rank < Condition.UNAVAILABLE.rank
        # A calm stretch does not speak for a recording that was far louder while unsteady.
        return gated if gated and calm and self.gated_g2 > self.judged_g2 * _LOUDER else usual


class Diagnoser:
    def __init__(
        self,
        model: Model,
        examples: Sequence[Example] = (),
        orders: Orders | None = None,
        machine: MachineConfig | None = None,
        policy: Policy = POLICY,
    ) -> None:
        """Give the `orders` of a bearing under every channel, or a `machine`'s description."""
        self._model, self._examples, self._orders = model, examples, orders
        self._machine, self._policy = machine, policy
        self._pipelines: dict[tuple[int, float | None], tuple[MachineConfig, Pipeline]] = {}

    def teach(self, examples: Sequence[Example]) -> None:
        self._examples = examples

    def diagnose(
        self,
        blocks: Iterable[Floats],
        rate_hz: float,
        channels: int,
        rpm: float | None = None,
        scaled: bool = True,
        concern: str = "",
    ) -> Diagnosis:
        """`blocks` are (channels, n), in g if `scaled`, and hold at least one sample."""
        machine, pipeline = self._pipeline(channels, rpm)
        rows = point_rows(self._machine, channels)
        heard = {point: _Channel() for point in rows}
        notices: list[str] = []
        samples = 0
        for block in _as_stream(blocks, rate_hz, scaled, concern):
            samples += block.samples.shape[1]
            for point, row in rows.items():
                heard[point].levels.add(block.samples[row])
            for readings in pipeline.feed(_SOURCE, block):
                for reading in readings:
                    heard[reading.point].add(reading)
                    notices += reading.notices
        chosen = {point: one.prevailing(machine.alarm.raise_after) for point, one in heard.items()}
        findings = merged(finding for reading in chosen.values() for finding in reading.findings)
        point = max(chosen, key=lambda point: chosen[point].verdict.condition.rank)
        if findings and findings[0].diagnosis == chosen[findings[0].point].verdict.diagnosis:
            point = findings[0].point
        velocity = (heard[point].velocity_squares / heard[point].counts.total()) ** 0.5
        levels = heard[point].levels.levels(velocity, machine.limits.zones_mm_s)
        levels = levels if scaled and not concern else replace(levels, iso_zone="")
        findings.sort(key=lambda f: f.diagnosis != chosen[point].verdict.diagnosis)
        return Diagnosis(
            rows, machine.train(), samples, levels, chosen[point], findings, tuple(notices)
        )

    def _pipeline(self, channels: int, rpm: float | None) -> tuple[MachineConfig, Pipeline]:
        if (channels, rpm) not in self._pipelines:
            machine = self._as_recorded(channels, rpm)
            pipeline = Pipeline(machine, self._model, learns=False, policy=self._policy)
            self._pipelines[channels, rpm] = machine, pipeline
        machine, pipeline = self._pipelines[channels, rpm]
        pipeline.teach(self._examples)
        pipeline.resume(None)
        return machine, pipeline

    def _as_recorded(self, channels: int, rpm: float | None) -> MachineConfig:
        """The machine, with the recording as its one source and no controller."""
        rows = point_rows(self._machine, channels)
        plain = PointConfig(source=_SOURCE, orders=self._orders)
        machine = self._machine or MachineConfig(points=dict.fromkeys(rows, plain))
        points = {
            name: machine.points[name].model_copy(update={"source": _SOURCE, "channel": row})
            for name, row in rows.items()
        }
        speed = None if isinstance(machine.rpm, Topic) else machine.rpm
        if isinstance(speed, Tacho):
            recorded = speed.channel < channels and speed.channel not in rows.values()
            speed = speed.model_copy(update={"source": _SOURCE}) if recorded else None
        gate = machine.gate.model_copy(update={"settle_s": 0})  # whoever made the recording waited
        pair = machine.pair if machine.pair and set(machine.pair) <= rows.keys() else None
        changes = {
            "points": points,
            "rpm": float(rpm) if rpm else speed,
            "gate": gate,
            "pair": pair,
        }
        return machine.model_copy(update=changes)


def _as_stream(
    blocks: Iterable[Floats], rate_hz: float, scaled: bool, concern: str
) -> Iterator[Block]:
    for samples in blocks:
        yield Block(samples, rate_hz, 0.0, concern=concern, scaled=scaled)
    yield Block(samples[:, :0], rate_hz, 0.0, last=True, concern=concern, scaled=scaled)
