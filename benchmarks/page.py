"""The page and `judder report`, on 40 machines with a year of trends and on ten times that."""

import resource
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

from benchmarks.harness import Figure, cpu_seconds
from judder.core.dsp.envelope import Envelopes
from judder.core.dsp.spectra import Spectrum
from judder.edge.analysis.readings import Spectra
from judder.edge.messages import now_ms
from judder.edge.store import Store
from judder.edge.store.trends import DAY_S, KEPT_STEPS, MEANS, PEAKS
from tests.browser import chromium, open_tab
from tests.mosquitto import free_port
from tests.page import DIRECT, address, api, page_alone
from tests.plant import JUDDER, RATE_HZ, Plant, machine, pump
from tests.readings import reading, store_alarm

POINTS = ("de", "fe")
ALARMS_EACH = 12
TREND_PLOTS = 12  # six components and six levels
ROUNDS = 3
INDICATORS = [(f"shaft{i // 6}", f"line {i % 6}") for i in range(36)]  # three shafts, six bearings
# The page's clock starts with its request. A task queued in a frame runs once that is painted.
_DRAWN = """([selector, count]) => new Promise((done) => {
    const look = () => requestAnimationFrame(() => setTimeout(() => (
        document.querySelectorAll(selector).length >= count ? done(performance.now()) : look())));
    look();
    setTimeout(() => done(null), 60000);
})"""
_TYPICAL = {"acc_rms_g": 0.06, "vel_rms_mm_s": 0.9, "kurtosis": 3.0, "anomaly_score": 0.4}
_TYPICAL |= {"rpm": 1790.0, "acc_peak_g": 0.3, "vel_max_mm_s": 1.1}


def run() -> Iterator[Figure]:
    yield from _year_of_history()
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
    machine_plots = ":is(#courses, #waterfall) canvas", TREND_PLOTS + 1
    pages = {
        "the work list": ("/", ".fresh .spark", machines),
        "a machine, 90 days": ("/machines/pump", *machine_plots),
        "a machine, a year": ("/machines/pump?span=year", *machine_plots),
        "a waterfall of 500 spectra": ("/machines/pump?span=week&point=fe", "#waterfall canvas", 1),
        "an alarm": (f"/alarms/{alarm_id}", "#recorded canvas", 4),
    }
    at_most = 1 if machines == 40 else None
    for name, page in pages.items():
        seconds = statistics.median(_open_s(browser, plant, *page) for _ in range(ROUNDS))
        yield Figure(f"{machines} machines: {name}, in Chromium", seconds, "s", at_most=at_most)
    with page_alone(plant):
        [waterfall] = api(plant, "/machines/pump/points/fe/waterfall?days=7")
    assert len(waterfall["rows"]["ts"]) == 500


def _open_s(browser: Browser, plant: Plant, path: str, selector: str, count: int) -> float:
    """From a new server, so that nothing that it remembers is there to help."""
    with page_alone(plant):
        return drawn_s(browser, address(plant, path), selector, count)


def drawn_s(browser: Browser, url: str, selector: str, count: int) -> float:
    """Wall time from the request until so many of `selector` are drawn, in a new tab."""
    with open_tab(browser) as tab:
        tab.goto(url, wait_until="commit")
        drawn_ms = tab.evaluate(_DRAWN, [selector, count])
    assert drawn_ms, f"{url} never shows {count} of {selector}"
    return drawn_ms / 1000


def _year_of_history() -> Iterator[Figure]:
    """Of one point that never stops, through the store's own roll-up and thinning."""
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder), "plant") as store:
        before = store.db.used_bytes()
        live_through_a_year(store, "pump", "de")
        size_mb = (store.db.used_bytes() - before) / 1e6
    name = f"a year of history of a point with {len(INDICATORS)} indicators"
    yield Figure(name, size_mb, "MB", at_most=30)


def live_through_a_year(store: Store, name: str, point: str) -> None:
    """Frames come often enough to fill every step that is kept, and thinning runs as they do."""
    rng, end_ms = np.random.default_rng(0), now_ms()
    spans = {3600: 365 * DAY_S, 300: 8 * DAY_S, 10: 7 * 3600}
    times = {
        end_ms - 1000 * ago for step_s, span_s in spans.items() for ago in range(0, span_s, step_s)
    }
    frames = pump(24)[0].reshape(12, -1)
    spectra = [Spectra(Spectrum.of(f, RATE_HZ), Envelopes.of(f, RATE_HZ).overall) for f in frames]
    for i, ts in enumerate(sorted(times)):
        levels = dict(zip(INDICATORS, rng.normal(0, 1, len(INDICATORS)).tolist(), strict=True))
        store.history.add(name, reading(point, indicators=levels, spectra=spectra[i % 12]), ts)
        if i % 500 == 0 or ts == end_ms:
            store.history.flush()
            store.history.thin(3650, 2e9)


def _refresh(plant: Plant, machines: int) -> Figure:
    """What an open browser takes from the analysis every 3 s, with this client's share."""

    def refresh() -> bytes:
        with DIRECT.open(url) as response:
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
        for table in ("indicators", "spectra"):
            store.db.run(f"DELETE FROM {table}")
        live_through_a_year(store, "pump", "de")
        _copy_history(store, names[:40])
        _fill_trends(store, names)
    return alarm_id


def _copy_history(store: Store, names: list[str]) -> None:
    """To every other point. One has its spectra spread evenly, so that a week holds over 500."""
    for table in ("indicators", "spectra"):
        rest = ", ".join(row["name"] for row in store.db.run(f"PRAGMA table_info({table})")[2:])
        own = f"FROM {table} WHERE machine = 'pump' AND point = 'de'"
        for key in [(name, point) for name in names for point in POINTS][1:]:
            store.db.run(f"INSERT INTO {table} SELECT ?, ?, {rest} {own}", *key)
    store.db.run(
        "UPDATE spectra SET ts = ?1 - 1000000 * n FROM (SELECT rowid AS row, "
        "row_number() OVER (PARTITION BY kind ORDER BY ts DESC) AS n FROM spectra "
        "WHERE machine = 'pump' AND point = 'fe') WHERE spectra.rowid = row",
        now_ms(),
    )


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
