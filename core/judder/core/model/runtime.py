"""The only place that imports ONNX Runtime, so that it never phones home and never spins."""

import os

# Read once, as the library loads: switching telemetry off afterwards is too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
from onnxruntime import InferenceSession

__all__ = ["InferenceSession", "onnxruntime", "open_session"]

_FATAL_ONLY = 4  # errors reach us as exceptions; the log would print them a second time


def open_session(graph: bytes) -> InferenceSession:
    """A session that computes on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = _FATAL_ONLY
    return InferenceSession(graph, options, providers=["CPUExecutionProvider"])
