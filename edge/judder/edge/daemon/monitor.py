"""One machine: its pipeline, its alarms, and what is kept and said about it."""

import logging
import math
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

from judder.core.errors import JudderError
from judder.core.machine.faults import OVERHEATING
from judder.core.model.file import Model
from judder.edge.alarms.alarm import Alarm, AlarmEvent, Event, Kind
from judder.edge.alarms.tracker import AlarmTracker
from judder.edge.analysis.readings import Condition, Context, Controller, Reading
from judder.edge.analysis.temperature import Thermometers
from judder.edge.config.site import SiteConfig, inputs
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.backlog import Arrival
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.display import Display
from judder.edge.daemon.intake import Intake
from judder.edge.daemon.lessons import Teaching
from judder.edge.daemon.silence import SilenceWatch
from judder.edge.daemon.workers.hosted import Hosted, Recipe
from judder.edge.daemon.workers.sharing import Share
from judder.edge.instrument import Health, Status
from judder.edge.messages import REFRESH_S, OpenAlarmMessage, StateMessage, now_ms
from judder.edge.store import Store
from judder.edge.store.overview import MachineStatus
from judder.edge.teaching.waveforms import AlarmRecorder

VOTES_S = 10.0  # the most votes, and the most of an alarm's evidence, that a kill can cost
_NEWS_DB = 2.0  # of an alarm's size: worth a state before the next refresh
_BELIEVED_AGE_MS = 365 * 86_400_000  # a file that seems older is from a clock that nobody has set

log = logging.getLogger(__name__)


