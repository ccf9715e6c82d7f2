"""Home Assistant's MQTT discovery: each machine as a device, with its entities."""

import re
import zlib
from collections.abc import Iterator
from typing import Any

from judder.edge.alarms.alarm import Event
from judder.edge.config.site import SiteConfig
from judder.edge.messages import (
    NO_TEMPERATURE_C,
    VALID_S,
    AlarmMessage,
    StateMessage,
    StatusMessage,
    TelemetryMessage,
)

DISCOVERY_PREFIX = "homeassistant"

Payload = dict[str, Any]

_STATE_SENSORS = {
    "condition": "Condition",
    "priority": "Priority",
    "diagnosis": "Diagnosis",
    "component": "Component",
    "action": "Action",
    "op_state": "Operating state",
    "instrument": "Instrument",
}
_POINT_SENSORS = {
    "vel_rms_mm_s": ("velocity", {"unit_of_measurement": "mm/s"}),
    "acc_rms_g": ("acceleration", {"unit_of_measurement": "g"}),
    "anomaly_score": ("change from baseline", {}),
}
_ONLINE = "{{ 'online' if value_json.status == 'online' else 'offline' }}"
_FRESH = "{{ 'online' if value_json.valid_until_ms > now().timestamp() * 1000 else 'offline' }}"
# `None` reads as unknown: only a healthy machine may show "OK".
_PROBLEM = (
    "{{ {'healthy': 'OFF', 'warning': 'ON', 'alarm': 'ON'}.get(value_json.condition, 'None') }}"
)
_URGENT_IN = "{{ value_json.urgent_in_h if value_json.urgent_in_h >= 0 else 'None' }}"
_HEAT = (
    f"{{{{ value_json.temperature_c if value_json.temperature_c > {NO_TEMPERATURE_C} "
    "else 'None' }}"
)
_EVENT_FIELDS = ("alarm_id", "kind", "priority", "diagnosis", "component", "action", "evidence")
# An automation that wakes someone should look at `shelved`.
_EVENT = (
    "{{ {'event_type': value_json.event, "
    + "".join(f"'{field}': value_json.{field}, " for field in _EVENT_FIELDS)
    + "'shelved': value_json.shelved_until_ms > now().timestamp() * 1000} | tojson }}"
)
MAX_STATE_CHARS = 255  # Home Assistant refuses a longer state


def discovery(config: SiteConfig) -> dict[str, Payload]:
    """The messages to publish, retained, by topic."""
    root = f"{config.prefix}/{config.site}/"
    messages = {}
    for machine, settings in config.machines.items():
        device_id = _identifier(config.prefix, config.site, machine)
        state_topic = root + StateMessage.TOPIC.format(machine=machine)
        name = f"{config.site} {machine}"
        device = {"identifiers": [device_id], "name": name, "manufacturer": "judder"}
        expiring = {
            # A template runs only when a message comes, so silence needs `expire_after` too.
            "availability": [
                {"topic": root + StatusMessage.TOPIC, "value_template": _ONLINE},
                {"topic": state_topic, "value_template": _FRESH},
            ],
            "availability_mode": "all",
            "expire_after": VALID_S,
        }
        entities = list(_machine_entities(state_topic))
        for point, described in settings.points.items():
            topic = root + TelemetryMessage.TOPIC.format(machine=machine, point=point)
            entities += _point_entities(point, topic, described.temperature is not None)
        entities = [(kind, key, expiring | entity) for kind, key, entity in entities]
        alarms = _entity("Alarm", root + AlarmMessage.TOPIC.format(machine=machine), _EVENT)
        entities.append(("event", "alarm", alarms | {"event_types": list(Event)}))
        for kind, key, entity in entities:
            topic = f"{DISCOVERY_PREFIX}/{kind}/{device_id}/{key}/config"
            messages[topic] = {"device": device, **entity, "unique_id": f"{device_id}_{key}"}
    return messages


def _machine_entities(topic: str) -> Iterator[tuple[str, str, Payload]]:
    for field, name in _STATE_SENSORS.items():
        yield "sensor", field, _entity(name, topic, _text(field))
    hours = {"device_class": "duration", "unit_of_measurement": "h"}
    yield "sensor", "urgent_in_h", _entity("Time until urgent", topic, _URGENT_IN, **hours)
    yield "binary_sensor", "problem", _entity("Problem", topic, _PROBLEM, device_class="problem")


def _point_entities(point: str, topic: str, heat: bool) -> Iterator[tuple[str, str, Payload]]:
    for field, (name, unit) in _POINT_SENSORS.items():
        entity = _entity(f"{point} {name}", topic, _value(field), state_class="measurement", **unit)
        yield "sensor", _identifier(point, field), entity
    if heat:
        kind = {"device_class": "temperature", "unit_of_measurement": "°C"}
        entity = _entity(f"{point} temperature", topic, _HEAT, state_class="measurement", **kind)
        yield "sensor", _identifier(point, "temperature_c"), entity


def _entity(name: str, topic: str, template: str, **more: str) -> Payload:
    return {"name": name, "state_topic": topic, "value_template": template, **more}


def _value(field: str) -> str:
    return f"{{{{ value_json.{field} }}}}"


def _text(field: str) -> str:
    """An empty message would be ignored, and leave the old text standing."""
    return f"{{{{ value_json.{field}[:{MAX_STATE_CHARS}] or '-' }}}}"


def _identifier(*names: str) -> str:
    """Only ASCII may stand in a discovery topic; the checksum keeps `a b` apart from `a_b`."""
    path = "/".join(names)
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', path)}_{zlib.crc32(path.encode()):08x}"
