"""The page and the report in real Chromium."""

import re
from dataclasses import replace
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from judder.core.dsp.levels import Levels
from judder.core.machine.bearings import CATALOGUE
from judder.edge.analysis.findings import Priority
from judder.edge.analysis.readings import Condition
from judder.edge.messages import now_ms
from tests.browser import chart, open_tab, press
from tests.mosquitto import free_port, wait_for
from tests.page import address, page_alone, save_state
from tests.plant import RPM, pump
from tests.readings import reading

GREEN = "rgb(27, 125, 72)"
MARKUP = """<img src=x onerror="document.title='run'">&amp; {{ 7*7 }} '"""


def test_every_action_works_on_a_phone_and_what_people_type_stays_text(plant, alarm, browser):
    with plant.running(), open_tab(browser, viewport={"width": 360, "height": 740}) as tab:
        tab.goto(address(plant, f"/alarms/{alarm['alarm_id']}"))
        tab.get_by_label("Shelve for").select_option("1 day")
        tab.get_by_label("Note").fill("parts are ordered")
        press(tab, "Shelve", "for 24 h")
        expect(tab.locator("#history")).to_contain_text("Parts are ordered")
        press(tab, "Unshelve", "off the shelf")
        tab.get_by_placeholder("What was found").fill("unknown")
        press(tab, "Label", "name the fault")
        questions = []
        tab.on("dialog", lambda dialog: questions.append(dialog.message))
        tab.get_by_placeholder("What was found").fill(" Healthy")
        press(tab, "Label", "extends the baseline")
        assert len(questions) == 1
        press(tab, "Undo label", "the label healthy")
        tab.get_by_placeholder("What was found").fill(MARKUP)
        tab.get_by_label("Note").fill(MARKUP)
        press(tab, "Label", MARKUP)
        expect(tab.locator("#verdict")).to_contain_text(f"Note: {MARKUP}")
        assert_text_and_no_sideways_scrolling(tab)

        tab.goto(address(plant, "/machines/pump"))
        tab.get_by_label("Its condition").fill("cavitation")
        expect(tab.get_by_role("button", name="Confirm")).to_have_count(0)
        press(tab, "Relearn", "new baseline")
        expect(tab.locator("#past-alarms")).to_contain_text("cleared")
        press(tab, "Undo", "the relearn")
        press(tab, "Capture", "60 s as cavitation")  # it was typed several refreshes ago
        assert_text_and_no_sideways_scrolling(tab)
        tab.goto(address(plant))
        assert_text_and_no_sideways_scrolling(tab)
    with plant.store() as store:
        assert [(one.origin, one.label, one.state) for one in store.lessons.of("pump")] == [
            ("alarm", "healthy", "undone"),
            ("alarm", MARKUP, "active"),
            ("relearn", "", "undone"),
            ("capture", "cavitation", "waiting"),
        ]


def assert_text_and_no_sideways_scrolling(tab):
    expect(tab.locator("main")).to_contain_text(MARKUP)
    assert not tab.locator("img").count()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    controls = tab.locator(
        ":is(button, select, summary, .tabs a, input:not([type=checkbox])):visible"
    )
    assert min(controls.evaluate_all("all => all.map(one => one.offsetHeight)"), default=44) >= 44


def test_green_lasts_only_while_the_daemon_answers(plant, alarm, browser):
    save_state(plant, "pump", Condition.HEALTHY)
    with open_tab(browser) as tab:
        badge, banner = tab.locator("#machines .badge"), tab.locator("#lost")
        with page_alone(plant):
            with open_tab(browser, java_script_enabled=False) as plain:
                plain.goto(address(plant))
                expect(plain.locator("#machines .badge")).not_to_have_css("background-color", GREEN)
            tab.clock.install()
            tab.goto(address(plant))
            expect(badge).to_have_css("background-color", GREEN)

            tab.route("**/?live", lambda route: None)  # a daemon that hangs
            with tab.expect_request("**/?live"):
                tab.clock.fast_forward(4000)
            tab.clock.fast_forward(13_000)
            assert badge.inner_text() == "unavailable" and banner.is_visible()
            tab.unroute_all()
            expect(badge).to_have_css("background-color", GREEN)
            expect(banner).to_be_hidden()
        expect(banner).to_be_visible()
        assert badge.inner_text() == "unavailable"
        assert "healthy" not in tab.locator("#counts").inner_text()


