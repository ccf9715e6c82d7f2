"""Trained models in `judder diagnose` and `judder run`."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from judder.core.dsp.signal import Signal
from judder.core.model.file import Model
from judder.core.recordings import write_wav
from judder.core.recordings.manifest import read_manifest
from judder.trainer.fitting import fit
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import Options
from tests import ringing
from tests.plant import Plant, judder, machine
from tests.trainer.recordings import LABELS, RATE_HZ, simulated, write_list, write_set


def fitted(method, listing, out, run):
    data = METHODS[method].read(read_manifest(listing)).thinned(12)
    fit(method, data, out, Options(), run)
    return out


def diagnoses(model, files, *options):
    code, out, err = judder("diagnose", "--json", "--model", model, *options, *files)
    assert code == 0, err
    return tuple(json.loads(line)["diagnosis"] for line in out.splitlines())


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    """Each label, at a speed that no model was fitted at."""
    listing = write_set(tmp_path_factory.mktemp("asked"), speeds=(1760,), seconds=2)
    return [entry.path for entry in read_manifest(listing)]


@pytest.mark.parametrize(
    ("method", "ticks"),
    [
        *(("spectral", 20), ("spectrum", 1), ("ts-ssml", 8)),
        *(("ts-ssml-mswt", 20), ("cgml", 40), ("scan-net", 6)),
    ],
)
def test_a_fitted_model_names_faults_at_another_speed(
    method, ticks, listing, asked, tmp_path, ticking
):
    model = fitted(method, listing, tmp_path / "m.onnx", ticking(ticks))
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
    assert diagnoses(model, asked) == LABELS

    for label in LABELS:
        (folder := tmp_path / "support" / f"site {label}").mkdir(parents=True)
        write_wav(folder / "a.wav", simulated(label))
    taught = diagnoses(model, asked, "--support", tmp_path / "support")
    assert taught == tuple(f"site {label}" for label in LABELS)


@pytest.mark.parametrize("method", ["ts-ssml", "cgml", "spectral"])
def test_a_model_of_one_real_fault_gives_no_label_to_the_others(method, data, tmp_path, ticking):
    def recording(letter, rpm):
        return data / "uestc" / f"{letter}_{rpm}_1.mat"

    labels = {"N": "healthy", "I": "site fault"}
    rows = [{"path": recording(k, 1000), "label": v, "rate_hz": 20_000} for k, v in labels.items()]
    listing = write_list(tmp_path / "one.csv", rows)
    model = fitted(method, listing, tmp_path / "m.onnx", ticking(20))
    asked = [recording(letter, 1200) for letter in "NIBO"]
    expected = ("healthy", "site fault", "unknown", "unknown")
    assert diagnoses(model, asked, "--rate", 20_000) == expected


def test_a_sites_example_does_not_name_another_fault(listing, data, tmp_path, ticking):
    model = fitted("cgml", listing, tmp_path / "m.onnx", ticking(20))
    files = {letter: data / "uestc" / f"{letter}_1000_1.mat" for letter in "NIO"}
    rows = [{"path": files[k], "label": v} for k, v in (("N", "healthy"), ("I", "site fault"))]
    support = write_list(tmp_path / "support.csv", [row | {"rate_hz": 20_000} for row in rows])
    found = diagnoses(model, [files["I"], files["O"]], "--rate", 20_000, "--support", support)
    assert found == ("site fault", "unknown")


def test_a_model_of_many_short_files_names_a_long_one_and_turns_another_away(tmp_path, ticking):
    def write(path, samples):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_wav(path, Signal(0.1 * samples[None], ringing.RATE_HZ))
        return path

    for label, order in (("healthy", None), ("worn", ringing.OUTER)):
        for i, piece in enumerate(ringing.machine(order=order).reshape(-1, 1024)[::2]):
            write(tmp_path / "set" / label / f"{i}.wav", piece)
    model = fitted("spectrum", tmp_path / "set", tmp_path / "m.onnx", ticking(1))
    asked = [
        write(tmp_path / f"{i}.wav", ringing.machine(1550, ringing.OUTER, ringing_hz))
        for i, ringing_hz in enumerate([(3200,), (1500, 3900)])
    ]
    assert diagnoses(model, asked) == ("worn", "unknown")


def test_a_model_file_from_before_fingerprints_still_names_its_labels(tmp_path):
    """The released `judder-train fit spectrum` wrote it, from the same two signals at 1,500 rpm."""
    model = Path(__file__).with_name("released_spectrum.onnx")
    assert Model.load(model).card.references is None
    asked = [tmp_path / "healthy.wav", tmp_path / "worn.wav"]
    for path, order in zip(asked, (None, ringing.OUTER), strict=True):
        write_wav(path, Signal(0.1 * ringing.machine(1550, order)[None], ringing.RATE_HZ))
    assert diagnoses(model, asked) == ("healthy", "worn")


def test_a_support_set_is_enrolled_without_torch(listing, asked, tmp_path, ticking):
    model = fitted("cgml", listing, tmp_path / "m.onnx", ticking(20))
    code = (
        "import sys; sys.modules['torch'] = sys.modules['onnx'] = None;"
        "from judder.edge.cli import main; main()"
    )
    options = ["diagnose", "--json", "--model", model, "--support", listing, asked[-1]]
    said = json.loads(subprocess.check_output([sys.executable, "-c", code, *options]))
    assert "this site's example of outer_race" in said["evidence"]


@pytest.mark.parametrize("failed", [0, 1])
def test_the_daemon_carries_on_when_one_of_a_pair_fails(failed, listing, tmp_path, ticking):
    plant, points = Plant(tmp_path), ("de", "fe")
    healthy, faulty = (simulated(label, seconds=20).samples for label in ("healthy", "looseness"))
    faulty[failed] = 0
    pair = {name: {"source": "s", "channel": i} for i, name in enumerate(points)}
    plant.configure(
        model=str(fitted("scan-net", listing, tmp_path / "m.onnx", ticking(6))),
        sources={
            "s": {"type": "file", "paths": plant.wav("s.wav", healthy, faulty, rate_hz=RATE_HZ)}
        },
        machines={"pump": machine(points=pair, rpm=None)},
    )
    with plant.running(until_it_ends=True):
        pass
    (blind,) = plant.said("/alarm", kind="instrument")
    assert blind["point"] == points[failed]
    alarm = plant.said("/alarm", kind="machine")[-1]
    assert (alarm["point"], alarm["diagnosis"]) == (points[1 - failed], "looseness")
    assert "the model's prototype" in alarm["evidence"]


def test_each_sensors_view_depends_on_that_sensor_alone(listing, tmp_path, ticking):
    model = Model.load(fitted("scan-net", listing, tmp_path / "m.onnx", ticking(1)))
    windows = model.front_end.windows(simulated("healthy"))[:1].repeat(2, axis=0)
    windows[1, 1] = simulated("outer_race").samples[0, : windows.shape[-1]]
    before, after = model.embed(windows)[0]
    moved = {n: not np.allclose(before[v.part], after[v.part]) for n, v in model.card.views.items()}
    assert moved == {"main": True, "sensor0": False, "sensor1": True}
