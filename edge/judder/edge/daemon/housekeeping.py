"""Keeping the state folder current and within its quota, and an eye on the disk and the clock."""

import time
from collections.abc import Collection
from functools import partial

from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.disk import Disk
from judder.edge.daemon.loading import LoadedSite
from judder.edge.daemon.monitor import Monitor
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.database import RESERVE_BYTES

CHORES_S = 10.0
BASELINES_S = 300.0  # the most learning that a power cut can cost; more often wears the disk
THINNING_S = 3600.0
CLOCK_JUMP_S = 5.0  # NTP slews smaller errors
KEPT_ALARMS = 5000
_MB = 1e6


class Every:
    """True at once, and then once a period."""

    def __init__(self, period_s: float) -> None:
        self._period_s, self._due_s = period_s, 0.0

    @property
    def remaining_s(self) -> float:
        return max(0.0, self._due_s - time.monotonic())

    def __call__(self) -> bool:
        if (now_s := time.monotonic()) < self._due_s:
            return False
        self._due_s = now_s + self._period_s
        return True


class Housekeeping:
    def __init__(self, store: Store, disk: Disk, announcer: Announcer) -> None:
        self._store, self._disk, self._announcer = store, disk, announcer
        self._chores, self._baselines = Every(CHORES_S), Every(BASELINES_S)
        self._thinning, self._shelves = Every(THINNING_S), Every(1.0)
        self._clock_offset_s = _clock_offset_s()
        self._over_quota = False
        self._damage: set[str] = set()
        self.disk_low = False
        disk.keep(store.captures.sweep)
        disk.keep(store.db.reserve)

    def tick(self, site: LoadedSite) -> None:
        keep, config, monitors = self._disk.keep, site.config.storage, site.monitors.values()
        if self._shelves():
            keep(self._store.db.recover)
            self._watch_clock()
            keep(self._expire_shelves)
            if self._announcer.unstored:
                self._announcer.flush()
        if self._chores() or (self._disk.trouble and not self.disk_low):
            self.tidy(site)
        else:
            self._save_states([monitor for monitor in monitors if monitor.unsaved])
        if self._baselines():
            for monitor in monitors:
                monitor.teaching.save_baselines()
        if self._thinning():
            keep(lambda: self._store.history.thin(config.trend_days, config.quota_mb * _MB))
            keep(lambda: self._store.alarms.thin(KEPT_ALARMS))

    def tidy(self, site: LoadedSite) -> None:
        keep, config, monitors = self._disk.keep, site.config.storage, site.monitors.values()
        for text in sorted(self._store.db.damage - self._damage):
            self._damage.add(text)
            self._announcer.notice(text, trouble=True)
        keep(lambda: self._enforce_quota(config.quota_mb * _MB))
        keep(lambda: self._check_space(config.min_free_mb * _MB))
        self._save_states(monitors)
        for intake in site.intakes.values():
            if intake.rate_hz:
                keep(partial(self._store.clocks.save, intake.config, intake.rate_hz))
        # Trends would use up the free pages that are held for alarms.
        keep(lambda: self._store.history.flush(discard=bool(self._disk.trouble)))
        trouble, was_low = self._disk.trouble, self.disk_low
        self.disk_low = bool(trouble)
        if self.disk_low != was_low:
            text = f"{trouble}; trends pause, alarms go on" if trouble else "the disk is well again"
            self._announcer.notice(text, trouble=self.disk_low)
        self._disk.trouble = ""
        for monitor in monitors:
            monitor.disk_low = self.disk_low

    def _expire_shelves(self) -> None:
        if self._store.alarms.expire_shelves(now_ms()):
            self._store.db.revise()

    def _save_states(self, monitors: Collection[Monitor]) -> None:
        if monitors:
            self._disk.keep(lambda: self._store.states.save(m.status for m in monitors))
        for monitor in monitors:
            monitor.unsaved = False

    def _check_space(self, min_free_bytes: float) -> None:
        with self._store.db.reporting():
            free = self._store.free_bytes()
        if free < min_free_bytes:
            self._disk.trouble = (
                f"only {free / _MB:.0f} MB are free for {self._store.folder}; make room"
            )
        elif self._store.db.spare_bytes() < RESERVE_BYTES / 2:
            self._store.db.reserve()

    def _enforce_quota(self, quota_bytes: float) -> None:
        excess = self._store.used_bytes() - quota_bytes
        for kept in (self._store.captures, self._store.history.spectra):
            excess -= kept.make_room(excess) if excess > 0 else 0
        over = excess > 0
        if over and not self._over_quota:
            self._announcer.notice(
                "the state folder is over storage.quota_mb with nothing left that may be dropped; "
                "raise the quota",
                trouble=True,
            )
        self._over_quota = over

    def _watch_clock(self) -> None:
        offset_s = _clock_offset_s()
        jump_s, self._clock_offset_s = offset_s - self._clock_offset_s, offset_s
        if abs(jump_s) > CLOCK_JUMP_S:
            self._announcer.notice(
                f"the clock jumped by {jump_s:+.0f} s, and so does `ts`; `seq` keeps the order",
                trouble=True,
            )
            self._disk.keep(self._store.db.revise)  # states are sent again, valid from now


def _clock_offset_s() -> float:
    return now_ms() / 1000 - time.monotonic()
