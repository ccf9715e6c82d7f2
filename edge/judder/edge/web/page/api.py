"""The JSON API. docs/api.md describes it."""

from pydantic import JsonValue, TypeAdapter, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from judder.core.errors import JudderError
from judder.edge.actions import perform
from judder.edge.store.spectra import KINDS, Kind
from judder.edge.web.page.lookup import Lookup
from judder.edge.web.plots.figures import compare, most_telling, spectra, waveform, with_units
from judder.edge.web.report.alarm import course
from judder.edge.web.responses import data, period_of
from judder.edge.web.views.alarm import read_alarm
from judder.edge.web.views.machine import read_machine
from judder.edge.web.views.site import read_site

_OBJECT = TypeAdapter(dict[str, JsonValue])


class Api:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._store = lookup, lookup.store
        point = "/api/machines/{name}/points/{point}"
        self.routes = [
            Route("/api/site", self._site),
            Route("/api/machines/{name}", self._machine),
            Route("/api/machines/{name}", self._act, methods=["POST"]),
            Route(f"{point}/spectra", self._spectra),
            Route(f"{point}/waveform", self._waveform),
            Route(f"{point}/trends", self._trends),
            Route(f"{point}/waterfall", self._waterfall),
            Route("/api/alarms/{alarm_id}", self._alarm),
            Route("/api/alarms/{alarm_id}/plots", self._evidence),
            Route("/api/alarms/{alarm_id}/trends", self._course),
        ]

    def _site(self, _: Request) -> Response:
        return data(read_site(self._store, self._lookup.config.machines))

    def _machine(self, request: Request) -> Response:
        return data(read_machine(self._store, *self._lookup.machine(request)))

    async def _act(self, request: Request) -> Response:
        name, _ = self._lookup.machine(request)
        try:
            command = _OBJECT.validate_json(await request.body())
        except ValidationError:
            raise JudderError('send a JSON object, such as {"command": "acknowledge"}') from None
        done = await run_in_threadpool(perform, self._store, name, command, "the API")
        return JSONResponse({"text": done})

    def _spectra(self, request: Request) -> Response:
        study = self._lookup.study(point := self._lookup.point(request))
        if study is None or not study.now.has_spectra:
            return data([])
        plots = spectra(compare(study, "latest"))
        first = most_telling(point.open_fault, plots)  # a single frame's would flicker
        return data(with_units(study, sorted(plots, key=lambda plot: plot.key != first)))

    def _waveform(self, request: Request) -> Response:
        study = self._lookup.study(self._lookup.point(request))
        return data(with_units(study, [waveform(study, "latest")]) if study else [])

    def _trends(self, request: Request) -> Response:
        period = period_of(request)
        return data(self._lookup.point(request).trends(period.from_ms, period.to_ms))

    def _waterfall(self, request: Request) -> Response:
        period, kind = period_of(request), spectrum_kind(request)
        return data(self._lookup.point(request).waterfall(kind, period.from_ms, period.to_ms))

    def _alarm(self, request: Request) -> Response:
        return data(read_alarm(self._store, self._lookup.record(request)))

    def _evidence(self, request: Request) -> Response:
        evidence = self._lookup.grounds(self._lookup.record(request)).evidence
        return data(evidence.plots if evidence else [])

    def _course(self, request: Request) -> Response:
        record = self._lookup.record(request)
        return data(course(self._store, self._lookup.config.machines.get(record.machine), record))


def spectrum_kind(request: Request, usual: Kind = "velocity") -> Kind:
    if (kind := request.query_params.get("kind", usual)) not in KINDS:
        raise HTTPException(404, f"no such kind; use {' or '.join(KINDS)}")
    return kind
