import os
import time

import numpy as np
import pytest

from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav
from judder.edge.config.sources import FolderSourceConfig
from judder.edge.sources import folder, writers
from judder.edge.sources.base import BadSnapshotError, SourceError
from judder.edge.sources.folder import FolderSource
from judder.edge.sources.rhythm import Rhythm, patience_s
from judder.edge.store import Store
from judder.edge.store.snapshots import SnapshotLedger

NOISE = np.random.default_rng(0).normal(0, 0.1, (1, 4000))
HOUR_S = 3600


class Drop:
    """A folder, and a source on it whose snapshots are known by their first sample."""

    def __init__(self, path, store):
        self.folder, self._store = path, store
        path.mkdir()

    def write(self, name, mark, age_s=0):
        write_wav(self.folder / name, Signal(np.c_[mark, NOISE], 4000))
        if age_s:
            os.utime(self.folder / name, (0, time.time() - age_s))
        return self.folder / name

    def start(self, name="drop", channels=1, **keys):
        config = FolderSourceConfig(path=self.folder, **{"quiet_s": 0} | keys)
        self._ledger = SnapshotLedger(self._store.db, name, str(self.folder), ())
        self.source = FolderSource(config, self._ledger, channels)
        return self

    def blocks(self, judged=True):
        self.source.open()
        for block in iter(lambda: self.source.read(0), None):
            if judged:
                self._ledger.keep([block.receipt], Rhythm())
            yield block

    def marks(self, judged=True):
        return [round(block.samples[0, 0]) for block in self.blocks(judged)]


@pytest.fixture
def drop(tmp_path):
    with Store(tmp_path / "state", "plant") as store:
        yield Drop(tmp_path / "in", store)


def test_files_come_in_order_and_lie_in_the_stream_as_they_were_made(drop):
    for name, mark, hours in (("run10.wav", 10, 3), ("run9.wav", 9, 1), ("run11.wav", 11, 2)):
        drop.write(name, mark, hours * HOUR_S)
    assert drop.start(order="name").marks(judged=False) == [9, 10, 11]
    blocks = list(drop.start().blocks())
    assert [round(block.samples[0, 0]) for block in blocks] == [10, 11, 9]
    assert np.diff([block.start_s for block in blocks]) == pytest.approx([HOUR_S] * 2, abs=5)
    assert all(block.last and block.scaled for block in blocks)


@pytest.mark.parametrize(("odd_age_h", "jumps"), [(9000, 0), (-9000, 1), (-3e6, 1)])
def test_one_wrong_date_leaves_the_later_files_an_hour_apart(drop, odd_age_h, jumps):
    for i, age_h in enumerate([4, odd_age_h, 3, 2, 1]):
        drop.write(f"{i}.wav", i, age_h * HOUR_S)
    steps_s = np.diff([block.start_s for block in drop.start(order="name").blocks()])
    assert steps_s[-2:] == pytest.approx([HOUR_S] * 2, abs=5)
    assert np.count_nonzero(steps_s > 2 * HOUR_S) == jumps


def test_only_a_file_that_was_judged_is_remembered(drop):
    drop.write("a.wav", 1)
    assert drop.start().marks(judged=False) == [1]
    assert drop.start().marks() == [1]
    drop.write("late.wav", 2, age_s=HOUR_S)
    assert drop.start().marks() == [2]
    assert drop.start().marks() == drop.start(name="renamed").marks() == []


def test_a_file_is_new_when_its_contents_are(drop):
    path = drop.write("latest.wav", 1, age_s=HOUR_S)
    assert drop.start().marks() == [1]
    path.touch()
    assert drop.marks() == drop.start().marks() == []
    drop.write("latest.wav", 2)
    assert drop.marks() == [2]


def test_a_file_waits_until_it_is_quiet(drop):
    drop.write("a.wav", 1, age_s=HOUR_S)
    assert drop.start(quiet_s=600).marks() == []


