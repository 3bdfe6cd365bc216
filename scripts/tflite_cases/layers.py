"""Steps with weights or windows."""

import math
from typing import Any

import numpy as np

from .steps import activation, add_step, partner, step
from .writer import Graph, Shape, Tensor, schema, spread

SAME, VALID = 0, 1


def weights(g: Graph, x: Tensor, shape: Shape, axis: int | None, int4: bool = False) -> tuple[Tensor, Any]:
    """Gives their scales too: one for each position along `axis`, half of the time."""
    if x.dtype == np.float32:
        return g.constant(g.values(np.float32, shape, (-1, 1))), 0
    if x.dtype == np.uint8:
        scale = g.rng.uniform(0.004, 0.012)
        return g.constant(g.values(np.uint8, shape), scale, g.number(100, 156)), scale
    scales = g.rng.uniform(0.004, 0.012, shape[axis] if axis is not None and g.number(0, 1) else 1)
    if not (int4 and x.dtype == np.int8 and g.number(0, 5) == 0):
        return g.constant(g.values(np.int8, shape, (-127, 127)), scales, 0, axis or 0), scales
    packed = g.tensor(np.int8, shape, scales * 16, 0, axis or 0)
    g.stored.tensors[packed.index].type = schema.TensorType.INT4
    return g.fill(packed, g.values(np.uint8, [(math.prod(shape) + 1) // 2]).tobytes()), scales * 16


def bias(g: Graph, x: Tensor, count: int, scales: Any, narrow: bool = False) -> Tensor:
    """With int16 inputs it is int64 or, if `narrow`, sometimes int32."""
    if x.dtype == np.float32:
        return g.constant(g.values(np.float32, [count]))
    dtype = np.int64 if x.dtype == np.int16 and not (narrow and g.number(0, 1)) else np.int32
    limit = 3000 * (256 if x.dtype == np.int16 else 1)
    return g.constant(g.values(dtype, [count], (-limit, limit)), np.float32(x.scale) * np.float32(scales))


def window(g: Graph, x: Tensor, dilates: bool) -> tuple[list[int], list[int], dict[str, int]]:
    """The taps, the result's sizes, and the options."""
    padding = g.pick(SAME, SAME, VALID)
    taps, sizes, options = [], [], {"padding": padding, "fusedActivationFunction": activation(g)}
    is_pointwise = g.number(0, 3) == 0
    for letter, size in zip("HW", x.shape[1:3], strict=True):
        count, stride = 1 if is_pointwise else g.pick(1, 2, 3, 3, 3, 5), g.pick(1, 1, 1, 2, 2, 3)
        dilation = g.pick(1, 1, 1, 2) if dilates else 1
        while padding == VALID and (count - 1) * dilation >= size:
            count -= 1
        taps.append(count)
        sizes.append(math.ceil((size if padding == SAME else size - (count - 1) * dilation) / stride))
        options |= {f"stride{letter}": stride} | ({f"dilation{letter}Factor": dilation} if dilates else {})
    return taps, sizes, options


def channels(g: Graph) -> int:
    return int(g.pick(g.number(1, 9), g.number(1, 40), 8, 16))


@step(micro="f32 i8 i16", litert="u8")
def conv_2d(g: Graph, x: Tensor) -> Any:
    taps, sizes, options = window(g, x, True)
    groups = 2 if x.shape[3] % 2 == 0 and g.number(0, 5) == 0 else 1
    count, depth = channels(g) * groups, x.shape[3] // groups
    kernel, scales = weights(g, x, [count, *taps, depth], 0, int4=True)
    y = g.result(x, [x.shape[0], *sizes, count], math.sqrt(math.prod(taps) * depth))
    has_bias = x.dtype == np.uint8 or g.number(0, 3)
    return g.op(
        "CONV_2D", [x, kernel, bias(g, x, count, scales, narrow=True) if has_bias else None], y, "Conv2D", **options
    )


@step(micro="f32 i8 i16", litert="u8")
def depthwise_conv_2d(g: Graph, x: Tensor) -> Any:
    taps, sizes, options = window(g, x, True)
    multiplier = g.pick(1, 1, 1, 2, 3) if x.shape[3] < 20 else 1
    count = x.shape[3] * multiplier
    kernel, scales = weights(g, x, [1, *taps, count], 3, int4=True)
    y = g.result(x, [x.shape[0], *sizes, count], math.sqrt(math.prod(taps)))
    inputs = [x, kernel, bias(g, x, count, scales)]
    return g.op("DEPTHWISE_CONV_2D", inputs, y, "DepthwiseConv2D", depthMultiplier=multiplier, **options)


@step(micro="f32 i8 i16", litert="u8")
def transpose_conv(g: Graph, x: Tensor) -> Any:
    padding, count = g.pick(SAME, VALID), g.number(1, 6)
    taps, strides = [g.number(1, 4), g.number(1, 4)], [g.number(1, 2), g.number(1, 3)]
    sizes = [
        size * stride if padding == SAME else (size - 1) * stride + tap
        for size, tap, stride in zip(x.shape[1:3], taps, strides, strict=True)
    ]
    kernel, scales = weights(g, x, [count, *taps, x.shape[3]], 0)
    y = g.result(x, [x.shape[0], *sizes, count], 2 * math.sqrt(x.shape[3]))
    inputs = [g.ints(y.shape), kernel, x, *([bias(g, x, count, scales)] if g.number(0, 2) else [])]
    options = {"strideH": strides[0], "strideW": strides[1], "fusedActivationFunction": activation(g)}
    return g.op("TRANSPOSE_CONV", inputs, y, "TransposeConv", padding=padding, **options)


@step(micro="f32 i8 i16", litert="u8")
def fully_connected(g: Graph, x: Tensor) -> Any:
    keeps_axes, count = g.pick(False, True), channels(g)
    depth = x.shape[3] if keeps_axes else math.prod(x.shape[g.number(1, 3) :])
    kernel, scales = weights(g, x, [count, depth], 0)
    y = g.result(x, [*(x.shape[:3] if keeps_axes else [math.prod(x.shape) // depth]), count], math.sqrt(depth))
    inputs = [x, kernel, bias(g, x, count, scales, narrow=True) if g.number(0, 3) else None]
    options = {"keepNumDims": keeps_axes, "fusedActivationFunction": activation(g)}
    return g.op("FULLY_CONNECTED", inputs, y, "FullyConnected", **options)


@step(micro="f32 i8 i16")
def batch_matmul(g: Graph, x: Tensor) -> Any:
    flips_x, flips_y, count = g.pick(False, True), g.pick(False, True), g.number(1, 20)
    rows, depth = x.shape[:1:-1] if flips_x else x.shape[2:]
    other = partner(g, x, [*g.pick(x.shape[:2], [1, x.shape[1]], []), *([count, depth] if flips_y else [depth, count])])
    y = g.result(x, [*x.shape[:2], rows, count], spread(other) * math.sqrt(depth))
    return g.op("BATCH_MATMUL", [x, other], y, "BatchMatMul", adjX=flips_x, adjY=flips_y)


@step(litert="f32")
def conv_3d(g: Graph, x: Tensor) -> Any:
    volume = g.reshape(x, [1, *x.shape])
    kernel = g.constant(g.values(np.float32, [2, 3, 2, x.shape[3], 3], (-1, 1)))
    options = {"padding": SAME, "strideD": 1, "strideH": 2, "strideW": 1, "dilationWFactor": 2}
    y = g.like(x, [1, x.shape[0], (x.shape[1] + 1) // 2, x.shape[2], 3])
    g.op("CONV_3D", [volume, kernel, bias(g, x, 3, 0)], y, "Conv3D", **options)
    return g.op("CONV_3D_TRANSPOSE", [g.ints(volume.shape), kernel, y], g.like(volume), "Conv3D", **options)


def add_pool(op: str, micro: str, litert: str = "") -> None:
    def build(g: Graph, x: Tensor) -> Any:
        (height, width), sizes, options = window(g, x, False)
        y = g.like(x, [x.shape[0], *sizes, x.shape[3]])
        return g.op(op, [x], y, "Pool2D", filterHeight=height, filterWidth=width, **options)

    add_step(op.lower(), build, micro, litert)


def add_resize(op: str, table: str, micro: str, litert: str) -> None:
    def build(g: Graph, x: Tensor) -> Any:
        sizes = [g.pick(2 * size, g.number(1, 12)) for size in x.shape[1:3]]
        options = g.pick({}, {"alignCorners": True}, {"halfPixelCenters": True})
        return g.op(op, [x, g.ints(sizes)], g.like(x, [x.shape[0], *sizes, x.shape[3]]), table, **options)

    add_step(op.lower(), build, micro, litert)


add_pool("AVERAGE_POOL_2D", "f32 i8 i16", "u8")
add_pool("MAX_POOL_2D", "f32 i8 i16", "u8")
add_pool("L2_POOL_2D", "f32")
add_resize("RESIZE_BILINEAR", "ResizeBilinear", "f32 i8", "u8 i16")
add_resize("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor", "f32 i8 i16", "u8")
