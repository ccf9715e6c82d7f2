"""What the plots hold, against physics; and the two commands that write reports."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from judder.core.dsp.signal import Signal
from judder.core.machine.bearings import CATALOGUE
from judder.edge.web.report.figures import figures
from judder.edge.web.report.picture import pictures
from judder.edge.web.report.plot import Plot, Trace, extremes
from judder.edge.web.report.study import Case, Study
from tests.plant import RATE_HZ, RPM, judder, pump

ORDERS = CATALOGUE["6205"]
WELL, FAULT = pump(24)[:, :102_400], pump(16, "outer_race", 1)[:, :102_400]


def plots(samples, rate_hz=RATE_HZ, **case):
    return {p.key: p for p in figures(Study(Case(Signal(samples, rate_hz), **case)))}


def highest(trace):
    return trace.x[trace.y.argmax()], trace.y.max()


def tone(hz, rate_hz=RATE_HZ):
    """1 g RMS in a little noise."""
    t_s = np.arange(4 * rate_hz) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.01, (1, len(t_s)))
    return (np.sqrt(2) * np.sin(2 * np.pi * hz * t_s) + noise).astype(np.float32)


@pytest.mark.parametrize("hz", [100.0, 100.25])
def test_a_tone_reads_its_velocity_wherever_it_falls_between_bins(hz):
    found_hz, mm_s = highest(plots(tone(hz))["velocity"].traces[-1])
    assert found_hz == pytest.approx(hz, abs=0.5) and mm_s == pytest.approx(15.61, rel=0.02)


def test_a_baseline_at_another_speed_and_rate_is_lined_up_by_order():
    slower = {"baseline": Signal(tone(20, 5000), 5000), "baseline_rpm": 1200}
    before, now = plots(tone(30), rpm=1800, **slower)["velocity"].traces
    assert highest(before)[0] == pytest.approx(highest(now)[0], abs=1)


@pytest.mark.parametrize("known", [{}, {"rpm": RPM}, {"rpm": RPM, "orders": ORDERS}])
def test_the_envelope_shows_the_defect_with_or_without_speed_and_geometry(known):
    envelope = plots(FAULT, baseline=Signal(WELL, RATE_HZ), **known)["envelope"]
    before, now = envelope.traces
    hz, db = highest(now)
    assert hz == pytest.approx(ORDERS.bpfo * RPM / 60, rel=0.02)
    assert db > before.y[abs(before.x - hz) < 2].max() + 10
    shown = [cursor.name for cursor in envelope.cursors if cursor.shown]
    assert shown == [[], ["shaft speed"], ["BPFO"]][len(known)]


@pytest.mark.parametrize(("fault", "spacing"), [("inner_race", 1), ("ball", ORDERS.ftf)])
def test_sidebands_are_spaced_as_the_defect_passes_the_load_zone(fault, spacing):
    envelope = plots(WELL, diagnosis=fault, rpm=RPM, orders=ORDERS)["envelope"]
    [cursor] = [cursor for cursor in envelope.cursors if cursor.shown]
    beside = [mark.at - cursor.marks[0].at for mark in cursor.marks if not mark.text][:4]
    assert beside == pytest.approx(np.array([-2, -1, 1, 2]) * spacing * RPM / 60)


@settings(max_examples=25)
@given(
    n=st.sampled_from([1, 2, 100, 2047, 2048, 6000]),
    rate_hz=st.sampled_from([10, 200, 1000, 12_000]),
    level=st.sampled_from([0, 1e-9, 1, 1e30, np.nan]),
    rpm=st.sampled_from([None, 30, 1800, 120_000]),
)
def test_any_signal_gives_plots_of_finite_numbers(n, rate_hz, level, rpm):
    noise = np.random.default_rng(n).normal(size=(1, n)).astype(np.float32)
    baseline = Signal(noise, 1000)
    study = Study(Case(Signal(level * noise, rate_hz), rpm=rpm, orders=ORDERS, baseline=baseline))
    pictures(study)
    for plot in figures(study):
        json.dumps(plot.axes, allow_nan=False)
        assert all(re.fullmatch(r"[M\d, ]*", plot.path(trace)) for trace in plot.traces)


@given(arrays(float, st.integers(1, 300), elements=st.floats(-9, 9)), st.integers(2, 40))
def test_thinning_keeps_the_extremes_in_order(values, most):
    kept = extremes(values, most)
    assert len(kept) <= most and (np.diff(kept) > 0).all()
    assert (values[kept].min(), values[kept].max()) == (values.min(), values.max())


def test_a_trend_is_broken_where_the_machine_stood_still():
    trace = Trace("mean", "now", np.array([0.0, 1, 2, 3, 50, 98, 99, 100]), np.ones(8))
    assert Plot("k", "", "date", "", [trace], (0, 100)).path(trace).count("M") == 3


def test_report_writes_the_latest_alarm_in_the_band_that_its_words_cite(plant, alarm, monkeypatch):
    monkeypatch.chdir(plant.folder)
    plant.judder("report")
    html = (plant.folder / f"judder-{alarm['alarm_id']}.html").read_text("utf-8")
    band = re.search(r"of the (\S+ Hz) envelope", alarm["evidence"])[1]
    assert f"Envelope spectrum, {band}" in html and alarm["evidence"] in html
    assert html.count('<path class="before"') == 4 and html.count("data:image/png") == 2
    assert "Nearest prototypes" in html and "<form" not in html
    assert not re.search(r"https?:|(src|href)=\"(?!data:)", html)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["none"], "no alarm is called"),
        (["-o", "gone/r.html"], "cannot write"),
        (["-o", "."], ".html"),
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
    assert re.search(r'class="focus">\s*<td><span class="key outer_race"', bad)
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
    cursor_hz = float(re.search(r'"cursor inner_race">\s*<svg data-x="(.*?)"', html)[1])
    lines_hz = map(float, re.findall(r"([\d.]+) Hz \(\S+x\) at \d+ dB", html))
    assert cursor_hz == pytest.approx(162.2, rel=0.01)
    assert min(abs(hz - cursor_hz) for hz in lines_hz) <= 0.5
