"""`judder fleet` with 100 sites of 40 machines, through a real Mosquitto."""

import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Figure
from benchmarks.page import ROUNDS, drawn_s
from tests.browser import chromium
from tests.fleet import FleetPage, Sender, failing, fleet_page, state
from tests.mosquitto import Broker, wait_for

SITES, MACHINES_EACH = 100, 40
FAILING_SHARE = 0.1


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        broker = Broker(Path(folder) / "broker")
        broker.start()
        try:
            senders = [Sender(broker, f"site{i:03}") for i in range(SITES)]
            faults = send_states(senders)
            started_s = time.monotonic()
            with fleet_page(Path(folder), broker, link="http://{site}.example:8472") as page:
                wait_for(lambda: sum(page.json()["counts"].values()) == SITES * MACHINES_EACH)
                yield Figure(
                    "from its start to knowing every machine", time.monotonic() - started_s, "s"
                )
                process = psutil.Process(page.process.pid)
                before_s = sum(process.cpu_times()[:2])
                for first in range(0, SITES, 10):  # not all at once, as real sites do not
                    send_states(senders[first : first + 10], rpm=1500)
                    wait_for(partial(_has_heard, page, senders[first + 9].site))
                used_s = sum(process.cpu_times()[:2]) - before_s
                yield Figure("CPU for every state, as sent each 30 s", used_s, "s")
                for name, path, jobs in (
                    ("the page", "/", 100),
                    ("with every alarm", "/?all", faults),
                ):
                    rows = ".fresh :is(.work, #sites) tbody tr", jobs + SITES
                    times = [drawn_s(browser, page.url + path, *rows) for _ in range(ROUNDS)]
                    yield Figure(f"{name}, in Chromium", statistics.median(times), "s", at_most=2)
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak_mb = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
                yield Figure("peak memory", peak_mb, "MB", at_most=300)
        finally:
            broker.stop()


def _has_heard(page: FleetPage, site: str) -> bool:
    return all(one["state"]["rpm"] == 1500 for one in page.json(f"/api/sites/{site}")["machines"])


def send_states(senders: list[Sender], **fields: object) -> int:
    """Returns how many machines have an alarm."""
    faults = 0
    for sender in senders:
        rng = np.random.default_rng(list(sender.site.encode()))
        states = [
            failing(sender.site, f"pump{i}", hours=float(rng.lognormal(6, 1)), **fields)
            if rng.random() < FAILING_SHARE
            else state(sender.site, f"pump{i}", **fields)
            for i in range(MACHINES_EACH)
        ]
        sender.send(sender.status("online"), *states)
        faults += sum(bool(one.alarm_id) for one in states)
    return faults
