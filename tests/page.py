"""A plant's page, with its daemon or without."""

import socket

from judder.edge.config.load import load_config
from judder.edge.messages import now_ms
from judder.edge.web.page.server import serving
from tests.mosquitto import wait_for


def address(plant, path="/"):
    """Once the page listens."""
    port = plant.config["page"]["port"]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening, "the page")
    return f"http://127.0.0.1:{port}{path}"


def page_alone(plant):
    config = load_config(plant.path)
    return serving(config, config.page)


def save_state(plant, machine, condition, **fields):
    """As a daemon would, for a machine like the pump. It holds for an hour."""
    fresh = {"valid_until_ms": now_ms() + 3_600_000, "alarm_id": ""}
    with plant.store() as store:
        [status] = store.states.read(["pump"])
        fields = fresh | {"machine": machine, "condition": condition} | fields
        status.state = status.state.model_copy(update=fields)
        store.states.save([status])
