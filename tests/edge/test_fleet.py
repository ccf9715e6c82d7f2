"""`judder fleet`, through a real broker."""

import urllib.error
import urllib.request
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from judder.edge.broker.packets import Packet
from judder.edge.messages import AlarmMessage, OpenAlarmMessage, now_ms
from tests.browser import open_tab
from tests.fleet import Sender, failing, fleet_page, state
from tests.mosquitto import Broker, wait_for
from tests.page import DIRECT
from tests.plant import judder

HOUR_MS = 3_600_000


def counts_become(page, expected):
    def counts():
        return {site["site"]: site["counts"] for site in page.json()["sites"]}

    wait_for(lambda: counts() == expected, expected)


def event(site, machine, alarm_id, event="raised", **fields):
    usual = {"ts": now_ms(), "id": "1", "seq": 1, "kind": "machine", "severity": "warning"}
    usual |= {"diagnosis": "unbalance", "point": "de", "t_s": 0, "evidence": "", "active": True}
    return AlarmMessage(
        site=site, machine=machine, alarm_id=alarm_id, event=event, **usual | fields
    )


def test_a_site_that_goes_quiet_is_never_green(tmp_path, broker):
    senders = {name: Sender(broker, name) for name in ("dies", "stops", "hangs", "late", "well")}
    for name, sender in senders.items():
        sender.send(state(name, "pump"), failing(name, "fan"))
    well, quiet = {"plan": 1, "healthy": 1}, {"plan": 1, "unavailable": 1}
    with fleet_page(tmp_path, broker, sites={"unborn": None}) as page:
        counts_become(page, dict.fromkeys(senders, well) | {"unborn": {}})
        senders["dies"].die()
        senders["stops"].send(senders["stops"].status("stopped"))
        senders["hangs"].send(state("hangs", "pump", valid_until_ms=now_ms() + 300))
        senders["late"].send(state("late", "pump", ts=now_ms() - HOUR_MS, valid_until_ms=1))
        counts_become(page, dict.fromkeys(senders, quiet) | {"well": well, "unborn": {}})
        assert [site["site"] for site in page.json()["sites"]][:3] == ["dies", "stops", "unborn"]

        senders["well"].send(state("well", "fast", valid_until_ms=now_ms() + 1000 * HOUR_MS))
        machines = wait_for(lambda: (m := page.json("/api/sites/well")["machines"])[2:] and m)
        assert max(one["state"]["valid_until_ms"] for one in machines) < now_ms() + HOUR_MS / 10

        broker.stop()
        wait_for(lambda: page.json()["trouble"], "the loss of the broker")
        assert "healthy" not in page.json()["counts"] and "badge healthy" not in page.text("/")


def test_the_work_list_spans_sites_and_its_report_outlives_a_restart(tmp_path, broker, browser):
    north, south = Sender(broker, "north"), Sender(broker, "south")
    markup = "<img src=x>"
    north.send(failing("north", "slow", hours=900), failing("north", "dire", "urgent"))
    south.send(failing("south", "quick", hours=72, diagnosis=markup))
    south.send(state("south", "deaf", condition="unavailable", instrument="failure"))
    south.send(Packet("judder/south/junk/state", "{]", retain=True))
    south.send(Packet("judder/south/liar/state", state("north", "slow").model_dump_json(), 1, True))
    links = {"sites": {"north": "http://north.example/"}, "link": "http://{site}.example:8472"}
    with fleet_page(tmp_path, broker, **links) as page, open_tab(browser) as tab:
        wait_for(lambda: len(page.json()["work"]) == 4, "every retained state")
        north.send(event("north", "slow", "second"), event("north", "slow", "brief", note="=1+1"))
        north.send(event("north", "slow", "brief", "cleared", active=False, note="=1+1"))
        tab.goto(page.url)
        expect(tab.locator(".work .name a")).to_have_text(["dire", "quick", "slow", "deaf", "slow"])
        expect(tab.locator(".work tr").nth(2)).to_contain_text("3 days")
        link = tab.get_by_role("link", name=markup)
        assert link.get_attribute("href") == "http://south.example:8472/alarms/quick-1"
        assert not tab.locator("img, form[method=post]").count()
        tab.get_by_role("link", name="north", exact=True).click()
        expect(tab.locator("#machines a").first).to_have_attribute(
            "href", "http://north.example/machines/dire"
        )
    with fleet_page(tmp_path, broker) as page:
        report, table = page.text("/report?days=1"), page.text("/alarms.csv")
    assert report.count("north / slow: unbalance") == 2 and markup not in report
    assert len(table.splitlines()) == 6 and ",'=1+1" in table