@pytest.mark.parametrize("page", ["/", "/alarms/first"])
def test_a_second_click_never_lands_on_another_control(plant, alarm, browser, page):
    with plant.store() as store:
        record = store.alarms.get(alarm["alarm_id"])
        store.alarms.save(replace(record, acknowledged=True))
        # A cleared alarm leaves the list when it is acknowledged, and the next takes its place.
        for name in ("third", "second", "first"):
            cleared = replace(
                record, alarm=replace(record.alarm, alarm_id=name), cleared_ms=now_ms()
            )
            store.alarms.save(cleared if page == "/" else replace(cleared, cleared_ms=None))
    with page_alone(plant), open_tab(browser) as tab:
        tab.goto(address(plant, page))
        button = tab.get_by_role("button", name="Acknowledge", exact=True).first
        button.hover()
        with tab.expect_response("**/*live"):
            tab.mouse.down()
            tab.mouse.up()
        expect(tab.get_by_role("button", name="Acknowledge", exact=True)).to_have_count(
            2 * (page == "/")
        )
        tab.mouse.down(click_count=2)
        tab.mouse.up(click_count=2)
        tab.wait_for_timeout(300)
        if page != "/":
            expect(tab.get_by_role("button", name="Acknowledged")).to_be_focused()
    with plant.store() as store:
        assert [event.event for _, event in store.outbox.newest(-1)].count("shelved") == 0
        assert sum(not one.acknowledged for one in store.alarms.recent()) == 2


def test_a_button_that_a_refresh_has_just_moved_is_deaf_for_a_moment(plant, alarm, browser):
    with page_alone(plant), open_tab(browser) as tab, plant.store() as store:
        tab.clock.install()
        tab.goto(address(plant))
        tab.get_by_role("button", name="Acknowledge").hover()
        tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 1)
        record = store.alarms.get(alarm["alarm_id"])
        worse = replace(record.alarm, alarm_id="worse", priority=Priority.URGENT)
        store.alarms.save(replace(record, alarm=worse, raised_ms=1))
        tab.clock.run_for(3000)
        expect(tab.locator(".work .badge")).to_have_count(2)
        tab.mouse.down()
        tab.mouse.up()
        expect(tab.locator("#said")).to_contain_text("press again")
        assert not any(one.acknowledged for one in store.alarms.open())
        tab.clock.resume()
        press(tab, "Acknowledge", "worse")


def test_plots_are_live_and_keep_their_zoom(plant, sensor, browser):
    plant.configure(page={"port": free_port()})
    highest = "Math.max(...chart.leading.y)"
    with plant.running(), open_tab(browser) as tab:
        sensor.wait_until_open()
        tab.goto(address(plant, "/machines/pump"))
        expect(tab.locator("#spectra")).to_contain_text("has not run")
        sensor.play(pump(24))
        tab.locator('[data-key="velocity"]').get_by_label("Zoom in").click()
        tab.get_by_text("Waveform", exact=True).click()
        view, quiet_g = chart(tab, "velocity", "chart.view"), chart(tab, "waveform", highest)
        sensor.play(pump(16, "outer_race", 1))
        expect(tab.locator("#train")).to_contain_text("outer race")
        expect(tab.locator('[data-key="envelope"]').get_by_label("BPFO")).to_be_checked()
        wait_for(lambda: chart(tab, "waveform", highest) > 2 * quiet_g, "the waveform")
        assert chart(tab, "velocity", "chart.view") == view


def test_an_alarms_evidence_and_trend_follow_its_fault(plant, sensor, browser):
    plant.configure(page={"port": free_port()})
    highest = "Math.max(...chart.plot.traces.flatMap(({y}) => y))"
    # It grows by 15 dB, which shows however the clock's steps divide the frames.
    overall = "Math.max(...chart.plot.traces.find(({name}) => name == 'overall').y)"
    with plant.running(), open_tab(browser) as tab:
        sensor.wait_until_open()
        sensor.play(pump(24), 0.9 * pump(20, seed=2) + 0.3 * pump(20, "outer_race", 1))
        alarm_id = plant.wait("/alarm", event="raised", kind="machine")["alarm_id"]
        tab.goto(address(plant, f"/alarms/{alarm_id}"))
        early_g, early_db = chart(tab, "waveform", highest), chart(tab, "component de", overall)
        sensor.play(2 * pump(30, "outer_race", 3))
        wait_for(lambda: chart(tab, "waveform", highest) > 1.5 * early_g, "the evidence")
        wait_for(lambda: chart(tab, "component de", overall) > early_db + 3, "the trend")


RECORD_TEXT = """
const { fillText, clearRect } = CanvasRenderingContext2D.prototype;
Object.assign(CanvasRenderingContext2D.prototype, {
  clearRect(...box) { this.written = []; clearRect.apply(this, box); },
  fillText(text, x, y) {
    const { actualBoundingBoxLeft: left, actualBoundingBoxRight: right } = this.measureText(text);
    this.written?.push([y, x - left, x + right]);
    fillText.call(this, text, x, y);
  },
});
"""


