"""The fleet's page and its API. It can change nothing: acting on an alarm is done at its site."""

import threading

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from judder.edge.broker.endpoint import Endpoint
from judder.edge.config.fleet import FleetConfig
from judder.edge.store.database import Database
from judder.edge.store.folder import daemon_lock
from judder.edge.web.fleet.hearing import hear
from judder.edge.web.fleet.log import AlarmLog
from judder.edge.web.fleet.sites import Fleet, SiteSummary
from judder.edge.web.listener import listening
from judder.edge.web.report.html import REPORT, Templates, report_templates
from judder.edge.web.report.tables import alarm_rows
from judder.edge.web.responses import data, page, period_of, saved_as, table
from judder.edge.web.views.site import Site

TEMPLATES = Templates(REPORT, "judder.edge.web.page", "judder.edge.web.fleet")
JOBS_SHOWN = 100


def run_fleet(config: FleetConfig, stop: threading.Event) -> None:
    endpoint = Endpoint(config.mqtt)
    with daemon_lock(config.state_dir):
        db = Database(config.state_dir)
        try:
            fleet = Fleet(config, AlarmLog(db))
            with listening(_Routes(fleet).routes, config.page, TEMPLATES.policy):
                hear(endpoint, fleet, stop)
        finally:
            db.close()


class _Routes:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.routes = [
            Route("/", self._overview),
            Route("/sites/{name}", self._site_page),
            Route("/report", self._report),
            Route("/alarms.csv", self._alarms),
            Route("/api/fleet", lambda _: data(fleet.view())),
            Route("/api/sites/{name}", lambda request: data(self._site(request)[1])),
        ]

    def _overview(self, request: Request) -> Response:
        most = None if "all" in request.query_params else JOBS_SHOWN
        return self._render(request, "fleet.html", view=self._fleet.view(), most=most)

    def _site_page(self, request: Request) -> Response:
        summary, view = self._site(request)
        return self._render(request, "fleet_site.html", summary=summary, view=view)

    def _report(self, request: Request) -> Response:
        period, alarms = period_of(request), self._fleet.alarms
        html = report_templates().render(
            "fleet_report.html",
            view=self._fleet.view(),
            period=period,
            alarms=alarms.within(period),
            since_ms=alarms.since_ms,
        )
        return HTMLResponse(html, headers=saved_as("judder-fleet.html"))

    def _alarms(self, request: Request) -> Response:
        return table(alarm_rows(self._fleet.alarms.within(period_of(request))), "fleet-alarms.csv")

    def _site(self, request: Request) -> tuple[SiteSummary, Site]:
        if found := self._fleet.site(request.path_params["name"]):
            return found
        raise HTTPException(404, "no such site has been heard of")

    def _render(self, request: Request, template: str, **values: object) -> Response:
        link = self._fleet.link
        return page(
            TEMPLATES, request, template, site="fleet", link=lambda job: link(job.site), **values
        )
