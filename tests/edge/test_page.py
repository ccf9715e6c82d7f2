"""The page over plain HTTP: who is let in, and what it says of a damaged or stale store."""

import base64
import http.client
import re
import socket
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote, urlencode

import pytest

from judder.core.errors import JudderError
from judder.edge.analysis.readings import Condition
from judder.edge.messages import now_ms
from tests.mosquitto import TIMEOUT_S, free_port
from tests.page import address, page_alone, save_state
from tests.plant import machine, pump

ACKNOWLEDGE = {"command": "acknowledge"}


def ask(plant, path, form=None, **headers):
    """(status, body, headers)"""
    page = plant.config["page"]
    link = http.client.HTTPConnection(page.get("host", "127.0.0.1"), page["port"], TIMEOUT_S)
    with closing(link):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        link.request("POST" if form else "GET", path, form and urlencode(form), headers)
        response = link.getresponse()
        return response.status, response.read().decode(errors="replace"), response.headers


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
    names = ["a well", "b stale", "c young", "d deaf", "e new", "pump"]
    plant.configure(machines=dict.fromkeys(names, machine()))
    with page_alone(plant):
        html = ask(plant, "/")[1]
        assert all(ask(plant, f"/machines/{quote(n)}")[0] == 200 for n in names)
    table = html[html.index('id="machines"') : html.index('id="notices"')]
    rows = [" ".join(re.sub("<.*?>", " ", row).split()) for row in table.split("<li>")[1:]]
    starts = ["alarm pump", "unavailable d", "unavailable b", "unavailable e", "learning c"]
    assert all(map(str.startswith, rows, [*starts, "healthy a"])) and len(rows) == 6
    assert "failure" in rows[1] and "40 %" in rows[4] and "provisional" in rows[5]
    assert not {"ok", "steady,", "zone"} & set(rows[2].split())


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
