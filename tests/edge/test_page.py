"""The page over plain HTTP: who is let in, and what it says of a damaged or stale store."""

import base64
import re
import socket
import subprocess
import sys
from dataclasses import replace
from urllib.parse import quote

import pytest

from judder.core.errors import JudderError
from judder.edge.alarms.alarm import Kind
from judder.edge.alarms.forecast import Forecast
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Condition, OpState
from judder.edge.messages import now_ms
from tests.mosquitto import free_port
from tests.page import address, api, ask, page_alone, save_state
from tests.plant import RPM, machine, pump
from tests.readings import reading

ACKNOWLEDGE = {"command": "acknowledge"}


def acknowledged(plant):
    with plant.store() as store:
        return store.alarms.recent()[0].acknowledged


def test_other_sites_and_other_names_are_refused_and_change_nothing(plant, alarm):
    own = f"127.0.0.1:{plant.config['page']['port']}"
    strangers = [
        {"Host": "judder.example"},
        {"Host": f"{own}.judder.example"},
        {"Host": "judder.example", "Origin": "http://judder.example"},
        {"Origin": "http://judder.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site", "Sec_Fetch_Dest": "iframe"},
    ]
    followed_link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    with page_alone(plant):
        for headers in strangers:
            assert ask(plant, "/", **headers)[0] == 403, headers
            assert ask(plant, "/machines/pump", ACKNOWLEDGE, **headers)[0] == 403, headers
        assert ask(plant, "/", **followed_link)[0] == 200
        assert ask(plant, "/machines/pump", ACKNOWLEDGE, **followed_link)[0] == 403
        assert ask(plant, "/machines/pump?command=acknowledge")[0] == 200
        assert not acknowledged(plant)

        _, _, headers = ask(plant, "/", Host="LocalHost:9000")  # as through an SSH tunnel
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
        assert headers["Cache-Control"] == "no-store"
        assert ask(plant, "/machines/pump", ACKNOWLEDGE, Origin=f"http://{own}")[0] == 200
        assert acknowledged(plant)


def test_a_token_guards_every_address(plant, alarm):
    (plant.folder / "token").write_text("sésame ouvre\n", "utf-8")
    page = {"host": "127.0.0.2", "token_file": "token", "names": ["judder.example"]}
    plant.configure(page=plant.config["page"] | page)

    def basic(password):
        return "Basic " + base64.b64encode(f"anyone:{password}".encode()).decode()

    leaves = ("", "?live", "/report", "/waveforms/1")
    paths = ["/", "/machines/pump", *(f"/alarms/{alarm['alarm_id']}{leaf}" for leaf in leaves)]
    paths += ["/api/site", "/report", "/trends.csv", "/api/machines/pump/points/de/trends"]
    with page_alone(plant):
        for path in paths:
            status, _, headers = ask(plant, path)
            assert (status, headers["WWW-Authenticate"][:5]) == (401, "Basic")
            assert ask(plant, path, Authorization=basic("sésame ouvre"))[0] == 200
        for wrong in (basic("sésame"), basic(""), "Basic é!", "Bearer ", "Bearer x"):
            assert ask(plant, "/machines/pump", ACKNOWLEDGE, Authorization=wrong)[0] == 401
        assert not acknowledged(plant)
        bearer = "Bearer sésame ouvre".encode()
        assert ask(plant, "/", Authorization=bearer, Host="judder.example")[0] == 200
        assert ask(plant, "/", Authorization=bearer, Host="other.example")[0] == 403


def test_bad_requests_get_one_line_and_change_nothing(plant, alarm):
    with page_alone(plant):
        for path, form, status, words in [
            ("/machines/fan", ACKNOWLEDGE, 404, "no such machine"),
            ("/machines/pump", {"command": "label", "label": ""}, 400, "label: missing"),
            ("/machines/pump", {"command": "shelve", "hours": "nan"}, 400, "hours"),
            ("/machines/pump", {"command": "stop"}, 400, "command"),
            ("/machines/pump", {**ACKNOWLEDGE, "note": "x" * 20_000}, 413, ""),
            ("/machines/pump?span=ever", None, 404, "6 hours"),
            ("/machines/pump?point=nde", None, 404, "use de"),
            ("/api/machines/pump/points/de/waterfall?kind=x", None, 404, "envelope"),
            ("/api/machines/pump/points/de/trends?days=nan", None, 400, "days"),
            ("/report?until=31.12.2026", None, 400, "year-month-day"),
            ("/api/machines/pump", "[1]", 400, "JSON object"),
            ("/machines/pump/points/de/waveform.wav", None, 404, "has not run"),
            ("/alarms/none", None, 404, "no such alarm"),
            (f"/alarms/{alarm['alarm_id']}/waveforms/0", None, 404, "no such waveform"),
        ]:
            answer = ask(plant, path, form)
            assert answer[0] == status and words in answer[1] and "\n" not in answer[1], path
    assert not acknowledged(plant)