class Monitor:
    """Building one is slow and changes nothing; `begin` puts it to work. One thread at a time."""

    def __init__(
        self,
        name: str,
        site: SiteConfig,
        model: Model,
        share: Share,
        store: Store,
        disk: Disk,
        announcer: Announcer,
    ) -> None:
        self.name, self.config = name, site.machines[name]
        self.sources = {source for source, _ in inputs(self.config).values()}
        self.last_error = ""
        self.disk_low = False
        self.unsaved = True
        """The state has changed since the store last had it."""
        self._store, self._disk, self._announcer = store, disk, announcer
        try:
            sources = {source: site.sources[source] for source in self.sources}
            self.pipeline = Hosted(Recipe(self.config, sources, site.model_of(name)), model, share)
            paired = model.front_end.sensors > 1
            self.teaching = Teaching(name, site, self.pipeline, paired, store, disk, announcer)
        except JudderError as error:
            raise JudderError(f"machines.{name}: {error}") from error
        self.tracker = AlarmTracker(self.config.alarm)
        self._display = Display(site.site, name)
        self._display.keep_points(self.config.points)
        self._recorder = AlarmRecorder()
        self._thermometers = Thermometers(self.config.points)
        self._votes_due_s, self._votes_saved = 0.0, True
        self._watches: dict[str, SilenceWatch] = {}  # by source
        self._t_s: dict[str, float] = {}
        self._recorded_ms: dict[str, int] = {}
        """By source, when its latest frame was recorded, even if that was before a restart."""
        self._published: tuple[object, ...] = ()
        self._refresh_at_s = 0.0
        self._state = self._display.state(None, False)

    def begin(self, old: "Monitor | None") -> None:
        """Take over from the store, or from the monitor of an earlier config."""
        self._watches = {source: SilenceWatch() for source in self.sources}
        if old is None:
            votes, recorded_ms = self._store.votes.load(self.name)
            self._recorded_ms = dict.fromkeys(self.sources, recorded_ms)
            alarms = [record.alarm for record in self._store.alarms.open(self.name)]
            self.tracker = AlarmTracker(self.config.alarm, alarms, votes)
            self._recall_instruments(alarms)
        else:
            old.close()
            self.tracker, self.tracker.config = old.tracker, self.config.alarm
            self._display, self._recorder, self._t_s = old._display, old._recorder, old._t_s
            self._recorded_ms = old._recorded_ms
            self._display.keep_points(self.config.points)
            self._watches |= {name: watch.resumed() for name, watch in old._watches.items()}
            self.pipeline.resume(old.pipeline)
        self.teaching.begin(old.teaching if old else None)
        self._announce(self.tracker.keep_points(self.config.points, self._latest_s), now_ms())
        self.sync()

    def save(self) -> None:
        """What it has learned, and its votes."""
        self.teaching.save_baselines()
        self._votes_saved = False  # the last transaction that held them may have been undone
        self._save_votes()

    def close(self) -> None:
        self._recorder.flush(self.teaching.save)
        self.teaching.close()
        self._save_votes()

    def sync(self) -> None:
        """Act on any label, relearn or other command that has been stored since."""
        afresh, generation = self.teaching.sync(), self.teaching.generation
        for record in self._store.alarms.cleared_by_relearns(self.name, after=generation):
            self._disk.keep(partial(self._store.alarms.save, replace(record, relearn=0)))
            again = self.tracker.raise_again(record.alarm, self._latest_s, "the relearn was undone")
            self._announce(again, now_ms())
        if afresh:
            self._announce(self.tracker.start_afresh(self._latest_s, generation), now_ms())
            self.teaching.save_baselines()
            self._votes_saved = False
            self._save_votes()
            for point in self.config.points:
                self._display.blind(point, Health(reason="no verdict yet"))
        self._publish_state(due=True)

    def send_ahead(self, arrivals: Iterable[tuple[str, Arrival]], controller: Controller) -> None:
        """Let its worker start on what `analyse` will be given next."""
        for source, arrival in () if self.teaching.unrestored else arrivals:
            self.pipeline.send_ahead(source, arrival.block, self._context(controller))

    def analyse(self, arrivals: Iterable[tuple[str, Arrival]], controller: Controller) -> None:
        context = partial(self._context, controller)
        for source, arrival in arrivals:
            try:
                if self.teaching.unrestored:
                    raise JudderError(self.teaching.unrestored)
                self._thermometers.hear(source, arrival.block, controller)
                for frame in self.pipeline.feed(source, arrival.block, context):
                    if frame:
                        self._take(source, frame, arrival)
                    self._watches[source].hear(frame)
            except Exception as error:  # one machine's trouble must stop no other
                log.debug("analysis failed", exc_info=True)
                cause = error if isinstance(error, JudderError) else f"analysis failed: {error!r}"
                self.last_error = self._watches[source].error = f"machines.{self.name}: {cause}"

    def watch(self, intakes: Mapping[str, Intake], now_s: float) -> None:
        """Notice the points that have gone quiet, and keep the state fresh."""
        for name, point in self.config.points.items():
            if silence := self._watches[point.source].silence(intakes[point.source], now_s):
                self._display.blind(name, silence.health)
                if silence.lasting:
                    events = self.tracker.blind(name, self._t_s.get(name, 0.0), silence.health)
                    self._announce(events, now_ms())
        self._publish_state(due=now_s >= self._refresh_at_s)
        if now_s >= self._votes_due_s:
            self._save_votes()

    def sign_off(self, reason: str) -> None:
        self._publish(self._current_state().unwatched(reason))

    @property
    def status(self) -> MachineStatus:
        return MachineStatus(state=self._state, points=self._display.telemetry)

    @property
    def _latest_s(self) -> float:
        return max(self._t_s.values(), default=0.0)

    def _recall_instruments(self, alarms: Iterable[Alarm]) -> None:
        """A restart mends no sensor, and its next snapshot may be a day away."""
        for alarm in alarms:
            if alarm.kind == Kind.INSTRUMENT and alarm.point in self.config.points:
                status = Status.FAILURE if alarm.severity == Condition.ALARM else Status.OUT_OF_SPEC
                self._display.blind(alarm.point, Health(status, alarm.evidence))

    def _context(self, controller: Controller) -> Context:
        sound = all(alarm.kind != Kind.INSTRUMENT for alarm in self.tracker.open_alarms)
        return Context(controller, self.tracker.changed, may_idle=sound)

    def _take(self, source: str, frame: list[Reading], arrival: Arrival) -> None:
        block, t_s = arrival.block, frame[0].t_s
        # A frame that no new sample completes was left over when its source broke off.
        broke_off = block.gap or not block.samples.size
        ts, current = arrival.ts(t_s), not broke_off or t_s > block.start_s + 1 / block.rate_hz
        recorded_ms = block.receipt.made_ns // 1_000_000 if block.receipt else ts
        self._keep_time(source, frame, recorded_ms)
        ts = recorded_ms if 0 < ts - recorded_ms < _BELIEVED_AGE_MS else ts
        self._recorder.see(source, frame, self.teaching.save)
        self._votes_saved &= self.tracker.idle
        vibration, frame = frame, self._thermometers.added_to(frame)
        self._announce(self.tracker.observe(frame), ts)
        self._votes_saved &= self.tracker.idle
        for reading in frame:
            self._t_s[reading.point] = reading.t_s
            self._announcer.publish(self._display.show(reading, ts, current))
            self._store.history.add(self.name, reading, ts)
        self._publish_state()
        self.teaching.see(source, vibration)

    def _keep_time(self, source: str, frame: list[Reading], recorded_ms: int) -> None:
        """A new stream's time starts from 0, so the alarms are told what lay before it.

        That is not how long judder was away: snapshots that have waited bring their own gaps.
        """
        before_ms = self._recorded_ms.get(source, self._last_recorded_ms)
        new = [r.point for r in frame if r.t_s < self._t_s.get(r.point, math.inf)]
        self.tracker.pass_time(new, max(recorded_ms - before_ms, 0) / 1000)
        # A straggler does not set the clock back, and a wrong date ahead does not hold it there.
        if not recorded_ms < before_ms <= now_ms():
            self._recorded_ms[source] = recorded_ms

    @property
    def _last_recorded_ms(self) -> int:
        return max(self._recorded_ms.values(), default=0)

    def _announce(self, events: list[AlarmEvent], ts: int) -> None:
        """The waveforms follow the events, but are dated first, for a label that comes at once."""
        recorded_ms = now_ms()
        for event in events:
            self._announcer.alarm(self.name, event, ts)
        for event in events:
            point = self.config.points.get(event.alarm.point)
            if point and event.event != Event.CLEARED and event.alarm.diagnosis != OVERHEATING:
                count, save = self.config.alarm.raise_after, self.teaching.save
                new = event.event == Event.RAISED
                self._recorder.keep(event.alarm, point.source, new, count, recorded_ms, save)

    def _save_votes(self) -> None:
        def save() -> None:
            with self._store.db.transaction():
                self._store.votes.save(self.name, self.tracker.dump(), self._last_recorded_ms)
                self._store.alarms.refresh(self.tracker.open_alarms)

        self._votes_due_s = time.monotonic() + VOTES_S
        self._votes_saved = self._votes_saved or self._disk.keep(save)

    def _publish_state(self, due: bool = False) -> None:
        shown = [
            (a.alarm_id, a.priority, a.diagnosis, a.finding and a.finding.size_db // _NEWS_DB)
            for a in self.tracker.machine_alarms
        ]
        # A forecast ages with the signal, which in a replay outruns the refreshes.
        counting = any(alarm.forecast.urgent_in_h >= 0 for alarm in self.tracker.machine_alarms)
        age = self._latest_s // REFRESH_S if counting else None
        signature = (self._display.signature(), shown, age, self.disk_low)
        if due or signature != self._published:
            self._published = signature
            self._publish(self._current_state())

    def _ranked_alarms(self) -> list[tuple[Alarm, dict[str, bool]]]:
        """Worst first, with what people have done; of equals, one that still needs a person."""
        ranked = []
        for alarm in self.tracker.machine_alarms:
            record = self._store.alarms.find(alarm.alarm_id)
            shelved = record is not None and record.shelved_until_ms > now_ms()
            acknowledged = record is not None and record.acknowledged
            ranked.append((alarm, {"shelved": shelved, "acknowledged": acknowledged}))
        return sorted(ranked, key=lambda pair: (-pair[0].priority.rank, *pair[1].values()))

    def _current_state(self) -> StateMessage:
        if not (ranked := self._ranked_alarms()):
            return self._display.state(None, self.disk_low)
        alarm, handled = ranked[0]
        state = self._display.state(alarm, self.disk_low)
        return state.model_copy(update={**handled, "open_alarms": len(ranked)})

    def _publish(self, state: StateMessage) -> None:
        self._state, self.unsaved = state, True
        self._refresh_at_s = time.monotonic() + REFRESH_S
        shared = state.model_dump(include={"ts", "site", "machine"})
        for rank, (alarm, handled) in enumerate(self._ranked_alarms()[1:], 2):
            fields = shared | alarm.headline() | handled
            self._announcer.publish(OpenAlarmMessage(**fields, rank=rank))
        self._announcer.publish(state)
