"""Static int8 quantisation of a graph's convolutions and dense layers."""

import importlib
import logging
import tempfile
from collections.abc import Mapping
from pathlib import Path

import onnx

from judder.core.dsp.signal import Floats
from judder.core.model.runtime import onnxruntime

_BATCH = 4  # calibration keeps every activation of a batch


class _Batches:
    """The runtime's calibration reader."""

    def __init__(self, inputs: Mapping[str, Floats]) -> None:
        self._batches = (
            {name: value[i : i + _BATCH] for name, value in inputs.items()}
            for i in range(0, len(inputs["features"]), _BATCH)
        )

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._batches, None)


def quantise(graph: onnx.ModelProto, inputs: Mapping[str, Floats]) -> onnx.ModelProto:
    """The graph in int8, its activations' ranges measured on `inputs`. Outputs stay float32."""
    tools = importlib.import_module(".quantization", onnxruntime.__name__)
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder) / "int8.onnx"
        logging.disable(logging.WARNING)  # its advice on pre-processing, through the root logger
        try:
            tools.quantize_static(
                graph,
                target,
                _Batches(inputs),
                op_types_to_quantize=["Conv", "Relu", "MaxPool", "Gemm", "MatMul", "Add"],
                activation_type=tools.QuantType.QUInt8,
                per_channel=True,
                # Without VNNI, x86 kernels saturate on 8-bit weights; 7 bits are right everywhere.
                reduce_range=True,
            )
        finally:
            logging.disable(logging.NOTSET)
        return onnx.load(target)
