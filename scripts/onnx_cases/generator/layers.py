"""Steps that are a network's layers, at widths that fill no whole vector or tile."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..recorder import element_type
from .scope import ONE, Scope, Size, Step, Tensor, fixed, inexact, most_elements, need, spliced

# The multiplications that a layer may take, for each element of the budget.
WORK = 40


def width(s: Scope) -> int:
    return s.pick(1, 2, 3, 5, 8, 12, 16, 17, 24, 31, 32, 33, 48, 64, 67, 100, 130)


def with_channels(s: Scope, x: Tensor, place: int) -> tuple[Tensor, int]:
    """Brings an axis of fixed size to that place."""
    axes = [axis for axis, size in enumerate(x.shape) if size.is_fixed and size.most > 0]
    axis = place if place in axes else s.pick(*axes)
    order = [other for other in range(x.rank) if other != axis]
    order.insert(place, axis)
    return s.transposed(x, order), x.shape[axis].most


def afford(s: Scope, results: tuple[Size, ...], terms: int, weight_count: int = 0) -> None:
    need(most_elements(results) * terms <= WORK * s.budget and weight_count <= s.budget)


def dense(s: Scope, x: Tensor) -> Tensor:
    x, depth = with_channels(s, x, x.rank - 1)
    columns = width(s)
    shape = (*x.shape[:-1], fixed(columns))
    afford(s, shape, depth, depth * columns)
    if x.is_exact and s.chance():
        name = s.g.MatMul(x.name, s.whole_numbers([depth, columns], x.dtype))
        return Tensor(name, shape, x.dtype, True, 3 * depth * x.bound)
    x = s.smooth(x)
    if x.rank == 2 and s.chance():
        weights = s.weights(columns, depth, terms=depth)
        return inexact(s.g.Gemm(x.name, weights, s.weights(columns), transB=1, alpha=s.pick(1.0, 0.5)), shape, x.bound)
    return inexact(
        s.g.Add(s.g.MatMul(x.name, s.weights(depth, columns, terms=depth)), s.weights(columns)), shape, x.bound
    )


def gram(s: Scope, x: Tensor) -> Tensor:
    """A product with no weights, whose depth may be free."""
    need(x.rank >= 2)
    rows, depth = x.shape[-2:]
    shape = (*x.shape[:-1], rows)
    afford(s, shape, depth.most)
    if s.opset >= 12 and all(size.least > 0 for size in x.shape) and s.chance(0.3):
        name = s.g.Einsum(x.name, s.g.Abs(x.name), equation="...ik,...jk->...ij")
    else:
        name = s.g.MatMul(x.name, s.g.Abs(s.transposed(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2]).name))
    return replace(x.moved(name, shape), bound=x.bound**2 * max(depth.most, 1))


def attention(s: Scope, x: Tensor) -> Tensor:
    need(x.rank >= 2)
    x, depth = with_channels(s, s.smooth(x), x.rank - 1)
    afford(s, (*x.shape[:-1], x.shape[-2]), 2 * depth + 20, depth * depth)
    keys = x.moved(s.g.MatMul(x.name, s.weights(depth, depth, terms=depth * depth)), x.shape)
    scores = s.g.MatMul(x.name, s.transposed(keys, [*range(x.rank - 2), x.rank - 1, x.rank - 2]).name)
    if s.chance():
        steps = s.g.Range(0, s.size_of(x, x.rank - 2), 1)
        is_later = s.g.Greater(steps, s.with_axes("Unsqueeze", steps, [1]))
        scores = s.g.Where(is_later, s.pick(-np.inf, -1e9), scores)
    return replace(x, name=s.g.MatMul(s.g.Softmax(scores, axis=-1), x.name))


def image(s: Scope, x: Tensor) -> tuple[Tensor, int]:
    need(x.rank >= 3 and all(size.least > 0 for size in x.shape))
    return with_channels(s, x, 1)


def window(s: Scope, x: Tensor, may_dilate: bool = True) -> tuple[dict[str, Any], list[Size]]:
    """Attributes, and the spatial sizes that they lead to."""
    is_plain = s.chance()
    taps, strides, dilations, before, after, sizes = [], [], [], [], [], []
    for size in x.shape[2:]:
        taps.append(3 if is_plain else s.pick(1, 2, 3, 5))
        strides.append(1 if is_plain else s.pick(1, 1, 2, 3))
        dilations.append(1 if is_plain or not may_dilate else s.pick(1, 1, 2))
        before.append(1 if is_plain else s.between(0, taps[-1] - 1))
        after.append(1 if is_plain else s.between(0, taps[-1] - 1))
        spare = before[-1] + after[-1] - (taps[-1] - 1) * dilations[-1] - 1
        need(size.least + spare >= 0)
        sizes.append(size if is_plain else s.resized(size, lambda n: (n + spare) // strides[-1] + 1))  # noqa: B023
    attributes = {"kernel_shape": taps, "strides": strides, "pads": before + after}
    return attributes | ({"dilations": dilations} if may_dilate else {}), sizes


def filters(s: Scope, x: Tensor, channels: int) -> tuple[dict[str, Any], tuple[Size, ...], list[int]]:
    """A convolution's attributes, the shape of its result, and that of its weights."""
    attributes, sizes = window(s, x)
    groups = s.pick(1, 1, 1, channels, 2 if channels % 2 == 0 else 1)
    outputs = width(s) if groups == 1 else groups * s.pick(1, 1, 2, 3)
    shape = (x.shape[0], fixed(outputs), *sizes)
    weights = [outputs, channels // groups, *attributes["kernel_shape"]]
    afford(s, shape, int(np.prod(weights[1:])), int(np.prod(weights)))
    return attributes | {"group": groups}, shape, weights


def convolution(s: Scope, x: Tensor) -> Tensor:
    x, channels = image(s, s.smooth(x))
    attributes, shape, weights = filters(s, x, channels)
    bias = [s.weights(weights[0])] if s.chance() else []
    name = s.g.Conv(x.name, s.weights(*weights, terms=int(np.prod(weights[1:]))), *bias, **attributes)
    return inexact(s.g.Relu(name) if s.chance() else name, shape, x.bound)


def transposed_convolution(s: Scope, x: Tensor) -> Tensor:
    x, channels = image(s, s.smooth(x))
    outputs, taps, stride, axes = width(s), s.between(2, 4), s.between(1, 3), x.rank - 2
    cut = s.between(0, (taps - 1) // 2)
    shape = (
        x.shape[0],
        fixed(outputs),
        *(s.resized(size, lambda n: (n - 1) * stride + taps - 2 * cut) for size in x.shape[2:]),
    )
    terms = channels * taps**axes
    afford(s, shape, terms, terms * outputs)
    weights = s.weights(channels, outputs, *[taps] * axes, terms=terms)
    return inexact(s.g.ConvTranspose(x.name, weights, strides=[stride] * axes, pads=[cut] * 2 * axes), shape, x.bound)


def integer_layer(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact and x.rank >= 2)
    x = s.small(x)
    levels = s.g.Cast(
        s.g.Add(s.g.Mul(s.cast(x, np.int32).name, np.int32(18)), np.int32(128)), to=element_type(np.uint8)
    )
    x, zero_point = Tensor(levels, x.shape, np.uint8, True, 255), np.uint8(s.pick(0, 128, 3))
    if x.rank > 2 and s.chance():
        x, channels = image(s, x)
        attributes, shape, sizes = filters(s, x, channels)
        weights = (s.whole_numbers(sizes, np.int32) * 42 + 128).astype(np.uint8)
        name = s.g.ConvInteger(x.name, weights, zero_point, np.uint8(s.pick(128, 100)), **attributes)
    else:
        x, depth = with_channels(s, x, x.rank - 1)
        shape = (*x.shape[:-1], fixed(width(s)))
        afford(s, shape, depth, depth * shape[-1].most)
        name = s.g.MatMulInteger(x.name, s.whole_numbers([depth, shape[-1].most], np.int8) * np.int8(42), zero_point)
    return Tensor(s.g.Mod(name, np.int32(11)), shape, np.int32, True, 10)


def pool(s: Scope, x: Tensor) -> Tensor:
    x, _ = image(s, s.cast(x, np.float32))
    op = s.pick("MaxPool", "MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool")
    x = s.smooth(x) if "Average" in op else x
    if op.startswith("Global"):
        return x.moved(getattr(s.g, op)(x.name), x.shape[:2] + (ONE,) * (x.rank - 2))
    attributes, sizes = window(s, x, may_dilate=False)
    if op == "AveragePool":
        attributes["count_include_pad"] = s.between(0, 1)
    return x.moved(getattr(s.g, op)(x.name, **attributes), (*x.shape[:2], *sizes))


def resize(s: Scope, x: Tensor) -> Tensor:
    need(x.rank == 4)
    x, _ = image(s, s.smooth(x))
    mode, scale = s.pick("nearest", "linear", "cubic"), s.pick(2, 2, 4, 0.5)
    ways = ["half_pixel", "asymmetric"] + (["align_corners"] if mode != "nearest" and scale > 1 else [])
    sizes = [s.resized(size, lambda n: int(n * scale)) for size in x.shape[2:]]
    need(all(size.least > 0 for size in sizes))
    scales = np.array([1, 1, scale, scale], np.float32)
    name = s.g.Resize(x.name, np.zeros(0, np.float32), scales, mode=mode, coordinate_transformation_mode=s.pick(*ways))
    return x.moved(name, (*x.shape[:2], *sizes))


def normalization(s: Scope, x: Tensor) -> Tensor:
    """The large epsilon keeps a nearly constant row from magnifying its rounding errors."""
    op = s.pick("LayerNormalization", "BatchNormalization", "InstanceNormalization")
    need(op != "LayerNormalization" or s.opset >= 17)
    x, channels = with_channels(s, s.smooth(x), x.rank - 1) if op == "LayerNormalization" else image(s, s.smooth(x))
    need(channels <= 2000)
    moments = [s.weights(channels), np.abs(s.weights(channels)) + 1] if op == "BatchNormalization" else []
    return inexact(
        getattr(s.g, op)(x.name, s.weights(channels), s.weights(channels), *moments, epsilon=0.25), x.shape, 4
    )


def recurrent(s: Scope, x: Tensor) -> Tensor:
    need(x.rank == 3 and all(size.least > 0 for size in x.shape))
    x, depth = with_channels(s, s.smooth(x), 2)
    op, gates = s.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction, hidden = s.pick("forward", "reverse", "bidirectional"), s.pick(1, 3, 8, 17, 20, 35)
    ways, rows = 2 if direction == "bidirectional" else 1, gates * hidden
    shape = (x.shape[0], fixed(ways), x.shape[1], fixed(hidden))
    afford(s, shape, gates * (depth + hidden), ways * rows * (depth + hidden))
    # Small recurrent weights make the state forget its rounding errors.
    weights = [
        s.weights(ways, rows, depth, terms=depth),
        s.weights(ways, rows, hidden, terms=9 * hidden),
        s.weights(ways, 2 * rows),
    ]
    lengths = s.g.Add(s.g.Mod(s.g.Reshape(s.ramp(x, [1]).name, [-1]), s.size_of(x, 0)), 1) if s.chance(0.3) else None
    extra = {"linear_before_reset": s.between(0, 1)} if op == "GRU" else {}
    operands = [x.name, *weights, lengths and s.g.Cast(lengths, to=element_type(np.int32))]
    steps, last = getattr(s.g, op)(*operands, hidden_size=hidden, direction=direction, outputs=2, **extra)
    return inexact(steps, shape) if s.chance(0.7) else inexact(last, spliced(shape, 0))


def embedding(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact)
    rows, columns = s.between(8, 20), width(s)
    name = s.g.Gather(s.weights(rows, columns), s.cast(s.small(x), s.pick(np.int32, np.int64)).name)
    return inexact(name, (*x.shape, fixed(columns)))


STEPS: list[Step] = [
    dense,
    dense,
    gram,
    attention,
    convolution,
    convolution,
    transposed_convolution,
    integer_layer,
    pool,
    resize,
    normalization,
    recurrent,
    embedding,
]
