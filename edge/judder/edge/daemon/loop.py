"""The daemon's main loop. Only the analysis of blocks ever leaves its thread."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from judder.core.errors import JudderError
from judder.edge.config.load import load_config
from judder.edge.config.site import SiteConfig
from judder.edge.daemon import rounds, systemd
from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.backlog import Arrival
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.heartbeat import Heartbeat
from judder.edge.daemon.housekeeping import Every, Housekeeping
from judder.edge.daemon.inbox import Inbox
from judder.edge.daemon.loading import LoadedSite, Loader
from judder.edge.daemon.losses import Losses
from judder.edge.daemon.monitor import Monitor
from judder.edge.daemon.outputs import Outputs
from judder.edge.daemon.workers.sharing import Workers
from judder.edge.messages import REFRESH_S
from judder.edge.outputs.base import Services
from judder.edge.store import Store
from judder.edge.store.machines import unconfigured

TICK_S = 0.5
DRAIN_S = 45.0  # half of what systemd allows for a stop
SWITCH_PATIENCE_S = 2.0
STOP_PATIENCE_S = 3.0
END_PATIENCE_S = 10.0  # a replay waits longer for an output that is away, if events are pending

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        path: Path,
        config: SiteConfig,
        store: Store,
        write: Callable[[str], None] | None = None,
    ) -> None:
        """The caller holds the `daemon_lock`. `write` gets each message as a line of JSON."""
        self.stopping = False
        self.reloading = False
        """Set either from any thread, or from a signal handler."""
        self._path, self._store = path, store
        self._wake = threading.Event()
        self._disk = disk = Disk(store.db)
        self._outputs = Outputs(store.outbox, disk, config.prefix, write)
        self._announcer = Announcer(store, disk, self._outputs)
        self._heartbeat = Heartbeat(store, self._announcer)
        self._page = ExitStack()
        self._inbox = Inbox(store, self._announcer)
        self._topics: set[str] = set()
        self._workers = Workers(self._report)
        self._loader = Loader(store, disk, self._announcer, self._workers, self._wake)
        try:
            self._site = self._loader.load(config, None)
        except BaseException:
            self._workers.close()
            raise
        self._housekeeping = Housekeeping(store, disk, self._announcer)
        self._reloader = ThreadPoolExecutor(1, "reload")
        self._next_site: Future[LoadedSite] | None = None
        self._revision = store.db.revision
        self._tick_due, self._heartbeat_due = Every(TICK_S), Every(REFRESH_S)
        self._losses = Losses(self._announcer)

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Until told to stop, or every source has ended. Raises JudderError if one ended badly."""
        ended = False
        try:
            self._adopt(self._site, None)
            systemd.notify("READY=1")
            while not (self.stopping or ended):
                if not any(intake.due for intake in self._site.intakes.values()):
                    self._wake.wait(self._tick_due.remaining_s)
                self._wake.clear()
                started_s = time.monotonic()
                self._analyse()
                ended = all(intake.finished for intake in self._site.intakes.values())
                if self._tick_due() or ended:
                    self._tick(started_s)
                    if until():
                        break
        finally:
            self._shut_down(ended)
        if ended:
            self._raise_failure()

    def _analyse(self) -> None:
        intakes = self._site.intakes
        taken = {name: intake.take() for name, intake in intakes.items() if not intake.empty}
        snapshots = {name: taken.pop(name) for name in list(taken) if intakes[name].snapshots}
        if taken:
            rounds.analyse(self._site, taken, self._inbox, self._workers)
        if snapshots:
            self._judge(snapshots)
        imminent = {
            s for m in self._site.monitors.values() if m.tracker.imminent for s in m.sources
        }
        for name, intake in intakes.items():
            intake.eager = name in imminent

    def _judge(self, snapshots: dict[str, list[Arrival]]) -> None:
        """A snapshot's receipt is stored together with all that it has changed, or not at all.

        What the disk refuses is tried again, with no new `snapshots`, before any other write.
        """
        site, keep = self._site, self._disk.keep
        for name, arrivals in snapshots.items():
            site.intakes[name].add_receipts(arrivals)
        unsettled = {name: intake for name, intake in site.intakes.items() if intake.unsettled}

        def work() -> None:
            rounds.analyse(site, snapshots, self._inbox, self._workers)
            if self._announcer.unstored:
                self._announcer.flush()
            for monitor in site.monitors.values():
                if not monitor.sources.isdisjoint(unsettled):
                    monitor.save()
            keep(partial(self._store.history.flush, discard=self._housekeeping.disk_low))
            for intake in unsettled.values():
                keep(intake.store_receipts)

        if unsettled and self._announcer.atomically(work):
            for intake in unsettled.values():
                intake.settled()
            for monitor in site.monitors.values():
                monitor.teaching.enrol()
        for name in snapshots:
            site.intakes[name].read_on()

    def _tick(self, started_s: float) -> None:
        """`started_s` is when the analysis last took blocks: its own slowness blinds no point."""
        self._judge({})
        self._reload()
        self._inbox.obey()
        site = self._site
        if (revision := self._store.db.revision) != self._revision:
            self._revision = revision
            self._announcer.flush()
            for monitor in site.monitors.values():
                self._sync(monitor)
        for monitor in site.monitors.values():
            monitor.watch(site.intakes, started_s)
        self._housekeeping.tick(site)
        if self._losses.report(site.intakes.values()) or self._heartbeat_due():
            self._publish_status()
        self._heartbeat.ticks += 1
        systemd.notify("WATCHDOG=1")

    def _sync(self, monitor: Monitor) -> None:
        try:
            monitor.sync()
        except JudderError as error:
            self._announcer.notice(str(error), trouble=True, machine=monitor.name)

    def _publish_status(self) -> None:
        self._heartbeat.details = {
            "model": self._site.models,
            "shed_s": self._losses.shed_s,
            "gaps": self._losses.gaps,
            "disk_low": self._housekeeping.disk_low,
        }
        status = self._heartbeat.status("online")
        self._announcer.publish(status)
        systemd.notify(f"STATUS={len(self._site.monitors)} machines, {status.outbox} events unsent")

    def _reload(self) -> None:
        if self._next_site is None and self.reloading:
            self.reloading = False
            self._next_site = self._reloader.submit(
                lambda: self._loader.load(load_config(self._path), self._site)
            )
        if self._next_site is None or not self._next_site.done():
            return
        loaded, self._next_site = self._next_site, None
        if error := loaded.exception():
            cause = error if isinstance(error, JudderError) else repr(error)
            self._announcer.notice(f"reload refused, and the old config runs on: {cause}", True)
            return
        self._adopt(loaded.result(), self._site)
        self._announcer.notice(f"reloaded {self._path}")

    def _adopt(self, site: LoadedSite, old: LoadedSite | None) -> None:
        if old:
            self._retire(old, site)
        self._site = site
        self._open_outputs(site)
        self._announcer.flush()
        self._heartbeat_due()
        self._publish_status()
        for text in unconfigured(self._store, site.monitors):
            self._announcer.notice(text, trouble=True)
        for name, monitor in site.monitors.items():
            monitor.begin(old.monitors.get(name) if old else None)
        for name, intake in site.intakes.items():
            if not old or old.intakes.get(name) is not intake:
                intake.start(replacing=old is not None and name in old.intakes)
        self._serve_page(site.config)
        self._inbox.await_values()

    def _open_outputs(self, site: LoadedSite) -> None:
        self._topics = self._inbox.configure(site.config)
        services = Services(
            self._store,
            report=self._report,
            ticks=lambda: self._heartbeat.ticks,
            last_will=lambda: self._heartbeat.status("lost"),
            topics=lambda: self._topics,
            receive=self._inbox.receive,
        )
        self._outputs.open(site.config, site.destinations, services)

    def _report(self, trouble: str) -> None:
        self._announcer.notice(trouble, trouble=True)

    def _serve_page(self, config: SiteConfig) -> None:
        self._page.close()
        if config.page:
            from judder.edge.web.page.server import serving  # a site with no page never loads it

            try:
                self._page.enter_context(serving(config, config.page, self._store.history.live))
            except JudderError as error:  # a port in use is no reason to leave machines unwatched
                self._announcer.notice(str(error), trouble=True)

    def _retire(self, old: LoadedSite, site: LoadedSite | None) -> None:
        """End what the next config does not carry on. What a sensor has delivered is analysed."""
        gone = [i for name, i in old.intakes.items() if not site or site.intakes.get(name) is not i]
        for intake in gone:
            intake.stop()
        for intake in gone:
            intake.join()
        deadline_s = time.monotonic() + DRAIN_S
        while left := [intake.name for intake in gone if intake.live and not intake.empty]:
            if time.monotonic() > deadline_s:
                self._announcer.notice(f"the last of {', '.join(left)} goes unanalysed", True)
                break
            self._analyse()
        self._judge({})
        reason = "judder has stopped watching"
        for name, monitor in old.monitors.items():
            if site is None or name not in site.monitors:
                monitor.close()
                monitor.sign_off(reason)
        if site:
            states = [monitor.status.state.unwatched(reason) for monitor in old.monitors.values()]
            farewell = [*states, self._heartbeat.status("stopped")]
            self._outputs.close(SWITCH_PATIENCE_S, farewell, keep=site.destinations)

    def _shut_down(self, ended: bool) -> None:
        systemd.notify("STOPPING=1")
        with closing(self._workers):
            self._retire(self._site, None)
        self._reloader.shutdown(wait=False)
        self._announcer.flush()
        self._housekeeping.tidy(self._site)
        self._page.close()
        self._announcer.publish(self._heartbeat.status("stopped"))
        awaited = ended and any(self._outputs.unsent().values())
        self._outputs.close(END_PATIENCE_S if awaited else STOP_PATIENCE_S)
        for name in (destination.name for destination in self._site.destinations):
            if count := self._store.outbox.cursor(name).count():
                log.warning(
                    "%d alarm events wait for %s until the next run", count, name.split()[0]
                )

    def _raise_failure(self) -> None:
        failures = [intake.failure for intake in self._site.intakes.values() if intake.fatal]
        failures += [m.last_error for m in self._site.monitors.values() if m.last_error]
        if self._announcer.unstored:
            failures.append(f"{self._store.folder} could not store every alarm; make room")
        if failures:
            raise JudderError(failures[0])
