"""A real Chromium, whose tabs fail the test if a script fails or anything else is fetched."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.mosquitto import TIMEOUT_S

NAMES = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        pytest.skip("needs Chromium on PATH: apt install chromium")
    expect.set_options(timeout=1000 * TIMEOUT_S)
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)


@contextmanager
def open_tab(browser, **options):
    """It says yes to every question."""
    faults = []

    def heard(message):
        if "Content Security Policy" in message.text or "attribute" in message.text:
            faults.append(message.text)

    def asked(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:")):
            faults.append(request.url)

    with browser.new_context(**options) as context:
        context.set_default_timeout(1000 * TIMEOUT_S)
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", heard)
        tab.on("request", asked)
        tab.on("dialog", lambda dialog: dialog.accept())
        yield tab
    assert not faults


def press(tab, button, answer):
    tab.get_by_role("button", name=button, exact=True).first.click()
    expect(tab.locator("#said")).to_contain_text(answer)


def chart(tab, key, expression):
    return tab.locator(f'.plot[data-key="{key}"]').first.evaluate(f"({{chart}}) => {expression}")
