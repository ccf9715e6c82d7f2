import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from judder.core.recordings.manifest import read_manifest
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.episodes import Episode
from judder.trainer.study import cgml, papers, scan_net
from judder.trainer.study.fewshot import mislabelled
from judder.trainer.study.report import present
from judder.trainer.study.results import Score, Trial
from judder.trainer.study.tables import tables
from judder.trainer.trained import Trained, mswt_front_end
from judder.trainer.windows import read_windows

TRIAL = Trial(protocol="p", model="a")


def test_unknown_counts_as_wrong_and_is_no_label_of_its_own():
    score = Score.of_answers(TRIAL, list("aabb"), ["a", "a", "b", "unknown"], "windows")
    assert score.macro_f1 == pytest.approx((1 + 2 / 3) / 2)
    assert (sum(score.accuracy), score.confusion) == (3, [[2, 0, 0], [0, 1, 1]])


def test_macro_f1_over_episodes_is_the_mean_of_their_own():
    answers = np.random.default_rng(0).integers(3, size=(9, 3, 4))
    each = [f1_score(np.arange(3).repeat(4), a.ravel(), average="macro") for a in answers]
    assert Score.of_episodes(TRIAL, "xyz", answers).macro_f1 == pytest.approx(np.mean(each))


def test_intervals_and_paired_tests_agree_with_scipy():
    answers = np.random.default_rng(0).integers(2, size=(2, 30, 2, 5))
    first = Score.of_episodes(TRIAL, "xy", answers[0])
    shorter = Score.of_episodes(TRIAL.but(model="b"), "xy", answers[1, :20])
    ((a, b),) = (table.rows.values() for table in tables([first, shorter]))
    interval = stats.ttest_1samp(first.accuracy, 0).confidence_interval()
    assert (a.mean - a.margin, a.mean + a.margin) == pytest.approx(tuple(interval))
    assert b.p_value(a) == pytest.approx(stats.ttest_rel(shorter.accuracy, first.accuracy[:20])[1])


def test_mislabelling_swaps_one_example_of_each_label():
    episode = Episode(np.arange(6).reshape(3, 2), np.zeros((3, 1), int))
    assert mislabelled(episode).support.tolist() == [[4, 1], [0, 3], [2, 5]]


def test_the_study_runs_reports_and_resumes(data, tmp_path, monkeypatch):
    monkeypatch.setattr(cgml, "_RUNS", 1)
    names = ["ts-ssml.cwru.spectrum.0", "scan-net.pooled.raw.0", "cgml.rates.lightcnn-fomaml.0"]
    results = papers.run_study(data / "recordings.csv", tmp_path, names, scale=0.001)
    assert {result.name for result in results} == set(names)
    found = {table.protocol: table for table in tables(s for r in results for s in r.scores)}
    assert found["T1 on CWRU, 5 shots"].first.mean > 0.99
    assert all(table.first.scores[0].trial.shares_bearings for table in found.values())
    present(results, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<table>") == len(found)
    assert papers.run_study(data / "recordings.csv", tmp_path, names, scale=0.001) == results


def test_cross_attention_is_pictured_for_each_label(listing):
    pairs = read_windows(read_manifest(listing), 2048, 2)
    trained = Trained(SiameseEncoder().eval(), mswt_front_end(pairs, 64, 64))
    pictures = scan_net.cross_attention(trained, pairs)
    assert [np.shape(picture.values) for picture in pictures] == [(2, 2)] * 3
    assert np.sum(pictures[0].values) == pytest.approx(1)
