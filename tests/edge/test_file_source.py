from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from pydantic import TypeAdapter, ValidationError

from judder.core.errors import JudderError
from judder.edge.config.sources import SourceConfig
from judder.edge.sources import file
from judder.edge.sources.factory import make_source

SAMPLES = np.random.default_rng(0).normal(size=(2, 6000)).astype(np.float32)


@pytest.fixture
def replay(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES.T, 2000, "FLOAT")
    soundfile.write(tmp_path / "b.wav", SAMPLES.T, 4000, "FLOAT")

    def replay(**keys):
        keys = {"type": "file", "paths": ["a.wav", "b.wav"], **keys}
        source = make_source(
            TypeAdapter(SourceConfig).validate_python(keys, context={"folder": tmp_path})
        )
        source.open()
        return source

    return replay


def drained(source):
    reads = []
    with pytest.raises(EOFError):
        while True:
            reads.append(source.read())
    return reads


def test_files_follow_one_another_each_at_its_rate(replay):
    blocks = drained(replay())
    assert np.array_equal(np.hstack([b.samples for b in blocks]), np.hstack([SAMPLES, SAMPLES]))
    assert [(b.start_s, b.rate_hz, b.last) for b in blocks] == [
        (0, 2000, False),
        (2, 2000, True),
        (3, 4000, True),
    ]


def test_snapshots_start_at_multiples_of_every_s(replay):
    assert [block.start_s for block in drained(replay(every_s=600))] == [0, 2, 600]


def test_rate_unit_and_channels_override_the_file(replay):
    [block] = drained(
        replay(paths="b.wav", rate_hz=5000, unit="V", sensitivity_mv_per_g=100, channels=1)
    )
    assert block.rate_hz == 5000
    assert np.allclose(block.samples, 10 * SAMPLES[1:])


def test_speed_paces_the_stream_in_short_waits(replay, monkeypatch):
    naps = []
    monkeypatch.setattr(
        file, "time", SimpleNamespace(monotonic=lambda: sum(naps), sleep=naps.append)
    )
    blocks = filter(None, drained(replay(speed=2, every_s=10)))
    assert sum(block.samples.shape[1] for block in blocks) == 12000
    assert sum(naps) == pytest.approx(11.5 / 2)
    assert max(naps) <= 0.5


def test_a_missing_file_is_found_before_anything_streams(replay):
    with pytest.raises(JudderError, match=r"c\.wav: no such file"):
        replay(paths=["a.wav", "c.wav"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"speed": "fast"}, "write max"), ({"speed": 0}, "write max"), ({"unit": "V"}, "sensitivity")],
)
def test_bad_keys_are_refused(replay, keys, message):
    with pytest.raises(ValidationError, match=message):
        replay(**keys)