def test_dates_on_a_phone_do_not_touch_at_any_zoom(plant, alarm, browser):
    with plant.store() as store:
        for days in range(360, 0, -3):
            store.history.add("pump", reading(), now_ms() - days * 86_400_000)
        store.history.flush()
    with page_alone(plant), open_tab(browser, viewport={"width": 320, "height": 640}) as tab:
        tab.add_init_script(RECORD_TEXT)
        tab.goto(address(plant, "/machines/pump?span=year"))
        axis = "chart.u.ctx.written.filter(([y]) => y > chart.u.bbox.top + chart.u.bbox.height + 3)"
        for _ in range(12):
            labels = sorted(chart(tab, "vel_rms_mm_s", axis))
            gaps = [b[1] - a[2] for a, b in pairwise(labels) if a[0] == b[0]]
            assert labels and min(gaps, default=4) >= 4
            tab.locator('[data-key="vel_rms_mm_s"]').get_by_label("Zoom in").click()


def test_a_dates_tick_is_at_its_midnight_wherever_the_view_starts(plant, alarm, browser):
    with page_alone(plant), open_tab(browser, timezone_id="UTC") as tab:
        tab.goto(address(plant, "/machines/pump"))
        for start_ms in (1_700_000_000_000.2, 1_700_000_000_000.7):
            zoom = f"chart.zoom = [{start_ms}, {start_ms} + 4 * 86400e3]"
            chart(tab, "vel_rms_mm_s", f"({zoom}, chart.show())")
            ticks_ms = chart(tab, "vel_rms_mm_s", "chart.u.axes[0]._splits")
            assert 1_700_006_400_000 in ticks_ms


def test_a_trend_marks_a_relearn_and_no_knock_sets_its_scale(plant, alarm, browser):
    with plant.store() as store:
        store.db.run("DELETE FROM trends")
        for minutes in [*range(300, 200, -1), *range(100, 0, -1)]:  # with a stop between
            levels = Levels(0.1, 0.3, 3, 3, 60.0 if minutes == 250 else 1.0)
            store.history.add("pump", reading(levels=levels), now_ms() - 60_000 * minutes)
        store.history.add("old", reading(), now_ms() - 300 * 86_400_000)
        store.history.flush()
    plant.judder("relearn", "--note", "new bearing")
    with page_alone(plant), open_tab(browser, viewport={"width": 360, "height": 740}) as tab:
        tab.clock.install()
        tab.goto(address(plant, "/machines/pump?span=year"))
        plot = tab.locator('[data-key="vel_rms_mm_s"]')
        expect(plot.get_by_label("repairs and relearns")).to_be_checked()
        assert chart(tab, "vel_rms_mm_s", "chart.u.scales.y.max") < 5
        values = chart(tab, "vel_rms_mm_s", "chart.plot.traces.at(-1).y")
        assert values.count(None) == 1 and 60 in values
        plot.locator(".u-over").hover(position={"x": 20, "y": 50})
        expect(plot.locator("output")).to_contain_text("1 mm/s")
        drawing, output = (plot.locator(one).bounding_box() for one in (".drawing", "output"))
        assert output["y"] >= drawing["y"] + drawing["height"] - 1

        with plant.store() as store:
            store.history.add("pump", reading(levels=Levels(0.1, 0.3, 3, 3, 2.0)), now_ms())
            store.history.flush()
        tab.clock.fast_forward(10_000)
        wait_for(lambda: 2 in chart(tab, "vel_rms_mm_s", "chart.plot.traces.at(-1).y"), "the news")


def test_an_analyst_reads_the_defect_line_off_a_saved_report(plant, alarm, browser):
    plant.judder("report", "-o", plant.folder / "report.html")
    bpfi_hz = CATALOGUE["6205"].bpfi * RPM / 60
    with open_tab(browser, offline=True, timezone_id="Asia/Kolkata") as tab:
        tab.goto((plant.folder / "report.html").as_uri())
        expect(tab.locator("#verdict time").first).to_contain_text("GMT+5:30")
        plot = tab.locator('[data-key="envelope"]')
        box = plot.locator(".u-over").bounding_box()
        y = box["y"] + box["height"] / 2

        def x_of(hz):
            return box["x"] + chart(tab, "envelope", f"chart.u.valToPos({hz}, 'x')")

        def read_at(x):
            tab.mouse.move(x, y)
            return list(map(float, re.findall(r"[\d.]+", plot.locator("output").inner_text())))

        def painted():
            return plot.locator("canvas").evaluate("canvas => canvas.toDataURL()")

        hz, order, now_db, before_db = read_at(x_of(bpfi_hz) + 3)
        assert (hz, order) == pytest.approx((bpfi_hz, 5.415), rel=0.015) and now_db > before_db + 10

        apart = x_of(2 * hz) - x_of(hz)
        tab.mouse.move(x_of(hz) - 20, y)
        tab.mouse.down()
        tab.mouse.move(x_of(2 * hz) + 20, y, steps=2)
        tab.mouse.up()
        assert x_of(2 * hz) - x_of(hz) > 3 * apart
        plot.get_by_label("Show all").click()
        assert chart(tab, "envelope", "chart.view[0]") == 0

        plain = painted()
        plot.get_by_label("BPFO").check()
        assert painted() != plain
        tab.mouse.click(x_of(hz), y)
        assert read_at(x_of(2 * hz))[2] == pytest.approx(hz, abs=2)  # from the pin
