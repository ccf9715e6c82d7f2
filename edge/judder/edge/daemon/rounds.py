"""One round of analysis: what the sources have delivered goes to every machine that listens."""

from collections import deque

from judder.edge.daemon.backlog import Arrival
from judder.edge.daemon.inbox import Inbox
from judder.edge.daemon.loading import LoadedSite
from judder.edge.daemon.monitor import Monitor
from judder.edge.daemon.workers.sharing import Workers


def analyse(
    site: LoadedSite, taken: dict[str, list[Arrival]], inbox: Inbox, workers: Workers
) -> None:
    """The workers start first. Between its own machines, the daemon takes what they have done."""
    monitors = [m for m in site.monitors.values() if not m.sources.isdisjoint(taken)]
    # A machine that is close to an alarm does not wait behind the others.
    monitors.sort(key=lambda monitor: -monitor.tracker.gathering)
    work = {m: (_arrivals(m, taken), inbox.controller(m.name, m.config)) for m in monitors}
    own = deque(monitor for monitor in monitors if not monitor.pipeline.remote)
    away = [monitor for monitor in monitors if monitor.pipeline.remote]
    for monitor in away:
        monitor.send_ahead(*work[monitor])
    while own or away:
        workers.collect()
        done = [monitor for monitor in away if monitor.pipeline.answered]
        for monitor in done:
            away.remove(monitor)
        for monitor in done or [own.popleft() if own else away.pop(0)]:
            monitor.analyse(*work[monitor])
    workers.blocks.clear()


def _arrivals(monitor: Monitor, taken: dict[str, list[Arrival]]) -> list[tuple[str, Arrival]]:
    pairs = [(source, arrival) for source in monitor.sources for arrival in taken.get(source, ())]
    return sorted(pairs, key=lambda pair: pair[1].at_s)
