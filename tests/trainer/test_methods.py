"""Each method, from recordings to a file that the device's code loads and uses."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.core.model.prototypes import matched
from judder.core.recordings.manifest import read_manifest
from judder.trainer import adapting
from judder.trainer.adapting import adapt, load_initialisation
from judder.trainer.fitting import fit
from judder.trainer.loop import Run
from judder.trainer.methods import cgml
from judder.trainer.methods.registry import METHODS
from judder.trainer.options import Options
from judder.trainer.windows import read_windows
from tests.trainer.recordings import LABELS, simulated, write_set


def fitted(method, listing, out, run, options=Options(), **more):  # noqa: B008
    data = METHODS[method].read(read_manifest(listing)).thinned(12)
    fit(method, data, out, options, run, **more)
    return Model.load(out)


def embed(model, signal):
    embeddings, scores = model.embed(model.front_end.windows(signal)[:, : model.front_end.sensors])
    return embeddings[:, model.card.views["main"].part], scores


def verdicts(model):
    frames = [embed(model, simulated(label, rpm=1760, seconds=2))[0] for label in LABELS]
    return tuple(matched(model.prototypes().neighbours(f.mean(0))) for f in frames)


def test_a_bare_tone_matches_no_prototype(listing, tmp_path, ticking):
    model = fitted("spectral", listing, tmp_path / "m.onnx", ticking(10))
    tone = np.sin(np.arange(1024, dtype=np.float32))[None, None]
    assert matched(model.prototypes().neighbours(model.embed(tone)[0][0])) is None


@pytest.mark.parametrize(
    ("method", "backbone"),
    [
        *((name, None) for name in ("ts-ssml", "cnn", "cnn-mmd", "protonet", "relationnet")),
        *((name, "lightcnn") for name in ("transfer", "fomaml", "reptile")),
        *(("maml", backbone) for backbone in ("resnet1d", "transformer1d", "informer1d")),
    ],
)
def test_every_method_and_backbone_exports(method, backbone, listing, tmp_path, ticking):
    data = read_windows(read_manifest(listing)[:4], 256).thinned(4)
    model = fit(method, data, tmp_path / "m.onnx", Options(backbone=backbone), ticking(1))
    assert (model.card.method, model.card.labels) == (method, LABELS[:2])
    assert model.embed(data.samples[:3])[0].shape[0] == 3


@pytest.mark.parametrize(("channels", "views"), [(2, {"sensor0", "sensor1"}), (1, set())])
def test_scan_net_uses_the_sensors_that_there_are(channels, views, tmp_path, ticking):
    listing = write_set(tmp_path, labels=LABELS[:2], channels=channels)
    model = fitted("scan-net", listing, tmp_path / "m.onnx", ticking(1), Options(image_px=32))
    assert model.front_end.sensors == channels
    assert set(model.card.views) == {"main", *views}


def test_scan_net_on_images_of_energy_names_its_labels(listing, tmp_path, ticking):
    model = fitted("scan-net", listing, tmp_path / "m.onnx", ticking(4), Options(log_images=False))
    assert model.front_end.pixels == "energy"
    assert verdicts(model) == LABELS


def test_ts_ssml_learns_from_unlabelled_recordings_and_cgml_says_it_cannot(
    windows, tmp_path, ticking
):
    bare = windows.relabelled(lambda _: "").thinned(8)
    model = fit("ts-ssml", bare, tmp_path / "m.onnx", Options(), ticking(1), int8=True)
    assert (model.card.labels, model.card.quantised) == ((), False)
    with pytest.raises(JudderError, match="at least two labels"):
        fit("cgml", bare, tmp_path / "n.onnx", Options(), ticking(1))
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]


def test_experts_in_other_processes_give_the_same_aggregate(windows, monkeypatch):
    monkeypatch.setattr(cgml, "_EXPERT_ITERATIONS", 2)
    data = windows.where(lambda entry: entry.label != "healthy").thinned(8)
    options = [Options(backbone="lightcnn", jobs=jobs) for jobs in (1, 2)]
    monkeypatch.setattr(
        cgml,
        "fit_classifier",
        lambda data, backbone, *_, **__: cgml.Classifier(backbone, 1024, data.names),
    )
    here, there = (cgml.train_experts(data, one, Run(quiet=True)) for one in options)
    assert here.displacement["head.weight"].any()
    assert torch.allclose(
        here.displacement["head.weight"], there.displacement["head.weight"], atol=1e-5
    )


def test_adapting_gives_a_model_with_the_sites_labels(listing, windows, tmp_path, ticking):
    fitted("cgml", listing, tmp_path / "m.onnx", ticking(40))
    site = windows.relabelled(lambda entry: f"site {entry.label}")
    start, initial = load_initialisation(tmp_path / "m.onnx")
    model = adapt(start, initial, site, tmp_path / "site.onnx", Run(quiet=True))
    assert verdicts(model) == tuple(f"site {label}" for label in LABELS)
    assert model.card.check != start.card.check
    assert "MMD" in model.card.training["adapted gamma N"]
    assert load_initialisation(tmp_path / "site.onnx")[1].start.labels == LABELS


def test_a_long_step_is_taken_unless_the_sites_examples_show_harm(
    listing, windows, tmp_path, ticking, monkeypatch
):
    monkeypatch.setattr(adapting, "embedding_mmd", lambda *_: 1.0)
    model = fitted("transfer", listing, tmp_path / "m.onnx", ticking(20))
    initial, name = load_initialisation(tmp_path / "m.onnx")[1], "encoder.blocks.2.1.bias"
    for bias, chosen in ((0.0, 2.75), (-4.0, 0.45)):  # 2.75 times that silences the last layer
        moved = replace(initial, displacement={name: torch.full((64,), bias)})
        assert (
            adapting.choose_gamma_n(moved, model.front_end, windows, Run(quiet=True), 1) == chosen
        )


def test_int8_is_kept_only_if_it_earns_it(listing, tmp_path, ticking, monkeypatch):
    for took_s, accuracy, kept in ((0.5, 1, True), (2, 1, False), (0.5, 0.99, False)):
        figures = {False: (1, 1), True: (accuracy, took_s)}
        monkeypatch.setattr(
            "judder.trainer.exporting._trial", lambda m, *_, f=figures: f[m.card.quantised]
        )
        model = fitted("transfer", listing, tmp_path / "m.onnx", ticking(1), int8=True)
        assert model.card.quantised == kept
        assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
