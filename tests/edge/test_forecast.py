"""The forecast on made-up headroom, and days of wear through the pipeline and the store."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from judder.edge.alarms.episode import Episode
from judder.edge.alarms.forecast import Forecast, Growth
from judder.edge.alarms.votes import Tally
from judder.edge.analysis.diagnosis import priority
from judder.edge.analysis.findings import Finding, merged
from judder.edge.analysis.policy import POLICY
from judder.edge.config.load import load_config
from judder.edge.messages import now_ms
from judder.edge.store import spectra, trends
from judder.edge.store.journal import new_event_id
from tests.mosquitto import free_port
from tests.page import api, page_alone
from tests.readings import reading as steady_reading
from tests.wear import DAY_S, HOUR_S, PUMP, Wear, watch

HOURS = np.arange(0, 96, 0.5)


def grown(headroom_db, noise_db=0.3, seed=0):
    """From a frame every half hour."""
    growth, noise = Growth(), np.random.default_rng(seed).normal(0, noise_db, len(headroom_db))
    for db in headroom_db + noise:
        growth.add(HOUR_S / 2, float(db))
    return growth


def test_steady_growth_gives_its_rate_and_its_time_whatever_knocks():
    headroom_db = 20 - 3 * HOURS / 24
    headroom_db[[40, 150, 185]] -= 25
    found = grown(headroom_db).forecast(needed=4)
    assert found.growth_db_per_day == pytest.approx(3, rel=0.1)
    assert found.urgent_in_low_h < 64.5 < found.urgent_in_high_h < 2 * found.urgent_in_low_h


def test_a_change_of_pace_is_followed():
    found = grown(30 - HOURS / 24 - 9 * np.maximum(HOURS - 72, 0) / 24).forecast()
    assert found.growth_db_per_day == pytest.approx(10, rel=0.25)


@pytest.mark.parametrize(
    "headroom_db",
    [
        0 * HOURS + 12,
        12 - 8 * (HOURS > 40),
        12 + 0.8 * np.sin(2 * np.pi * HOURS / 24),
        12 + HOURS / 12,
        20 - np.minimum(HOURS, 24) / 3,
    ],
    ids=["level", "a step", "warm days", "healing", "grown and settled"],
)
def test_what_does_not_grow_has_no_estimate(headroom_db):
    assert all(grown(headroom_db, seed=seed).forecast() == Forecast() for seed in range(5))


def test_the_interval_holds_about_four_truths_in_five_with_stops():
    held = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        running = np.resize([1, 0], 40).repeat(rng.integers((16, 2) * 20, (48, 16) * 20))
        headroom_db = 20 - np.cumsum(running) * 4 / 48
        headroom_db += rng.normal(0, 0.5, len(running))
        votes = np.convolve(running & (headroom_db < 0), np.ones(7))
        urgent, growth, before = np.argmax(votes >= 4), Growth(), 0
        for now in np.flatnonzero(running[: urgent * 2 // 3]):
            growth.add((now - before) * HOUR_S / 2, headroom_db[now])
            before = now
        found = growth.forecast(needed=4)
        held.append(found.urgent_in_low_h <= (urgent - before) / 2 <= found.urgent_in_high_h)
    assert 0.7 <= np.mean(held) <= 0.92


def test_a_fault_that_grows_only_by_day_waits_out_the_night():
    growth, noise = Growth(), np.random.default_rng(0)
    for frame in range(5 * 32 - 4):  # 16 hours a day, and now it is 2 before a stop of 8
        elapsed_h = 0.5 + 8 * (frame > 0 and frame % 32 == 0)
        growth.add(HOUR_S * elapsed_h, (170 - frame) / 8 + noise.normal(0, 0.1))
    found = growth.forecast()
    assert found.growth_db_per_day == pytest.approx(4, rel=0.1)
    assert found.urgent_in_h == pytest.approx(7.5 + 8, rel=0.15)


def test_a_fault_is_urgent_first_at_its_hardest_speed():
    growth, rpm = Growth(), np.resize(np.repeat([1800, 1200], 8), len(HOURS))
    for db, speed in zip(12 - HOURS / 24 - 40 * np.log10(rpm / 1800), rpm, strict=True):
        growth.add(HOUR_S / 2, db, speed)
    assert growth.forecast(needed=4).urgent_in_h == pytest.approx(8 * 24, rel=0.1)


def test_the_last_frames_count_down_the_votes():
    for cast in range(4):
        growth = grown(12 - HOURS / 7)
        assert growth.forecast([True] * cast, 4).urgent_in_h == (4 - cast) / 2


def test_a_surge_brings_the_forecast_forward():
    def heard(overall_db):
        left_db = priority.headroom_db(overall_db, POLICY.far_over_db)
        return Finding("de", "de", "outer_race", overall_db=overall_db, headroom_db=left_db)

    episode, hours = Episode(heard(3)), []
    for minute in range(-10_000, 0):
        episode.growth.add(60, heard(3).headroom_db - minute / 1440)
    for minute, db in enumerate([3] * 5 + [8.5] * 3 + [9.5] * 4):
        episode.tallies.setdefault("de", Tally()).bad(heard(db), True, 60 * minute, 4)
        episode.hear(heard(db), steady_reading(), 60 * minute, 4, lambda: "a", POLICY)
        hours.append(episode.alarm and episode.alarm.forecast.urgent_in_h)
    assert hours[4] > 300 and 0 < hours[7] < 24
    assert hours[-4:] == pytest.approx([3 / 60, 2 / 60, 1 / 60, -1])


FRAME = st.tuples(st.floats(0, 1e7), st.floats(-60, 60), st.none() | st.floats(60, 20_000))


@settings(max_examples=40)
@given(st.lists(FRAME, min_size=10, max_size=150), st.sampled_from([0, 3, 100]))
def test_any_history_stays_small_and_gives_an_ordered_forecast_after_a_restart(frames, db_a_frame):
    growth, stored = Growth(), TypeAdapter(Growth)
    for i, (elapsed_s, db, rpm) in enumerate(frames):
        growth.add(elapsed_s, db + db_a_frame * (len(frames) - i), rpm)
    found = stored.validate_json(dumped := stored.dump_json(growth)).forecast()
    assert len(dumped) < 7000 and found == growth.forecast()
    assert -1 <= found.urgent_in_low_h <= found.urgent_in_h <= found.urgent_in_high_h < np.inf


def test_days_of_wear_are_rolled_up_thinned_forecast_and_plotted(plant, sensor, monkeypatch):
    monkeypatch.setitem(trends.KEPT_STEPS, 10, 20)
    monkeypatch.setitem(trends.KEPT_STEPS, 300, 50)
    monkeypatch.setitem(spectra.KEPT_SPECTRA, 600, 10)
    monkeypatch.setitem(spectra.KEPT_SPECTRA, 3600, 10)
    plant.configure(machines={"pump": PUMP}, page={"port": free_port()})
    config, wear = load_config(plant.path).machines["pump"], Wear(db_per_day=5, days=3.5)
    start_ms, heard = now_ms() - 1000 * (3.5 * DAY_S + 26 * HOUR_S), []
    with plant.store() as store:
        for reading, events, alarms in watch(config, wear.snapshots()):
            ts = round(start_ms + 1000 * reading.t_s)
            store.history.add("pump", reading, ts)
            for event in events:
                store.alarms.record("pump", event, new_event_id(), ts)
            store.alarms.refresh(alarms)
            store.history.flush()
            store.history.thin(days=3650, quota_bytes=1e9)
            if ("de", "BPFO") in reading.indicators:
                heard.append((ts, reading.indicators["de", "BPFO"]))
        for table in ("trends", "indicators"):
            kept = dict(store.db.run(f"SELECT step_s, count(*) FROM {table} GROUP BY step_s"))
            assert (kept[10], kept[300]) == (20, 50) and kept[DAY_S] in (5, 6)

        daily = store.history.indicators.read("pump", "de", 0, now_ms(), max_steps=10)
        times, values = np.array(heard).T
        means = [values[(at <= times) & (times < at + 1000 * DAY_S)].mean() for at in daily.ts]
        assert daily.db["de", "BPFO"] == pytest.approx(means, abs=0.01)

        past = store.history.spectra.read("pump", "de", "envelope", 0, now_ms(), 500)
        gaps_h = np.diff([one.ts for one in past]) / 1000 / HOUR_S
        assert past[0].ts < start_ms + 1000 * HOUR_S and np.median(gaps_h[1:6]) > 4 * gaps_h[-1]
        lines_db = [
            one.curve.db[round(3.585 * one.rpm / 60 / one.curve.line_hz) - 2 :][:5].max()
            for one in past
        ]
        assert lines_db[-1] > lines_db[0] + 8

    with page_alone(plant):
        [job] = api(plant, "/site")["work"]
        forecast, component, *_ = api(plant, "/machines/pump/points/de/trends")
        [waterfall] = api(plant, "/machines/pump/points/de/waterfall?kind=envelope")
    assert 0.6 * wear.db_per_day < job["growth_db_per_day"] < 1.1 * wear.db_per_day
    assert forecast["outlook"]["at_ms"] == pytest.approx(
        now_ms() + 3.6e6 * job["urgent_in_h"], abs=4e7
    )
    assert component["traces"][-1]["name"] == "BPFO" and len(waterfall["rows"]["ts"]) == len(past)

    with plant.store() as store:
        store.history.thin(days=3650, quota_bytes=2 * store.history.spectra.used_bytes() / 3)
        fewer = store.history.spectra.read("pump", "de", "envelope", 0, now_ms(), 500)
    assert len(fewer) < len(past) / 2 and fewer[0].ts == past[0].ts


def test_changes_of_speed_neither_hide_growth_nor_pass_for_it():
    rpm = np.resize(np.repeat([1200, 1500, 1200, 1800, 1500], 9), len(HOURS))
    faster = np.sort(rpm)
    for speeds, db_per_day in ((rpm, 2), (faster, 0)):
        growth, noise = Growth(), np.random.default_rng(0).normal(0, 0.3, len(HOURS))
        headroom_db = 20 - db_per_day * HOURS / 24 - 40 * np.log10(speeds / 1500) + noise
        for db, speed in zip(headroom_db, speeds, strict=True):
            growth.add(HOUR_S / 2, db, speed)
        assert growth.forecast().growth_db_per_day == pytest.approx(db_per_day, rel=0.15)


def test_a_fault_is_as_near_to_urgent_as_at_the_point_where_it_is_nearest():
    far = Finding("fan/de", "a", "ball", located=True, headroom_db=22.0, sizes_db={"a: line": 9.0})
    near = replace(far, point="b", headroom_db=14.0, overall_db=3.0, sizes_db={})
    [fault] = merged([far, near, replace(far, point="c", headroom_db=None)])
    assert (fault.headroom_db, fault.overall_db) == (14, 3)
