"""Which process analyses which machine. That is settled from the config, once for each machine."""

import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from judder.edge.config.site import SiteConfig
from judder.edge.daemon.workers.blocks import SharedBlocks
from judder.edge.daemon.workers.process import Worker

ALONE_POINTS = 15  # a worker would cost a smaller site more memory than all its machines do
POINTS_PER_WORKER = 60  # about a fifth of a desktop's core at 12.8 kHz, and most of a small board's
# What the daemon itself does for every point during a round (reading, alarms, history, messages),
# in analyses of a point.
OWN_WORK = 0.09
SOUND_AFTER_S = 60.0  # a worker that dies younger would only die again


def process_count(config: SiteConfig) -> int:
    """The daemon's own is one."""
    points = sum(len(machine.points) for machine in config.machines.values())
    needed = 1 + math.ceil((points - ALONE_POINTS) / POINTS_PER_WORKER)
    return min(config.processes or min(needed, len(os.sched_getaffinity(0))), len(config.machines))


def share_out(points: Mapping[str, int], count: int, settled: Mapping[str, int]) -> dict[str, int]:
    """Each machine's process, of which 0 is the daemon's. Those that are `settled` stay."""
    places = {name: place for name, place in settled.items() if name in points}
    loads = [OWN_WORK * sum(points.values()) if place == 0 else 0.0 for place in range(count)]
    for name, place in places.items():
        if place < count:
            loads[place] += points[name]
    for name in sorted(points.keys() - places.keys(), key=lambda name: (-points[name], name)):
        places[name] = place = loads.index(min(loads))
        loads[place] += points[name]
    return places


class Share:
    """One process's part of the work. With no worker, the daemon does it."""

    def __init__(self, blocks: SharedBlocks, report: Callable[[str], None], own: bool) -> None:
        self.blocks, self._report = blocks, report
        self._lock = threading.Lock()
        self.worker: Worker | None = None
        try:
            self.worker = None if own else Worker([blocks.file])
        except OSError as error:
            report(f"a worker process cannot start ({error.strerror}); the daemon does its part")

    def replace(self, lost: object, again: bool = True) -> Worker | None:
        """Where the machines of a worker that has died go on."""
        with self._lock:
            if not (worker := self.worker) or worker is not lost:
                return worker
            worker.close()
            again &= time.monotonic() - worker.started_s >= SOUND_AFTER_S
            self.worker = None
            with suppress(OSError):
                self.worker = Worker([self.blocks.file]) if again else None
        heir = "a new one takes over" if self.worker else "the daemon takes over until a restart"
        self._report(f"a worker process has ended; {heir}, from the baselines last saved")
        return self.worker


class Workers:
    def __init__(self, report: Callable[[str], None]) -> None:
        self.blocks, self._report = SharedBlocks(), report
        self._shares = [Share(self.blocks, report, own=True)]
        self._places: dict[str, int] = {}

    def assign(self, config: SiteConfig) -> dict[str, Share]:
        """Starts the workers that the config's new machines need."""
        points = {name: len(machine.points) for name, machine in config.machines.items()}
        places = share_out(points, process_count(config), self._places)
        self._places |= places
        while len(self._shares) <= max(places.values()):
            self._shares.append(Share(self.blocks, self._report, own=False))
        return {name: self._shares[place] for name, place in places.items()}

    def collect(self) -> None:
        for share in self._shares:
            if worker := share.worker:
                worker.collect()

    def close(self) -> None:
        for share in self._shares:
            if worker := share.worker:
                worker.close()
        self.blocks.close()
