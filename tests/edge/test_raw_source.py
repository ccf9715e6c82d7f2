import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from judder.edge.config.sources import RawSourceConfig
from judder.edge.config.sources.sample_type import SampleType
from judder.edge.sources.base import SilenceError, SourceError
from judder.edge.sources.factory import make_source

COUNTS = np.random.default_rng(0).integers(-2000, 2000, (3, 1000)).astype("<i2")
BYTES = COUNTS.T.tobytes()
KEYS = {"sample": "<i2", "channels": 3, "rate_hz": 3200, "counts_per_g": 256}


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    source = make_source(RawSourceConfig(path=tmp_path / "fifo", silence_s=0.05, **KEYS))
    source.open()
    yield tmp_path / "fifo", source
    source.close()


def test_samples_are_whole_however_the_bytes_are_cut(fifo):
    path, source = fifo
    with path.open("wb", buffering=0) as writer:
        blocks = [(writer.write(part), source.read(0.01))[1] for part in (BYTES[:7], BYTES[7:])]
    assert np.array_equal(np.hstack([block.samples for block in blocks]), COUNTS / 256)
    assert not blocks[1].gap


def test_a_new_writer_starts_afresh_behind_a_gap(fifo):
    path, source = fifo
    for data in (BYTES[:-1], BYTES):
        path.write_bytes(data)
        block = source.read()
    assert block.gap and np.array_equal(block.samples, COUNTS / 256)


def test_a_writer_that_pauses_is_reported_and_keeps_its_pipe(fifo):
    path, source = fifo
    with path.open("wb", buffering=0) as writer:
        with pytest.raises(SilenceError, match="silent"):
            source.read()
        writer.write(BYTES)
        assert source.read(0.01).samples.shape == (3, 1000)


def test_a_fifo_that_is_made_anew_must_be_opened_again(fifo):
    path, source = fifo
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(SourceError) as raised:
        source.read()
    assert raised.type is SourceError


@given(st.integers(-2048, 2047), st.integers(0, 4), st.integers(0, 65535), st.sampled_from("lb"))
def test_iio_packs_a_value_among_other_bits(value, shift, junk, order):
    mask = 0xFFF << shift
    word = (value << shift & mask | junk & ~mask).to_bytes(2, {"l": "little", "b": "big"}[order])
    assert SampleType.parse(f"{order}e:s12/16>>{shift}").values(word).tolist() == [value]


@pytest.mark.parametrize("sample", ["<i3", "O", "le:s16/16>>4", "i2,i2", ""])
def test_a_type_that_is_no_number_is_refused(sample):
    with pytest.raises(ValidationError, match="give a type such as"):
        RawSourceConfig(path="fifo", **KEYS | {"sample": sample})
