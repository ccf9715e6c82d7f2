"""A torch encoder, its attention scorer and its prototypes, written as one checked ONNX file."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.core.files import write_whole
from judder.core.model.checks import check_inputs, check_windows
from judder.core.model.file import CARD_KEY, MAIN_VIEW, Card, Model, View
from judder.core.model.frontend import FrontEnd
from judder.core.model.namer import NamerCard
from judder.core.model.references import References
from judder.core.model.runtime import open_session

_OUTPUTS = ("embedding", "score", "prototypes", "distance")
_ATTACHMENT = "judder.attachment"
_OPSET = 17  # the first with a fused LayerNormalization
# Relative error against torch. Float32 kernels differ in the sixth digit and int8 ones in the
# second; a wrongly traced graph differs in the first.
_PARITY_TOLERANCE = {False: 1e-3, True: 0.15}
_PARITY_SAMPLES = 8


class ParityError(JudderError):
    """The exported graph does not compute what the torch modules do."""


class _Graph(nn.Module):
    centres: Tensor

    def __init__(
        self, encoder: nn.Module, scorer: nn.Module, centres: Floats, main: View, names: list[str]
    ) -> None:
        super().__init__()
        self.encoder, self.scorer, self.part, self.names = encoder, scorer, main.part, names
        self.register_buffer("centres", torch.tensor(np.asarray(centres), dtype=torch.float32))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        embedding = self.encoder(**dict(zip(self.names, inputs, strict=True)))
        apart = embedding[:, None, self.part] - self.centres[None, :, self.part]
        return embedding, self.scorer(embedding), self.centres, (apart * apart).sum(-1).sqrt()


def export_model(
    encoder: nn.Module,
    scorer: nn.Module,
    *,
    front_end: FrontEnd,
    method: str,
    labels: Sequence[str],
    centres: Floats,
    views: Mapping[str, View],
    samples: Mapping[str, Floats],
    path: Path,
    references: References | None = None,
    namer: NamerCard | None = None,
    training: Mapping[str, str | int | float | bool] | None = None,
    int8: bool = False,
    attachment: bytes = b"",
) -> Model:
    """Write the model to `path`, which changes only if the file matches torch on `samples`.

    `encoder(**inputs)` gives (B, D), `scorer(embedding)` gives (B,), and `centres` is (labels, D).
    With `int8`, `samples` also set the activations' ranges, so they should cover every class.
    An `attachment` is stored as a tensor that the graph does not use, so the runtime drops it.
    """
    check = check_inputs(front_end)
    modules = copy.deepcopy((encoder, scorer))  # the caller's stay on their device, in their mode
    graph = _Graph(*modules, centres, views[MAIN_VIEW], list(check)).cpu().eval()
    inputs = {name: np.ascontiguousarray(samples[name], np.float32) for name in check}
    proto = _trace(graph, inputs, windows_vary=front_end.evidence)
    if int8:
        from judder.export.quantise import quantise

        proto = quantise(proto, inputs)
    (embedding,) = open_session(proto.SerializeToString()).run(["embedding"], check)
    card = Card(
        method=method,
        front_end=front_end,
        labels=tuple(labels),
        views=dict(views),
        check=tuple(embedding[0].tolist()),
        window_check=tuple(check_windows(front_end).tolist()),
        namer=namer,
        references=references,
        quantised=int8,
        training=dict(training or {}),
    )
    if not np.isfinite(embedding).all():
        raise ParityError("training diverged: the embedding is not finite; try another --seed")
    if attachment:
        blob = np.frombuffer(attachment, np.uint8)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(blob, _ATTACHMENT))
    onnx.helper.set_model_props(proto, {CARD_KEY: card.model_dump_json()})
    content = proto.SerializeToString()
    model = Model(content, "the exported model")
    _check_parity(graph, model, inputs)
    write_atomically(path, content)
    return model


def read_attachment(path: Path) -> bytes:
    """What was attached to a model file at its export; empty if nothing was."""
    tensors = onnx.load(path, "protobuf", load_external_data=False).graph.initializer
    return next((tensor.raw_data for tensor in tensors if tensor.name == _ATTACHMENT), b"")


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, such as a running daemon, sees the old file or the whole new one."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        raise JudderError(f"cannot write {path}: {error.strerror}; choose another path") from error


def _trace(graph: _Graph, inputs: Mapping[str, Floats], windows_vary: bool) -> onnx.ModelProto:
    axes = {name: {0: "batch"} for name in (*inputs, *_OUTPUTS) if name != "prototypes"}
    if windows_vary:
        axes["features"][1] = "windows"
    buffer = io.BytesIO()
    # The tracing exporter is deprecated, but it takes under a second where torch.export takes
    # ten, and it leaves no source paths in the file. The parity check guards what it traces.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            graph,
            tuple(torch.tensor(value[:2]) for value in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(_OUTPUTS),
            dynamic_axes=axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _check_parity(graph: _Graph, model: Model, inputs: Mapping[str, Floats]) -> None:
    count = len(inputs["features"])
    rows = np.linspace(0, count - 1, min(count, _PARITY_SAMPLES)).astype(int)
    chosen = {name: value[rows] for name, value in inputs.items()}
    with torch.no_grad():
        expected = graph(*map(torch.tensor, chosen.values()))[:2]
    try:
        found = model.run(chosen)
    except Exception as error:  # the runtime's errors share no narrower base
        raise ParityError("the exported graph runs at one batch size only") from error
    # Scores go through a softmax, so it is their absolute error that counts.
    floors = (0.0, np.sqrt(len(rows)))
    for name, want, got, floor in zip(_OUTPUTS, expected, found, floors, strict=False):
        miss = np.linalg.norm(got - want.numpy()) / max(float(want.norm()), floor, 1e-12)
        if not miss <= _PARITY_TOLERANCE[model.card.quantised]:
            remedy = "export it in float32" if model.card.quantised else "nothing was written"
            raise ParityError(f"the exported {name} is {miss:.1%} off torch's; {remedy}")
