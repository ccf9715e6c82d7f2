"""The page and the report in real Chromium."""

import re

import pytest
from playwright.sync_api import expect

from judder.edge.analysis.readings import Condition
from tests.browser import open_tab
from tests.page import address, page_alone, save_state

GREEN = "rgb(27, 125, 72)"
MARKUP = """<img src=x onerror="document.title='run'">&amp; {{ 7*7 }} '"""


def press(tab, button, answer):
    tab.get_by_role("button", name=button, exact=True).first.click()
    expect(tab.locator("#said")).to_contain_text(answer)


def test_every_action_works_on_a_phone_and_what_people_type_stays_text(plant, alarm, browser):
    with plant.running(), open_tab(browser, viewport={"width": 360, "height": 740}) as tab:
        tab.goto(address(plant, f"/alarms/{alarm['alarm_id']}"))
        tab.get_by_label("Shelve for").select_option("1 day")
        press(tab, "Shelve", "for 24 h")
        press(tab, "Unshelve", "off the shelf")
        tab.get_by_placeholder("What was found").fill("unknown")
        press(tab, "Label", "name the fault")
        press(tab, "False alarm", "extends the baseline")
        press(tab, "Undo label", "the label healthy")
        tab.get_by_placeholder("What was found").fill(MARKUP)
        tab.get_by_label("Note").fill(MARKUP)
        press(tab, "Label", MARKUP)
        expect(tab.locator("#verdict")).to_contain_text(f"Note: {MARKUP}")
        assert_text_and_no_sideways_scrolling(tab)

        tab.goto(address(plant, "/machines/pump"))
        tab.get_by_label("Its condition").fill("cavitation")
        press(tab, "Confirm", "nothing to confirm")
        press(tab, "Relearn", "new baseline")
        expect(tab.locator("#alarms")).to_contain_text("cleared")
        press(tab, "Undo", "the relearn")
        press(tab, "Capture", "60 s as cavitation")  # it was typed several refreshes ago
        assert_text_and_no_sideways_scrolling(tab)
        tab.goto(address(plant))
        assert_text_and_no_sideways_scrolling(tab)
    with plant.store() as store:
        assert [(one.origin, one.label, one.state) for one in store.lessons.of("pump")] == [
            ("alarm", "healthy", "undone"),
            ("alarm", MARKUP, "active"),
            ("confirm", "", "active"),
            ("relearn", "", "undone"),
            ("capture", "cavitation", "waiting"),
        ]


def assert_text_and_no_sideways_scrolling(tab):
    expect(tab.locator("main")).to_contain_text(MARKUP)
    assert not tab.locator("img").count()
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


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


def test_an_analyst_reads_the_defect_line_off_a_saved_report(plant, alarm, browser):
    plant.judder("report", "-o", plant.folder / "report.html")
    cited_hz, cited_order = map(
        float, re.search(r"at (\S+) Hz \((\S+)x", alarm["evidence"]).groups()
    )
    with open_tab(browser, offline=True) as tab:
        tab.goto((plant.folder / "report.html").as_uri())
        plot = tab.locator(".envelope")
        box = plot.locator(".canvas").bounding_box()
        y = box["y"] + box["height"] / 2

        def cursor_x(harmonic):
            line = plot.locator(".cursor.inner_race line").nth(harmonic - 1)
            return line.evaluate("line => line.getBoundingClientRect().x")

        def read_at(x):
            tab.mouse.move(x, y)
            words = plot.locator("output").inner_text()
            return [float(number) for number in re.findall(r"[\d.]+", words)]

        hz, order, now_db, before_db = read_at(cursor_x(1) + 3)
        assert hz == pytest.approx(cited_hz, abs=1) and order == pytest.approx(
            cited_order, abs=0.04
        )
        assert now_db > before_db + 10

        apart = cursor_x(2) - cursor_x(1)
        tab.mouse.move(cursor_x(1) - 20, y)
        tab.mouse.down()
        tab.mouse.move(cursor_x(2) + 20, y, steps=2)
        tab.mouse.up()
        assert cursor_x(2) - cursor_x(1) > 3 * apart
        assert read_at(cursor_x(2))[0] == pytest.approx(2 * cited_hz, abs=2)
        ring = plot.locator(".pointer circle").bounding_box()
        drawn = plot.locator("path.now").evaluate(
            "(path, [x, y]) => new DOMPoint(x, y).matrixTransform(path.getScreenCTM().inverse()).x",
            [ring["x"] + ring["width"] / 2, y],
        )
        top_hz = plot.evaluate("figure => JSON.parse(figure.dataset.axes).x[1]")
        assert drawn / 100_000 * top_hz == pytest.approx(2 * cited_hz, abs=2)

        plot.get_by_label("Show all").click()
        tab.mouse.click(cursor_x(1), y)
        assert plot.locator(".pinned line").count() == top_hz // cited_hz
        expect(plot.locator(".cursor.outer_race")).to_be_hidden()
        plot.get_by_label("BPFO").check()
        expect(plot.locator(".cursor.outer_race text").first).to_be_visible()
