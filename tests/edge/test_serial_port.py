import os
import select
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from judder.edge.config.sources import SerialSourceConfig
from judder.edge.sources import port_finder, serial_port
from judder.edge.sources.base import SourceError
from judder.edge.sources.binary import encode
from judder.edge.sources.factory import make_source
from tests.serial_streams import Board

COUNTS = np.random.default_rng(0).integers(-2000, 2000, (3, 12800)).astype("<i2")
TEXT = b"ready\r\n" + b"".join(b"%d,%d,%d\r\n" % tuple(row) for row in COUNTS.T.tolist())


def frames(starts, size=64):
    return b"".join(encode(COUNTS[:, at : at + size], at, 1e-3) for at in starts)


@pytest.fixture
def plug(tmp_path):
    boards = []

    def plug(name="ttyACM0"):
        boards.append(Board(tmp_path / name))
        return boards[-1]

    yield plug
    for board in boards:
        board.unplug()


def opened(port, rate_hz=2000, **keys):
    source = make_source(SerialSourceConfig(port=str(port), rate_hz=rate_hz, **keys))
    source.open()
    return source


def receive(source, board, data, until_s):
    threading.Thread(target=board.send, args=[data], daemon=True).start()
    blocks = []  # if too few come, the source's own silence check ends the wait
    while not blocks or blocks[-1].start_s + blocks[-1].samples.shape[1] / 2000 < until_s - 1e-6:
        blocks += filter(None, [source.read()])
    return blocks


def first_concern(source, board, data):
    threading.Thread(target=board.send, args=[data], daemon=True).start()
    return next(block.concern for block in iter(source.read, "never") if block and block.concern)


@pytest.mark.parametrize(
    ("keys", "data", "offset_g"),
    [
        ({"format": "frames"}, frames(range(0, 12800, 64)), 0),
        ({"unit": "mg"}, TEXT, 0),
        ({"counts_per_g": 1000, "zero": 500}, TEXT, -0.5),
        ({"unit": "mV", "sensitivity_mv_per_g": 1000}, TEXT, 0),
    ],
    ids=["frames", "mg", "counts", "mV"],
)
def test_a_recording_written_at_once_arrives_whole_in_g(plug, keys, data, offset_g):
    board = plug()
    blocks = receive(opened(board.link, **keys), board, data, 6.4)
    samples = np.concatenate([block.samples for block in blocks], axis=1)
    assert samples.dtype == np.float32
    assert np.allclose(samples, COUNTS / 1000 + offset_g, atol=1e-6)
    assert {(block.rate_hz, block.gap, block.concern) for block in blocks} == {(2000, False, "")}


def test_a_lost_frame_is_a_gap_of_its_own_length(plug):
    board = plug()
    data = frames(at for at in range(0, 12800, 64) if at != 640)
    blocks = receive(opened(board.link, format="frames"), board, data, 6.4)
    assert [block.start_s for block in blocks if block.gap] == [pytest.approx(704 / 2000)]
    assert not blocks[-1].concern


@pytest.mark.parametrize(
    ("keys", "data"),
    [
        ({"format": "frames"}, frames(range(0, 12800, 10), size=9)),
        (
            {"counter_column": 0},
            b"\n" + b"".join(b"%d,7\n" % i for i in range(12800) if i % 10 < 9),
        ),
        ({}, b"\n" + b"".join(b"1,7\n" if i % 10 < 9 else b"1,\n" for i in range(14300))),
    ],
    ids=["frames", "counted lines", "broken lines"],
)
def test_every_tenth_sample_missing_is_a_concern(plug, keys, data):
    board = plug()
    concern = first_concern(opened(board.link, **keys), board, data)
    assert "samples keep going missing (10%)" in concern


def test_a_board_that_is_unplugged_and_returns_under_a_new_name(plug, tmp_path):
    board = plug("ttyACM0")
    source = opened(tmp_path / "ttyACM*", format="frames")
    receive(source, board, frames([0]), 0.032)
    board.unplug()
    with pytest.raises(SourceError, match="disconnected"):
        source.read()
    with pytest.raises(SourceError, match="no port matches"):
        source.open()
    board = plug("ttyACM1")
    source.open()
    [block] = receive(source, board, frames([0]), 0.064)
    assert block.gap and block.start_s >= 0.032


def test_a_usb_board_is_followed_by_its_serial_number(plug, monkeypatch):
    def attached(**boards):
        ports = [
            SimpleNamespace(
                device=os.path.realpath(b.link), vid=1, pid=2, serial_number=n, location=""
            )
            for n, b in boards.items()
        ]
        monkeypatch.setattr(port_finder.list_ports, "comports", lambda: ports)

    first, second = plug("ttyACM0"), plug("ttyACM1")
    attached(ours=first, other=second)
    source = opened(first.link, format="frames")
    attached(ours=second, other=first)
    source.open()
    assert receive(source, second, frames([0]), 0.032)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "silent for"), (frames(range(0, 768, 64)), "format")],
    ids=["silent", "garbled"],
)
def test_a_board_without_samples_fails(plug, data, cause):
    board = plug()
    source = opened(board.link, silence_s=0.3)
    board.send(data)
    with pytest.raises(SourceError, match=cause):
        while source.read() is None:
            pass


def test_a_port_that_cannot_be_opened_says_why(plug, tmp_path):
    (tmp_path / "plain").touch()
    board = plug()
    holder = opened(board.link)
    for name, cause in [
        ("none", "no such port"),
        ("plain", "as a serial port"),
        ("ttyACM0", "in use"),
    ]:
        with pytest.raises(SourceError, match=cause):
            opened(tmp_path / name)
    holder.close()


def test_a_baud_that_cannot_carry_the_rate(plug):
    with pytest.raises(ValidationError, match="baud 115200 cannot carry rate_hz 12800"):
        SerialSourceConfig(port="p", rate_hz=12800, baud=115200)
    board = plug()
    assert "cannot carry" in first_concern(opened(board.link, baud=115200), board, TEXT)


def test_a_clock_four_per_cent_fast_is_measured_so_a_tone_keeps_its_frequency(plug, monkeypatch):
    """The host's clock is simulated: each sleep lets the board send what is due."""
    board, true_hz, clock = plug(), 2080, SimpleNamespace(now_s=0.0, sent=0)
    tone = np.sin(2 * np.pi * 107 * np.arange(30 * true_hz) / true_hz)[None].astype("<f4")

    def sleep(seconds):
        clock.now_s += seconds
        due = int(clock.now_s * true_hz)
        if due > clock.sent:
            board.send(encode(tone[:, clock.sent : due], clock.sent))
            clock.sent = due
            select.select([board.near], [], [], 10)

    fake = SimpleNamespace(monotonic=lambda: clock.now_s, sleep=sleep)
    monkeypatch.setattr(serial_port, "time", fake)
    source = opened(board.link, format="frames")
    blocks = []
    while clock.now_s < 25:
        blocks += filter(None, [source.read()])
    samples = np.concatenate([block.samples[0] for block in blocks[-80:]])
    peak_hz = np.abs(np.fft.rfft(samples)).argmax() * blocks[-1].rate_hz / len(samples)
    assert peak_hz == pytest.approx(107, rel=0.003)
    assert not any(block.gap or block.concern for block in blocks)
