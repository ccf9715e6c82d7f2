"""Who may use the page. Every request passes here first."""

import base64
import hmac
import socket

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from judder.edge.config.network import PageConfig

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


class Guard:
    def __init__(self, app: ASGIApp, page: PageConfig, token: str | None, policy: str) -> None:
        self._app, self._token = app, token
        names = [*_LOOPBACK_NAMES, page.host, *page.names]
        if token:  # without one, whoever runs the network's DNS could aim these names at loopback
            names += [socket.gethostname(), f"{socket.gethostname()}.local"]
        self._names = {name.lower() for name in names}
        self._headers = {
            "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",  # under no-referrer, a form's Origin is null
            "Cache-Control": "no-store",  # a cached page would be green after the daemon has gone
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        await (self._refusal(scope) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        # A web page whose name is made to resolve to this computer arrives with its own name.
        if _without_port(headers.get("host", "")) not in {*self._names, scope["server"][0]}:
            text = "judder does not know this host name; use its address, or add to page.names"
            return PlainTextResponse(text, 403)
        if _is_cross_site(scope["method"], headers):
            return PlainTextResponse("judder refuses requests that other web sites make", 403)
        if self._token and not hmac.compare_digest(_offered(headers), self._token.encode()):
            challenge = {"WWW-Authenticate": 'Basic realm="judder", charset="UTF-8"'}
            text = "give any user name, and the page's token as the password"
            return PlainTextResponse(text, 401, challenge)
        return None


def _without_port(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return (name if port.isdigit() else host.lower()).removeprefix("[").removesuffix("]")


def _is_cross_site(method: str, headers: Headers) -> bool:
    """Browsers say where a request comes from. Following a link here is the one thing allowed."""
    origin = headers.get("origin")
    if origin is not None and origin.partition("://")[2].lower() != headers["host"].lower():
        return True
    followed_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
    return not (headers.get("sec-fetch-site", "none") in ("same-origin", "none") or followed_link)


def _offered(headers: Headers) -> bytes:
    """The password of Basic authentication, or a bearer token."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.encode("latin-1")
    try:
        return base64.b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
