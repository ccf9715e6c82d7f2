"""Studying a site's examples: healthy ones become baselines, and all become a matcher's shots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.features.observation import POOLED_FRAMES, Frame, Pool
from judder.core.machine.faults import HEALTHY
from judder.core.model.frontend import FrontEnd
from judder.edge.analysis import wording
from judder.edge.analysis.baseline.comparison import is_in_state
from judder.edge.analysis.baseline.reference import Baseline, Phase
from judder.edge.analysis.diagnosis.labels import Matcher, Shot
from judder.edge.analysis.diagnosis.textbook import Textbook
from judder.edge.analysis.duty import Duty, Measurement, SpeedFinder, speed_gap
from judder.edge.analysis.following import follow_recording
from judder.edge.analysis.framing import cut_signal
from judder.edge.analysis.measured import LEAST_OBSERVED_S
from judder.edge.analysis.point import Point, zone_doubts
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Example
from judder.edge.instrument import Status, inspect

_MOST_FRAMES = 60  # spread over a longer example: more would teach nothing new
_STOPPED_RATIO = 0.25  # of the example's usual RMS


def usable_frames(label: str, signal: Signal, frame_s: float) -> list[Signal]:
    """The frames in which the machine runs and the sensors work."""
    frames = cut_signal(signal, frame_s)
    frames = frames[:: max(-(-len(frames) // _MOST_FRAMES), 1)]
    failures = [
        [h.reason for h in inspect(frame.samples, frame.rate_hz) if h.status == Status.FAILURE]
        for frame in frames
    ]
    sound = [frame for frame, failed in zip(frames, failures, strict=True) if not failed]
    if not sound:
        reason = failures[0][0] if failures else "it is empty"
        raise JudderError(f"an example of {label!r} cannot be used: {reason}")
    rms = np.array([frame.samples[0].std() for frame in sound])
    return [
        f for f, level in zip(sound, rms, strict=True) if level > _STOPPED_RATIO * np.median(rms)
    ]


@dataclass
class _Studied:
    baselines: dict[str, list[Baseline]] = field(default_factory=dict)
    shots: dict[tuple[str, ...], Shot] = field(default_factory=dict)


@dataclass
class Enrolment:
    """Hands a machine's examples to its points and matchers, studying each only once."""

    points: Mapping[str, Point]
    textbook: Textbook
    matchers: Mapping[tuple[str, ...], Matcher]
    front_end: FrontEnd
    stated: Duty
    finder: SpeedFinder
    frame_s: float
    policy: Policy
    _studied: dict[Example, _Studied] = field(default_factory=dict)

    def teach(self, examples: Sequence[Example]) -> list[tuple[str, str]]:
        """Returns notices, each with its point. Nothing changes if an example is refused."""
        notices: list[tuple[str, str]] = []
        self._studied = {e: self._studied.get(e) or self._study(e, notices) for e in examples}
        every = self._studied.values()
        for name, point in self.points.items():
            point.learner.taught = [b for studied in every for b in studied.baselines.get(name, [])]
        for names, matcher in self.matchers.items():
            matcher.teach([studied.shots[names] for studied in every if names in studied.shots])
        return notices

    def measure_again(self, point: Point, samples: Sequence[Example], lines: bool) -> None:
        """From a point's kept frames: what its baselines lack, and their `lines` if the speed has
        been set anew."""
        learned = point.learner.learned
        partial = [baseline for baseline in learned if baseline.is_partial]
        for baseline in learned if lines else ():
            baseline.forget_lines()
        for sample in [e for e in samples if point.name in e.signals]:
            # The speed that was saved with a frame came from the old settings.
            duty = replace(self.stated, load=sample.load) if self.stated.rpm else self._duty(sample)
            for _, now in self._measure(point, [sample.signals[point.name]], duty):
                if own := self._baseline_of(replace(now, rpm=None), learned):
                    if own in partial:
                        own.learn_floor(now.observed)
                    if lines:
                        own.learn_lines(now.observed)
                    elif own in partial:
                        own.learn_spectra(now.observed)

    def _duty(self, example: Example) -> Duty:
        return replace(Duty(example.rpm) if example.rpm else self.stated, load=example.load)

    def _measure(
        self, point: Point, frames: Sequence[Signal], duty: Duty
    ) -> Iterator[tuple[list[Frame], Measurement]]:
        """The first channel's frames in groups, each with its measurement."""
        if frames[0].duration_s < LEAST_OBSERVED_S:
            return
        every = [Frame(frame.samples[0], frame.rate_hz) for frame in frames]
        if followed := follow_recording(every, duty, self.finder, self.policy):
            for i, (frame, speed) in enumerate(followed):
                latest = followed[max(i + 1 - POOLED_FRAMES, 0) : i + 1]
                pool = Pool([f for f, _ in latest], [s.shaft_hz for _, s in latest])
                now = Measurement(pool.observe(speed), speed.rpm, point.load_band(duty), True)
                yield [frame], now
            return
        for group in np.array_split(np.arange(len(frames)), -(-len(frames) // POOLED_FRAMES)):
            pool = Pool(pooled := [every[i] for i in group])
            observed = pool.observe(self.finder.find((pool.spectrum, pool.envelopes), duty))
            yield pooled, Measurement(observed, duty.rpm, point.load_band(duty))

    def _baseline_of(self, now: Measurement, baselines: Sequence[Baseline]) -> Baseline | None:
        for baseline in baselines:
            if is_in_state(
                baseline, now, speed_gap(baseline.typical, now, self.policy), self.policy
            ):
                return baseline
        return None

    def _study(self, example: Example, notices: list[tuple[str, str]]) -> _Studied:
        studied = _Studied()
        signals = {name: s for name, s in example.signals.items() if name in self.points}
        least_s = LEAST_OBSERVED_S if self.front_end.evidence else self.front_end.window_s
        for name, signal in signals.items():
            if signal.duration_s < least_s:
                raise JudderError(
                    f"an example of {example.label!r} lasts {signal.duration_s:.2f} s; "
                    f"this model needs {least_s:.2f} s or more"
                )
            if example.label == HEALTHY:
                studied.baselines[name] = baselines = self._baselines(example, name)
                if not example.false_alarm:
                    notices += [(name, text) for text in self._doubts(name, example, baselines)]
        for names in self.matchers:
            present = [signals[name] for name in names if name in signals]
            if len(present) == len(names) and not example.false_alarm:
                studied.shots[names] = self._shot(example, present, names[0])
            elif present and example.label != HEALTHY:
                raise JudderError(
                    f"an example of {example.label!r} has one channel, and this model takes two"
                )
        return studied

    def _baselines(self, example: Example, name: str) -> list[Baseline]:
        """One for each operating state in a healthy example."""
        frames = usable_frames(example.label, example.signals[name], self.frame_s)
        baselines: list[Baseline] = []
        for pooled, now in self._measure(self.points[name], frames, self._duty(example)):
            if (own := self._baseline_of(now, baselines)) is None:
                own = Baseline(now.load_band, Phase.FROZEN, false_alarm=example.false_alarm)
                baselines.append(own)
            for frame in pooled:
                own.learn(now, frame.bands_db)
                own.span_s += now.observed.frame_s
        for baseline in baselines:
            baseline.set_ceiling(self.policy)
        return baselines

    def _doubts(self, name: str, example: Example, baselines: Sequence[Baseline]) -> Iterator[str]:
        """A person's word stands, but they should know what it covers."""
        if baselines:
            first = cut_signal(example.signals[name], self.frame_s)[0]
            frame = Frame(first.samples[0], first.rate_hz)
            yield from zone_doubts(
                self.points[name].levels(frame, self._duty(example), example.scaled)
            )
        for baseline in baselines:
            naming = self.textbook.name_alone(name, baseline.typical.observed, example.scaled)
            for line in filter(None, (named.line for named in naming.faults)):
                yield f"a healthy example looks faulty: {wording.line(line)}"

    def _shot(self, example: Example, signals: list[Signal], name: str) -> Shot:
        length = min(signal.samples.shape[1] for signal in signals)
        together = Signal(np.vstack([s.samples[:, :length] for s in signals]), signals[0].rate_hz)
        frames = _after_onset(usable_frames(example.label, together, self.frame_s))
        shot = Shot(example.label, frames, example.rpm)
        if self.front_end.evidence:
            # At a guessed speed, one race's lines can pass for the other's.
            for _, now in self._measure(
                self.points[name], frames[:POOLED_FRAMES], Duty(example.rpm)
            ):
                shot.tones = now.observed.tones
                shot.textbook = self.textbook.name_alone(name, now.observed).fault
        return shot


def _after_onset(frames: list[Signal]) -> list[Signal]:
    """An alarm's first frame may hold the fault for only a part of its length."""
    first, *rest = (float(frame.samples.std(axis=1).max()) for frame in frames)
    return frames[1:] if rest and first < 0.85 * min(rest) else frames
