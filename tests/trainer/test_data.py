import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from judder.core.dsp.signal import Signal
from judder.core.errors import JudderError
from judder.core.recordings import ReadOptions, open_recording, write_wav
from judder.core.recordings.manifest import Entry, read_manifest
from judder.trainer.cwru import index_cwru
from judder.trainer.episodes import Split
from judder.trainer.methods.meta import sub_domains
from judder.trainer.windows import read_windows
from tests.trainer.recordings import RATE_HZ, simulated


def test_a_random_split_of_overlapping_windows_is_refused(windows):
    rows = np.random.default_rng(0).permutation(len(windows))
    with pytest.raises(JudderError, match="same samples"):
        Split(windows[rows[::2]], windows[rows[1::2]])


def test_the_same_file_under_another_name_and_rate_is_refused(listing, windows):
    detour = listing.parent / ".." / listing.parent.name / listing.name
    with pytest.raises(JudderError, match="same samples"):
        Split(windows, read_windows(read_manifest(detour), 1024, rate_hz=8000))


@given(st.floats(0.2, 0.8))
def test_a_split_by_time_shares_no_sample_value(windows, at):
    split = Split.by_time(windows[windows.recording % 2 == 0], at)
    pairs = [
        set(zip(side.samples[..., :-1].ravel(), side.samples[..., 1:].ravel(), strict=True))
        for side in (split.support, split.query)
    ]
    assert not pairs[0] & pairs[1]
    assert split.shares_bearings


def test_a_split_says_when_it_cannot_tell_whether_bearings_are_shared(windows):
    sides = [windows.where(lambda e, rpm=rpm: e.condition == rpm) for rpm in ("1797", "1730")]
    assert Split(*sides).shares_bearings is None


def test_mixed_rates_and_channels_meet_at_the_lowest(tmp_path):
    write_wav(tmp_path / "a.wav", simulated("healthy", rate_hz=48_000))
    write_wav(tmp_path / "b.wav", simulated("outer_race", rate_hz=8000, channels=1))
    windows = read_windows([Entry(path, path.stem) for path in tmp_path.iterdir()], 1024, 2)
    assert (windows.rate_hz, windows.samples.shape[1:]) == (8000, (1, 1024))
    assert len(windows.by_label["a"]) == len(windows.by_label["b"])


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros(4000), "flat"),
        (np.r_[np.sin(np.arange(4000)), np.nan], "missing"),
        (np.sin(np.arange(100)), "less than one window"),
    ],
)
def test_an_unusable_recording_is_named(tmp_path, samples, cause):
    np.save(tmp_path / "bad.npy", samples)
    with pytest.raises(JudderError, match=rf"bad\.npy.*{cause}"):
        read_windows([Entry(tmp_path / "bad.npy", "x", RATE_HZ)], 1024)


def test_a_long_recording_is_sampled_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr("judder.trainer.windows.MAX_WINDOWS", 10)
    write_wav(tmp_path / "a.wav", Signal(np.random.default_rng(0).normal(size=(1, 99_328)), 12e3))
    windows = read_windows([Entry(tmp_path / "a.wav", "")], 1024)
    assert len(windows) == 10
    assert (windows.span.min(), windows.span.max()) == (0, 1)


def test_sub_domains_follow_the_conditions_and_fall_back_to_one(windows):
    assert len(sub_domains(windows)) == 2
    lone = windows.where(
        lambda e: (e.label, e.condition) in {("looseness", "1797"), ("outer_race", "1730")}
    )
    assert [split.names for split in sub_domains(lone)] == [("looseness", "outer_race")]


@pytest.mark.parametrize("channels", [(), ("DE", "FE")])
def test_a_cwru_file_gives_its_own_signals_and_not_a_neighbours(tmp_path, channels):
    stray, own = np.random.default_rng(0).normal(size=(2, 2, 3000)).astype(np.float32)
    x098 = {"X098_DE_time": stray[0], "X098_FE_time": stray[1], "X098RPM": 1772}
    savemat(tmp_path / "99.mat", x098 | {"X099_DE_time": own[0], "X099_FE_time": own[1]})
    savemat(tmp_path / "100.mat", x098)  # misnumbered, as 174.mat is
    (tmp_path / "cwru.csv").write_text(index_cwru(tmp_path, tmp_path)[0])
    found = {
        e.path.stem: open_recording(e.path, ReadOptions(e.rate_hz, channels=channels, count=None))
        for e in read_manifest(tmp_path / "cwru.csv")
    }
    np.testing.assert_array_equal(found["99"].signal().samples, own)
    np.testing.assert_array_equal(found["100"].signal().samples, stray)
    assert found["99"].rpm is None


def test_the_cwru_index_agrees_with_the_known_list(data, tmp_path):
    text, skipped = index_cwru(data / "cwru", tmp_path)
    (tmp_path / "cwru.csv").write_text(text)
    found, known = (
        {
            e.path.resolve(): (e.label, e.rate_hz, e.condition, e.bearing_id)
            for e in read_manifest(p)
        }
        for p in (tmp_path / "cwru.csv", data / "recordings.csv")
    )
    assert found == {path: row for path, row in known.items() if path.parent.name == "cwru"}
    assert not skipped
    twelve = [
        e for e in read_manifest(tmp_path / "cwru.csv") if e.rate_hz == 12e3 or e.label == "healthy"
    ]
    assert len(sub_domains(read_windows(twelve, 1024))) == 12
