"""The three forms that ONNX Runtime's quantiser writes: QDQ, QOperator and dynamic.

Scales are powers of two or the results stay float, so that no value depends on how a tie is rounded.
"""

from typing import Any

import numpy as np
from onnx import TensorProto

from .recorder import MICROSOFT, Case, case


@case
def qdq(c: Case) -> None:
    """Float ops between QuantizeLinear and DequantizeLinear, with scales for each channel and for blocks."""
    x = c.input("x", np.float32, ["batch", 4, 5, 5])

    def requantized(value: str, scale: float, zero: Any) -> str:
        return c.DequantizeLinear(c.QuantizeLinear(value, scale, zero), scale, zero)

    def weights(*shape: int, axis: int) -> str:
        scales = np.float32(2.0 ** c.ints(-8, -5, shape[axis]))
        return c.DequantizeLinear(c.ints(-127, 128, *shape, dtype=np.int8), scales, axis=axis)

    bias = c.DequantizeLinear(c.ints(-999, 999, 16, dtype=np.int32), 2.0**-10)
    image = c.Conv(requantized(x, 1 / 32, np.uint8(120)), weights(16, 4, 3, 3, axis=0), bias, pads=[1] * 4)
    pooled = requantized(c.MaxPool(requantized(image, 1 / 4, np.int8(-9)), kernel_shape=[3, 3]), 1 / 4, np.int8(-9))
    rows = requantized(c.Reshape(pooled, [-1, 16]), 1 / 4, np.int8(-9))
    blocks = c.DequantizeLinear(c.ints(0, 256, 5, 3, dtype=np.uint8), c.floats(3, 3) / 99, axis=0, block_size=2)
    c.output(
        integer=c.Gemm(rows, weights(7, 16, axis=0), transB=1),
        weights_only=[c.MatMul(x, weights(5, 6, axis=1)), c.MatMul(x, blocks)],
    )
    c.run(x=c.floats(2, 4, 5, 5))


@case
def qoperator(c: Case) -> None:
    """The QLinear ops, in the standard domain and in com.microsoft. A result may be a step from ONNX Runtime's."""
    c.opsets[MICROSOFT] = 1
    c.spec.update(rtol=0, atol=1)
    x = [c.input("x", np.uint8, ["batch", 4, 4, 6]), 0.031, np.uint8(117)]
    flipped = [c.Transpose(x[0], perm=[0, 2, 1, 3]), 0.017, np.uint8(90)]
    y = [0.047, np.uint8(101)]

    def weights(*shape: int, count: int) -> list[Any]:
        zeros = c.ints(100, 150, count, dtype=np.uint8)
        return [c.ints(0, 256, *shape, dtype=np.uint8), np.float32(c.rng.uniform(1e-3, 2e-3, count)), zeros]

    def extra(op: str, *operands: Any, **attributes: Any) -> str:
        return getattr(c, op)(*operands, domain=MICROSOFT, **attributes)

    kernel = [c.ints(0, 256, 6, 2, 3, 3, dtype=np.uint8), np.float32([1e-3, 2e-3] * 3), np.uint8([131] * 6)]
    rows = [c.Reshape(x[0], [-1, 12]), *x[1:]]
    results = [
        c.QLinearConv(*x, *kernel, *y, c.ints(-9999, 9999, 6, dtype=np.int32), group=2, pads=[1] * 4),
        c.QLinearMatMul(*x, *weights(6, 5, count=5), *y),
        extra("QGemm", *rows, *weights(3, 12, count=3), c.ints(-9999, 9999, 3, dtype=np.int32), *y, transB=1),
        *[extra(op, *x, *flipped, *y) for op in ("QLinearAdd", "QLinearMul")],
        extra("QLinearSigmoid", *x, 1 / 256, np.uint8(0)),
        extra("QLinearSoftmax", *x, 1 / 256, np.uint8(0), axis=-1, opset=13),
        extra("QLinearLeakyRelu", *x, *y, alpha=0.2),
        extra("QLinearAveragePool", *x, *y, kernel_shape=[2, 3], channels_last=1),
        extra("QLinearGlobalAveragePool", *x, *y),
        extra("QLinearConcat", *y, *x, *flipped, axis=1),
    ]
    c.output(y=[c.Cast(result, to=TensorProto.FLOAT) for result in results])
    c.run(x=c.ints(0, 256, 2, 4, 4, 6))


@case
def dynamic_quantization(c: Case) -> None:
    """Integer products of activations that are quantised as the call goes, and weights of four bits."""
    c.opsets[MICROSOFT] = 1
    c.spec.update(atol=1e-4)
    x = c.input("x", np.float32, ["time", 2, 24])
    levels, scale, zero = c.DynamicQuantizeLinear(x, outputs=3)

    def weights(*shape: int) -> np.ndarray:
        return c.ints(-64, 64, *shape, dtype=np.int8)

    def packed(*shape: int) -> np.ndarray:
        return c.ints(0, 256, *shape, dtype=np.uint8)

    scales = [
        np.float32([[0.004] * 12]),
        np.zeros((1, 12), np.int8),
        np.float32([[0.01] * 12]),
        np.zeros((1, 12), np.int8),
    ]
    lstm = [weights(1, 24, 12), weights(1, 3, 12), c.floats(1, 24), None, None, None, None, *scales]
    # ONNX Runtime quantises the state of as many rows together as one thread takes, so only one row is repeatable.
    row = c.Slice(x, [0], [1], [1])
    nibbles = {"K": 24, "N": 3, "bits": 4, "block_size": 16, "domain": MICROSOFT}
    c.output(
        parameters=[scale, zero],
        sums=[
            c.MatMulInteger(levels, packed(24, 5), zero, packed(5)),
            c.ConvInteger(levels, packed(3, 2, 4), zero, np.uint8(77), pads=[2, 1]),
        ],
        fused=c.DynamicQuantizeMatMul(x, weights(24, 5), 0.01, None, c.floats(5), domain=MICROSOFT),
        lstm=c.DynamicQuantizeLSTM(row, *lstm, hidden_size=3, domain=MICROSOFT, outputs=3),
        four_bits=c.MatMulNBits(x, packed(3, 2, 8), c.floats(6), packed(3), **nibbles),
    )
    c.run(x=c.floats(3, 2, 24))
    c.run(x=np.zeros((1, 2, 24)))
