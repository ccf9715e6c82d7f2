import json
import re
import shutil
import sqlite3
import subprocess
import tomllib
import urllib.request
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatch
from pathlib import Path

import jinja2
import pytest
from paho.mqtt.client import topic_matches_sub

from judder.edge.config.site import SiteConfig
from judder.edge.messages import MESSAGES, now_ms
from judder.edge.outputs.mqtt.homeassistant import discovery
from tests.mosquitto import free_port, wait_for

ROOT = Path(__file__).parents[2]
DASHBOARDS = ROOT / "firmware_config" / "dashboards"
SCHEMA = json.loads((ROOT / "docs" / "messages.schema.json").read_text())["$defs"]
TELEGRAF_CONF = tomllib.loads((DASHBOARDS / "telegraf.conf").read_text())
TELEGRAF = TELEGRAF_CONF["inputs"]["mqtt_consumer"]
GRAFANA = json.loads((DASHBOARDS / "grafana.json").read_text())
HOUR_MS = 3_600_000

USUAL = {
    "site": "plant",
    "machine": "pump",
    "point": "de",
    "status": "online",
    "version": "1",
    "condition": "healthy",
    "diagnosis": "healthy",
    "op_state": "steady",
    "instrument": "ok",
    "iso_zone": "A",
    "evidence": "",
    "id": "e1",
    "seq": 1,
    "alarm_id": "",
    "event": "raised",
    "kind": "machine",
    "severity": "alarm",
    "active": True,
}


def message(leaf, /, **fields):
    """The topic and payload as the daemon sends them. Numbers that are not given are 2.5."""
    model = MESSAGES[leaf]
    usual = USUAL | {"ts": now_ms(), "valid_until_ms": now_ms() + HOUR_MS}
    required = {
        key: usual.get(key, 2.5) for key, f in model.model_fields.items() if f.is_required()
    }
    built = model(**required | fields)
    return built.topic("judder"), built.model_dump(mode="json")


def fleet():
    """Messages in order of arrival, and the conditions that a dashboard must then show."""
    failing = {"condition": "alarm", "diagnosis": "<b>rub</b>", "alarm_id": "a1"}
    messages = [
        message("status"),
        message("state", machine="good", condition="learning"),
        message("state", machine="good"),
        message("state", machine="expired", valid_until_ms=now_ms() - 1),
        message("status", site="gone"),
        message("state", site="gone", machine="orphan"),
        message("state", site="gone", machine="failing", **failing),
        message("state", site="mute", machine="no_status"),
        message("status", site="gone", status="lost", ts=now_ms() - HOUR_MS),
    ]
    blind = dict.fromkeys(["expired", "orphan", "no_status"], "unavailable")
    return messages, {"failing": "alarm", **blind, "good": "healthy"}


def schema_of(consumer):
    [leaf] = [leaf for leaf in MESSAGES if consumer["topics"][0].endswith(leaf)]
    return SCHEMA[MESSAGES[leaf].__name__]["properties"]


def columns_of(consumer):
    """What Telegraf's JSON parser keeps."""
    numbers = [k for k, p in schema_of(consumer).items() if p.get("type") in ("number", "integer")]
    kept = consumer["tag_keys"] + consumer.get("json_string_fields", []) + numbers
    return [key for key in kept if key != consumer.get("json_time_key")]


@pytest.mark.parametrize("consumer", TELEGRAF, ids=lambda consumer: consumer["name_override"])
def test_telegraf_names_only_published_fields(consumer):
    columns = columns_of(consumer)
    assert {*columns, consumer.get("json_time_key", "ts")} <= schema_of(consumer).keys()
    assert len(set(columns)) == len(columns), "a number is listed as text"


def test_telegraf_waits_for_its_servers_and_leaves_the_rest_of_its_config_alone():
    [output] = TELEGRAF_CONF["outputs"]["postgresql"]
    assert {plugin["startup_error_behavior"] for plugin in (output, *TELEGRAF)} == {"retry"}
    assert all(fnmatch(plugin["name_override"], *output["namepass"]) for plugin in TELEGRAF)
    assert "agent" not in TELEGRAF_CONF