def test_a_file_that_is_still_open_waits_and_holds_up_no_other(drop):
    rows = [f"{i / 4000},{x:.4f}\n" for i, x in enumerate(np.r_[1, NOISE[0]])]
    with (drop.folder / "a.csv").open("w") as file:
        print(*rows[:2000], sep="", end="", file=file, flush=True)
        drop.write("b.wav", 2)
        assert drop.start().marks() == [2]
        file.writelines(rows[2000:])
    assert [block.samples.shape for block in drop.blocks()] == [(1, 4001)]


def test_a_share_that_refuses_every_lease_holds_up_no_file(drop, monkeypatch):
    device = drop.folder.stat().st_dev
    mounts = drop.folder.with_name("mountinfo")
    mounts.write_text(f"9 1 {os.major(device)}:{os.minor(device)} / /mnt rw - nfs4 nas:/in rw\n")
    monkeypatch.setattr(writers, "_MOUNTS", mounts)
    with drop.write("a.wav", 1).open("ab"):
        assert drop.start().marks() == [1]


def test_text_that_looks_cut_short_waits_for_its_rest_or_for_the_next_file(drop, monkeypatch):
    monkeypatch.setattr(folder, "DOUBT_FACTOR", 1e12)
    text = "".join(f"{i / 4000},{x:.4f}\n" for i, x in enumerate(NOISE[0]))
    half = text[: text.index("0.5,")]

    def taken(name, written):
        (drop.folder / name).write_text(written)
        return [block.samples.shape[1] for block in drop.blocks()]

    drop.start(quiet_s=1e-9, order="name")
    assert taken("1.csv", half[:-3]) == []
    assert taken("1.csv", text) == [4000]
    assert taken("2.csv", half) == []
    assert taken("3.csv", text) == [2000, 4000]
    assert taken("4.csv", half) == []
    monkeypatch.setattr(folder, "DOUBT_FACTOR", 1)
    assert len(drop.marks()) == 1


def test_a_bad_file_is_told_of_once_and_taken_when_it_is_whole(drop):
    path = drop.write("a.wav", 1)
    whole = path.read_bytes()
    path.write_bytes(whole[:9000])
    drop.write("b.wav", 2)
    with pytest.raises(BadSnapshotError, match=r"a\.wav: is cut short"):
        drop.start().marks()
    assert drop.marks() == [2]
    path.write_bytes(whole)
    assert drop.marks() == [1]


def test_the_refusal_of_an_empty_file_names_it(drop):
    (drop.folder / "a.csv").touch()
    with pytest.raises(BadSnapshotError, match=r"a\.csv: the file is empty"):
        drop.start().marks()


def test_a_file_without_a_points_channel_is_bad(drop):
    drop.write("a.wav", 1)
    with pytest.raises(BadSnapshotError, match="has no channel 2"):
        drop.start(channels=3).marks()


def test_what_is_no_finished_recording_is_left_alone(drop):
    (drop.folder / "monday").mkdir()
    for mark, name in enumerate(["a.wav", "b.wav.part", ".c.wav", "monday/d.wav", "\udcff.wav"]):
        drop.write(name, mark, age_s=100 - mark)
    os.mkfifo(drop.folder / "pipe.wav")
    assert drop.start().marks(judged=False) == [0, 4]
    assert drop.start(pattern="**/?.wav").marks() == [0, 3, 4]


def test_a_missing_folder_is_a_failure_that_can_mend(drop):
    drop.folder.rmdir()
    with pytest.raises(SourceError, match="check the folder"):
        drop.start().marks()
    drop.folder.mkdir()
    drop.write("a.wav", 1)
    assert drop.marks() == [1]


@pytest.mark.parametrize(
    ("intervals_s", "usual_s"),
    [
        ([600] * 2, None),
        ([0.001] * 500, None),
        ([600] * 5 + [9e4] + [600], 600),
        ([1, 1, 1, 3600] * 3, 3600),
        ([3600] * 9 + [60] * 32, 60),
    ],
    ids=["too few", "one delivery", "an outage", "batches", "a new setting"],
)
def test_the_usual_interval(intervals_s, usual_s):
    rhythm = Rhythm()
    for came_s in np.cumsum([0, *intervals_s]):
        rhythm.add(came_s)
    assert rhythm.usual_s == usual_s
    assert 2 * (usual_s or 43_200) < patience_s(usual_s) < 3 * (usual_s or 43_200)
