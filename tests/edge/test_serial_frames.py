import re
import subprocess
from binascii import crc_hqx
from pathlib import Path

import numpy as np
import pytest
from cobs import cobs
from hypothesis import given
from hypothesis import strategies as st

from judder.edge.sources.binary import HEADER, SAMPLE_TYPES, FrameDecoder, encode
from tests.serial_streams import decode_in_pieces, joined

FIRMWARE = Path(__file__).parents[2] / "firmware_config" / "serial"
COUNTS = np.random.default_rng(0).integers(-300, 300, (3, 640)).astype("<i2")
FRAMES = [encode(COUNTS[:, at : at + 64], at, 0.25) for at in range(0, 640, 64)]


@pytest.fixture(scope="module")
def c_encoder(tmp_path_factory):
    program = tmp_path_factory.mktemp("c") / "encode"
    sources = [Path(__file__).with_name("encode_frames.c"), FIRMWARE / "judder_frame.c"]
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
    subprocess.run(["cc", *strict, "-I", FIRMWARE, *sources, "-o", program], check=True)

    def run(values, per_frame, counter=0):
        arguments = map(str, [SAMPLE_TYPES.index(values.dtype), len(values), per_frame, counter])
        return subprocess.run([program, *arguments], input=values.T.tobytes(), capture_output=True)

    return run


@pytest.mark.parametrize("dtype", SAMPLE_TYPES, ids=str)
@pytest.mark.parametrize("per_frame", [1, 64, 600])
def test_the_c_encoder_is_decoded_across_the_counters_wrap(c_encoder, dtype, per_frame):
    values = COUNTS.astype(dtype)
    [run] = FrameDecoder().feed(c_encoder(values, per_frame, 2**32 - 100).stdout)
    assert run.lost == 0
    assert np.array_equal(run.values, values * 0.5)


def test_the_c_encoder_stuffs_long_stretches_without_zeros(c_encoder):
    for count in [*range(120, 132), 4000]:
        values = np.full((1, count), 0x0101, "<i2")
        [run] = FrameDecoder().feed(c_encoder(values, count).stdout)
        assert np.array_equal(run.values, values * 0.5)
    assert c_encoder(np.ones((1, 4001), "<i2"), 4001).returncode == 1


def test_the_specifications_example_is_what_both_encoders_write(c_encoder):
    wire = bytes.fromhex(re.search(r"^wire (.*)", (FIRMWARE / "README.md").read_text(), re.M)[1])
    values = np.array([[1, -2]], "<i2")
    assert wire == encode(values, 5, 0.5) == c_encoder(values, 2, 5).stdout


@given(st.lists(st.binary(max_size=300), min_size=10, max_size=10), st.integers(1, 2000))
def test_garbage_between_frames_loses_nothing(garbage, piece):
    stream = b"".join(junk + frame for junk, frame in zip(garbage, FRAMES, strict=True))
    runs = decode_in_pieces(FrameDecoder(), stream, piece)
    assert {run.lost for run in runs} == {0}
    assert np.array_equal(joined(runs), COUNTS * 0.25)


@given(st.integers(1, len(FRAMES[4]) - 2), st.integers(1, 255))
def test_a_damaged_frame_is_a_counted_gap(at, flip):
    damaged = bytearray(FRAMES[4])
    damaged[at] ^= flip
    before, after = FrameDecoder().feed(b"".join([*FRAMES[:4], damaged, *FRAMES[5:]]))
    assert after.lost == 64
    assert np.array_equal(joined([before, after]), np.delete(COUNTS, np.s_[256:320], 1) * 0.25)


def test_a_restart_is_a_gap_of_unknown_length():
    assert [run.lost for run in FrameDecoder().feed(b"".join(FRAMES * 2))] == [0, None]


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 2), st.integers(0, 4), st.integers(0, 4), st.floats(width=32), st.binary())
def test_any_header_with_a_right_crc_is_survived(version, kind, channels, scale, payload):
    body = HEADER.pack(version, kind, channels, 0, scale) + payload
    frame = cobs.encode(body + crc_hqx(body, 0xFFFF).to_bytes(2, "big")) + b"\0"
    for run in FrameDecoder().feed(frame):
        assert version == 1 and run.values.size * SAMPLE_TYPES[kind].itemsize == len(payload)


def test_endless_garbage_is_not_kept():
    decoder = FrameDecoder()
    assert decode_in_pieces(decoder, b"\x55" * 5_000_000, 4096) == []
    assert len(decoder._tail) < 10_000
    assert len(decoder.feed(FRAMES[0])) == 1
