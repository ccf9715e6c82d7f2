"""What the plots hold, against physics; and the two commands that write reports."""

import csv
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from judder.core.dsp.signal import Signal
from judder.core.machine.bearings import CATALOGUE
from judder.core.machine.train import Train
from judder.edge.analysis.findings import Finding, Line
from judder.edge.config.machine import MachineConfig
from judder.edge.web.plots.figures import figures
from judder.edge.web.plots.plot import as_json, extremes
from judder.edge.web.plots.study import Case, Side, Study
from judder.edge.web.report.evidence import Evidence
from tests.plant import RATE_HZ, RPM, judder, pump

ORDERS = CATALOGUE["6205"]
WELL, FAULT = pump(24)[:, :102_400], pump(16, "outer_race", 1)[:, :102_400]


TRAIN = Train.plain({"de": ORDERS})


def plots(samples, rate_hz=RATE_HZ, **case):
    return {p.key: p for p in figures(Study(Case(Signal(samples, rate_hz), "de", **case)))}


def highest(plot, trace=-1):
    heights = plot.traces[trace].y
    return np.nanargmax(heights) * plot.x_step, np.nanmax(heights)


def embedded(html):
    """Every plot of a report."""
    groups = re.findall(r'<script type="application/json">(.*?)</script>', html)
    return [plot for group in groups for plot in json.loads(group)]


def shown(plot):
    return [cursor for cursor in plot.cursors if cursor.shown]


def tone(hz, rate_hz=RATE_HZ):
    """1 g RMS in a little noise."""
    t_s = np.arange(4 * rate_hz) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.01, (1, len(t_s)))
    return (np.sqrt(2) * np.sin(2 * np.pi * hz * t_s) + noise).astype(np.float32)


@pytest.mark.parametrize("hz", [100.0, 100.25])
def test_a_tone_reads_its_velocity_wherever_it_falls_between_bins(hz):
    found_hz, mm_s = highest(plots(tone(hz))["velocity"])
    assert found_hz == pytest.approx(hz, abs=0.5) and mm_s == pytest.approx(15.61, rel=0.02)


def test_the_harmonics_of_a_slow_driven_shaft_are_drawn_apart():
    shafts = {"motor": {}, "out": {"driven_by": "motor", "ratio": 1 / 20}}
    train = MachineConfig(shafts=shafts, points={"de": {"source": "s"}}).train()
    turn_hz = 1500 / 60 / 20
    assert plots(tone(100), rpm=1500, train=train)["velocity"].x_step < turn_hz / 4


def test_a_baseline_at_another_speed_and_rate_is_lined_up_by_order():
    plot = plots(tone(30), rpm=1800, baseline=Side(Signal(tone(20, 5000), 5000), 1200))["velocity"]
    assert highest(plot, 0)[0] == pytest.approx(highest(plot)[0], abs=1)


@pytest.mark.parametrize("known", [{}, {"rpm": RPM}, {"rpm": RPM, "train": TRAIN}])
def test_the_envelope_shows_the_defect_with_or_without_speed_and_geometry(known):
    envelope = plots(FAULT, baseline=Side(Signal(WELL, RATE_HZ), None), **known)["envelope"]
    hz, db = highest(envelope)
    at = round(hz / envelope.x_step)
    harmonic = hz / (ORDERS.bpfo * RPM / 60)
    assert harmonic == pytest.approx(max(round(harmonic), 1), rel=0.02)
    assert db > envelope.traces[0].y[at - 4 : at + 5].max() + 10
    assert len(envelope.cursors) == [0, 1, 5][len(known)]


@pytest.mark.parametrize(("fault", "spacing"), [("inner_race", 1), ("ball", ORDERS.ftf)])
def test_sidebands_are_spaced_as_the_defect_passes_the_load_zone(fault, spacing):
    [cursor] = shown(
        plots(WELL, finding=Finding("de", "de", fault), rpm=RPM, train=TRAIN)["envelope"]
    )
    beside = [mark.at - cursor.marks[0].at for mark in cursor.marks if not mark.text][:4]
    assert beside == pytest.approx(np.array([-2, -1, 1, 2]) * spacing * RPM / 60)


