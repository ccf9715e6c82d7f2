"""Keeps one machine's pipeline in step with its config's support set and its stored lessons."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.edge.analysis.readings import Example
from judder.edge.config.machine import MachineConfig
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.capturing import Capturing
from judder.edge.daemon.hosted import Hosted
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.captures import Capture, Frame, Role, baseline_owner
from judder.edge.store.lessons import Lesson
from judder.edge.teaching.support import fingerprint, read_support


class Curriculum:
    def __init__(
        self,
        machine: str,
        config: MachineConfig,
        pipeline: Hosted,
        paired: bool,
        store: Store,
        announcer: Announcer,
    ) -> None:
        """Does the slow work, and changes nothing stored. `paired`: the model takes two points."""
        self._machine, self._config = machine, config
        self._pipeline, self._paired = pipeline, paired
        self._store, self._announcer = store, announcer
        self._support = [(fingerprint(example), example) for example in read_support(config)]
        self._examples: dict[tuple[int, Path], Example | None] = {}
        self._taught: list[Example] = []
        self._capturing: Capturing | None = None
        self._generation = store.lessons.generation(machine)
        self._dumped = store.baselines.load(machine, self._generation)
        self._restore(self._dumped)
        self._teach(store.lessons.of(machine))

    def begin(self, old: "Curriculum | None") -> None:
        """Take over from that of an earlier config, which has been closed."""
        if old is not None:
            self._generation, self._dumped = old._generation, old._dumped
            self._restore(old._pipeline.dump())
            self._pipeline.here.take_over(old._pipeline.here)
        self._announcer.keep(self._register)

    def sync(self) -> bool:
        """Act on what people have asked since. Returns whether a new baseline starts."""
        generation = self._store.lessons.generation(self._machine)
        if generation != self._generation:
            self.save_baselines()
            self._generation = generation
            self._dumped = self._store.baselines.load(self._machine, generation)
            self._pipeline.here.relearn()
            self._restore(self._dumped)
            self._announcer.keep(self._register)
        afresh = generation > 0 and self._dumped is None  # before a confirmation saves one
        lessons = self._store.lessons.of(self._machine)
        waiting = [lesson for lesson in lessons if lesson.state == "waiting"]
        for lesson in waiting:
            if lesson.origin == "confirm":
                self._pipeline.here.confirm()
                self.save_baselines()
                self._finish(lesson)
        self._record(next((one for one in waiting if one.origin == "capture"), None))
        self._teach(lessons)
        return afresh

    def see(self, source: str, frame: Frame) -> None:
        if samples := [reading for reading in frame if reading.baseline_sample]:
            self.save("baseline", baseline_owner(self._generation), [samples])
        if news := [(r.point, text) for r in frame for text in r.notices]:
            self.save_baselines()
            for point, text in news:
                self._announcer.notice(f"{point}: {text}", machine=self._machine)
        if self._capturing:
            objected = self._capturing.objection
            self._capturing.see(source, frame)
            if (fault := self._capturing.objection) != objected:
                text = f"the healthy capture waits while {fault} shows; `judder capture` does not"
                self._announcer.notice(text, True, self._machine)
            if self._capturing.done:
                self._enrol(self._capturing.lesson)

    def save(self, role: Role, owner: str, run: list[Frame]) -> bool:
        captures = self._store.captures
        return self._announcer.keep(lambda: captures.add(self._machine, role, owner, run, now_ms()))

    def save_baselines(self) -> None:
        self._dumped = dumped = self._pipeline.dump()
        baselines = self._store.baselines
        self._announcer.keep(lambda: baselines.save(self._machine, self._generation, dumped))

    def close(self) -> None:
        self.save_baselines()
        if self._capturing:
            self._capturing.flush()

    def _restore(self, dumped: bytes | None) -> None:
        def samples() -> list[Example]:
            saved = self._store.captures.of(self._machine, baseline_owner(self._generation))
            return [e for c in saved if (e := self._read(c, HEALTHY, self._config.points))]

        if dumped is not None:
            self._pipeline.here.restore(dumped, samples)

    def _register(self) -> None:
        """Make a lesson, once, of each `capture:` and each healthy `support:` file."""
        lessons = self._store.lessons
        known = {lesson.key: lesson for lesson in lessons.of(self._machine) if lesson.key}
        wanted, seen = set(), Counter[str]()
        for entry in self._config.capture:
            seen[entry.label] += 1
            # What is healthy is recorded again after a relearn.
            generation = self._generation if entry.label == HEALTHY else ""
            wanted.add(key := f"{entry.label}/{seen[entry.label]}/{generation}")
            if key not in known:
                lessons.add(self._machine, "capture", "waiting", key=key, **entry.model_dump())
        for key, lesson in known.items():
            if lesson.state == "waiting" and key not in wanted:
                lessons.withdraw(lesson)
        for key in {key for key, e in self._support if e.label == HEALTHY} - known.keys():
            lessons.add(self._machine, "support", "active", label=HEALTHY, key=key)

    def _record(self, lesson: Lesson | None) -> None:
        if lesson is None:
            self._capturing = None
        elif self._capturing is None or self._capturing.lesson.id != lesson.id:
            sources = {name: point.source for name, point in self._config.points.items()}
            saved = self._store.captures.of(self._machine, lesson.owner)
            self._capturing = Capturing(lesson, sources, saved, self.save)

    def _finish(self, lesson: Lesson) -> bool:
        return self._announcer.keep(lambda: self._store.lessons.finish(lesson))

    def _enrol(self, lesson: Lesson) -> None:
        if not self._finish(lesson):
            return
        lessons = self._store.lessons.of(self._machine)
        self._teach(lessons)
        text = f"captured and enrolled {lesson.seconds:g} s as {lesson.label} (lesson {lesson.id})"
        self._record(
            next((n for n in lessons if (n.origin, n.state) == ("capture", "waiting")), None)
        )
        if self._capturing and self._capturing.lesson.label != lesson.label:
            self._capturing.awaiting_break = True
            text += f"; {self._capturing.lesson.label} is next, after a stop or a change"
        self._announcer.notice(text, machine=self._machine)

    def _teach(self, lessons: list[Lesson]) -> None:
        retired = {one.key for one in lessons if not one.holds_in(self._generation)}
        support = [example for key, example in self._support if key not in retired]
        self._examples = dict(
            pair for one in lessons if one.holds_in(self._generation) for pair in self._of(one)
        )
        examples = support + [example for example in self._examples.values() if example]
        if examples == self._taught:
            return
        try:
            self._pipeline.here.teach(examples)
        except JudderError:
            examples = self._teach_one_by_one(support)
        self._taught = examples

    def _teach_one_by_one(self, support: list[Example]) -> list[Example]:
        """A file in the config can be corrected. A capture cannot, and must not stop the daemon."""
        self._pipeline.here.teach(accepted := support)
        for key, example in self._examples.items():
            try:
                if example:
                    self._pipeline.here.teach([*accepted, example])
                    accepted = [*accepted, example]
            except JudderError as error:
                self._examples[key] = None
                self._left_out(error)
        return accepted

    def _of(self, lesson: Lesson) -> Iterator[tuple[tuple[int, Path], Example | None]]:
        """A lesson's examples. Each stays the same object, which the pipeline embeds only once."""
        points = self._store.points_shown(lesson, self._config.points, self._paired)
        false_alarm = lesson.origin == "alarm" and lesson.label == HEALTHY
        for capture in self._store.captures.teaching(self._machine, lesson.owner):
            key = (lesson.id, capture.path)
            if key in self._examples:
                yield key, self._examples[key]
            else:
                yield key, self._read(capture, lesson.label, points, false_alarm)

    def _read(
        self, capture: Capture, label: str, points: Collection[str], extends: bool = False
    ) -> Example | None:
        try:
            return capture.example(label, points, extends)
        except JudderError as error:
            self._left_out(error)
            return None

    def _left_out(self, error: JudderError) -> None:
        self._announcer.notice(f"a capture is left out: {error}", True, self._machine)
