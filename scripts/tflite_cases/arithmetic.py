"""Steps that work element by element, or along rows and axes."""

import math
from typing import Any

import numpy as np

from .steps import activation, add_step, partner, step
from .writer import Graph, Tensor, spread


def fixed_result(g: Graph, x: Tensor, span: float, int8_zero_point: int) -> Tensor:
    """A result whose quantisation the format prescribes: 8 bits cover `span`, and 16 bits cover [-1, 1)."""
    if x.dtype in (np.float32, np.int16):
        return g.tensor(x.dtype, x.shape, 2.0**-15 * (x.dtype == np.int16))
    return g.tensor(x.dtype, x.shape, span / 256, int8_zero_point + 128 * (x.dtype == np.uint8))


def positive_input(g: Graph, x: Tensor) -> Tensor:
    if x.dtype in (np.float32, np.int32):
        return g.input(g.like(x), (1, 9))
    zero_point = 0 if x.dtype == np.int16 else int(np.iinfo(x.dtype).min)
    return g.input(g.tensor(x.dtype, x.shape, x.scale, zero_point), (zero_point + 1, np.iinfo(x.dtype).max))


def add_unary(
    op: str, micro: str, litert: str = "", is_positive: bool = False, table: str = "", **choices: Any
) -> None:
    def build(g: Graph, x: Tensor) -> Any:
        options = {name: g.pick(*values) for name, values in choices.items()}
        return g.op(op, [positive_input(g, x) if is_positive else x], g.result(x), table, **options)

    add_step(op.lower(), build, micro, litert)


def add_squashing(op: str, span: float, zero_point: int, micro: str, litert: str = "", table: str = "") -> None:
    def build(g: Graph, x: Tensor) -> Any:
        options = {"beta": g.pick(1.0, 1.0, 0.7)} if op == "SOFTMAX" else {}
        return g.op(op, [x], fixed_result(g, x, span, zero_point), table, **options)

    add_step(op.lower(), build, micro, litert)


def add_binary(op: str, micro: str, litert: str = "", table: str = "", multiplies: bool = False) -> None:
    def build(g: Graph, x: Tensor) -> Any:
        other = partner(g, x)
        gain = spread(other) if multiplies else 1 + spread(other) / spread(x)
        options = {"fusedActivationFunction": activation(g)} if table else {}
        return g.op(op, [x, other], g.result(x, gain=gain), table, **options)

    add_step(op.lower(), build, micro, litert)


def add_division(op: str, micro: str, litert: str = "", table: str = "") -> None:
    def build(g: Graph, x: Tensor) -> Any:
        # With a dividend near 0, the quantised kernel shifts by more than 31 bits.
        x = (
            g.input(
                g.tensor(x.dtype, x.shape, x.scale, 0),
                g.pick((40, 127), (-128, -40) if x.dtype == np.int8 else (128, 255)),
            )
            if x.scale
            else x
        )
        return g.op(op, [x, positive_input(g, x)], g.result(x, gain=4 / spread(x)), table)

    add_step(op.lower(), build, micro, litert)


def add_selection(op: str, micro: str, litert: str) -> None:
    add_step(op.lower(), lambda g, x: g.op(op, [x, g.input(g.like(x, x.shape[2:]))], g.like(x)), micro, litert)


def add_comparison(op: str) -> None:
    def build(g: Graph, x: Tensor) -> Any:
        # The kernels take only scales below 1.
        other = partner(g, x) if spread(x) < 20 else None
        return g.op(op, [x, other], g.tensor(np.bool_, x.shape)) if other else []

    add_step(op.lower(), build, "f32 i8 i32", "u8")


def add_reduction(op: str, micro: str, litert: str = "", rescales: bool = False) -> None:
    def build(g: Graph, x: Tensor) -> Any:
        axes, keeps_axes = g.pick([1, 2], [1, 2], [3], [-1], [1], [0, 3], [2, 1, 2]), g.pick(False, True)
        reduced = {axis % 4 for axis in axes}
        shape = [
            1 if axis in reduced else size for axis, size in enumerate(x.shape) if keeps_axes or axis not in reduced
        ]
        gain = math.sqrt(math.prod(x.shape) / math.prod(shape)) if op == "SUM" else 1
        y = g.result(x, shape, gain) if rescales and g.number(0, 3) else g.like(x, shape)
        return g.op(op, [x, g.ints(axes)], y, "Reducer", keepDims=keeps_axes)

    add_step(op.lower(), build, micro, litert)


add_unary("RELU", "f32 i8 i16", "u8")
add_unary("RELU6", "f32", "i8 u8 i16")
add_unary("RELU_N1_TO_1", "", "f32 i8 u8")
add_unary("RELU_0_TO_1", "", "f32 i8 u8")
add_unary("LEAKY_RELU", "f32 i8 i16", "u8", table="LeakyRelu", alpha=[0.1, 0.3, 1.5])
add_unary("HARD_SWISH", "f32 i8", "u8")
add_unary("ELU", "f32 i8")
add_unary("GELU", "", "f32 i8 u8", table="Gelu", approximate=[False, True])
add_unary("ABS", "f32 i8 i16")
add_unary("EXP", "f32", "i8 i16")
add_unary("RSQRT", "f32 i8 i16", is_positive=True)
add_unary("LOG", "f32", "i8", is_positive=True)
add_unary("SQRT", "f32", is_positive=True)
for plain in ("SIN", "COS", "FLOOR", "CEIL", "ROUND", "NEG", "SQUARE"):
    add_unary(plain, "f32")
