"""The three pages. Their words come from the API's views, and the browser fetches their plots."""

import time
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from judder.edge.actions import perform
from judder.edge.store.spectra import KINDS
from judder.edge.web.page.api import spectrum_kind
from judder.edge.web.page.lookup import Lookup, Recent
from judder.edge.web.plots.trends import sparkline
from judder.edge.web.report.html import REPORT, Templates
from judder.edge.web.responses import page
from judder.edge.web.views.alarm import read_alarm
from judder.edge.web.views.machine import labels, read_machine
from judder.edge.web.views.period import Period, trends_by_machine
from judder.edge.web.views.site import read_site

TEMPLATES = Templates(REPORT, "judder.edge.web.page")
SPANS_DAYS = {"6 hours": 0.25, "week": 7, "90 days": 90, "year": 365, "10 years": 3650}
_USUAL_SPAN = "90 days"
_SPARK_KEPT_S = 30  # an open browser must not take the analysis's time


class Pages:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self._store, self._config = lookup, lookup.store, lookup.config
        self._sparks = Recent[dict[str, list[str]]]()
        self.routes = [
            Route("/", self._overview),
            Route("/machines/{name}", self._machine),
            Route("/machines/{name}", self._act, methods=["POST"]),
            Route("/alarms/{alarm_id}", self._alarm),
        ]

    def _overview(self, request: Request) -> Response:
        view = read_site(self._store, self._config.machines)
        sparks = self._sparks.get(time.monotonic() // _SPARK_KEPT_S, self._sparklines)
        return self._render(request, "overview.html", view=view, sparks=sparks)

    def _machine(self, request: Request) -> Response:
        name, config = self._lookup.machine(request)
        if (span := request.query_params.get("span", _USUAL_SPAN)) not in SPANS_DAYS:
            raise HTTPException(404, f"no such span; use {' or '.join(SPANS_DAYS)}")
        view = read_machine(self._store, name, config)
        # It opens where the worst fault is heard, on the spectrum that shows it.
        worst = next((job for job in view.work if job.point in config.points), None)
        finding = self._store.alarms.get(worst.alarm_id).alarm.finding if worst else None
        impacts = finding and finding.line and finding.line.envelope_hz
        usual = worst.point if worst else next(iter(config.points))
        point = self._lookup.point(request, request.query_params.get("point") or usual).name
        kind = spectrum_kind(request, "envelope" if impacts else "velocity")
        return self._render(
            request,
            "machine.html",
            view=view,
            chosen={"point": point, "span": span, "kind": kind},
            choices={"point": config.points, "span": SPANS_DAYS, "kind": KINDS},
            live=self._lookup.live.get((name, point)),
            labels=labels(self._store, name),
        )

    def _alarm(self, request: Request) -> Response:
        record = self._lookup.record(request)
        return self._render(
            request,
            "alarm.html",
            view=read_alarm(self._store, record),
            grounds=self._lookup.grounds(record),
            configured=record.machine in self._config.machines,
            labels=labels(self._store, record.machine),
        )

    async def _act(self, request: Request) -> Response:
        """The form's fields are those of a `Command`; an empty one takes its default."""
        name, _ = self._lookup.machine(request)
        fields = dict(parse_qsl((await request.body()).decode(errors="replace")))
        done = await run_in_threadpool(perform, self._store, name, fields, "the page")
        return PlainTextResponse(done)

    def _sparklines(self) -> dict[str, list[str]]:
        return {
            machine: sparkline(list(trends.values()), "anomaly_score", least_top=2.0)
            for machine, trends in trends_by_machine(self._store, Period.of()).items()
        }

    def _render(self, request: Request, template: str, **values: object) -> Response:
        return page(TEMPLATES, request, template, site=self._config.site, **values)
