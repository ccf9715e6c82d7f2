"""Hands a machine's examples to its points and matchers, studying each only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.features.observation import POOLED_FRAMES
from judder.core.machine.faults import HEALTHY
from judder.core.model.file import Model
from judder.edge.analysis.baseline import Baseline
from judder.edge.analysis.duty import Duty
from judder.edge.analysis.examples import LEAST_OBSERVED_S, observe_example, usable_frames
from judder.edge.analysis.matching import Lesson, Matcher
from judder.edge.analysis.point import Point
from judder.edge.analysis.readings import Example


@dataclass
class _Studied:
    baselines: dict[str, list[Baseline]] = field(default_factory=dict)
    lessons: dict[tuple[str, ...], Lesson] = field(default_factory=dict)


class Teacher:
    def __init__(
        self,
        points: Mapping[str, Point],
        matchers: Mapping[tuple[str, ...], Matcher],
        model: Model,
        stated: Duty,
        frame_s: float,
    ) -> None:
        self._points, self._matchers, self._front_end = points, matchers, model.front_end
        self._stated, self._frame_s = stated, frame_s
        self._studied: dict[Example, _Studied] = {}

    def teach(self, examples: Sequence[Example]) -> None:
        """Nothing changes if one of the examples is refused."""
        self._studied = {e: self._studied.get(e) or self._study(e) for e in examples}
        for name, point in self._points.items():
            point.states.taught, point.states.accepted = [], []
            for example, studied in self._studied.items():
                shelf = point.states.accepted if example.extends else point.states.taught
                shelf.extend(studied.baselines.get(name, []))
        for names, matcher in self._matchers.items():
            matcher.teach([s.lessons[names] for s in self._studied.values() if names in s.lessons])

    def reread_lines(self, point: Point, samples: Sequence[Example]) -> None:
        # The speed that was saved with a frame came from the old settings.
        stated = self._stated if self._stated.rpm else None
        point.reread_lines(
            [
                (e.signals[point.name], replace(stated, load=e.load) if stated else self._duty(e))
                for e in samples
                if point.name in e.signals
            ]
        )

    def _duty(self, example: Example) -> Duty:
        return replace(Duty(example.rpm) if example.rpm else self._stated, load=example.load)

    def _study(self, example: Example) -> _Studied:
        studied = _Studied()
        signals = {name: s for name, s in example.signals.items() if name in self._points}
        least_s = LEAST_OBSERVED_S if self._front_end.evidence else self._front_end.window_s
        for name, signal in signals.items():
            if signal.duration_s < least_s:
                raise JudderError(
                    f"an example of {example.label!r} lasts {signal.duration_s:.2f} s; "
                    f"this model needs {least_s:.2f} s or more"
                )
            if example.label == HEALTHY:
                frames = usable_frames(example.label, signal, self._frame_s)
                studied.baselines[name] = self._points[name].study_healthy(
                    frames, self._duty(example)
                )
        for names in self._matchers:
            present = [signals[name] for name in names if name in signals]
            if len(present) == len(names) and not example.extends:
                studied.lessons[names] = self._lesson(example, present, self._points[names[0]])
            elif present and example.label != HEALTHY:
                raise JudderError(
                    f"an example of {example.label!r} has one channel, and this model takes two"
                )
        return studied

    def _lesson(self, example: Example, signals: list[Signal], point: Point) -> Lesson:
        length = min(signal.samples.shape[1] for signal in signals)
        together = Signal(np.vstack([s.samples[:, :length] for s in signals]), signals[0].rate_hz)
        frames = usable_frames(example.label, together, self._frame_s)
        lesson = Lesson(example.label, frames, example.rpm)
        if self._front_end.evidence:
            # At a guessed speed, one race's lines can pass for the other's.
            duty = Duty(example.rpm)
            for _, now in observe_example(frames[:POOLED_FRAMES], duty, point.orders):
                lesson.tones, lesson.textbook = now.tones, point.textbook.name(now).label
        return lesson
