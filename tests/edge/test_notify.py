"""Notifications, against a real webhook and a real mail server."""

import logging
import time
from contextlib import contextmanager

import pytest

from judder.edge.config.load import load_config
from judder.edge.messages import AlarmMessage, now_ms
from judder.edge.outputs import retrying
from judder.edge.outputs.base import Services
from judder.edge.outputs.destinations import destinations
from judder.edge.outputs.notify import output
from tests.mosquitto import wait_for
from tests.plant import judder, pump
from tests.plant_systems import MailServer, Webhook

USUAL = {"site": "plant", "machine": "pump", "point": "de", "t_s": 1, "seq": 0, "kind": "machine"}
USUAL |= {"severity": "warning", "diagnosis": "ball", "evidence": "a line grew", "event": "raised"}


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setattr(output, "GATHER_S", 0.01)
    monkeypatch.setattr(retrying, "FIRST_WAIT_S", 0.02)
    with Webhook() as running:
        yield running


def event(alarm_id, **fields):
    fields = USUAL | {"active": fields.get("event") != "cleared"} | fields
    return AlarmMessage(ts=now_ms(), id=str(time.monotonic_ns()), alarm_id=alarm_id, **fields)


@contextmanager
def notifying(plant, *entries):
    """Yields a function that stores events and tells the outputs, and the troubles reported."""
    config = load_config(plant.files(pump(1)).configure(notify=entries).path)
    wanted, troubles = destinations(config), []
    with plant.store() as store:
        store.outbox.register([one.name for one in wanted])
        services = Services(store, troubles.append, *[None] * 4)
        outputs = [one.open(config, services) for one in wanted]

        def tell(*events, stored=True):
            with store.db.transaction():
                for one in events:
                    store.outbox.add(one) if stored else outputs[0].publish(one)
            for one in outputs:
                one.deliver()

        yield tell, troubles
        for one in outputs:
            one.close(5)


def titles(inbox):
    return [text.splitlines()[0].removeprefix("plant: ") for text in inbox.messages]


def test_a_message_holds_the_finding_the_action_the_time_left_and_a_link(plant, hook):
    found = {"component": "motor/de", "priority": "plan", "action": "Order a bearing."}
    found |= {"urgent_in_h": 40, "urgent_in_low_h": 20, "urgent_in_high_h": 90}
    with notifying(plant, {"url": hook.url, "link": "https://judder.example/mill"}) as (tell, _):
        tell(event("a1", **found))
    assert titles(hook) == ["pump plan: ball at motor/de"]
    hook.wait("a line grew", "Order a bearing.", "40 h (20 to 90 h)", "example/mill/alarms/a1")


def test_only_news_of_the_chosen_priority_is_sent_and_none_from_a_shelf(plant, hook):
    shelved = {"priority": "plan", "shelved_until_ms": now_ms() + 3_600_000}
    with notifying(plant, {"url": hook.url, "priority": "plan"}) as (tell, _):
        tell(event("mild"), event("mild", event="cleared"))
        tell(event("born shelved", **shelved), event("born shelved", event="cleared", **shelved))
        tell(event("late", priority="plan"), event("late", event="shelved", **shelved))
        tell(event("grows"), event("grows", event="acknowledged"))
        tell(event("grows", event="updated", priority="urgent"), event("grows", event="cleared"))
        tell(event("cable", kind="instrument"))
    assert titles(hook) == [
        "pump urgent: ball at de",
        "pump cleared: ball at de",
        "pump unavailable: check the sensor at de",
    ]


def test_a_flood_becomes_digests_with_the_worst_first(plant, hook, monkeypatch):
    monkeypatch.setattr(output, "URGENT_DIGEST_S", 0.0)
    with notifying(plant, {"url": hook.url}) as (tell, _):
        for i in range(output.BURST):
            tell(event(f"a{i}"))
            hook.wait(f"a{i}")
        tell(*(event(f"b{i}", machine=f"m{i % 50}") for i in range(500)))
        time.sleep(0.3)
        assert len(hook.messages) == output.BURST
        tell(event("worst", machine="fan", priority="urgent"))
        text = hook.wait("501 alarm events; fan urgent")
    assert len(hook.messages) == output.BURST + 1
    assert all(f"m{i}" in text for i in range(50))


def test_a_service_that_is_down_loses_nothing_holds_up_no_other_and_shows_no_secret(
    plant, hook, caplog
):
    caplog.set_level(logging.DEBUG)
    hook.status = 500
    (plant.folder / "url").write_text(f"{hook.url}\n")
    with MailServer() as mail:
        entries = {"url_file": "url"}, {"url": mail.url}
        with notifying(plant, *entries) as (tell, troubles):
            tell(event("a1", diagnosis="<b>rub</b>"))
            assert "<b>rub</b>" in mail.wait("a1")
            assert "notify[0] (JSON): cannot send" in wait_for(lambda: troubles)[0]
        hook.status = 200
        with notifying(plant, *entries):
            hook.wait("a1")
    assert len(mail.messages) == len(hook.messages) == len(troubles) == 1
    assert hook.SECRET not in caplog.text + troubles[0]


def test_an_event_that_the_disk_refused_is_sent_at_once_and_only_once(plant, hook):
    with notifying(plant, {"url": hook.url}) as (tell, _):
        tell(held := event("a1"), stored=False)
        hook.wait("a1")
        tell(held)
    assert len(hook.messages) == 1


def test_check_sends_a_test_and_names_what_is_wrong_but_never_the_url(plant, hook):
    plant.files(pump(4))
    assert "is good" in plant.configure(notify=[{"url": hook.url}]).judder("check")
    hook.wait("a test")
    hook.status = 403
    for entries, cause in [
        ([{"url": hook.url}], "cannot send"),
        ([{"url": hook.url}] * 2, "given twice"),
        ([{"url": f"nonesuch://{hook.SECRET}"}], "cannot use this URL"),
        ([{"url": hook.url, "priority": "high"}], "priority: use"),
        ([hook.url], "notify[0]"),
        ([{"url_file": "missing"}], "notify[0].url_file: cannot read"),
    ]:
        code, out, err = judder("check", "-c", plant.configure(notify=entries).path)
        assert code == 1 and cause in err and hook.SECRET not in out + err
