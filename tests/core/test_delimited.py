import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions, open_recording
from judder.core.recordings.timing import rate_from_step, rate_from_times

G = 9.80665
N = 400
X, Y = np.random.default_rng(0).normal(size=(2, N)).round(3)
T = np.arange(N) / 12800


def table(header, *columns, sep=","):
    rows = [sep.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join([header, *rows] if header else rows) + "\n"


CLEAN = table("time,x,y", T, X, Y)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "a.csv"

    def save_and_open(text, encoding="utf-8", **options):
        path.write_bytes(text.encode(encoding))
        return open_recording(path, ReadOptions(**options))

    return save_and_open


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", " ,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from([[], ["Pump 3, drive end; 2024"], ["# logger 1.2", "", "2024"]]),
    case=st.sampled_from([str.lower, str.upper]),
    extra=st.sampled_from([[], [""], ["ok"], ["", "7"]]),
    blank=st.integers(0, N),
    quote=st.sampled_from(["{}", '"{}"']),
)
def test_however_it_is_saved(opened, marks, encoding, newline, title, case, extra, blank, quote):
    delimiter, decimal = marks
    rows = [[f"{v:.7f}".replace(".", decimal) for v in row] for row in zip(T, X, Y, strict=True)]
    rows[blank // 2] += extra
    rows.insert(blank, [""] * 3 if delimiter != " " else [])
    rows.insert(0, [case(name) for name in ("time (s)", "x (m/s²)", "y [g]")])
    lines = title + [delimiter.join(map(quote.format, row)) for row in rows]
    recording = opened(newline.join(lines), encoding, channels=("X", 2))
    assert recording.rate_hz == 12800
    np.testing.assert_allclose(recording.signal().samples, [X / G, Y], atol=1e-6)


STAMPS = [f"05/03/2024 23:59:{59.99 + t:09.6f}".replace("23:59:60", "00:00:00") for t in T]
MICROS = np.round(T * 1e6 + 990_000).astype(int)
CLOCK = ([9] * N, [39] * N, MICROS // 10**6, MICROS % 10**6)
PULSES = np.where(np.arange(N) % 100 < 10, 4.5, -0.6) + Y / 100
BESIDE = [
    [*column, *[""] * (N - 4)]
    for column in zip(
        ("Sample Interval", 7.8125e-05),
        ("Source", "CH1"),
        ("Vertical Units", "mg"),
        ("Horizontal Units", "s"),
        strict=True,
    )
]
READABLE = {
    "no header": table("", T, X),
    "time last": table("x,t", X, T),
    "time in ms": table("time_ms,acc", T * 1000, X),
    "time rounded to 0.1 ms": table("Zeit [s];acc", T.round(4), X, sep=";"),
    "Unix time in ms": table("timestamp,sensor_id,acc", T * 1000 + 1.7e12, [7] * N, X),
    "one column and a note": table("fs=12800\nacc", [f"{X[0]},start", *X[1:]]),
    "Unix time": table("timestamp,acc", T + 1.7e9, X),
    "stamps over midnight": table("when,acc", STAMPS, X),
    "clock in four columns": table("", *CLOCK, X, sep=";"),
    "counter and text first": table("n,tag,time,acc", range(N), ["a"] * N, T, X),
    "pandas index": table(",0,1", range(N), T, X),
    "units row": table("time,acc\nms,mg", T * 1000, X * 1000),
    "unit suffix": table("t,acc_m_s2", T, X * G),
    "v for vertical": table("t,acc_v", T, X),
    "other quantities first": table("t,rpm,temperature,F (N),acc", T, [900] * N, Y, Y, X),
    "numpy header": table("# t acc_mg", T, X * 1000, sep=" "),
    "rate in a title": table("Sample rate: 12.8 kHz\nUnit: m/s2\nacc", X * G),
    "rate in a row": table("fs,12800\nx,y", X, Y),
    "step under the header": table("x,y\ndt,7.8125e-05", X, Y),
    "settings and no header": table("Gain,1.5\nChannels,1", T, X),
    "a date over one column": table("fs=12800\nPump 3\n05.03.2024", X),
    "step in a comment": table("# dt = 7.8125e-05 s", X),
    "one column of decimal commas": "fs=12800\n" + table("", X).replace(".", ","),
    "quoted decimal commas": table(
        "t,x", *([f'"{v}"'.replace(".", ",") for v in c] for c in (T, X))
    ),
    "footer": CLEAN + "Total,1.5,2.5\nEnd of export\n",
    "repeated header": CLEAN.replace(f"\n{T[200]},", f"\ntime,x,y\n{T[200]},"),
    "cut short by a power cut": CLEAN + "0.031" + "\0" * 500,
    "a label before the names": table(";Title,logger\n;Headers, time,x,y", T, X, Y),
    "no time at first": table("t,x", ["NaN", *T[1:]], X),
    "no stamp at first": table("when,acc", ["NaN", *STAMPS[1:]], X),
    "a coarse time before an exact one": table("Time,chip_time_s,x", T.round(2), T, X),
    "a tacho first": table("", T, PULSES, X),
    "a digital tacho first": table("", T, (PULSES > 2).astype(int), X),
    "a gyroscope first": table("t,gx,ax", T, Y, X),
    "a sum last": table("t,x,acc_total", T, X, Y),
    "settings under their names": table("Rate,Gain,Mode\n12800,1,a\nx,y,z,w", X, Y, Y, Y),
    "a label before names and units": table("fs=12800\nName,A,B\nUnit,mg,g", X * 1000, Y),
    "a force first": table("t,force_1,vibration_1", T, Y, X),
    "a unit on every row": "fs=12800\n" + table("", ["X:"] * N, X * G, ["m/s^2"] * N, sep=" "),
    "settings beside the names": table("x,y,Start,Increment\ng,g,-0.5,7.8125e-05", X, Y),
    "settings beside the samples": table("", *BESIDE, [""] * N, X * 1000, Y),
    "a number on the end of every row": table("t,x", T, X, Y),
}


@pytest.mark.parametrize("name", READABLE)
def test_tables_that_state_their_rate_and_unit(opened, name):
    recording = opened(READABLE[name])
    assert recording.rate_hz == pytest.approx(12800, rel=1e-9)
    np.testing.assert_allclose(recording.signal().samples, [X], atol=1e-6)


def test_an_index_counts_the_time_column(opened):
    np.testing.assert_allclose(opened(CLEAN, channels=("2",)).signal().samples, [Y], atol=1e-6)
    with pytest.raises(JudderError, match="is a time column"):
        opened(CLEAN, channels=(0,))


@pytest.mark.parametrize(
    "above",
    [
        "Legend\tA\tB\nOn/Off\tON\tOFF\nVolts/Unit\t1\t1\n\nData",
        "A\tB\nON\tON",
        "% columns:\tA\tB",
    ],
)
def test_names_are_found_among_rows_of_settings(opened, above):
    assert opened(table(above, X, Y, sep="\t"), rate_hz=1000, count=2).channels == ("A", "B")


@pytest.mark.parametrize(
    ("line", "names", "per_g"),
    [
        ("x:{},y:{}", ("x", "y"), 1),
        ("({}, {})", ("0", "1"), 1),
        ('{{"x": {}, "y": {}}}', ("x", "y"), 1),
        ("X = {} mg, Y = {} mg", ("X", "Y"), 1000),
        ("Acceleration X: {}, Y: {} m/s^2", ("X", "Y"), G),
    ],
)
def test_what_a_board_printed(opened, line, names, per_g):
    lines = [line.format(x * per_g, y * per_g) for x, y in zip(X, Y, strict=True)]
    recording = opened("\n".join(lines), rate_hz=1000, count=2)
    assert (recording.channels, recording.scaled) == (names, per_g != 1)
    np.testing.assert_allclose(recording.signal().samples, [X, Y], atol=1e-6)
    lines[200:200] = ["restarting"] * 4
    with pytest.raises(JudderError, match="break off at 'restarting'"):
        opened("\n".join(lines), rate_hz=1000).signal()


def test_a_chinese_header(opened):
    recording = opened(table("时间(s),加速度(m/s2)", T, X * G), "gbk", channels=("加速度",))
    np.testing.assert_allclose(recording.signal().samples, [X], atol=1e-6)


def test_one_row_is_one_channel(opened):
    samples = opened(",".join(map(str, np.tile(X, 40))) + ",\n", rate_hz=1000).signal().samples
    np.testing.assert_allclose(samples, [np.tile(X, 40)], atol=1e-6)


def test_a_tacho_keeps_its_place_among_all_the_channels(opened):
    assert opened(table("t,a,b", T, PULSES, X), count=None).channels == ("a", "b")
    named = table("t,Speed,x,Temp (°C)", T, PULSES, X * 1000, [40] * N)
    recording = opened(named, channels=("x", "speed", "temp"), unit="mg", companions=True)
    np.testing.assert_allclose(recording.signal().samples, [X, PULSES, [40] * N], atol=1e-5)


def test_a_clipped_channel_is_not_taken_for_a_tacho(opened):
    clipped = np.clip(100 * np.sin(2 * np.pi * 100 * T), -2, 2)
    assert opened(table("t,a,b", T, clipped, X)).channels == ("a",)


def test_a_nominal_100_hz_may_run_slow(opened):
    assert opened(table("t,x", np.arange(N) / 99.98, X)).rate_hz == pytest.approx(99.98)


def test_a_stated_speed_is_passed_on(opened):
    assert opened("Speed: 1,797 rpm\n" + CLEAN).rpm == 1797
    assert opened(table("t,RPM,x", T, [900] * N, X)).rpm == 900


def test_a_missing_value_keeps_its_place_and_a_dead_channel_is_a_channel(opened):
    values = [*X[:5], "", "NaN", "n/a", *X[8:]]
    samples = opened(table("t,x,y", T, [0] * N, values), count=2).signal().samples
    assert not samples[0].any()
    assert np.flatnonzero(np.isnan(samples[1])).tolist() == [5, 6, 7]


def test_a_channel_that_starts_late_is_not_passed_over(opened):
    assert opened(table("t,x,y", T, [""] * 350 + [*X[350:]], Y)).channels == ("x",)


def test_times_that_lose_a_digit_are_not_a_gap():
    times = np.array([float(f"{t:g}") for t in np.arange(9, 11, 1 / 51200)])
    assert rate_from_times([times]) == 51200


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (table("t,x", T, ["abc", *X[1:]]), "line 2, column 1: 'abc'"),
        (table("t,x", T, ["abc", "def", *X[2:]]), "line 2, column 1: 'abc'"),
        (table("t,x", ["abc", *T[1:]], X), "line 2, column 0: 'abc'"),
        (table("t,x\ns,mg", T, ["about 1", *X[1:]]), "line 3, column 1: 'about 1'"),
        (table("", T, ["abc", *X[1:]]), "line 1, column 1: 'abc'"),
        (table("fs=12800\nacc", ["0.1x", *X[1:]]), "line 3, column 0: '0.1x'"),
    ],
    ids=["sample", "two rows", "time", "under units", "no header", "one column"],
)
def test_a_spoilt_first_row_is_named_like_any_other(opened, text, reason):
    with pytest.raises(JudderError, match=reason):
        opened(text).signal()