@pytest.mark.parametrize(
    ("fault", "line", "first", "hz"),
    [
        ("looseness", Line("9x", 9 * RPM / 60, 9, 20, 15), "velocity", RPM / 60),
        ("outer_race", Line("BPFO", 106.0, 3.54, 20, 15, (0, 6000)), "envelope", 106),
        ("bearing", Line("4.41x", 132.0, 4.41, 20, 15, (0, 6000)), "envelope", 132),
    ],
)
def test_the_first_plot_and_its_cursors_are_the_finding_s_whatever_else_shows(
    fault, line, first, hz
):
    finding = Finding("de", "de", fault, line=line)
    plot = next(iter(plots(FAULT, finding=finding, rpm=RPM, train=TRAIN).values()))
    assert plot.key == first and [c.marks[0].at for c in shown(plot)] == pytest.approx([hz])


@settings(max_examples=25)
@given(
    n=st.sampled_from([1, 2, 100, 2047, 2048, 6000]),
    rate_hz=st.sampled_from([10, 200, 1000, 12_000]),
    level=st.sampled_from([0, 1e-9, 1, 1e30, np.nan]),
    rpm=st.sampled_from([None, 30, 1800, 120_000]),
)
def test_any_signal_gives_plots_of_finite_numbers(n, rate_hz, level, rpm):
    noise = np.random.default_rng(n).normal(size=(1, n)).astype(np.float32)
    baseline = Side(Signal(noise, 1000), None)
    evidence = Evidence.of(
        Case(Signal(level * noise, rate_hz), "de", TRAIN, rpm, baseline=baseline)
    )
    for plot in json.loads(as_json(evidence.plots), parse_constant=pytest.fail):
        assert plot["x_step"] > 0 and len({len(trace["y"]) for trace in plot["traces"]}) == 1


@given(arrays(float, st.integers(1, 300), elements=st.floats(-9, 9)), st.integers(2, 40))
def test_thinning_keeps_the_extremes(values, size):
    kept = extremes(values, size)
    assert len(kept) == 2 * -(-len(values) // size)
    assert (kept.min(), kept.max()) == (values.min(), values.max())


def test_a_site_and_a_machine_with_no_alarm_get_a_report_of_a_period(plant, monkeypatch):
    monkeypatch.chdir(plant.folder)
    plant.replay(pump(24))
    assert "machine pump" in plant.judder("report", "pump") and "site" in plant.judder("report")
    html = (plant.folder / "judder-pump.html").read_text("utf-8")
    assert {"vel_rms_mm_s", "envelope", "velocity"} <= {plot["key"] for plot in embedded(html)}
    assert "0.9 mm/s" in (plant.folder / "judder-plant.html").read_text("utf-8")


def test_a_period_holds_only_its_own_alarms_and_a_table_runs_no_formula(plant, alarm):
    label, out = '=HYPERLINK("x"), 内圈', plant.folder / "out"
    plant.judder("alarms", "label", alarm["alarm_id"], label, "--note", "</script><b>")
    for period, held in ((("--days", 1), True), (("--until", "2001-01-01"), False)):
        plant.judder("report", *period, "-o", out.with_suffix(".html"))
        html = out.with_suffix(".html").read_text("utf-8")
        assert ("pump: inner race at de" in html) == held and "</script><b>" not in html
    plant.judder("csv", "alarms", "-o", out.with_suffix(".csv"))
    with out.with_suffix(".csv").open(encoding="utf-8-sig", newline="") as file:
        [row] = csv.DictReader(file)
    assert (row["site"], row["label"], row["urgent_in_h"]) == ("plant", f"'{label}", "-1")
    rows = list(csv.DictReader(plant.judder("csv", "trends", "pump").splitlines()))
    rms_g = [float(row["value"]) for row in rows if row["quantity"] == "acc_rms_g"]
    assert (
        rms_g
        and pump(24).std() * 0.9 < min(rms_g) <= max(rms_g) < 1.1 * pump(16, "inner_race", 1).std()
    )
    assert any(row["quantity"].startswith("BPFI") for row in rows)


def test_report_writes_the_latest_alarm_in_the_band_of_its_finding(plant, alarm, monkeypatch):
    monkeypatch.chdir(plant.folder)
    plant.judder("report")
    html = (plant.folder / f"judder-{alarm['alarm_id']}.html").read_text("utf-8")
    with plant.store() as store:
        line = store.alarms.get(alarm["alarm_id"]).alarm.finding.line
    band = "{:,.0f}-{:,.0f} Hz".format(*line.envelope_hz)
    evidence = embedded(html)[:4]
    assert evidence[0]["title"] == f"Envelope spectrum, {band}"
    assert all("before" in [trace["role"] for trace in plot["traces"]] for plot in evidence)
    assert html.count("data:image/png") == 2 and "<form" not in html
    assert not re.search(r"(src|href)=\"(?!data:)", html) and "Permission is hereby granted" in html


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["none"], "no alarm is called"),
        (["-o", "gone/r.html"], "cannot write"),
        (["-o", "."], ".html"),
        (["--days", "0"], "over 0"),
        (["fan", "--days", "7"], "no machine is called"),
    ],
)
def test_report_refuses_in_one_line(plant, alarm, args, words):
    code, _, err = judder("report", *args, "-c", plant.path)
    assert code == 1 and words in err and err.count("\n") == 1


