"""Steps whose results show whether a ratio of scales was computed in float32 or in double. Random ones seldom do."""

from typing import Any

import numpy as np

from .steps import step
from .writer import Graph, Tensor


@step(micro="i8 i16", litert="u8")
def last_bits_of_layers(g: Graph, x: Tensor) -> Any:
    """The weights are zero, and the biases, near 2^29, lie around the one at which the result steps up."""
    results, count, zero_point = [], 24, 128 * (x.dtype == np.uint8)
    options: Any
    strides = {"strideH": 1, "strideW": 1}
    for op, table, shape, options in [
        ("FULLY_CONNECTED", "FullyConnected", [count, 1], {"keepNumDims": True}),
        ("FULLY_CONNECTED", "FullyConnected", [count, 1], {"keepNumDims": True}),
        ("CONV_2D", "Conv2D", [count, 1, 1, 1], strides),
        ("DEPTHWISE_CONV_2D", "DepthwiseConv2D", [1, 1, 1, count], {**strides, "depthMultiplier": count}),
        ("TRANSPOSE_CONV", "TransposeConv", [count, 1, 1, 1], strides),
    ]:
        if x.dtype == np.int16 and op in ("DEPTHWISE_CONV_2D", "TRANSPOSE_CONV"):
            continue  # Their sums have 64 bits, and take only 16 of the multiplier.
        scales = g.rng.uniform([0.05, 2e-6, 0.7], [0.1, 4e-6, 1]).astype(np.float32).tolist()
        source = g.input(g.tensor(x.dtype, [1, 1, 1, 1], scales[0], zero_point))
        kernel = g.constant(np.full(shape, zero_point, np.uint8 if zero_point else np.int8), scales[1], zero_point)
        ratio = scales[0] * scales[1] / scales[2]
        biases = np.int32(100.5 / ratio) + 2 * np.arange(-count // 2, count // 2, dtype=np.int32)
        y = g.tensor(x.dtype, [1, 1, 1, count], scales[2])
        inputs = [g.ints(y.shape), kernel, source] if op == "TRANSPOSE_CONV" else [source, kernel]
        results.append(g.op(op, [*inputs, g.constant(biases, scales[0] * scales[1])], y, table, **options))
    return results


@step(micro="i8", litert="u8")
def last_bits_of_hard_swish(g: Graph, x: Tensor) -> Any:
    """Its multiplier has 16 bits, so these are scales for which the two ways round to different ones."""
    scale, zero_point = np.float32(g.rng.uniform(0.03, 0.05)), 128 * (x.dtype == np.uint8) - 100
    candidates = (scale * g.rng.uniform(0.9, 1.1, 100_000)).astype(np.float32)
    in_float, in_double = (
        np.floor(np.frexp(ratio)[0].astype(float) * 2**15 + 0.5)
        for ratio in (scale / candidates, float(scale) / candidates.astype(float))
    )
    source = g.input(g.tensor(x.dtype, [1, 1, 1, 500], scale, zero_point))
    return [
        g.op("HARD_SWISH", [source], g.tensor(x.dtype, source.shape, chosen, zero_point))
        for chosen in candidates[in_float != in_double][:6]
    ]
