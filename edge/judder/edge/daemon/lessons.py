"""Keeps one machine's pipeline in step with its config's support set and its stored lessons."""

from collections import Counter

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.edge.analysis.readings import Example
from judder.edge.config.site import SiteConfig
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.workers.hosted import Hosted
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.captures import Frame, Role, baseline_owner
from judder.edge.store.lessons import Lesson
from judder.edge.teaching.capture import Capturing
from judder.edge.teaching.examples import (
    LabelledCapture,
    baseline_samples,
    captures_in_force,
    stated_scales,
    support_in_force,
)
from judder.edge.teaching.support import read_support, support_key


class Teaching:
    def __init__(
        self,
        machine: str,
        site: SiteConfig,
        pipeline: Hosted,
        paired: bool,
        store: Store,
        disk: Disk,
        announcer: Announcer,
    ) -> None:
        """Does the slow work, and changes nothing stored. `paired`: the model takes two points."""
        self._machine, self._config = machine, site.machines[machine]
        self._pipeline, self._paired = pipeline, paired
        self._store, self._disk, self._announcer = store, disk, announcer
        self._scales = stated_scales(self._config, site.sources)
        self._support = {support_key(example): example for example in read_support(self._config)}
        self._examples: dict[LabelledCapture, Example | None] = {}
        self._capturing: Capturing | None = None
        self.generation = store.lessons.generation(machine)
        """The relearn whose baselines the pipeline has."""
        self.unrestored = "it has not begun"
        """Why the pipeline lacks them. Meanwhile it must not judge, learn, or save over them."""
        self._teach()

    def begin(self, old: "Teaching | None") -> None:
        """Take up the stored baselines, or those of an earlier config, which has been closed."""
        self.generation = old.generation if old else self.generation
        self._restore(old._pipeline.dump() if old and not old.unrestored else self._stored())
        self._pipeline.rebuilt = lambda: self._restore(self._stored())
        self._disk.keep(self._register)

    def sync(self) -> bool:
        """Act on what people have asked since. Returns whether a new baseline starts."""
        generation = self._store.lessons.generation(self._machine)
        if generation != self.generation:
            self.save_baselines()
            self.generation = generation
            self._restore(self._stored())
            self._disk.keep(self._register)
        afresh = generation > 0 and self._stored() is None  # before a confirmation saves one
        for lesson in self._store.lessons.waiting(self._machine, "confirm"):
            self._pipeline.confirm()
            self.save_baselines()
            self._disk.keep(lambda: self._store.lessons.finish(lesson))  # noqa: B023
        self._record_next()
        self._teach()
        return afresh

    def see(self, source: str, frame: Frame) -> None:
        if samples := [reading for reading in frame if reading.baseline_sample]:
            self.save("baseline", baseline_owner(self.generation), [samples])
        news = dict.fromkeys((r.point, text) for r in frame for text in r.notices)
        if news or any(reading.first_baseline for reading in frame):
            self.save_baselines()
        for point, text in news:
            self._announcer.notice(f"{point}: {text}", machine=self._machine)
        if capturing := self._capturing:
            objected = capturing.objection
            capturing.see(source, frame)
            if (fault := capturing.objection) != objected:
                text = f"the healthy capture waits while {fault} shows; `judder capture` does not"
                self._announcer.notice(text, True, self._machine)
            self.enrol()

    def enrol(self) -> None:
        """Put a finished capture to use, but only once all of it has been committed."""
        if not (self._capturing and self._capturing.done) or self._disk.batching:
            return
        self._capturing = None  # so that what has been recorded is counted again, from the store
        if (stored := self._record_next()) and stored.done:
            self._finish(stored.lesson)

    def save(
        self, role: Role, owner: str, run: list[Frame], ts: int = 0, diagnosis: str = ""
    ) -> bool:
        add = self._store.captures.add
        return self._disk.keep(
            lambda: add(self._machine, role, owner, run, ts or now_ms(), diagnosis)
        )

    def save_baselines(self) -> None:
        if self.unrestored:
            return
        dumped, baselines = self._pipeline.dump(), self._store.baselines
        self._disk.keep(lambda: baselines.save(self._machine, self.generation, dumped))

    def close(self) -> None:
        self.save_baselines()
        if self._capturing:
            self._capturing.flush()

    def _stored(self) -> bytes | None:
        return self._store.baselines.load(self._machine, self.generation)

    def _restore(self, dumped: bytes | None) -> None:
        def samples() -> list[Example]:
            kept = baseline_samples(self._store, self._machine, list(self._config.points))
            return [example for one in kept if (example := self._read(one))]

        try:
            self._pipeline.restore(dumped, samples)
            self.unrestored = ""
        except Exception as error:  # one machine's damaged record must stop no other
            cause = error if isinstance(error, JudderError) else f"{error!r}; relearn"
            self.unrestored = f"its baselines cannot be restored: {cause}"

    def _register(self) -> None:
        """Make a lesson, once, of each `capture:` and each healthy `support:` file."""
        lessons = self._store.lessons
        known = {lesson.key: lesson for lesson in lessons.of(self._machine) if lesson.key}
        wanted, seen = set(), Counter[str]()
        for entry in self._config.capture:
            seen[entry.label] += 1
            # What is healthy is recorded again after a relearn.
            generation = self.generation if entry.label == HEALTHY else ""
            wanted.add(key := f"{entry.label}/{seen[entry.label]}/{generation}")
            if key not in known:
                lessons.add(self._machine, "capture", "waiting", key=key, **entry.model_dump())
        for key, lesson in known.items():
            if lesson.state == "waiting" and key not in wanted:
                lessons.withdraw(lesson)
        for key in {key for key, e in self._support.items() if e.label == HEALTHY} - known.keys():
            lessons.add(self._machine, "support", "active", label=HEALTHY, key=key)

    def _record_next(self) -> Capturing | None:
        lesson = next(iter(self._store.lessons.waiting(self._machine, "capture")), None)
        if lesson is None:
            self._capturing = None
        elif self._capturing is None or self._capturing.lesson.id != lesson.id:
            sources = {name: point.source for name, point in self._config.points.items()}
            saved = self._store.captures.of(self._machine, lesson.owner)
            self._capturing = Capturing(lesson, sources, saved, self.save)
        return self._capturing

    def _finish(self, lesson: Lesson) -> None:
        if not self._disk.keep(lambda: self._store.lessons.finish(lesson)):
            return
        self._teach()
        text = f"captured and enrolled {lesson.seconds:g} s as {lesson.label} (lesson {lesson.id})"
        if (following := self._record_next()) and following.lesson.label != lesson.label:
            following.awaiting_break = True
            text += f"; {following.lesson.label} is next, after a stop or a change"
        self._announcer.notice(text, machine=self._machine)

    def _teach(self) -> None:
        """Each example stays the same object, which the pipeline studies only once."""
        store, points = self._store, list(self._config.points)
        self._examples = {
            one: self._examples[one] if one in self._examples else self._read(one)
            for one in captures_in_force(store, self._machine, points, self._paired)
        }
        support = support_in_force(store, self._machine, self._support)
        try:
            self._pipeline.teach([*support, *filter(None, self._examples.values())])
        except JudderError:
            self._teach_one_by_one(support)

    def _teach_one_by_one(self, accepted: list[Example]) -> None:
        """A file in the config can be corrected. A capture cannot, and must not stop the daemon."""
        self._pipeline.teach(accepted)
        for one, example in self._examples.items():
            try:
                if example:
                    self._pipeline.teach([*accepted, example])
                    accepted = [*accepted, example]
            except JudderError as error:
                self._examples[one] = None
                self._left_out(error)

    def _read(self, taught: LabelledCapture) -> Example | None:
        try:
            return taught.read(self._scales)
        except JudderError as error:
            self._left_out(error)
            return None

    def _left_out(self, error: JudderError) -> None:
        self._announcer.notice(f"a capture is left out: {error}", True, self._machine)