def database(messages):
    """The tables that Telegraf's config would fill, with `time` in milliseconds."""
    db = sqlite3.connect(":memory:")
    for consumer in TELEGRAF:
        table, columns = consumer["name_override"], columns_of(consumer)
        db.execute(f"CREATE TABLE {table} (time, {', '.join(columns)})")
        for arrival, (topic, payload) in enumerate(messages):
            if topic_matches_sub(consumer["topics"][0], topic):
                row = [payload.get(consumer.get("json_time_key"), arrival)]
                row += [payload[key] for key in columns]
                db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
    return db


def expanded(sql):
    for macro, text in {
        "$__timeFilter(time)": "true",
        "$__timeGroup(time, $__interval)": "time",
        "${__to}": str(now_ms()),
        "${machine:sqlstring}": "'plant/pump'",
    }.items():
        sql = sql.replace(macro, text)
    return sql


def test_grafanas_queries_fit_telegrafs_tables_and_never_show_a_stale_healthy():
    messages, expected = fleet()
    others = [message("telemetry"), message("telemetry", machine="fan"), *[message("alarm")] * 2]
    others += [message("alarm", alarm_id="over", seq=2), message("alarm", alarm_id="on", seq=3)]
    others += [message("alarm", alarm_id="over", seq=4, event="cleared")]
    db = database(messages + others)
    queries = [panel["targets"][0]["rawSql"] for panel in GRAFANA["panels"]]
    machines, still_open, *trends, alarms = (
        db.execute(expanded(sql)).fetchall() for sql in queries
    )
    assert {row[1]: row[2] for row in machines} == expected
    assert [row[2] for row in machines] == list(expected.values())
    assert [[row[1] for row in rows] for rows in trends] == [["de"]] * 3 + [[]], (
        "it has no temperature"
    )
    assert len(alarms) == 4 and sorted(row[2] for row in still_open) == ["", "on"]
    assert ("plant/good",) in db.execute(GRAFANA["templating"]["list"][1]["query"]).fetchall()


def site(*machines, **settings):
    points = {"points": {"de": {"source": "s"}, "d e": {"source": "s"}, "d_e": {"source": "s"}}}
    return SiteConfig(
        site="plant",
        sources={"s": {"type": "file", "paths": ["a.wav"]}},
        machines=dict.fromkeys(machines, points | settings),
    )


def shown(entity, messages):
    """The entity's state by Home Assistant's rules, or None if its topic has had no message."""
    latest = dict(messages)

    def render(topic, template):
        template = jinja2.Template(template, undefined=jinja2.StrictUndefined)
        return template.render(value_json=latest[topic], now=datetime.now)

    available = {render(a["topic"], a["value_template"]) for a in entity.get("availability", [])}
    assert not available or entity["availability_mode"] == "all"
    if available - {"online"}:
        return "unavailable"
    topic = entity["state_topic"]
    return render(topic, entity["value_template"]) if topic in latest else None


@pytest.mark.parametrize(
    ("status", "state", "expected"),
    [
        ("online", {}, {"Condition": "healthy", "Problem": "OFF", "de velocity": "2.5"}),
        ("online", {}, {"Component": "-", "Time until urgent": "None"}),
        (
            "online",
            {"action": "x" * 300, "urgent_in_h": 9},
            {"Action": "x" * 255, "Time until urgent": "9.0"},
        ),
        ("online", {"condition": "warning"}, {"Problem": "ON"}),
        ("online", {"condition": "unavailable"}, {"Problem": "None"}),
        ("online", {"valid_until_ms": 1}, {"Condition": "unavailable", "Problem": "unavailable"}),
        ("lost", {}, {"Condition": "unavailable", "Problem": "unavailable"}),
    ],
)
def test_home_assistant_shows_healthy_only_while_judder_watches(status, state, expected):
    messages = [message("status", status=status), message("state", **state), message("telemetry")]
    states = {e["name"]: shown(e, messages) for e in discovery(site("pump")).values()}
    assert expected.items() <= states.items()


