import numpy as np
import pytest
import torch
from torch import nn

from judder.core.errors import JudderError
from judder.core.model.file import Model, View
from judder.core.model.frontend import FrontEnd
from judder.core.model.runtime import open_session
from judder.export.exporter import ParityError, export_model, read_attachment
from judder.trainer.encoders.cnn import LightCnn
from judder.trainer.encoders.scorer import AttentionScorer

FRONT_END = FrontEnd(kind="waveform", rate_hz=12_000, window=256)
FEATURES = FRONT_END.features(np.random.default_rng(0).normal(size=(9, 1, 256)))
CENTRES = np.random.default_rng(1).normal(size=(2, 64))


def export(path, encoder=None, **options):
    torch.manual_seed(0)
    return export_model(
        encoder or LightCnn(),
        AttentionScorer(64),
        front_end=FRONT_END,
        method="test",
        labels=["a", "b"],
        centres=CENTRES,
        views={"main": View(start=0, stop=64, reach=1, radii=(1, 2))},
        samples={"features": FEATURES},
        path=path,
        **options,
    )


def test_plain_onnx_runtime_gets_distances_from_one_file_with_no_source_path(tmp_path):
    encoder = LightCnn()
    export(tmp_path / "m.onnx", encoder, attachment=b"kept")
    assert encoder.training
    assert [path.name for path in tmp_path.iterdir()] == ["m.onnx"]
    content = (tmp_path / "m.onnx").read_bytes()
    assert b".py" not in content
    (distance,) = open_session(content).run(["distance"], {"features": FEATURES})
    expected = torch.cdist(encoder.eval()(torch.tensor(FEATURES)), torch.tensor(CENTRES).float())
    assert np.allclose(distance, expected.detach(), atol=1e-4)
    assert read_attachment(tmp_path / "m.onnx") == b"kept"


def test_int8_is_smaller_and_close(tmp_path):
    exact = export(tmp_path / "exact.onnx")
    export(tmp_path / "small.onnx", int8=True)
    small = Model.load(tmp_path / "small.onnx")
    want, got = (model.run({"features": FEATURES})[0] for model in (exact, small))
    assert small.card.quantised
    assert 0 < np.linalg.norm(got - want) / np.linalg.norm(want) < 0.05
    assert (tmp_path / "small.onnx").stat().st_size < (tmp_path / "exact.onnx").stat().st_size


class Mistraced(nn.Module):
    """A trace freezes a Python number at the value that it had for the example."""

    def forward(self, features):
        return features[:, 0, :64] * float(features[-1, 0, 0])


def test_a_graph_that_differs_from_torch_leaves_the_old_file(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"old")
    with pytest.raises(ParityError, match="off torch's"):
        export(tmp_path / "m.onnx", Mistraced())
    assert (tmp_path / "m.onnx").read_bytes() == b"old"


def test_diverged_weights_are_refused(tmp_path):
    encoder = nn.Module()
    encoder.forward = lambda features: features[:, 0, :64] / 0
    with pytest.raises(ParityError, match="diverged"):
        export(tmp_path / "m.onnx", encoder)


def test_an_unwritable_path_is_one_line(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(JudderError, match="cannot write"):
        export(tmp_path / "file" / "m.onnx")
