"""A graph collects Whisper's operations for ONNX Runtime, with its matrix products in 8 bits."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import safetensors
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from dinsift.units import Floats

_LARGEST_INPUT = 127
_LARGEST_WEIGHT = 63  # AVX2 adds pairs of products in 16 bits, which larger weights would overflow
_HADAMARD = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 4) / 4
_ROWS_AT_ONCE = 4096


class Quantised(NamedTuple):
    """This is a matrix's transpose in 8 bits, rotated as `Graph.product` rotates its input."""

    codes: NDArray[np.int8]
    scales: Floats

    @classmethod
    def of(cls, matrix: Floats) -> Quantised:
        codes, scales = np.empty(matrix.shape[::-1], np.int8), np.empty(len(matrix), np.float32)
        for part in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(matrix), _ROWS_AT_ONCE)):
            rotated = (matrix[part].reshape(-1, len(_HADAMARD)) @ _HADAMARD).reshape(-1, len(codes))
            scales[part] = np.abs(rotated).max(axis=1) / _LARGEST_WEIGHT + 1e-12
            codes[:, part] = np.rint(rotated.T / scales[part])
        return cls(codes, scales)


def read_weight(folder: Path, name: str) -> Floats:
    with safetensors.safe_open(folder / "model.safetensors", "numpy") as file:
        return np.asarray(file.get_tensor(f"model.{name}"), np.float32)


class Graph:
    def __init__(
        self, weight: Callable[[str], Floats], heads: int, matrix: Callable[[str], Quantised] | None = None
    ) -> None:
        """Without `matrix`, the matrices are quantised here."""
        self.weight, self._heads = weight, heads
        self.matrix = matrix or (lambda name: Quantised.of(weight(name)))
        self._proto = onnx.GraphProto(name="whisper")
        self._quantised: dict[str, tuple[str, str]] = {}

    def input(self, name: str, kind: int = TensorProto.FLOAT) -> str:
        self._proto.input.append(helper.make_tensor_value_info(name, kind, None))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """An input is the name of a value, or else a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._proto.node)}"
        self._proto.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        name = f"constant{len(self._proto.initializer)}"
        self._proto.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def product(self, rows: str, matrix: Quantised) -> str:
        """Multiply in integers.

        Both sides are first rotated in blocks. That leaves the product as it is, and spreads their outliers.
        """
        codes, scales = matrix
        if rows not in self._quantised:
            self._quantised[rows] = self._quantise(rows, len(codes))
        own_codes, peaks = self._quantised[rows]
        inputs = own_codes, codes, np.float32(1 / _LARGEST_INPUT), scales, np.uint8(128), np.int8(0)
        return self.op("Mul", self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft"), peaks)

    def _quantise(self, rows: str, width: int) -> tuple[str, str]:
        """Each row has its own scale, so no row affects another. Return the codes, and each row's peak."""
        blocks = self.op("MatMul", self.op("Reshape", rows, [-1, len(_HADAMARD)]), _HADAMARD)
        rotated = self.op("Reshape", blocks, [-1, width])
        peaks = self.op("ReduceMax", self.op("Abs", rotated), [-1])
        scaled = self.op("Div", rotated, peaks)
        return self.op("QuantizeLinear", scaled, np.float32(1 / _LARGEST_INPUT), np.uint8(128)), peaks

    def linear(self, rows: str, name: str) -> str:
        product = self.product(rows, self.matrix(f"{name}.weight"))
        return product if name.endswith("k_proj") else self.op("Add", product, self.weight(f"{name}.bias"))

    def norm(self, rows: str, name: str) -> str:
        return self.op("LayerNormalization", rows, self.weight(f"{name}.weight"), self.weight(f"{name}.bias"))

    def by_head(self, rows: str, name: str) -> str:
        """Project `(rows, width)` to `(heads, rows, width / heads)`."""
        return self.op(
            "Transpose", self.op("Reshape", self.linear(rows, name), [0, self._heads, -1]), perm=[1, 0, 2]
        )

    def with_padding(self, rows: str, name: str, block: int) -> tuple[str, str]:
        """Return the keys and values of the rows, followed by those that stand for the silence after them."""
        keys, values = (
            self.op(
                "Concat", self.by_head(rows, f"{name}.{kind[0]}_proj"), self.input(f"{kind}{block}"), axis=1
            )
            for kind in ("keys", "values")
        )
        return keys, values

    def attention(self, rows: str, keys: str, values: str, name: str, bias: str | None) -> tuple[str, str]:
        """Return the output, and the attention weights."""
        scale = (len(self.weight(f"{name}.q_proj.bias")) / self._heads) ** -0.5
        queries = self.by_head(rows, f"{name}.q_proj")
        scores = self.op("FusedMatMul", queries, keys, domain="com.microsoft", transB=1, alpha=scale)
        weights = self.op("Softmax", self.op("Add", scores, bias) if bias else scores)
        mixed = self.op("Transpose", self.op("MatMul", weights, values), perm=[1, 0, 2])
        return self.linear(self.op("Reshape", mixed, [0, -1]), f"{name}.out_proj"), weights

    def feed_forward(self, rows: str, layer: str) -> str:
        hidden = self.op("Gelu", self.linear(self.norm(rows, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return self.op("Add", rows, self.linear(hidden, f"{layer}.fc2"))

    def embedded_mel(self) -> str:
        """Return the input of the encoder's first layer."""
        rows = self.input("mel")
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
            rows = self.op("Gelu", self.op("Conv", rows, *weights, pads=[1, 1], strides=[stride]))
        # Whisper was trained on 30 s, but works on the start of its table of positions.
        table = self.weight("encoder.embed_positions.weight")
        positions = self.op("Slice", table, [0], self.op("Shape", rows, start=2))
        return self.op("Add", self.op("Transpose", self.op("Squeeze", rows, [0])), positions)

    def serialised(self, outputs: Sequence[str]) -> bytes:
        self._proto.output.extend(
            helper.make_tensor_value_info(each, TensorProto.FLOAT, None) for each in outputs
        )
        operators = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(self._proto, opset_imports=operators, ir_version=9).SerializeToString()
        )