def test_home_assistant_hears_of_each_alarm_apart():
    [entity] = [e for e in discovery(site("pump")).values() if e["name"] == "Alarm"]
    event = json.loads(shown(entity, [message("alarm", alarm_id="a2", evidence='"1x" <grew>')]))
    assert event["event_type"] in entity["event_types"] and not event["shelved"]
    assert (event["alarm_id"], event["evidence"]) == ("a2", '"1x" <grew>')


@pytest.mark.parametrize(("fields", "text"), [({"temperature_c": 61.5}, "61.5"), ({}, "None")])
def test_home_assistant_shows_a_temperature_where_there_is_one(fields, text):
    config = site("pump", points={"de": {"source": "s", "temperature": {"channel": 1}}})
    [entity] = [e for e in discovery(config).values() if e["name"] == "de temperature"]
    assert (
        shown(entity, [message("status"), message("state"), message("telemetry", **fields)]) == text
    )


def test_home_assistant_ids_are_legal_and_distinct_for_any_names():
    messages = discovery(site("pump 1", "pump_1", "泵", "阀"))
    assert len({entity["unique_id"] for entity in messages.values()}) == 4 * (10 + 3 * 3)
    assert all(re.fullmatch(r"homeassistant(/\w+){3}/config", t, re.ASCII) for t in messages)


@pytest.fixture
def node_red(broker, tmp_path):
    """Real Node-RED with the shipped flow; gives functions that fetch its page and its log."""
    program = shutil.which("node-red")
    if not program:
        pytest.skip("needs Node-RED on PATH: npm install --global node-red@4")
    flow = (DASHBOARDS / "node-red.json").read_text().replace('"1883"', f'"{broker.port}"')
    (tmp_path / "flows.json").write_text(flow)
    port, log = free_port(), tmp_path / "node-red.log"
    settings = {
        "uiHost": "127.0.0.1",
        "uiPort": port,
        "flowFile": "flows.json",
        "httpAdminRoot": False,
        "telemetry": {"enabled": False, "updateNotification": False},
        "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}},
    }
    (tmp_path / "settings.js").write_text(f"module.exports = {json.dumps(settings)};")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def page():
        assert process.poll() is None, log.read_text()
        with suppress(OSError), direct.open(f"http://127.0.0.1:{port}/judder", timeout=30) as reply:
            return reply.read().decode()
        return ""

    with log.open("w") as out:
        command = [program, "--userDir", tmp_path, "--settings", tmp_path / "settings.js"]
        process = subprocess.Popen([*command, "--no-telemetry"], stdout=out, stderr=out)
    yield page, log.read_text
    process.kill()
    process.wait()


def test_the_node_red_flow(broker, node_red):
    page, log = node_red
    daemon = broker.subscribe("nothing")
    messages, expected = fleet()

    def conditions():
        return dict(re.findall(r'<td>(\w+)<td class="(\w+)">', page()))

    for topic, payload in messages:
        daemon.publish(topic, payload, retain=True)
    wait_for(lambda: conditions() == expected, "the fleet on the page")
    assert list(conditions().values()) == list(expected.values())
    assert "&lt;b&gt;rub" in page() and "<b>" not in page()

    soon_ms = now_ms() + 1500
    daemon.publish(*message("state", machine="good", valid_until_ms=soon_ms))
    wait_for(lambda: conditions()["good"] == "unavailable", "the state to expire in silence")
    assert now_ms() >= soon_ms

    for fields in [
        {"evidence": "first"},
        {"evidence": "first"},
        {"id": "e2", "seq": 2, "evidence": "shelved", "shelved_until_ms": now_ms() + HOUR_MS},
        {"id": "e3", "seq": 3, "evidence": "cleared", "event": "cleared"},
        {"id": "e6", "seq": 6, "evidence": "last"},
    ]:
        daemon.publish(*message("alarm", diagnosis="ball", priority="plan", **fields))
    wait_for(lambda: "missed events 4 to 5" in log() and "last" in log(), "the last alarm")
    assert re.findall(r"plant/pump: machine alarm, plan: ball at de\. (\w+)", log()) == [
        "first",
        "last",
    ]
    assert "[error]" not in log()