def test_an_alarm_that_its_machine_no_longer_names_is_over(tmp_path, broker):
    def open_ids():
        return [job["alarm_id"] for job in page.json()["work"]]

    site, long_ago = Sender(broker, "north"), now_ms() - HOUR_MS
    second = {"alarm_id": "second", "diagnosis": "belt", "priority": "watch", "evidence": ""}
    site.send(OpenAlarmMessage(ts=long_ago, site="north", machine="fan", rank=2, **second))
    site.send(failing("north", "fan", open_alarms=2, ts=long_ago))
    with fleet_page(tmp_path, broker) as page:
        wait_for(lambda: open_ids() == ["fan-1", "second"], "both alarms")
        site.send(failing("north", "fan", open_alarms=1))
        wait_for(lambda: open_ids() == ["fan-1"], "the end of the second")


def test_only_an_empty_message_that_is_retained_forgets_anything(tmp_path, broker):
    """Some brokers pass on the empty messages that `judder check` offers."""
    mill = Sender(broker, "mill")
    mill.send(failing("mill", "fan"))
    with fleet_page(tmp_path, broker) as page:
        counts_become(page, {"mill": {"plan": 1}})
        mill.send(Packet("judder/mill/fan/state", ""), Packet("judder/mill/status", ""))
        mill.send(state("mill", "pump"))
        counts_become(page, {"mill": {"plan": 1, "healthy": 1}})
        mill.send(Packet("judder/mill/fan/state", "", retain=True))
        counts_become(page, {"mill": {"healthy": 1}})


def test_it_follows_a_real_daemon_and_keeps_the_rules_of_access(plant, alarm, broker):
    (plant.folder / "token").write_text("sesame")
    plant.configure(mqtt={"port": broker.port})
    with plant.store() as store:
        record = store.alarms.get(alarm["alarm_id"])
        store.alarms.save(replace(record, alarm=replace(record.alarm, alarm_id="another")))

    def status(page, **headers):
        try:
            with DIRECT.open(urllib.request.Request(f"{page.url}/api/fleet", None, headers)) as ok:
                return ok.status, ok.read().decode()
        except urllib.error.HTTPError as refusal:
            with refusal:
                return refusal.code, ""

    bearer = {"Authorization": "Bearer sesame"}
    with plant.running(), fleet_page(plant.folder, broker, page={"token_file": "token"}) as page:
        both = (alarm["alarm_id"], "another")
        wait_for(lambda: all(one in status(page, **bearer)[1] for one in both), "both alarms")
        assert status(page)[0] == 401
        assert status(page, **bearer, Host="other.example")[0] == 403
        assert status(page, **bearer, Origin="http://other.example")[0] == 403


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("page: {host: 0.0.0.0}", "needs a token"),
        ("link: 'javascript:alert(1)'", "http://"),
        ("sights: {}", "sites"),
    ],
)
def test_a_bad_config_gets_one_line(tmp_path, text, words):
    (tmp_path / "fleet.yaml").write_text(text)
    code, _, err = judder("fleet", "-c", tmp_path / "fleet.yaml")
    assert code == 1 and words in err and err.count("\n") == 1


def test_more_retained_states_than_the_broker_will_queue_all_arrive(tmp_path):
    with Broker(tmp_path / "broker", "allow_anonymous true\nmax_queued_messages 40") as broker:
        senders = [Sender(broker, f"site{i}") for i in range(12)]
        for sender in senders:
            sender.send(*(failing(sender.site, f"pump{i}") for i in range(15)))
        with fleet_page(tmp_path, broker) as page:
            counts_become(page, {sender.site: {"plan": 15} for sender in senders})