def test_machines_come_worst_first_and_a_stale_one_is_not_healthy(plant, alarm):
    save_state(plant, "a well", Condition.HEALTHY, provisional=True)
    save_state(plant, "b stale", Condition.HEALTHY, valid_until_ms=now_ms() - 1)
    save_state(plant, "c young", Condition.LEARNING, learned_pct=40.0)
    save_state(plant, "d deaf", Condition.UNAVAILABLE, instrument="failure")
    save_state(plant, "f still", Condition.UNAVAILABLE, op_state=OpState.STOPPED)
    names = ["a well", "b stale", "c young", "d deaf", "e new", "f still", "pump"]
    plant.configure(machines=dict.fromkeys(names, machine()))
    with page_alone(plant):
        html, counts = ask(plant, "/")[1], api(plant, "/site")["counts"]
        assert all(ask(plant, f"/machines/{quote(n)}")[0] == 200 for n in names)
    table = html[html.index('id="machines"') : html.index('id="take-away"')]
    rows = [
        " ".join(re.sub("<.*?>", " ", row).split()) for row in re.split("<tr id.*?>", table)[1:]
    ]
    starts = [
        f"{alarm['priority']} pump",
        "sensor fault d",
        "unavailable b",
        "unavailable e",
        "stopped f",
    ]
    assert all(map(str.startswith, rows, [*starts, "learning c", "healthy a"])) and len(rows) == 7
    assert "failure" in rows[1] and "40 %" in rows[5] and "to confirm" in rows[6]
    assert not {"ok", "running,", "zone"} & set(rows[2].split())
    assert (counts["sensor fault"], counts["stopped"], counts["unavailable"]) == (1, 1, 2)


def test_the_work_list_ranks_by_priority_and_then_by_time_left(plant, alarm):
    with plant.store() as store:
        record = store.alarms.get(alarm["alarm_id"])
        store.alarms.save(
            record := replace(record, alarm=replace(record.alarm, priority=Priority.PLAN))
        )
        for name, changes in {
            "cable": {"kind": Kind.INSTRUMENT, "severity": Condition.ALARM},
            "early": {"priority": Priority.WATCH},
            "month": {"forecast": Forecast(1, 720, 500, 1000)},
            "zone D": {"priority": Priority.URGENT},
            "week": {"forecast": Forecast(4, 168, 120, 240)},
        }.items():
            store.alarms.save(
                replace(record, alarm=replace(record.alarm, alarm_id=name, **changes))
            )
    with page_alone(plant):
        assert (
            ask(plant, "/api/machines/pump", '{"command": "acknowledge", "alarm_id": "week"}')[0]
            == 200
        )
        work, html = api(plant, "/site")["work"], ask(plant, "/")[1]
    ranked = ["zone D", "week", "month", alarm["alarm_id"], "cable", "early"]
    assert [job["alarm_id"] for job in work] == ranked and work[1]["acknowledged"]
    assert "6 alarms" in html and "likely 5 to 10 days" in html and alarm["action"][:20] in html


def test_a_sensors_trouble_stands_apart_from_a_fault_and_keeps_its_keys_case(plant, alarm):
    reason = "sources.s: silent"
    with plant.store() as store:
        record = store.alarms.get(alarm["alarm_id"])
        cable = replace(record.alarm, alarm_id="cable", kind=Kind.INSTRUMENT, evidence=reason)
        store.alarms.save(replace(record, alarm=cable))
    deaf = {"instrument": "failure", "instrument_reason": f"de: {reason}"}
    save_state(plant, "pump", Condition.ALARM, alarm_id=alarm["alarm_id"], **deaf)
    with page_alone(plant):
        html = ask(plant, "/")[1]
    assert f"inner race; de: {reason}" in html and f"{reason}." in html


