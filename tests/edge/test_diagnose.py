import json

import numpy as np
import pytest

from tests.plant import RATE_HZ, RPM, judder, pump

KNOWN = ("--rpm", RPM, "--bearing", "6205")


@pytest.fixture
def wav(plant):
    return lambda name, *parts: plant.folder / plant.wav(name, *parts)


def lines(*args):
    code, out, err = judder("diagnose", *args, "--json")
    assert code == 0, err
    return [json.loads(line) for line in out.splitlines()]


def verdicts(*args):
    return [(line["condition"], line["diagnosis"]) for line in lines(*args)]


def test_one_line_for_each_file_in_order_with_its_levels(wav):
    files = wav("a.wav", pump(5, "inner_race")), wav("b.wav", pump(3, seed=1))
    bad, good = lines(*files, "--healthy", wav("h.wav", pump(2)), *KNOWN)
    assert (bad["file"], bad["samples"], bad["rate_hz"]) == (str(files[0]), 5 * RATE_HZ, RATE_HZ)
    assert bad["acc_rms_g"] == pytest.approx(pump(5, "inner_race").std(), rel=1e-3)
    assert (bad["condition"], bad["diagnosis"]) == ("alarm", "inner_race")
    assert (good["condition"], good["diagnosis"]) == ("healthy", "healthy")


def test_with_no_baseline_a_clear_defect_warns_and_nothing_reads_healthy(wav):
    files = wav("a.wav", pump(2, "outer_race")), wav("b.wav", pump(2))
    orders = ("--rpm", RPM * 1.04, "--orders", "3.585,5.415,2.357,0.398")
    assert verdicts(*files, *orders) == [("warning", "outer_race"), ("learning", "unknown")]


def test_what_cannot_be_judged_is_unavailable(wav):
    short, broken = pump(2)[:, :1000], pump(2).copy()
    broken[0, 5] = np.nan
    files = (
        wav("a.wav", short),
        wav("b.wav", broken),
        wav("c.wav", pump(2) * 0),
        wav("d.wav", short[:, :1]),
    )
    found = lines(*files, "--healthy", wav("h.wav", pump(2)), *KNOWN)
    assert [line["condition"] for line in found] == ["unavailable"] * 4
    assert found[0]["acc_rms_g"] == pytest.approx(short.std(), rel=1e-3)
    assert "NaN" not in json.dumps([{**line, "evidence": ""} for line in found])


def test_a_fault_at_the_end_of_a_long_calm_is_reported_and_so_is_the_worst_channel(wav):
    late = np.hstack([pump(30), pump(12, "outer_race")])
    healthy = wav("h.wav", np.vstack([pump(2, seed=2), pump(2, seed=3)]))
    both = wav("a.wav", np.vstack([pump(42, seed=1), late]))
    (line,) = lines(both, "--channel", 0, "--channel", 1, "--healthy", healthy, *KNOWN)
    assert (line["channel"], line["diagnosis"]) == ("1", "outer_race")


def test_a_calm_moment_does_not_speak_for_a_loud_unsteady_recording(wav):
    surging = pump(10, seed=2) * np.tile(np.geomspace(0.1, 10, 2 * RATE_HZ), 5).astype("f4")
    file, healthy = wav("a.wav", pump(2, seed=1), surging), wav("h.wav", pump(2))
    assert verdicts(file, "--healthy", healthy, *KNOWN) == [("unavailable", "unknown")]


def test_a_support_folder_teaches_labels(wav, tmp_path):
    for label, fault in (("healthy", None), ("loose foot", "looseness")):
        (tmp_path / "support" / label).mkdir(parents=True)
        wav(f"support/{label}/a.wav", pump(2, fault))
    files = wav("a.wav", pump(2, "looseness", 1)), wav("b.wav", pump(2, seed=1))
    found = verdicts(*files, "--support", tmp_path / "support")
    assert found == [("alarm", "loose foot"), ("healthy", "healthy")]


def test_a_bad_file_costs_the_others_nothing(wav):
    code, out, err = judder("diagnose", "nowhere.wav", wav("a.wav", pump(2)), "--json")
    assert (code, len(err.splitlines())) == (1, 1)
    assert ["error" in json.loads(line) for line in out.splitlines()] == [True, False]


def test_the_table_shows_the_verdict_and_the_reason(wav):
    code, out, _ = judder("diagnose", wav("[b]a.wav", pump(2, "outer_race")), *KNOWN)
    assert code == 0
    assert all(words in out for words in ("outer_race", "BPFO", "[b]a.wav"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--orders", "3,5"), "four numbers"),
        (("--orders", "5,3,2,0.4"), "BPFO is below BPFI"),
        (("--rpm", "nan"), "--rpm"),
        (("--model", __file__), "not an ONNX file"),
        (("--healthy", "nowhere.wav"), "nowhere.wav"),
    ],
)
def test_bad_options_get_one_line(wav, options, words):
    code, out, err = judder("diagnose", wav("a.wav", pump(2)), *options)
    assert (code, out, len(err.splitlines())) == (1, "", 1)
    assert words in err


def test_real_bearings_are_named_from_a_healthy_record_alone(data, tmp_path):
    support = tmp_path / "support.csv"
    support.write_text(f"path,label,rate_hz\n{data}/cwru/97.mat,healthy,48000\n")
    files = [data / f"cwru/{number}.mat" for number in (105, 130, 222)]
    found = verdicts(*files, "--support", support, "--rate", 12_000, *KNOWN)
    assert found == [("alarm", name) for name in ("inner_race", "outer_race", "ball")]
