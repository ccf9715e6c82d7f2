"""The page's server, on a thread of its own, with its own connection to the store."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from judder.core.errors import JudderError
from judder.edge.config.network import PageConfig
from judder.edge.config.site import SiteConfig
from judder.edge.store import Store
from judder.edge.web.page.guard import Guard
from judder.edge.web.page.routes import TEMPLATES, Routes

MAX_CONNECTIONS = 200
_STOP_PATIENCE_S = 2

log = logging.getLogger(__name__)


@contextmanager
def serving(config: SiteConfig, page: PageConfig) -> Iterator[None]:
    """The port takes connections by the time this is entered."""
    token = page.read_token()
    with _listen(page) as listener, Store(config.state_dir, config.site) as store:
        app = Guard(Routes(config, store).app, page, token, TEMPLATES.policy)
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
        host = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(page.host)
        host = host or (f"[{page.host}]" if ":" in page.host else page.host)
        log.info("the page is at http://%s:%d/", host, page.port)
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(2 * _STOP_PATIENCE_S)


def _listen(page: PageConfig) -> socket.socket:
    family = socket.AF_INET6 if ":" in page.host else socket.AF_INET
    try:
        return socket.create_server((page.host, page.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise JudderError(
            f"page: cannot listen on {page.host} port {page.port}: {cause}; "
            "give page.port a free port, and page.host an address of this computer"
        ) from None
