"""One machine: its pipeline, its alarms, and what is kept and said about it."""

import logging
import time
from collections.abc import Iterable, Mapping

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.alarms.tracker import AlarmEvent, AlarmTracker, Event, Kind
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.readings import Controller, Reading
from judder.edge.config.site import SiteConfig, inputs
from judder.edge.daemon.announcer import REFRESH_S, Announcer
from judder.edge.daemon.curriculum import Curriculum
from judder.edge.daemon.display import Display
from judder.edge.daemon.hosted import Brief, Hosted
from judder.edge.daemon.intake import Arrival, Intake
from judder.edge.daemon.recorder import EvidenceRecorder
from judder.edge.instrument import Health, Status
from judder.edge.messages import StateMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.overview import MachineStatus

STALE_S = 8.0  # how overdue a frame may be
FIRST_FRAME_S = 16.0  # the longest there is, for a slow shaft
LOST_S = 3.0  # a USB device that resets is back within this

log = logging.getLogger(__name__)


class Monitor:
    """Building one is slow and changes nothing; `begin` puts it to work. One thread at a time."""

    def __init__(
        self, name: str, site: SiteConfig, model: Model, store: Store, announcer: Announcer
    ) -> None:
        self.name, self.config = name, site.machines[name]
        self.sources = {source for source, _ in inputs(self.config).values()}
        self.last_error = ""
        self._errors: dict[str, str] = {}  # by source, until it gives a frame again
        self.disk_low = False
        self.unsaved = True
        """The state has changed since the store last had it."""
        self._store, self._announcer = store, announcer
        self.tracker = AlarmTracker(self.config.alarm, [r.alarm for r in store.alarms.open(name)])
        self._display = Display(site.site, name, self.config.points)
        try:
            pipeline = Pipeline(
                self.config,
                model,
                full_scale_g={source: site.sources[source].full_scale_g for source in self.sources},
            )
            self.pipeline = Hosted(name, pipeline)
            paired = model.front_end.sensors > 1
            self.curriculum = Curriculum(name, self.config, self.pipeline, paired, store, announcer)
        except JudderError as error:
            raise JudderError(f"machines.{name}: {error}") from error
        self._evidence = EvidenceRecorder(self.config.alarm.raise_after, self.curriculum.save)
        self._due_at_s: dict[str, float] = {}
        self._frame_s: dict[str, float] = {}  # by source
        self._t_s: dict[str, float] = {}
        self._published: tuple[object, ...] = ()
        self._refresh_at_s = 0.0
        self._state = self._display.state(None, False)

    def begin(self, old: "Monitor | None") -> None:
        self._due_at_s = dict.fromkeys(self.config.points, time.monotonic() + FIRST_FRAME_S)
        if old is not None:
            old.close()
            same = old.config.alarm == self.config.alarm
            self.tracker = (
                old.tracker if same else AlarmTracker(self.config.alarm, old.tracker.open_alarms)
            )
            self._display.inherit(old._display)
            self._evidence.inherit(old._evidence)
            self._due_at_s |= old._due_at_s
            self._t_s = old._t_s
        self.curriculum.begin(old.curriculum if old else None)
        self._announce(self.tracker.keep_points(self.config.points, self._latest_s), now_ms())
        self.sync()

    def close(self) -> None:
        self._evidence.flush()
        self.curriculum.close()

    def sync(self) -> None:
        """People have acted, perhaps on this machine."""
        if self.curriculum.sync():
            self._announce(self.tracker.start_afresh(self._latest_s, "relearning"), now_ms())
            self.curriculum.save_baselines()
            for point in self.config.points:
                self._display.blind(point, Health(reason="no verdict yet"))
        self._publish_state(due=True)

    def analyse(self, arrivals: Iterable[tuple[str, Arrival]], controller: Controller) -> None:
        def brief() -> Brief:
            sound = all(alarm.kind != Kind.INSTRUMENT for alarm in self.tracker.open_alarms)
            return Brief(controller, self.tracker.machine_alarm_open, may_doze=sound)

        for source, arrival in arrivals:
            try:
                for frame in self.pipeline.feed(source, arrival.block, brief):
                    if frame:
                        self._take(source, frame, arrival.ts(frame[0].t_s))
                    self._await_next(source)
            except Exception as error:  # one machine's trouble must stop no other
                log.debug("analysis failed", exc_info=True)
                cause = error if isinstance(error, JudderError) else f"analysis failed: {error!r}"
                self.last_error = self._errors[source] = f"machines.{self.name}: {cause}"

    def watch(self, intakes: Mapping[str, Intake], now_s: float) -> None:
        """Notice the points that have gone quiet, and keep the state fresh."""
        for name, point in self.config.points.items():
            health, lasting = self._silence(name, intakes[point.source], now_s)
            if health:
                self._display.blind(name, health)
                if lasting:
                    events = self.tracker.blind(name, self._t_s.get(name, 0.0), health)
                    self._announce(events, now_ms())
        self._publish_state(due=now_s >= self._refresh_at_s)

    def sign_off(self, reason: str) -> None:
        self._publish(self._current_state().unwatched(reason))

    @property
    def status(self) -> MachineStatus:
        return MachineStatus(state=self._state, points=self._display.telemetry)

    @property
    def _latest_s(self) -> float:
        return max(self._t_s.values(), default=0.0)

    def _take(self, source: str, frame: list[Reading], ts: int) -> None:
        self._errors.pop(source, None)
        self._frame_s[source] = frame[0].signal.duration_s
        self._evidence.see(source, frame)
        self._announce(self.tracker.observe(frame), ts)
        for reading in frame:
            self._t_s[reading.point] = reading.t_s
            self._announcer.publish(self._display.show(reading, ts))
            self._store.history.add(self.name, reading, ts)
        self._publish_state()
        self.curriculum.see(source, frame)

    def _await_next(self, source: str) -> None:
        points = (name for name, point in self.config.points.items() if point.source == source)
        self._due_at_s |= dict.fromkeys(points, time.monotonic() + self._frame_s[source])

    def _announce(self, events: list[AlarmEvent], ts: int) -> None:
        for event in events:
            self._announcer.alarm(self.name, event, ts)
        for event in events:
            point = self.config.points.get(event.alarm.point)
            if point and event.event != Event.CLEARED:
                self._evidence.keep(event.alarm, point.source)

    def _silence(self, point: str, intake: Intake, now_s: float) -> tuple[Health | None, bool]:
        """Why a point gives no readings, if it gives none, and whether that has lasted."""
        overdue_s = now_s - max(self._due_at_s[point], intake.expected_from_s)
        if error := self._errors.get(intake.name):
            return Health(Status.FAILURE, error), not intake.live or overdue_s > 0
        if (failure := intake.failure) and intake.empty:
            lasting = intake.fatal or now_s - intake.failed_at_s > LOST_S or overdue_s > STALE_S
            return Health(Status.FAILURE, failure), lasting
        if intake.finished:
            return Health(reason="the recording has ended"), False
        if not intake.live or overdue_s < STALE_S:
            return None, False
        if intake.concern:
            return Health(Status.OUT_OF_SPEC, intake.concern), True
        reason = f"sources.{intake.name}: gives no unbroken frame; check the link"
        return Health(Status.FAILURE, reason), overdue_s > 2 * STALE_S

    def _publish_state(self, due: bool = False) -> None:
        alarm = self.tracker.machine_alarm
        shown = alarm and (alarm.alarm_id, alarm.severity, alarm.diagnosis)
        signature = (self._display.signature(), shown, self.disk_low)
        if due or signature != self._published:
            self._published = signature
            self._publish(self._current_state())

    def _current_state(self) -> StateMessage:
        state = self._display.state(self.tracker.machine_alarm, self.disk_low)
        record = self._store.alarms.find(state.alarm_id) if state.alarm_id else None
        if record is None:
            return state
        shelved = record.shelved_until_ms > state.ts
        return state.model_copy(update={"acknowledged": record.acknowledged, "shelved": shelved})

    def _publish(self, state: StateMessage) -> None:
        self._state, self.unsaved = state, True
        self._refresh_at_s = time.monotonic() + REFRESH_S
        self._announcer.publish(state)
