"""The page and `judder report`, on 40 machines with a year of trends and on ten times that."""

import resource
import statistics
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator

import numpy as np
from playwright.sync_api import Browser

from benchmarks.harness import Figure, cpu_seconds
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.trends import DAY_S, KEPT_STEPS, MEANS, PEAKS
from tests.browser import chromium, open_tab
from tests.mosquitto import free_port
from tests.page import address, page_alone
from tests.plant import JUDDER, Plant, machine, pump
from tests.readings import store_alarm

POINTS = ("de", "fe")
ALARMS_EACH = 12
TREND_PLOTS = 6  # of each point
ROUNDS = 3
# The page's clock starts with its request. A task queued in a frame runs once that is painted.
_DRAWN = """selector => new Promise((done) => requestAnimationFrame(() => setTimeout(
    () => done([performance.now(), document.querySelectorAll(selector).length]))))"""
_TYPICAL = {"acc_rms_g": 0.06, "vel_rms_mm_s": 0.9, "kurtosis": 3.0, "anomaly_score": 0.4}
_TYPICAL |= {"rpm": 1790.0, "acc_peak_g": 0.3, "vel_max_mm_s": 1.1}


def run() -> Iterator[Figure]:
    with chromium() as browser:
        for machines in (40, 400):
            with tempfile.TemporaryDirectory() as folder:
                plant = Plant(folder)
                alarm_id = build_site(plant, machines)
                yield from _pages(browser, plant, alarm_id, machines)
                yield _refresh(plant, machines)
                yield from _report(plant, alarm_id, machines)


def _pages(browser: Browser, plant: Plant, alarm_id: str, machines: int) -> Iterator[Figure]:
    """Each with what must then be on the screen, and how many of it."""
    trends = ".by-date:has(.axes line)"  # only the script draws those lines
    pages = {
        "overview": ("/", ".fresh .spark .traces", machines),
        "a machine, 90 days": ("/machines/pump", trends, TREND_PLOTS * len(POINTS)),
        "a machine, a year": ("/machines/pump?span=year", trends, TREND_PLOTS * len(POINTS)),
        "an alarm": (f"/alarms/{alarm_id}", ".envelope:has(.axes line)", 1),
    }
    at_most = 1 if machines == 40 else None
    for name, page in pages.items():
        seconds = statistics.median(_open_s(browser, plant, *page) for _ in range(ROUNDS))
        yield Figure(f"{machines} machines: {name}, in Chromium", seconds, "s", at_most=at_most)


def _open_s(browser: Browser, plant: Plant, path: str, selector: str, count: int) -> float:
    """Wall time from the request until the page is drawn, in a new tab from a new server.

    So neither the browser's cache nor the server's sparklines are there to help.
    """
    with page_alone(plant), open_tab(browser) as tab:
        tab.goto(address(plant, path))
        drawn_ms, found = tab.evaluate(_DRAWN, selector)
    assert found == count, f"{path} shows {found} of {selector}, not {count}"
    return drawn_ms / 1000


def _refresh(plant: Plant, machines: int) -> Figure:
    """What an open browser takes from the analysis every 3 s, with this client's share."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def refresh() -> bytes:
        with direct.open(url) as response:
            return response.read()

    with page_alone(plant):
        url = address(plant, "/?live")
        [seconds] = cpu_seconds(refresh, rounds=ROUNDS, least_s=0.01)
    return Figure(f"{machines} machines: CPU for a refresh of the overview", seconds, "s")


def _report(plant: Plant, alarm_id: str, machines: int) -> Iterator[Figure]:
    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [*JUDDER, "report", alarm_id, "-o", "report.html"]
    subprocess.run(command, cwd=plant.folder, check=True, capture_output=True)
    used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    yield Figure(f"{machines} machines: CPU for `judder report`, with start-up", used_s, "s")
    size_mb = (plant.folder / "report.html").stat().st_size / 1e6
    yield Figure(f"{machines} machines: the report's size", size_mb, "MB")


def build_site(plant: Plant, machines: int) -> str:
    """One pump's real alarm, whose id is returned, among machines with a made-up past."""
    alarm_id = plant.replay(pump(24), pump(16, "inner_race", 1)).said("/alarm")[0]["alarm_id"]
    names = ["pump", *(f"pump{i}" for i in range(1, machines))]
    points = dict.fromkeys(POINTS, machine()["points"]["de"])
    plant.configure(
        page={"port": free_port()}, machines=dict.fromkeys(names, machine(points=points))
    )
    with plant.store() as store, store.db.transaction():
        [status] = store.states.read(["pump"])
        status.points = [status.points[0].model_copy(update={"point": p}) for p in POINTS]
        for i, name in enumerate(names):
            fresh = {"machine": name, "valid_until_ms": now_ms() + 1000 * DAY_S}
            status.state = status.state.model_copy(update=fresh)
            store.states.save([status])
            for _ in range(ALARMS_EACH if i else 0):
                store_alarm(store, name, ts=now_ms())
        # As on a tended site, all but one in fifty are over and acknowledged.
        store.db.run("UPDATE alarms SET active = 0, acknowledged = 1 WHERE rowid % 50 != 1")
        _fill_trends(store, names)
    return alarm_id


def _fill_trends(store: Store, names: list[str]) -> None:
    """Every resolution as full as the store lets it grow, and a year of the daily one."""
    rng, columns = np.random.default_rng(0), MEANS + PEAKS
    store.db.run("DELETE FROM trends")
    store.db.run("CREATE TEMP TABLE points (machine, point)")
    store.db.run_many(
        "INSERT INTO points VALUES (?, ?)", [(n, p) for n in sorted(names) for p in POINTS]
    )
    insert = (
        f"INSERT INTO trends (step_s, ts, machine, point, frames, {', '.join(columns)}) "
        f"SELECT ?, ?, machine, point, 1{', ?' * len(columns)} FROM points"
    )
    for step_s, count in {**KEPT_STEPS, DAY_S: 365}.items():
        last_s = now_ms() // 1000 // step_s * step_s
        values = rng.lognormal(0, 0.05, (count, len(columns))) * [_TYPICAL[c] for c in columns]
        starts_ms = range(1000 * (last_s - (count - 1) * step_s), 1000 * last_s + 1, 1000 * step_s)
        rows = zip(starts_ms, values.tolist(), strict=True)
        store.db.run_many(insert, [(step_s, ts, *row) for ts, row in rows])
