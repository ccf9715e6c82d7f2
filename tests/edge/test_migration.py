"""A state folder that release 0.1 wrote carries on.

It holds a baseline; an outer race labelled `spalled`; a false alarm; and an open, acknowledged
unbalance, whose two events no broker has had.
"""

import tarfile

import pytest

from judder.edge.messages import now_ms
from tests.released.write_state import ARCHIVE, MACHINE, RATE_HZ, pump


@pytest.fixture
def site(plant):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(plant.folder, filter="data")
    return plant.configure(machines={"pump": MACHINE})


def replay(site, *parts):
    path = site.wav("s.wav", *(part[None] for part in parts), rate_hz=RATE_HZ)
    site.configure(sources={"s": {"type": "file", "paths": path, "unit": "g"}})
    with site.running(until_it_ends=True):
        return site


def test_its_open_alarm_stays_open_and_acknowledged_until_it_grows(site):
    assert not replay(site, pump(12, 6, mm_s=3.5)).said("/alarm", event="raised")
    last = site.said("/state")[-1]
    assert (last["diagnosis"], last["priority"], last["acknowledged"]) == (
        "unbalance",
        "plan",
        True,
    )
    *_, event = replay(site, pump(12, 7, mm_s=9)).said("/alarm")
    assert (event["alarm_id"], event["priority"]) == (last["alarm_id"], "urgent")
    assert not event["acknowledged"]


def test_its_baseline_its_false_alarm_and_its_label_all_hold(site):
    replay(site, pump(12, 6), pump(16, 7, hiss_g=0.06))
    assert [m["event"] for m in site.said("/alarm") if m["seq"] > 8] == ["cleared"]
    assert not site.said("/telemetry", condition="learning")
    assert site.said("/telemetry")[-1]["condition"] == "healthy"
    assert replay(site, pump(12, 8, race_g=0.1)).alarms() == [("raised", "spalled")]


def test_its_outbox_is_delivered_and_seq_counts_on(site, broker):
    subscriber = broker.subscribe("judder/plant/pump/alarm")
    replay(site.configure(mqtt={"port": broker.port}), pump(12, 6))
    subscriber.wait("/alarm", event="cleared")
    heard = [(m["seq"], m["event"], m["priority"]) for m in subscriber.payloads("/alarm")]
    assert heard == [(7, "raised", "plan"), (8, "acknowledged", "plan"), (9, "cleared", "plan")]


def test_its_trends_and_its_history_can_be_read(site):
    with replay(site, pump(4, 6)).store() as store:
        assert [r.label for r in store.alarms.recent()] == ["", "healthy", "spalled"]
        trend = store.trends.read(0, now_ms() + 10**12)["pump", "de"]
    assert trend.values["vel_max_mm_s"].max() > 3
    site.judder("report", "--out", site.folder / "report.html")
    assert "unbalance" in (site.folder / "report.html").read_text()
