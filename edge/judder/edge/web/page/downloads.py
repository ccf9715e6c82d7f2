"""What can be taken away: reports, tables and waveforms."""

import tempfile
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response
from starlette.routing import Route

from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav
from judder.edge.web.page.lookup import Lookup
from judder.edge.web.report.alarm import alarm_report
from judder.edge.web.report.periods import machine_report, site_report
from judder.edge.web.report.tables import alarm_rows, trend_rows
from judder.edge.web.report.waveforms import alarm_baseline
from judder.edge.web.responses import period_of, saved_as, table
from judder.edge.web.views.period import alarms_in
from judder.edge.web.views.point import joined


class Downloads:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._store, self._config = lookup, lookup.store, lookup.config
        self.routes = [
            Route("/alarms/{alarm_id}/report", self._alarm_report),
            Route("/alarms/{alarm_id}/waveforms/{number:int}", self._capture),
            Route("/alarms/{alarm_id}/waveforms/baseline", self._baseline),
            Route("/machines/{name}/points/{point}/waveform.wav", self._latest),
        ]
        for scope in ("", "/machines/{name}"):
            self.routes += [
                Route(f"{scope}/report", self._period_report),
                Route(f"{scope}/alarms.csv", self._alarms),
                Route(f"{scope}/trends.csv", self._trends),
            ]

    def _machine(self, request: Request) -> str | None:
        return self._lookup.machine(request)[0] if request.path_params else None

    def _alarm_report(self, request: Request) -> Response:
        record = self._lookup.record(request)
        html = alarm_report(self._store, self._config, record)
        return HTMLResponse(html, headers=saved_as(f"judder-{record.alarm_id}.html"))

    def _period_report(self, request: Request) -> Response:
        name, period = self._machine(request), period_of(request)
        if name:
            html = machine_report(self._store, self._config, name, period)
        else:
            html = site_report(self._store, self._config, period)
        return HTMLResponse(html, headers=saved_as(f"judder-{name or self._config.site}.html"))

    def _alarms(self, request: Request) -> Response:
        name = self._machine(request)
        jobs = alarms_in(self._store, period_of(request), name)
        return table(alarm_rows(jobs), f"{name or self._config.site}-alarms.csv")

    def _trends(self, request: Request) -> Response:
        name = self._machine(request)
        machines = {name: self._config.machines[name]} if name else self._config.machines
        rows = trend_rows(self._store, machines, period_of(request))
        return table(rows, f"{name or self._config.site}-trends.csv")

    def _capture(self, request: Request) -> Response:
        record, number = self._lookup.record(request), request.path_params["number"]
        captures = self._store.captures.of(record.machine, record.alarm_id)
        kept = [capture for capture in captures if capture.path.exists()]
        if not 1 <= number <= len(kept):
            raise HTTPException(404, "no such waveform is kept")
        capture = kept[number - 1]
        return FileResponse(capture.path, filename=f"{record.alarm_id}-{number}-{capture.role}.wav")

    def _baseline(self, request: Request) -> Response:
        record = self._lookup.record(request)
        healthy = alarm_baseline(self._store, record, self._config.machines.get(record.machine))
        if healthy is None:
            raise HTTPException(404, "no healthy waveform of this point is kept")
        return _wav(healthy.signal, f"{record.alarm_id}-baseline.wav", healthy.scaled)

    def _latest(self, request: Request) -> Response:
        point = self._lookup.point(request)
        if (live := self._lookup.live.get((point.machine, point.name))) is None:
            raise HTTPException(404, "it has not run since judder started")
        return _wav(
            joined(live), f"{point.machine}-{point.name}-{live.ts // 1000}.wav", live.reading.scaled
        )


def _wav(signal: Signal, name: str, scaled: bool) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write_wav(path := Path(folder) / "signal.wav", signal, scaled)
        return Response(path.read_bytes(), headers=saved_as(name), media_type="audio/wav")
