"""The page's addresses.

With `?live`, a page leaves out its plots: that is what an open browser asks for every few seconds.
"""

import threading
import time
from collections import Counter, defaultdict
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from judder.core.errors import JudderError
from judder.core.machine.faults import DIAGNOSES, UNKNOWN
from judder.edge.actions import perform
from judder.edge.config.site import SiteConfig
from judder.edge.messages import now_ms
from judder.edge.store import Store, StoreError
from judder.edge.store.journal import AlarmRecord
from judder.edge.store.trends import DAY_S
from judder.edge.web.page.machines import most_urgent_first, read_machines
from judder.edge.web.report.alarm import alarm_report, dossier
from judder.edge.web.report.html import REPORT, Templates
from judder.edge.web.report.plot import Plot
from judder.edge.web.report.trends import sparkline, trend_plots

TEMPLATES = Templates(REPORT, "judder.edge.web.page")
MAX_FORM_BYTES = 16_384
SPANS_S = {
    "6 hours": DAY_S // 4,
    "week": 7 * DAY_S,
    "90 days": 90 * DAY_S,
    "year": 365 * DAY_S,
    "10 years": 3650 * DAY_S,
}
_USUAL_SPAN = "90 days"
_SPARK_S, _SPARK_STEPS = 30 * DAY_S, 100
_SPARK_KEPT_S = 30.0  # an open browser must not take the analysis's time


class Routes:
    def __init__(self, config: SiteConfig, store: Store) -> None:
        self._config, self._store = config, store
        self._sparks: tuple[float, dict[str, Plot]] = (0.0, {})
        self._studying = threading.Lock()  # one set of spectra in memory at a time
        self.app = Starlette(
            routes=[
                Route("/", self._overview),
                Route("/machines/{name}", self._machine),
                Route("/machines/{name}", self._act, methods=["POST"]),
                Route("/alarms/{alarm_id}", self._alarm),
                Route("/alarms/{alarm_id}/report", self._report),
                Route("/alarms/{alarm_id}/waveforms/{number:int}", self._waveform),
            ],
            exception_handlers={JudderError: _refused},
            max_body_size=MAX_FORM_BYTES,
        )

    def _overview(self, request: Request) -> Response:
        machines = read_machines(self._store, self._config.machines)
        waiting = self._store.alarms.needing_attention()
        return self._render(
            "overview.html",
            machines=machines,
            counts=Counter(machine.state.condition for machine in machines),
            alarms=most_urgent_first(r for r in waiting if r.machine in self._config.machines),
            sparks=self._sparklines(),
            notices=self._store.notices.recent(limit=12),
        )

    def _machine(self, request: Request) -> Response:
        store, name = self._store, self._machine_name(request)
        config, span = self._config.machines[name], request.query_params.get("span", _USUAL_SPAN)
        if span not in SPANS_S:
            raise HTTPException(404, f"no such span; use {' or '.join(SPANS_S)}")
        waiting, recent = store.alarms.needing_attention(name), store.alarms.recent(name)
        trends, to_ms = {}, now_ms()
        if "live" not in request.query_params:
            found = store.trends.read(to_ms - 1000 * SPANS_S[span], to_ms, name)
            for point in config.points:
                if trend := found.get((name, point)):
                    own = [r for r in recent if (r.alarm.point, r.alarm.kind) == (point, "machine")]
                    trends[point] = trend, trend_plots(trend, to_ms, config.limits.zones_mm_s, own)
        return self._render(
            "machine.html",
            machine=read_machines(store, [name])[0],
            alarms=most_urgent_first(waiting) + [r for r in recent if r not in waiting],
            trends=trends,
            span=span,
            spans=SPANS_S,
            lessons=store.lessons.of(name)[::-1],
            generation=store.lessons.generation(name),
            labels=self._labels(name),
            notices=store.notices.recent(name, 20),
        )

    def _alarm(self, request: Request) -> Response:
        record = self._record(request)
        values = {
            "record": record,
            "events": self._store.outbox.of_alarm(record.alarm_id),
            "configured": record.machine in self._config.machines,
            "labels": self._labels(record.machine),
        }
        if "live" in request.query_params:
            return self._render("alarm.html", dossier=None, **values)
        with self._studying:
            found = dossier(self._store, self._config, record)
            return self._render("alarm.html", dossier=found, **values)

    def _report(self, request: Request) -> Response:
        record = self._record(request)
        with self._studying:
            html = alarm_report(self._store, self._config, record)
        saved_as = f'attachment; filename="judder-{record.alarm_id}.html"'
        return HTMLResponse(html, headers={"Content-Disposition": saved_as})

    def _waveform(self, request: Request) -> Response:
        record, number = self._record(request), request.path_params["number"]
        captures = self._store.captures.of(record.machine, record.alarm_id)
        kept = [capture for capture in captures if capture.path.exists()]
        if not 1 <= number <= len(kept):
            raise HTTPException(404, "no such waveform is kept")
        capture = kept[number - 1]
        return FileResponse(capture.path, filename=f"{record.alarm_id}-{number}-{capture.role}.wav")

    async def _act(self, request: Request) -> Response:
        """The form's fields are those of a `Command`; an empty one takes its default."""
        name = self._machine_name(request)
        fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
        done = await run_in_threadpool(perform, self._store, name, fields, "the page")
        return PlainTextResponse(done)

    def _machine_name(self, request: Request) -> str:
        if (name := str(request.path_params["name"])) not in self._config.machines:
            raise HTTPException(404, "no such machine is in the config")
        return name

    def _record(self, request: Request) -> AlarmRecord:
        if record := self._store.alarms.find(request.path_params["alarm_id"]):
            return record
        raise HTTPException(404, "no such alarm is kept")

    def _labels(self, machine: str) -> list[str]:
        """To choose from, so that one fault does not get two spellings."""
        own = [one.label for one in self._store.lessons.of(machine) if one.state != "undone"]
        return [label for label in dict.fromkeys([*own, *DIAGNOSES]) if label not in ("", UNKNOWN)]

    def _sparklines(self) -> dict[str, Plot]:
        if time.monotonic() >= self._sparks[0]:
            to_ms, points = now_ms(), defaultdict(list)
            trends = self._store.trends.read(to_ms - 1000 * _SPARK_S, to_ms, None, _SPARK_STEPS)
            for (machine, _), trend in trends.items():
                points[machine].append(trend)
            sparks = {machine: sparkline(found, to_ms) for machine, found in points.items()}
            self._sparks = time.monotonic() + _SPARK_KEPT_S, sparks
        return self._sparks[1]

    def _render(self, template: str, **values: object) -> Response:
        return HTMLResponse(TEMPLATES.render(template, site=self._config.site, **values))


def _refused(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503 if isinstance(error, StoreError) else 400)
