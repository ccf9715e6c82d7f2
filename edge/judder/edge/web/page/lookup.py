"""From an address to what it names. What is costly is remembered, to spare the analysis."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request

from judder.core.errors import JudderError
from judder.edge.config.machine import MachineConfig
from judder.edge.config.site import SiteConfig
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.history import Live
from judder.edge.store.journal import AlarmRecord
from judder.edge.web.plots.study import Side, Study
from judder.edge.web.report.alarm import Grounds, grounds
from judder.edge.web.report.waveforms import healthy_captures, read_healthy, telling_capture
from judder.edge.web.views.point import Point

T = TypeVar("T")
_KEPT = 4  # as many pages as are usually open at once


class Recent(Generic[T]):
    """The last few results. One is made at a time, which bounds the memory that they take."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: dict[Hashable, T] = {}

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            self._kept[key] = self._kept.pop(key) if key in self._kept else make()
            if len(self._kept) > _KEPT:
                del self._kept[next(iter(self._kept))]
            return self._kept[key]


class Lookup:
    def __init__(
        self, config: SiteConfig, store: Store, live: Mapping[tuple[str, str], Live]
    ) -> None:
        self.config, self.store, self.live = config, store, live
        self._grounds = Recent[Grounds]()
        self._baselines = Recent[Side | None]()

    def machine(self, request: Request) -> tuple[str, MachineConfig]:
        if (name := str(request.path_params["name"])) not in self.config.machines:
            raise HTTPException(404, "no such machine is in the config")
        return name, self.config.machines[name]

    def point(self, request: Request, name: str | None = None) -> Point:
        machine, config = self.machine(request)
        if (name := name or request.path_params["point"]) not in config.points:
            raise HTTPException(404, f"no such point; use {' or '.join(config.points)}")
        return Point(self.store, machine, config, name)

    def record(self, request: Request) -> AlarmRecord:
        if record := self.store.alarms.find(request.path_params["alarm_id"]):
            return record
        raise HTTPException(404, "no such alarm is kept")

    def grounds(self, record: AlarmRecord) -> Grounds:
        machine = self.config.machines.get(record.machine)
        key = record.alarm_id, record.alarm.diagnosis, telling_capture(self.store, record)
        return self._grounds.get(key, lambda: grounds(self.store, machine, record))

    def study(self, point: Point) -> Study | None:
        """Of its latest frames, if it has run since the daemon started."""
        if (live := self.live.get((point.machine, point.name))) is None:
            return None
        kept = healthy_captures(self.store, point.machine, point.name, live.reading.rpm, now_ms())

        def baseline() -> Side | None:
            try:
                healthy = read_healthy(kept, point.name, point.config)
            except JudderError:  # a damaged file must not take the live spectra with it
                return None
            slowest = point.config.train().slowest
            return Side(healthy.signal, healthy.rpm, slowest) if healthy else None

        return point.study(live, self._baselines.get((point.machine, point.name, kept), baseline))
