"""Builds a .tflite file without the converter, so that every option and scale can be chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

Shape = Sequence[int]


@dataclass
class Tensor:
    index: int
    dtype: Any
    shape: list[int]
    # 0 for a tensor that is not quantised.
    scale: float = 0
    zero_point: int = 0


@dataclass
class Model:
    rng: np.random.Generator
    graphs: list["Graph"] = field(default_factory=list)
    buffers: list[Any] = field(default_factory=lambda: [schema.BufferT()])
    op_codes: list[str] = field(default_factory=list)
    # For each tensor of the first subgraph that is compressed with no op: its index, its table's buffer, and its bits.
    lookups: list[tuple[int, int, int]] = field(default_factory=list)

    def add_buffer(self, data: bytes) -> int:
        buffer = schema.BufferT()
        buffer.data = np.frombuffer(data, np.uint8)
        self.buffers.append(buffer)
        return len(self.buffers) - 1

    def serialise(self) -> bytes:
        model = schema.ModelT()
        model.version, model.buffers = 3, self.buffers
        model.subgraphs = [graph.stored for graph in self.graphs]
        model.operatorCodes = [op_code(name) for name in self.op_codes]
        if self.lookups:
            metadata = schema.MetadataT()
            metadata.name, metadata.buffer = "COMPRESSION_METADATA", self.add_buffer(lookup_metadata(self.lookups))
            model.metadata = [metadata]
        builder = flatbuffers.Builder(0)
        builder.Finish(model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def lookup_metadata(lookups: list[tuple[int, int, int]]) -> bytes:
    """The table Lookups of proto/tflite.fbs."""
    builder = flatbuffers.Builder(0)

    def table_with_list(slot: int, items: list[int]) -> int:
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        vector = builder.EndVector()
        builder.StartObject(slot + 1)
        builder.PrependUOffsetTRelativeSlot(slot, vector, 0)
        return int(builder.EndObject())

    tensors = []
    for tensor, buffer, bits in lookups:
        builder.StartObject(3)
        builder.PrependInt32Slot(0, tensor, 0)
        builder.PrependUint32Slot(1, buffer, 0)
        builder.PrependUint8Slot(2, bits, 0)
        tensors.append(builder.EndObject())
    builder.Finish(table_with_list(1, [table_with_list(0, tensors)]))
    return bytes(builder.Output())


def op_code(name: str) -> Any:
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    if code.builtinCode == schema.BuiltinOperator.CUSTOM:
        code.customCode = name
    return code


class Graph:
    """One subgraph. The first of a model is the one that is run."""

    def __init__(self, model: Model) -> None:
        self.model, self.rng, self.index = model, model.rng, len(model.graphs)
        model.graphs.append(self)
        self.stored = schema.SubGraphT()
        self.stored.tensors, self.stored.operators, self.stored.inputs, self.stored.outputs = [], [], [], []
        self.inputs: dict[str, Tensor] = {}
        self.outputs: dict[str, Tensor] = {}
        # The least and the greatest number to feed to an input, where not every number will do.
        self.limits: dict[str, tuple[float, float]] = {}

    def number(self, low: int, high: int) -> int:
        """From low to high, inclusive."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices: Any) -> Any:
        return choices[self.number(0, len(choices) - 1)]

    def values(self, dtype: Any, shape: Shape, limits: tuple[float, float] | None = None) -> Any:
        if np.dtype(dtype).kind == "f":
            return np.asarray(self.rng.uniform(*limits or (-3, 3), shape), dtype)
        low, high = limits or ((0, 1) if dtype == np.bool_ else (np.iinfo(dtype).min, np.iinfo(dtype).max))
        return np.asarray(self.rng.integers(int(low), int(high), shape, endpoint=True), dtype)

    def tensor(self, dtype: Any, shape: Shape, scale: Any = 0, zero_point: int = 0, axis: int = 0) -> Tensor:
        """`scale` may have one number for each position along `axis`."""
        stored = schema.TensorT()
        stored.shape, stored.name = [int(size) for size in shape], f"t{len(self.stored.tensors)}"
        stored.type = getattr(schema.TensorType, "RESOURCE" if dtype is None else np.dtype(dtype).name.upper())
        scales = np.atleast_1d(np.asarray(scale, np.float32))
        if scales.any():
            stored.quantization = schema.QuantizationParametersT()
            stored.quantization.scale, stored.quantization.zeroPoint = scales, [zero_point] * len(scales)
            stored.quantization.quantizedDimension = axis
        self.stored.tensors.append(stored)
        return Tensor(len(self.stored.tensors) - 1, dtype, stored.shape, float(scales.max()), zero_point)

    def like(self, x: Tensor, shape: Shape | None = None) -> Tensor:
        return self.tensor(x.dtype, x.shape if shape is None else shape, x.scale, x.zero_point)

    def quantization(self, dtype: Any, spread: float) -> tuple[float, int]:
        """A scale and a zero point for real numbers of about this magnitude."""
        if np.dtype(dtype).kind == "f" or np.dtype(dtype).itemsize > 2:
            return 0, 0
        scale = float(np.clip(spread, 1e-3, 1e3)) * self.rng.uniform(0.6, 1.6) / 2 ** (8 * np.dtype(dtype).itemsize - 1)
        offset = self.pick(-128, self.number(-40, 40), self.number(-40, 40), self.number(-128, 127))
        return scale, 0 if dtype == np.int16 else offset + 128 * (dtype == np.uint8)

    def result(self, x: Tensor, shape: Shape | None = None, gain: float = 1) -> Tensor:
        """A tensor of x's type with a scale of its own, for numbers about `gain` times as large."""
        return self.tensor(x.dtype, x.shape if shape is None else shape, *self.quantization(x.dtype, spread(x) * gain))

    def fill(self, tensor: Tensor, data: bytes) -> Tensor:
        self.stored.tensors[tensor.index].buffer = self.model.add_buffer(data)
        return tensor

    def constant(self, values: Any, scale: Any = 0, zero_point: int = 0, axis: int = 0) -> Tensor:
        return self.fill(self.tensor(values.dtype.type, values.shape, scale, zero_point, axis), values.tobytes())

    def ints(self, values: Any) -> Tensor:
        return self.constant(np.asarray(values, np.int32))

    def variable(self, tensor: Tensor) -> Tensor:
        self.stored.tensors[tensor.index].isVariable = True
        return tensor

    def input(self, tensor: Tensor, limits: tuple[float, float] | None = None) -> Tensor:
        name = self.stored.tensors[tensor.index].name = f"x{len(self.inputs)}"
        self.inputs[name] = tensor
        self.stored.inputs.append(tensor.index)
        if limits:
            self.limits[name] = limits
        return tensor

    def output(self, tensor: Tensor, label: str = "y") -> None:
        name = self.stored.tensors[tensor.index].name = f"{label}_{len(self.outputs)}"
        self.outputs[name] = tensor
        self.stored.outputs.append(tensor.index)

    def op(self, name: str, inputs: Sequence[Tensor | None], outputs: Any, table: str = "", **options: Any) -> Any:
        """Returns `outputs`, which is a tensor or a list. `table` names a built-in op's options, less "Options"."""
        if name not in self.model.op_codes:
            self.model.op_codes.append(name)
        stored = schema.OperatorT()
        stored.opcodeIndex = self.model.op_codes.index(name)
        stored.inputs = [tensor.index if tensor else -1 for tensor in inputs]
        stored.outputs = [tensor.index for tensor in (outputs if isinstance(outputs, list) else [outputs])]
        if table:
            stored.builtinOptionsType = getattr(schema.BuiltinOptions, f"{table}Options")
            stored.builtinOptions = getattr(schema, f"{table}OptionsT")(**options)
        elif options:
            stored.customOptions = list(flexbuffers.Dumps(options))
        self.stored.operators.append(stored)
        return outputs

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        y: Tensor = self.op("RESHAPE", [x, self.ints(shape)], self.like(x, shape))
        return y


def spread(x: Tensor) -> float:
    """About the largest real number in the tensor."""
    return float(x.scale * 2 ** (8 * np.dtype(x.dtype).itemsize - 1)) if x.scale else 3
