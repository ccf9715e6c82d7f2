"""Spreads the machines over more cores when one is not enough."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.monitor import Monitor
from judder.edge.daemon.plan import Plan
from judder.edge.daemon.worker import Worker

MAX_LOAD = 0.5  # of a core at real time; the rest is for catching up, and for a prompt alarm
JUDGED_OVER_S = 4.0  # of signal: two frames of every machine
RETRY_S = 60.0


class Lanes:
    """The daemon's own thread is one lane, and each worker process is another."""

    def __init__(self, plan: Plan, announcer: Announcer) -> None:
        self._plan, self._announcer = plan, announcer
        self._most = min(len(os.sched_getaffinity(0)), len(plan.monitors))
        self._threads = ThreadPoolExecutor(max(self._most, 1), "lane")
        self._workers: list[Worker] = []
        self._starting: Worker | None = None
        self._cpu_s = self._signal_s = self._retry_at_s = 0.0

    def run(
        self, job: Callable[[Monitor], None], monitors: Sequence[Monitor], signal_s: float
    ) -> None:
        """Do the job for each, in this order within a lane. It analyses `signal_s` of signal."""

        def lane(worker: Worker | None) -> None:
            for monitor in monitors:
                if monitor.pipeline.wanted is worker:
                    job(monitor)

        others = [self._threads.submit(lane, worker) for worker in self._workers if monitors]
        began_s = time.thread_time()
        lane(None)
        self._cpu_s += time.thread_time() - began_s
        self._signal_s += signal_s
        for other in others:
            other.result()
        self._balance()

    def close(self) -> None:
        """The pipelines that are still wanted must have come back."""
        for worker in filter(None, (*self._workers, self._starting)):
            worker.close()
        self._threads.shutdown()

    def _balance(self) -> None:
        if (starting := self._starting) and (starting.ready or starting.lost):
            self._starting = None
            self._deal([*self._workers, starting])
        elif any(worker.lost for worker in self._workers):
            self._deal(self._workers)
        elif self._signal_s >= JUDGED_OVER_S:
            spare = not starting and len(self._workers) + 1 < self._most
            busy = self._cpu_s > MAX_LOAD * self._signal_s
            if spare and busy and time.monotonic() >= self._retry_at_s:
                self._starting = Worker(self._plan.model, self._plan.config.model)
            self._cpu_s = self._signal_s = 0.0

    def _deal(self, workers: list[Worker]) -> None:
        """Each machine, the largest first, goes to the lane with the fewest points so far."""
        self._workers = [worker for worker in workers if not worker.lost]
        lost = [worker for worker in workers if worker.lost]
        for worker in lost:
            worker.close()
            self._retry_at_s = time.monotonic() + RETRY_S
        points: dict[Worker | None, int] = dict.fromkeys([*self._workers, None], 0)
        for monitor in sorted(self._plan.monitors.values(), key=lambda m: -len(m.config.points)):
            monitor.pipeline.wanted = lane = min(points, key=points.__getitem__)
            points[lane] += len(monitor.config.points)
        self._cpu_s = self._signal_s = 0.0
        cause = "a worker process has ended" if lost else "one core was not enough"
        self._announcer.notice(f"{cause}; cores in use: {len(points)}", trouble=bool(lost))