add_unary("SIGN", "", "f32 i32")
add_unary("FAKE_QUANT", "", "f32", table="FakeQuant", min=[-1.1], max=[2.3], numBits=[4, 8])
add_unary(
    "LOCAL_RESPONSE_NORMALIZATION",
    "",
    "f32",
    table="LocalResponseNormalization",
    radius=[2],
    bias=[1.5],
    alpha=[0.4],
    beta=[0.75],
)
add_squashing("LOGISTIC", 1, -128, "f32 i8 i16", "u8")
add_squashing("TANH", 2, 0, "f32 i8 i16", "u8")
add_squashing("SOFTMAX", 1, -128, "f32 i8 i16", "u8", "Softmax")
add_squashing("LOG_SOFTMAX", 16, 127, "f32 i8", "u8")
add_squashing("L2_NORMALIZATION", 2, 0, "f32 i8", "u8", "L2Norm")
add_binary("ADD", "f32 i8 i16", "u8 i32", "Add")
add_binary("SUB", "f32 i8 i16", "u8 i32", "Sub")
add_binary("MUL", "f32 i8 i16 i32", "u8", "Mul", multiplies=True)
add_binary("SQUARED_DIFFERENCE", "f32 i8 i16 i32", multiplies=True)
add_binary("PRELU", "f32 i8", "u8")
add_division("DIV", "f32 i8 i32", "u8", "Div")
add_division("FLOOR_DIV", "f32", "i32")
add_division("FLOOR_MOD", "f32", "i32")
add_selection("MAXIMUM", "f32 i8 i16 i32", "u8")
add_selection("MINIMUM", "f32 i8 i16 i32", "u8")
for relation in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
    add_comparison(relation)
add_reduction("MEAN", "f32 i8 i16", "u8 i32", rescales=True)
add_reduction("SUM", "f32 i8 i16", "i32", rescales=True)
add_reduction("REDUCE_MAX", "f32 i8", "u8 i16")
add_reduction("REDUCE_MIN", "f32 i8", "u8 i16")
add_reduction("REDUCE_PROD", "", "f32")


@step(micro="i8")
def softmax_to_int16(g: Graph, x: Tensor) -> Any:
    return g.op("SOFTMAX", [x], g.tensor(np.int16, x.shape, 2.0**-16, -32768), "Softmax", beta=1.0)


@step(micro="f32 i8")
def add_n(g: Graph, x: Tensor) -> Any:
    # TFLite Micro takes the zero point off once too often.
    return g.op("ADD_N", [g.input(g.tensor(x.dtype, x.shape, x.scale)) for _ in range(3)], g.result(x, gain=2))


@step(micro="f32 i8")
def cumsum(g: Graph, x: Tensor) -> Any:
    # TFLite Micro takes the zero point off once too often.
    terms = g.input(g.tensor(x.dtype, x.shape, x.scale))
    options = {"exclusive": g.pick(False, True), "reverse": g.pick(False, True)}
    return g.op("CUMSUM", [terms, g.ints(g.number(-1, 3))], g.result(x, gain=2), "Cumsum", **options)


@step(micro="f32 i8 i16", litert="u8")
def quantize(g: Graph, x: Tensor) -> Any:
    dtype = g.pick(np.int8, np.uint8 if x.dtype == np.uint8 else np.int16)
    return g.op("QUANTIZE", [x], g.tensor(dtype, x.shape, *g.quantization(dtype, spread(x))))


@step(micro="i8 i16", litert="u8")
def dequantize(g: Graph, x: Tensor) -> Any:
    return g.op("DEQUANTIZE", [x], g.tensor(np.float32, x.shape))


@step(micro="f32 i8", litert="u8 i32")
def extreme_position(g: Graph, x: Tensor) -> Any:
    (op, table), axis = g.pick(("ARG_MAX", "ArgMax"), ("ARG_MIN", "ArgMin")), g.number(0, 3)
    y = g.tensor(np.int32, x.shape[:axis] + x.shape[axis + 1 :])
    return g.op(op, [x, g.ints(axis)], y, table, outputType=2)


@step(micro="f32")
def logic(g: Graph, x: Tensor) -> Any:
    p, q = (g.input(g.tensor(np.bool_, shape)) for shape in (x.shape, x.shape[-1:]))
    both, either = (g.op(op, [p, q], g.like(p)) for op in ("LOGICAL_AND", "LOGICAL_OR"))
    chosen = g.op("SELECT_V2", [g.op("LOGICAL_NOT", [both], g.like(p)), x, partner(g, x)], g.like(x))
    return [either, chosen, g.op("CAST", [x], g.tensor(np.int32, x.shape))]


@step(litert="f32")
def powers_and_angles(g: Graph, x: Tensor) -> Any:
    base = positive_input(g, x)
    buckets = g.op("BUCKETIZE", [x], g.tensor(np.int32, x.shape), "Bucketize", boundaries=[-1, 0.5, 2])
    return [g.op("POW", [base, x], g.like(x)), g.op("ATAN2", [x, base], g.like(x)), buckets]


@step(litert="i32")
def bits(g: Graph, x: Tensor) -> Any:
    counts = g.input(g.like(x), (0, 5))
    parts = g.op("BITCAST", [x], g.tensor(np.uint8, [*x.shape, 4]))
    flags = g.op("CAST", [counts], g.tensor(np.bool_, x.shape))
    return [
        *(g.op(op, [x, counts], g.like(x)) for op in ("BITWISE_XOR", "RIGHT_SHIFT")),
        g.op("BITCAST", [parts], g.tensor(np.uint32, x.shape)),
        *(g.op(op, [flags, g.ints([3])], g.like(flags, x.shape[:3]), "Reducer") for op in ("REDUCE_ANY", "REDUCE_ALL")),
        parts,
    ]
