"""Spreads the machines over more cores when one is not enough."""

import os
import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from judder.edge.daemon.announcer import Announcer
from judder.edge.daemon.monitor import Monitor
from judder.edge.daemon.plan import Plan
from judder.edge.daemon.worker import Worker

MAX_LOAD = 0.5  # of a core at real time; the rest is for catching up, and for a prompt alarm
JUDGED_OVER_S = 4.0  # of signal: two frames of every machine
UNEVEN = 1.25  # the busiest lane over the mean; less is not worth moving machines for
_LEAST_GAIN = 1e-4  # or rounding would move a lane's only machine to and fro
RETRY_S = 60.0

Lane = Worker | None


class Lanes:
    """The daemon's own thread is one lane, and each worker process is another."""

    def __init__(self, plan: Plan, announcer: Announcer) -> None:
        self._plan, self._announcer = plan, announcer
        self._most = min(len(os.sched_getaffinity(0)), len(plan.monitors))
        self._threads = ThreadPoolExecutor(max(self._most, 1), "lane")
        self._workers: list[Worker] = []
        self._starting: Worker | None = None
        self._cpu_s = dict.fromkeys(plan.monitors.values(), 0.0)
        self._loads = dict(self._cpu_s)
        self._signal_s = self._retry_at_s = 0.0

    def run(
        self, job: Callable[[Monitor], None], monitors: Sequence[Monitor], signal_s: float
    ) -> None:
        """Do the job for each, in this order within a lane. It analyses `signal_s` of signal."""

        def work(lane: Lane) -> None:
            for monitor in monitors:
                if (pipeline := monitor.pipeline).wanted is lane:
                    began_s = time.thread_time() + pipeline.worker_cpu_s
                    job(monitor)
                    self._cpu_s[monitor] += time.thread_time() + pipeline.worker_cpu_s - began_s

        others = [self._threads.submit(work, worker) for worker in self._workers if monitors]
        work(None)
        for other in others:
            other.result()
        self._signal_s += signal_s
        self._watch_workers()
        if self._signal_s >= JUDGED_OVER_S:
            self._loads = {monitor: s / self._signal_s for monitor, s in self._cpu_s.items()}
            self._cpu_s, self._signal_s = dict.fromkeys(self._cpu_s, 0.0), 0.0
            self._relieve()

    def close(self) -> None:
        """The pipelines that are still wanted must have come back."""
        for worker in filter(None, (*self._workers, self._starting)):
            worker.close()
        self._threads.shutdown()

    def _watch_workers(self) -> None:
        if (starting := self._starting) and (starting.ready or starting.lost):
            self._starting = None
            self._workers.append(starting)
            if not starting.lost:
                self._even_out()
                self._tell("one core was not enough")
        for worker in [worker for worker in self._workers if worker.lost]:
            self._workers.remove(worker)
            worker.close()
            for monitor in self._loads:
                if monitor.pipeline.wanted is worker:
                    monitor.pipeline.wanted = None
            self._tell("a worker process has ended", trouble=True)

    def _relieve(self) -> None:
        loads = self._by_lane().values()
        if max(loads) <= MAX_LOAD:
            return
        if max(loads) > UNEVEN * statistics.mean(loads) and self._even_out():
            return
        spare = not self._starting and len(loads) < self._most
        if spare and time.monotonic() >= self._retry_at_s and self._can_part():
            try:
                self._starting = Worker(self._plan.model, self._plan.config.model)
            except OSError as error:
                self._tell(f"a worker process cannot start ({error.strerror})", trouble=True)

    def _by_lane(self) -> dict[Lane, float]:
        loads: dict[Lane, float] = dict.fromkeys([None, *self._workers], 0.0)
        for monitor, load in self._loads.items():
            loads[monitor.pipeline.wanted] += load
        return loads

    def _can_part(self) -> bool:
        """Whether a lane that is too busy has a machine to give away."""
        counts = Counter(monitor.pipeline.wanted for monitor in self._loads)
        return any(load > MAX_LOAD and counts[lane] > 1 for lane, load in self._by_lane().items())

    def _even_out(self) -> bool:
        """Move machines, the costliest first, to the idlest lane. Returns whether any moved."""
        loads, moved = self._by_lane(), False
        for monitor, load in sorted(self._loads.items(), key=lambda pair: -pair[1]):
            own, idlest = monitor.pipeline.wanted, min(loads, key=loads.__getitem__)
            if loads[idlest] + load < loads[own] - _LEAST_GAIN:
                monitor.pipeline.wanted, moved = idlest, True
                loads[own] -= load
                loads[idlest] += load
        return moved

    def _tell(self, news: str, trouble: bool = False) -> None:
        if trouble:
            self._retry_at_s = time.monotonic() + RETRY_S
        self._announcer.notice(f"{news}; cores in use: {len(self._workers) + 1}", trouble)
