"""ONNX Runtime runs each graph on one thread."""

import os
from collections.abc import Iterable
from pathlib import Path

# Otherwise its import alone stores a device id, and starts to report to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

from dinsift.units import Floats


def session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Either would keep the memory for the longest input for ever.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def number_inputs(**arrays: Iterable[Floats]) -> dict[str, Floats]:
    """Return graph inputs named by keyword and index: `keys=[a, b]` gives `keys0` and `keys1`."""
    return {f"{name}{index}": array for name, group in arrays.items() for index, array in enumerate(group)}