def test_a_new_machine_on_an_old_site_has_fine_steps_and_a_cleared_alarm_no_colour(plant, alarm):
    with plant.store() as store:
        store.history.add("old", reading(), now_ms() - 300 * 86_400_000)
        store.history.flush()
        store.alarms.save(replace(store.alarms.get(alarm["alarm_id"]), cleared_ms=now_ms()))
    with page_alone(plant):
        plots = api(plant, "/machines/pump/points/de/trends?days=365")
        html = ask(plant, f"/alarms/{alarm['alarm_id']}?live")[1]
    assert plots and all(plot["caption"].endswith("step is 10 s.") for plot in plots)
    assert re.findall(r'class="badge (.*?)"', html) == ["cleared"]


def test_a_train_shows_each_component_and_has_a_cursor_for_each(plant, alarm):
    shafts = {
        "motor": {"kind": "motor", "bearings": {"de": "6205"}},
        "out": {"driven_by": "motor", "teeth": [23, 71], "vanes": 5, "bearings": {"in": "6203"}},
    }
    described = machine(shafts=shafts, points={"de": {"source": "s"}})
    with plant.store() as store:
        record = store.alarms.get(alarm["alarm_id"])
        store.alarms.save(replace(record, alarm=replace(record.alarm, component="motor/de")))
    save_state(plant, "pump", Condition.ALARM, alarm_id=alarm["alarm_id"])
    with page_alone(plant.configure(machines={"pump": described})):
        train = api(plant, "/machines/pump")["train"]
        cursors = api(plant, f"/alarms/{alarm['alarm_id']}/plots")[0]["cursors"]
    standings = {part["name"]: part["standing"] for shaft in train for part in shaft["components"]}
    assert standings == dict.fromkeys(("motor", "out", "out/in"), "healthy") | {
        "motor/de": alarm["priority"]
    }
    first_hz = {(one["component"], one["name"]): one["marks"][0]["at"] for one in cursors}
    out_hz = RPM / 60 * 23 / 71
    expected = {"1x": out_hz, "mesh": 71 * out_hz, "vane pass": 5 * out_hz}
    assert {name: first_hz["out", name] for name in expected} == pytest.approx(expected, rel=0.01)
    assert first_hz["out/in", "BPFO"] == pytest.approx(3.053 * out_hz, rel=0.01)
    assert [(one["component"], one["name"]) for one in cursors if one["shown"]] == [
        ("motor/de", "BPFI")
    ]


@pytest.mark.parametrize(("content", "words"), [(None, "No waveform"), (b"RIFF", "cannot be read")])
def test_an_alarm_outlives_its_waveforms_and_its_machine(plant, alarm, content, words):
    for path in (plant.folder / "state/captures").iterdir():
        path.write_bytes(content) if content else path.unlink()
    with page_alone(plant.configure(machines={"fan": machine()})):
        status, html, _ = ask(plant, f"/alarms/{alarm['alarm_id']}")
    assert status == 200 and words in html and alarm["evidence"] in html
    assert "<form" not in html


def test_a_reload_moves_the_page_and_a_taken_port_stops_no_watching(plant, sensor, alarm):
    with plant.running(), socket.create_server(("127.0.0.1", 0)) as taken:
        sensor.wait_until_open()
        address(plant)
        assert "fan" not in ask(plant, "/")[1]
        plant.reload(page={"port": taken.getsockname()[1]})
        assert "cannot listen" in plant.wait("/notice", trouble=True)["text"]
        sensor.play(pump(24)[:, :51_200])
        plant.wait("/telemetry")
        plant.reload(page={"port": free_port()}, machines={"fan": machine(), "pump": machine()})
        assert "/machines/fan" in ask(plant, "/")[1]
    with pytest.raises(ConnectionRefusedError):
        ask(plant, "/")
    with page_alone(plant), pytest.raises(JudderError, match=r"page\.port"), page_alone(plant):
        pass


def test_a_daemon_with_no_page_loads_none_of_its_libraries():
    code = "import sys, judder.edge.cli, judder.edge.daemon.loop; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"starlette", "uvicorn", "jinja2", "PIL"} & set(loaded)
