"""A plant's page, with its daemon or without."""

import http.client
import json
import socket
import urllib.request
from contextlib import closing
from urllib.parse import urlencode

from judder.edge.config.load import load_config
from judder.edge.messages import now_ms
from judder.edge.web.page.server import serving
from tests.mosquitto import TIMEOUT_S, wait_for

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def await_port(port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening, "the page")


def address(plant, path="/"):
    """Once the page listens."""
    await_port(port := plant.config["page"]["port"])
    return f"http://127.0.0.1:{port}{path}"


def page_alone(plant, live=None):
    config = load_config(plant.path)
    return serving(config, config.page, {} if live is None else live)


def ask(plant, path, form=None, **headers):
    """(status, body, headers). A `form` that is text is sent as it is."""
    page = plant.config["page"]
    link = http.client.HTTPConnection(page.get("host", "127.0.0.1"), page["port"], TIMEOUT_S)
    with closing(link):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        body = urlencode(form) if isinstance(form, dict) else form
        link.request("POST" if form else "GET", path, body, headers)
        response = link.getresponse()
        return response.status, response.read().decode(errors="replace"), response.headers


def api(plant, path):
    status, body, _ = ask(plant, f"/api{path}")
    assert status == 200, body
    return json.loads(body)


def save_state(plant, machine, condition, **fields):
    """As a daemon would, for a machine like the pump. It holds for an hour."""
    fresh = {"valid_until_ms": now_ms() + 3_600_000, "alarm_id": ""}
    with plant.store() as store:
        [status] = store.states.read(["pump"])
        fields = fresh | {"machine": machine, "condition": condition} | fields
        status.state = status.state.model_copy(update=fields)
        store.states.save([status])
