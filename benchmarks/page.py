"""The page and `judder report`, on 40 machines with a year of trends and on ten times that."""

import resource
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.harness import Figure, cpu_seconds
from judder.edge.config.load import load_config
from judder.edge.messages import now_ms
from judder.edge.page.routes import Routes
from judder.edge.page.server import serving
from judder.edge.store import Store
from judder.edge.store.trends import DAY_S, KEPT_STEPS, MEANS, PEAKS
from tests.mosquitto import free_port
from tests.plant import JUDDER, Plant, machine, pump
from tests.readings import store_alarm

POINTS = ("de", "fe")
ALARMS_EACH = 12
_TYPICAL = {"acc_rms_g": 0.06, "vel_rms_mm_s": 0.9, "kurtosis": 3.0, "anomaly_score": 0.4}
_TYPICAL |= {"rpm": 1790.0, "acc_peak_g": 0.3, "vel_max_mm_s": 1.1}


def run() -> Iterator[Figure]:
    for machines in (40, 400):
        with tempfile.TemporaryDirectory() as folder:
            plant = Plant(folder)
            alarm_id = build_site(plant, machines)
            yield from _measure(plant, alarm_id, machines, at_most=1 if machines == 40 else None)


def _measure(plant: Plant, alarm_id: str, machines: int, at_most: float | None) -> Iterator[Figure]:
    """CPU time of the server and its client together, over real HTTP."""
    config = load_config(plant.path)
    pages = {
        "overview": "/",
        "a machine, 90 days": "/machines/pump",
        "a machine, a year": "/machines/pump?span=year",
        "an alarm": f"/alarms/{alarm_id}",
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path: str) -> bytes:
        with direct.open(f"http://127.0.0.1:{config.page.port}{path}") as response:
            return response.read()

    with serving(config, config.page), plant.store() as store:
        jobs = [partial(get, path) for path in pages.values()]
        *times_s, sparks_s = cpu_seconds(
            *jobs, lambda: Routes(config, store).sparklines(), rounds=3, least_s=0.01
        )
    refresh_s, times_s[0] = times_s[0], times_s[0] + sparks_s
    for name, seconds in zip(pages, times_s, strict=True):
        yield Figure(f"{machines} machines: {name}", seconds, "s", at_most=at_most)
    yield Figure(f"{machines} machines: a refresh of the overview", refresh_s, "s")

    before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [*JUDDER, "report", alarm_id, "-o", "report.html"]
    subprocess.run(command, cwd=plant.folder, check=True, capture_output=True)
    used_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
    yield Figure(f"{machines} machines: `judder report`, with start-up", used_s, "s")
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
