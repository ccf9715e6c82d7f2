"""Recording one requested capture from steady running."""

from collections.abc import Iterable, Mapping

from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.edge.store.captures import Capture, Frame
from judder.edge.store.lessons import Lesson
from judder.edge.teaching.waveforms import Save, continues

_FRAMES_PER_FILE = 15  # bounds the memory held, and what a power cut can cost


class Capturing:
    def __init__(
        self, lesson: Lesson, sources: Mapping[str, str], saved: Iterable[Capture], save: Save
    ) -> None:
        """`sources` is by point. `saved` is what an earlier run of the daemon recorded."""
        self.lesson = lesson
        self.awaiting_break = False
        """The running before this was taught under another label, so it cannot serve again."""
        self.objection = ""
        """The first fault that kept a frame out of a healthy capture that nobody attends."""
        self._save = save
        self._runs: dict[str, list[Frame]] = {source: [] for source in sources.values()}
        self._saved_s = dict.fromkeys(self._runs, 0.0)
        for capture in saved:
            if capture.points[0] in sources:
                self._saved_s[sources[capture.points[0]]] += capture.duration_s

    @property
    def done(self) -> bool:
        return all(self._enough(seconds) for seconds in self._saved_s.values())

    def see(self, source: str, frame: Frame) -> None:
        steady = [reading for reading in frame if reading.teachable and reading.steady]
        if self.lesson.key and self.lesson.label == HEALTHY:
            named = [f.diagnosis for r in frame for f in r.findings if f.diagnosis != UNKNOWN]
            if named:
                steady, self.objection = [], self.objection or named[0]
        self.awaiting_break &= bool(steady) and frame[0].contiguous
        run = self._runs[source]
        if run and not (steady and continues(run, steady)):
            self._flush(source)
        if self.awaiting_break or not steady or self._enough(self._saved_s[source]):
            return
        run.append(steady)
        if len(run) >= _FRAMES_PER_FILE or self._enough(self._saved_s[source] + _seconds(run)):
            self._flush(source)

    def flush(self) -> None:
        for source in self._runs:
            self._flush(source)

    def _enough(self, seconds: float) -> bool:
        return seconds >= 0.999 * self.lesson.seconds  # a frame is a whole number of samples

    def _flush(self, source: str) -> None:
        run = self._runs[source]
        if run and self._save("lesson", self.lesson.owner, run):
            self._saved_s[source] += _seconds(run)
        run.clear()


def _seconds(run: list[Frame]) -> float:
    return sum(frame[0].signal.duration_s for frame in run)