def test_a_first_row_keeps_its_place_whatever_the_other_channels_hold(opened):
    for cells in (["abc", "abc"], ["", ""]):
        first = [[cell, *Y[1:]] for cell in cells]
        samples = opened(table("t,x (mg),y,z", T, X * 1000, *first)).signal().samples
        np.testing.assert_allclose(samples, [X], atol=1e-6)
    samples = opened(CLEAN.replace(f"0.0,{X[0]},{Y[0]}", "0.0,,")).signal().samples
    np.testing.assert_allclose(samples, [[np.nan, *X[1:]]], atol=1e-6)


GAPPED = table("t,x", T + (T > 0.02), X)
COUNTS = (X * 1000).astype(int)
REFUSED = {
    "no sample rate.*--rate": table("n,x", range(N), X),
    "uneven.*sample 257.*--rate": GAPPED,
    "too coarse.*--rate": table("t,x", T.round(2), X),
    "12.8 Hz is outside.*milliseconds, give --rate 12800": table("time,x", T * 1000, X),
    "is a time column": table("Timestamp,X,Y,Z", T),
    "raw counts.*--counts-per-g": table("t,x (counts)", T, COUNTS),
    "spectrum": table("Frequency (Hz),Amplitude (g)", np.arange(N) * 2.5, abs(X)),
    "'mm/s' is not an acceleration": table("t,vel (mm/s)", T, X),
    "voltage": table("t,Voltage (V)", T, X),
    "line 102, column 1: 'oops'": table("t,x", T, [*X[:100], "oops", *X[101:]]),
    "line 2, column 1: '.* g'": table("t,x,y", T, [f"{v} g" for v in X], Y),
    "decimal comma, or two columns": table("", COUNTS, abs(COUNTS[::-1]) + 1),
    "both separator and decimal mark": CLEAN.replace(".", ","),
    "thousands mark": table("t\tx", range(N), [f"{v:,}" for v in COUNTS], sep="\t"),
    "no rows of numbers": "time,x\n",
    "one row per sample": ("0.5," * 100_000 + "\n") * 2,
}


@pytest.mark.parametrize("reason", REFUSED)
def test_refusals_name_their_cause(opened, reason):
    with pytest.raises(JudderError, match=reason):
        opened(REFUSED[reason]).signal()


def test_a_given_rate_overrides_bad_times(opened):
    assert opened(GAPPED, rate_hz=5000).signal().samples.shape == (1, N)


@given(rate_hz=st.floats(500, 1e5), places=st.integers(4, 9), parts=st.integers(1, 9))
def test_the_rate_behind_rounded_times(rate_hz, places, parts):
    times = (np.arange(5000) / rate_hz).round(places)
    error = 2 * 10.0**-places / times[-1] + 1e-8
    assert rate_from_times(np.array_split(times, parts)) == pytest.approx(rate_hz, rel=error)


@pytest.mark.parametrize("rate_hz", [1000, 1024, 2560, 10000, 12000, 12800, 20480, 25600])
def test_the_rate_behind_a_step_of_six_places(rate_hz):
    assert rate_from_step(round(1 / rate_hz, 6)) == rate_hz
