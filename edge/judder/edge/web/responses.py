"""The kinds of answer that a site's page and a fleet's give."""

from collections.abc import Iterable
from urllib.parse import quote

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response, StreamingResponse

from judder.edge.web.plots.plot import Plot, as_json
from judder.edge.web.report.html import Templates
from judder.edge.web.report.tables import Row, as_csv
from judder.edge.web.views.period import Period


def period_of(request: Request, usual_days: float | None = None) -> Period:
    query = request.query_params
    return Period.of(query.get("days", usual_days), query.get("until"))


def page(templates: Templates, request: Request, name: str, **values: object) -> Response:
    """With `?live`, which an open browser asks for every few seconds, only its body."""
    return HTMLResponse(templates.render(name, bare="live" in request.query_params, **values))


def data(value: BaseModel | list[Plot]) -> Response:
    body = as_json(value) if isinstance(value, list) else value.model_dump_json()
    return Response(body, media_type="application/json")


def saved_as(name: str) -> dict[str, str]:
    spelled = f'filename="{name}"' if name.isascii() else f"filename*=UTF-8''{quote(name)}"
    return {"Content-Disposition": f"attachment; {spelled}"}


def table(rows: Iterable[Row], name: str) -> Response:
    return StreamingResponse(as_csv(rows), headers=saved_as(name), media_type="text/csv")
