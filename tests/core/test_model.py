import json
import os
import subprocess
import sys
from importlib import resources

import numpy as np
import onnx
import pytest

from judder.core.errors import JudderError
from judder.core.model import frontend
from judder.core.model.file import Model
from judder.core.model.prototypes import Prototypes, enrol, matched

BUILTIN = (resources.files("judder.core") / "builtin.onnx").read_bytes()


def with_card(**changes):
    proto = onnx.load_from_string(BUILTIN)
    card = json.loads(proto.metadata_props[0].value)
    proto.metadata_props[0].value = json.dumps(card | changes)
    return proto.SerializeToString()


def test_the_built_in_model_is_small_and_names_the_textbook_faults():
    assert len(BUILTIN) < 5e6
    assert {"outer_race", "inner_race", "ball", "cage"} < set(Model.load().namer.prototypes.labels)


def test_the_present_built_in_model_stands_in_for_an_earlier_one():
    earlier = Model(with_card(namer=None, check=[1.0] * 187))
    assert earlier.digest == Model.load().digest and earlier.namer


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        ("dsp.envelope", "_TONE_CLIP", 2.0),
        ("features.orders", "_CEILING_SIGMAS", 4.0),
        ("features.families", "_NOISE_QUANTILE", 0.7),
        ("features.families", "_LINE_BINS", 12.0),
        ("features.cursor", "_BLOCK", 1),
        ("features.evidence", "_HUMP_SHARE", 0.05),
        ("features.signature", "_TILT", 4.0),
        ("model.frontend", "resample", lambda samples, *_: samples[:, : 4 * samples.shape[1] // 5]),
    ],
)
def test_a_change_anywhere_in_what_feeds_the_model_is_refused(monkeypatch, module, name, value):
    monkeypatch.setattr(f"judder.core.{module}.{name}", value)
    with pytest.raises(JudderError, match="check vector"):
        Model.load()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"", "corrupt"),
        (lambda: BUILTIN[:5000], "corrupt"),
        (lambda: with_card(format_version=2), "newer"),
        (lambda: with_card(views=3), "damaged"),
        (lambda: with_card(check=[1.0] * len(Model.load().card.check)), "check vector"),
        (lambda: with_card(front_end={"kind": "waveform", "rate_hz": 1, "window": 999}), "not fit"),
    ],
)
def test_a_bad_file_is_refused_with_its_reason(content, words):
    with pytest.raises(JudderError, match=words):
        Model(content())


@pytest.mark.parametrize("change", [lambda x: x[:, :, ::-1], lambda x: x[:, ::-1]])
def test_a_transform_with_a_flipped_axis_is_refused(monkeypatch, change):
    real = frontend.mswt
    monkeypatch.setattr(frontend, "mswt", lambda *args: change(real(*args)).copy())
    with pytest.raises(JudderError, match="check vector"):
        Model.load()


def test_the_runtime_loads_without_telemetry_torch_or_spare_threads(tmp_path):
    code = (
        "import os, sys, numpy, scipy.fft, judder.core.model.runtime;"
        "threads = lambda: len(os.listdir('/proc/self/task')); before = threads();"
        "from judder.core.model.file import Model; model = Model.load();"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], 'torch' in sys.modules, threads() - before)"
    )
    environment = {**os.environ, "HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.split() == ["1", "False", "0"]
    assert not list(tmp_path.iterdir())


def test_attention_weighs_a_prototype_and_far_queries_are_unknown():
    embeddings = np.array([[0.0, 0], [1, 0], [10, 10]])
    prototypes = enrol(embeddings, np.log([3, 1, 1]), ["a", "a", "b"], reach=2)
    np.testing.assert_allclose(prototypes.centres, [[0.25, 0], [10, 10]])
    queries = np.array([[1, 1], [9, 9], [4, 4]])
    assert [matched(prototypes.neighbours(query)) for query in queries] == ["a", "b", None]


def test_between_two_labels_is_neither_unless_it_is_very_near():
    def verdict(x, core):
        pair = Prototypes(("a", "b"), np.array([[0.0], [10.0]]), np.array([8.0, 8.0]))
        return matched(pair.contested(np.array([x]), 0.9, core).neighbours(np.array([x])))

    assert [verdict(x, 0) for x in (4.5, 4.9, 5.1, 5.5)] == ["a", None, None, "b"]
    assert verdict(4.9, 0.7) == "a"


def test_a_radius_widens_toward_a_distant_label_only():
    centres, radii = np.array([[0.0], [2.5], [100.0]]), np.ones(3)
    assert Prototypes(tuple("abc"), centres, radii).widened(1.5).radii.tolist() == [1.25, 1.25, 1.5]
    assert Prototypes(tuple("aaa"), centres, radii).widened(1.5).radii.tolist() == [1, 1, 1]
