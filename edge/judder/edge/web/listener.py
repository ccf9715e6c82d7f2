"""The server of a site's page or a fleet's, on a thread of its own."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from judder.core.errors import JudderError
from judder.edge.config.network import PageConfig
from judder.edge.store import StoreError
from judder.edge.web.guard import Guard

MAX_CONNECTIONS = 200
MAX_FORM_BYTES = 16_384
_STOP_PATIENCE_S = 2

log = logging.getLogger(__name__)


@contextmanager
def listening(routes: list[Route], page: PageConfig, policy: str) -> Iterator[None]:
    """The port takes connections by the time this is entered."""
    token = page.read_token()
    routed = Starlette(
        routes=routes, exception_handlers={JudderError: _refused}, max_body_size=MAX_FORM_BYTES
    )
    with page.listen("page") as listener:
        app = Guard(routed, page, token, policy)
        server = uvicorn.Server(
            uvicorn.Config(
                app,
                loop="asyncio",
                ws="none",
                lifespan="off",
                log_config=None,
                log_level="error",  # a port scanner is not worth a line in the journal
                access_log=False,
                proxy_headers=False,
                server_header=False,
                limit_concurrency=MAX_CONNECTIONS,
                timeout_graceful_shutdown=_STOP_PATIENCE_S,
            )
        )
        thread = threading.Thread(target=server.run, args=([listener],), name="page", daemon=True)
        thread.start()
        log.info("the page is at %s", page.url)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(2 * _STOP_PATIENCE_S)


def _refused(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 503 if isinstance(error, StoreError) else 400)