def test_diagnose_reports_each_file_and_prints_what_it_would_without(plant):
    names = {"<b>bad.wav": FAULT, "flat.wav": 0 * FAULT[:, :30_000], "short.wav": FAULT[:, :300]}
    files = [plant.folder / plant.wav(name, samples) for name, samples in names.items()]
    healthy, out = plant.folder / plant.wav("good.wav", WELL), plant.folder / "out.html"
    command = ["diagnose", *files, plant.folder / "missing.wav", "--json", "--healthy", healthy]
    command += ["--rpm", RPM, "--bearing", 6205]
    assert judder(*command, "--report", out) == judder(*command)
    bad, flat, short, missing = out.read_text("utf-8").split("<article")[1:]
    assert "&lt;b&gt;bad.wav: outer race" in bad and "Measured afresh from 8 s" in bad
    assert re.search(r'class="focus">\s*<td class="text"><span class="key outer_race"', bad)
    assert "Instrument failure" in flat and "too short" in short and "missing.wav" in missing


def test_a_report_never_replaces_a_recording_and_has_a_limit(plant):
    first, second = (plant.folder / plant.wav(name, WELL) for name in ("a.wav", "b.wav"))
    code, _, err = judder("diagnose", "--report", first, second)
    assert code == 1 and ".html" in err and first.read_bytes()[:4] == b"RIFF"
    assert "up to 24" in judder("diagnose", *[first] * 25, "--report", plant.folder / "r.html")[2]


def test_a_real_bearing_s_cursor_stands_on_its_line(data, tmp_path):
    out = tmp_path / "105.html"
    options = ("--rate", 12_000, "--bearing", 6205, "--report", out)
    assert judder("diagnose", data / "formats/105.mat", *options)[0] == 0
    html = out.read_text("utf-8")
    [cursor_hz] = [c["marks"][0]["at"] for c in embedded(html)[0]["cursors"] if c["shown"]]
    lines_hz = map(float, re.findall(r"([\d.]+) Hz \(\S+x\) at \d+ dB", html))
    assert cursor_hz == pytest.approx(162.2, rel=0.01)
    assert min(abs(hz - cursor_hz) for hz in lines_hz) <= 0.5
