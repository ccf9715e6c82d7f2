import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judder.edge.sources.text import LineDecoder
from tests.serial_streams import decode_in_pieces, joined

VALUES = np.random.default_rng(0).normal(0, 3, (2, 400)).round(3)
BANNER = (
    b"34,0.5\r\n\xff\xfe\x00ets Jul 29 2019 12:21:46\r\nrst:0x1 (POWERON_RESET),boot:0x13\r\n\r\n"
    b"ADXL345 found at 0x53\r\n3200\r\nx,y\r\n"
)
LAYOUTS = [
    "{},{}\n",
    "{},{}\r\n",
    "{},{}\r",
    "{}, {},\r\n",
    "{}\t{}\r\n\r\n",
    "{:9.3f} {:+9.3f}\n",
    "{:e};{:E}\n",
    "x:{},y:{}\r\n",
    "a1:{}\ta2:{}\n",
    "ch 0 = {} ch 1 = {}\n",
    "X: {}  Y: {}  m/s^2 \r\n",
    "X={}g Y={}g\n",
    "X {} m/s2 Y {} m/s\N{SUPERSCRIPT TWO}\n",
    '{{"x": {}, "y": {}}}\n',
    "$ACC,{},{};\n",
    "({}, {})\r\n",
    "\x1b[0;32mimu: x:{}, y:{}\x1b[0m\r\n",
]


def lines(layout="{},{}\n", values=VALUES):
    return [layout.format(*row).encode() for row in values.T.tolist()]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("piece", [1, 100, 100_000])
def test_any_layout_gives_the_same_samples(layout, piece):
    runs = decode_in_pieces(LineDecoder(), BANNER + b"".join(lines(layout)), piece)
    assert np.array_equal(joined(runs), VALUES)
    assert {run.lost for run in runs} == {0}


@pytest.mark.parametrize("layout", ["{};{}\r\n", "{}\t{}\n"])
def test_decimal_commas(layout):
    stream = b"\n" + b"".join(lines(layout)).replace(b".", b",")
    assert np.array_equal(joined(decode_in_pieces(LineDecoder(), stream, 500)), VALUES)


@pytest.mark.parametrize(
    "layout", [">x:{}\r\n>y:{}\r\n", "Acc: {} m/s^2\r\nA turn: {} rad/s\r\n\r\n"]
)
@pytest.mark.parametrize("skipped", [0, 1])
@pytest.mark.parametrize("piece", [1, 100, 100_000])
def test_a_sample_over_several_lines_has_the_same_channels_wherever_it_is_joined(
    layout, skipped, piece
):
    stream = b"".join(b"".join(lines(layout)).splitlines(keepends=True)[skipped:])
    samples = joined(decode_in_pieces(LineDecoder(), stream, piece))
    assert np.array_equal(samples, VALUES[:, 1:])


@pytest.mark.parametrize(
    ("line", "units"),
    [
        ("X: 1  Y: 2  Z: 3  m/s^2 ", ["m/s^2"] * 3),
        ("X: 1 Y: 2 Z: 3\tX: 1 Y: 2 Z: 3 m/s² T: 25", [None] * 3 + ["m/s²"] * 3 + [None]),
        ("25 degC X=1g Y=2g", [None, "g", "g"]),
        ('{"x_mg": 1, "y (m/s2)": 2}', ["mg", "m/s2"]),
        ("a/g:\t1\t2", [None] * 2),
        ("a:1 g:2 g = 3", [None] * 3),
        ("1,2,3 bat 3.7 V", [None] * 4),
    ],
)
def test_a_line_may_state_its_unit(line, units):
    [run] = LineDecoder().feed(f"{line}\n".encode() * 200)
    assert list(run.units) == units


def test_one_column_of_counts_after_half_a_line():
    counts = (VALUES[:1] * 1000).astype(int)
    stream = b"47\n" + b"".join(lines("{}\n", counts))
    assert np.array_equal(joined(decode_in_pieces(LineDecoder(), stream, 500)), counts)


def interrupted(insert, piece=300):
    decoder = LineDecoder()
    stream = b"".join([b"\n", *lines()[:200], insert, *lines()[200:]])
    return decode_in_pieces(decoder, stream, piece), decoder


@pytest.mark.parametrize(
    ("insert", "damaged"),
    [
        (b"# 23.5 C\n", 0),
        (b"x,y\n", 0),
        (b"0.12\n", 1),
        (b"0.1,0.20.3,0.4\n", 1),
        (b"1,\x00\xf02\n", 1),
    ],
)
def test_a_stray_line_is_passed_over(insert, damaged):
    runs, decoder = interrupted(insert)
    assert np.array_equal(joined(runs), VALUES)
    assert {run.lost for run in runs} == {0}
    assert decoder.damaged == damaged


@pytest.mark.parametrize("insert", [BANNER[8:] * 2, b"7" * 100_000 + b",1\n", b"?\n" * 300])
def test_a_restart_or_a_flood_of_garbage_is_one_gap(insert):
    runs, _ = interrupted(insert)
    assert np.array_equal(joined(runs), VALUES)
    assert [run.lost for run in runs if run.lost != 0] == [None]


def test_what_arduino_prints_for_bad_floats_is_nan():
    runs, _ = interrupted(b"nan,ovf\n")
    assert np.isnan(joined(runs)[:, 200]).all()


def test_new_firmware_with_another_layout_is_followed():
    runs = LineDecoder().feed(b"".join([b"\n", *lines(), *lines("z={}\n")]))
    assert [(run.values.shape, run.lost) for run in runs] == [((2, 400), 0), ((1, 400), None)]


def test_a_counter_shows_lost_lines_but_may_wrap():
    counted = np.delete(np.array([np.arange(400) % 256, VALUES[0]]), np.s_[300:307], 1)
    runs = LineDecoder(counter_column=0).feed(b"\n" + b"".join(lines("{:.0f},{}\n", counted)))
    assert [(run.values.shape[1], run.lost) for run in runs] == [(300, 0), (93, 7)]


NEARLY_LINES = st.text("0123456789.,;:-+e \t\r\nxnaif#\0\x1c\xa0", max_size=40).map(str.encode)


@pytest.mark.filterwarnings("error")
@given(st.binary(max_size=60) | NEARLY_LINES, st.integers(1, 150), st.sampled_from([None, 0, 5]))
def test_the_stream_recovers_from_anything_however_it_is_cut(junk, repeats, counter_column):
    stream = b"".join([(junk + b"\n") * repeats, *lines(), junk * repeats, b"\n", *lines()])
    whole, cut = (decode_in_pieces(LineDecoder(counter_column), stream, n) for n in (10**6, 97))
    flat = [np.concatenate([run.values.T.ravel() for run in runs]) for runs in (whole, cut)]
    assert np.array_equal(*flat, equal_nan=True)
    assert np.array_equal(flat[0][-400:], VALUES.T.ravel()[-400:])
