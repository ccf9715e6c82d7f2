"""What the page tells a person who reads it in Chromium, as things happen to a machine."""

import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from judder.edge.alarms.alarm import Kind
from judder.edge.alarms.forecast import Forecast
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Condition, OpState
from judder.edge.messages import now_ms
from tests.browser import open_tab, press
from tests.mosquitto import free_port
from tests.page import address, page_alone, save_state
from tests.plant import RATE_HZ, machine, pump


def at_two_points(seconds, fault=None):
    return np.vstack([pump(seconds, fault), pump(seconds, fault, seed=1) / 2])


def colour(locator, of="color"):
    return locator.evaluate("(one, name) => getComputedStyle(one).getPropertyValue(name)", of)


def contrast_on_white(css):
    """As WCAG defines it."""
    shares = np.array(re.findall(r"\d+", css)[:3], float) / 255
    linear = np.where(shares < 0.04, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return 1.05 / (linear @ (0.2126, 0.7152, 0.0722) + 0.05)


def test_a_machine_learns_stops_works_loose_and_loses_its_board(plant, sensor, browser):
    points = {n: {"source": "s", "channel": i, "bearing": "6205"} for i, n in enumerate("ab")}
    described = machine(points=points, learn_s=30)
    plant.configure(page={"port": free_port()}, machines={"pump": described})
    with plant.running(), open_tab(browser) as tab:
        sensor.wait_until_open()
        tab.goto(address(plant, "/machines/pump"))
        still = np.random.default_rng(0).normal(0, 3e-4, (2, 6 * RATE_HZ)).astype(np.float32)
        sensor.play(at_two_points(24)[:, : 16 * RATE_HZ], still)
        expect(tab.locator("h1 .badge")).to_have_text("stopped")
        learned = tab.locator("#points progress").evaluate_all("all => all.map(one => one.value)")
        assert len(learned) == 2 and all(25 < share < 60 for share in learned)
        tab.get_by_label("Its condition").fill("healthy")
        press(tab, "Capture", "lesson 1")
        expect(tab.locator("#lessons")).to_contain_text("waits for the machine to start")
        expect(tab.locator("#lessons")).to_contain_text("lesson 1, waiting")
        press(tab, "Undo", "lesson 1")

        sensor.play(at_two_points(24), at_two_points(16, "looseness"))
        tab.locator("#train").get_by_role("link", name="looseness").click()
        expect(tab.locator("#verdict .words")).to_contain_text(re.compile(r"\dx line"))
        first = tab.locator("#recorded .plot").first
        expect(first).to_have_attribute("data-key", "velocity")
        expect(first.get_by_label("1x", exact=True)).to_be_checked()
        ticked = tab.locator("#recorded label:has(:checked)").all_inner_texts()
        assert not any("BPFO" in name for name in ticked)
        legend = first.locator("label", has_text="baseline")
        assert contrast_on_white(colour(legend)) >= 4.5

        tab.get_by_role("link", name="pump", exact=True).click()
        expect(tab.locator("#spectra .plot").first).to_have_attribute("data-key", "velocity")
        expect(tab.locator("#points [data-name=Sensor]")).to_have_text(["ok", "ok"])
        sensor.unplug()
        expect(tab.locator("#points [data-name=Sensor]")).to_have_text(["failure", "failure"])
        assert "mm/s" not in tab.locator("#points").inner_text()


def test_an_alarm_s_page_tells_all_that_people_did_and_gives_healthy_waveforms(
    plant, alarm, browser
):
    def saved_rms_g(name):
        with tab.expect_download() as download:
            tab.get_by_role("link", name=name).first.click()
        return soundfile.read(download.value.path())[0].std()

    with page_alone(plant), open_tab(browser) as tab:
        tab.goto(address(plant, f"/alarms/{alarm['alarm_id']}"))
        tab.get_by_text("The waveforms before").click()
        well_g = [saved_rms_g("before:"), saved_rms_g("The baseline's waveform")]
        assert well_g == pytest.approx([pump(24).std()] * 2, rel=0.1)
        assert saved_rms_g("during:") > 2 * max(well_g)

        steps = tab.locator("#history b")
        tab.get_by_placeholder("What was found").fill("spall")
        for button, told in {
            "Shelve": "shelved for 8 hours",
            "Unshelve": "taken off the shelf",
            "Label": "labelled spall",
            "False alarm": "called a false alarm",
            "Undo label": "label undone",
        }.items():
            tab.get_by_role("button", name=button, exact=True).click()
            expect(steps.filter(has_not_text="acknowledged").last).to_have_text(told)
        expect(tab.locator("#verdict")).to_contain_text("found: spall")

        with plant.store() as store:
            store.alarms.save(replace(store.alarms.get(alarm["alarm_id"]), cleared_ms=now_ms()))
        expect(tab.locator(".badge")).to_have_class(["badge cleared"])

        # Somebody else has confirmed, and this page has not heard of it yet.
        save_state(plant, "pump", Condition.HEALTHY, provisional=True)
        tab.goto(address(plant, "/machines/pump"))
        press(tab, "Confirm", "nothing")


def test_the_overview_tells_unlike_things_apart_and_names_every_fault(plant, alarm, browser):
    with plant.store() as store:
        [status] = store.states.read(["pump"])
        status.points = [one.model_copy(update={"iso_zone": "A"}) for one in status.points]
        store.states.save([status])
        record = store.alarms.get(alarm["alarm_id"])
        for name, changes in {
            alarm["alarm_id"]: {"priority": Priority.PLAN, "forecast": Forecast(1, 99, 98, 100)},
            "cable": {"kind": Kind.INSTRUMENT, "severity": Condition.ALARM},
            "zone D": {"priority": Priority.URGENT, "diagnosis": "unbalance"},
        }.items():
            store.alarms.save(
                replace(record, alarm=replace(record.alarm, alarm_id=name, **changes))
            )
    save_state(plant, "deaf", Condition.UNAVAILABLE, instrument="failure")
    save_state(plant, "still", Condition.UNAVAILABLE, op_state=OpState.STOPPED)
    save_state(plant, "pump", Condition.ALARM, alarm_id="zone D", priority=Priority.URGENT)
    plant.configure(machines=dict.fromkeys(("deaf", "pump", "still"), machine()))
    with page_alone(plant), open_tab(browser) as tab:
        tab.goto(address(plant))
        expect(tab.locator("h1")).to_contain_text("3 alarms")
        expect(tab.locator(".work .badge")).to_have_text(["urgent", "plan", "sensor fault"])
        expect(tab.locator(".work .left").nth(1)).to_have_text("4 days")
        expect(tab.locator("#counts > *")).to_have_text(["1 urgent", "1 sensor fault", "1 stopped"])
        badges = tab.locator("#counts .badge").all()
        assert len({colour(badge, "background-color") for badge in badges}) == 3
        row = tab.locator("#machine-pump")
        expect(row).to_contain_text("unbalance and inner race")
        expect(row).to_contain_text(re.compile("zone A.*the spectra show the fault"))
        expect(tab.locator("#machines-key")).to_contain_text("unlike its healthy self")
        assert "distance" not in tab.locator("main").inner_text()

        tab.emulate_media(media="print")
        tab.set_viewport_size({"width": 700, "height": 1000})  # A4, within its margins
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        expect(tab.locator("footer")).to_contain_text("As of 20")
        row.get_by_role("link").click()
        expect(tab.locator("h1")).to_contain_text("pump: unbalance and inner race")
