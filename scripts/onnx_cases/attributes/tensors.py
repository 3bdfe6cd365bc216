"""Normalisations, losses, indexing and quantising."""

from typing import Any

import numpy as np

from .draw import Draw, use


@use
def layer_normalization(d: Draw) -> Any:
    shape, axis = d.several(3, 2, 4), d.axis(3)
    x, scale = d.x(*shape), d.floats(*shape[d.pick(axis, -1) :])
    if d.flag():
        return d.g.RMSNormalization(x, scale, axis=axis)
    return d.g.LayerNormalization(x, scale, d.maybe(lambda: scale + 1), axis=axis, epsilon=0.1, outputs=3)


@use
def other_normalizations(d: Draw) -> Any:
    x = d.x(2, 6, 3, 2)
    return [
        d.g.GroupNormalization(x, d.floats(6), d.floats(6), num_groups=d.pick(1, 2, 3, 6)),
        d.g.LRN(x, size=d.pick(1, 3, 5), **d.some(alpha=0.5, beta=0.5, bias=2.0)),
        d.g.LpNormalization(x, axis=d.axis(4), p=d.between(1, 2)),
        d.g.MeanVarianceNormalization(x, **d.some(axes=d.pick([1, 2], [0, 1, 3]))),
        d.g.GlobalLpPool(x, p=d.between(1, 3)),
    ]


@use
def loss(d: Draw) -> Any:
    op, more = d.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"), d.several(d.between(0, 2), 1, 3)
    operands = [d.x(4, 3, *more), d.fed(d.ints(0, 2, 4, *more)), d.maybe(lambda: d.uniform(0.5, 2, 3))]
    return getattr(d.g, op)(*operands, **d.some(ignore_index=1, reduction=d.pick("none", "sum")))


@use
def reduction(d: Draw) -> Any:
    op = "Reduce" + d.pick("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
    x, axes = d.fed(d.uniform(0.5, 2, *d.several(3, 1, 3))), d.pick(None, [], [1], [-1, 0])
    listed = None if axes is None else np.array(axes, np.int64)
    return getattr(d.g, op)(x, listed, **d.some(keepdims=0, noop_with_empty_axes=1))


@use
def ranking(d: Draw) -> Any:
    """Few distinct values, so that there are ties."""
    x = d.fed(d.ints(0, 2, 3, 4, 3, dtype=d.pick(np.float32, np.int64)))
    return [
        *d.g.TopK(x, [d.between(0, 3)], axis=d.axis(3), largest=d.flag(), outputs=2),
        *d.g.Unique(x, **d.some(axis=d.axis(3), sorted=0), outputs=4),
        getattr(d.g, d.pick("ArgMax", "ArgMin"))(x, axis=d.axis(3), **d.some(keepdims=0, select_last_index=1)),
        d.g.CumSum(x, d.axis(3), **d.some(exclusive=1, reverse=1)),
        d.g.Hardmax(d.g.CastLike(x, 0.5), axis=d.axis(3)),
    ]


@use
def scatter(d: Draw) -> Any:
    x, reduction = d.x(3, 3, 3), d.pick("add", "mul", "max", "min")
    shape, depth = d.several(3, 1, 3), d.between(1, 3)
    return [
        d.g.ScatterElements(x, d.fed(d.ints(-3, 2, *shape)), d.x(*shape), axis=d.axis(3), reduction=reduction),
        d.g.ScatterND(x, d.ints(-3, 2, 4, depth), d.x(4, *[3] * (3 - depth)), reduction=reduction),
    ]


@use
def gather(d: Draw) -> Any:
    x, batch_rank = d.x(3, 3, 3), d.between(0, 2)
    positions = d.ints(-3, 2, *[3] * batch_rank, 2, d.between(1, 3 - batch_rank))
    return [
        d.g.GatherND(x, positions, batch_dims=batch_rank),
        d.g.Compress(x, d.fed(d.ints(0, 1, d.between(1, 3), dtype=bool)), **d.some(axis=d.axis(3))),
        d.g.OneHot(d.fed(d.ints(-4, 4, 2, 2)), 3, [0.5, 2.0], axis=d.axis(3)),
        d.g.Trilu(x, d.maybe(lambda: d.between(-4, 4)), upper=d.flag()),
    ]


@use
def slices(d: Draw) -> Any:
    """Half of the lists are slices themselves, of a length that is known only at run time."""
    count = d.between(1, 3)

    def listed(items: list[int]) -> Any:
        return d.g.Slice([*items, 1], [0], d.fed(np.array([count]))) if d.flag() else items

    starts, ends = (listed([d.pick(-9, -2, -1, 0, 1, 3, 9) for _ in range(count)]) for _ in range(2))
    axes = d.maybe(lambda: d.random.sample([0, -2, 2], count))
    steps = d.maybe(lambda: listed([d.pick(-2, -1, 1, 2) for _ in range(count)]))
    return d.g.Slice(d.x(4, 3, 5), starts, ends, axes, steps)


@use
def quantize(d: Draw) -> Any:
    dtype, axis, block = d.pick(np.int8, np.uint8, np.int16, np.uint16), d.axis(2), d.pick(0, 0, 2, 3)
    shape = [5, 4]
    if block:
        shape[axis] = -(-shape[axis] // block)
    levels = shape if block else d.pick([], [shape[axis]])
    # Powers of two divide exactly, so that ties are ties everywhere.
    scale, zero = np.asarray(2.0 ** d.ints(-7, 0, *levels), np.float32), d.ints(0, 9, *levels, dtype=dtype)
    attributes = {"axis": axis, "block_size": block}
    integers = d.g.QuantizeLinear(d.fed(np.round(d.floats(5, 4) * 16) / 8), scale, zero, **attributes)
    return [integers, d.g.DequantizeLinear(integers, scale, d.pick(zero, None), **attributes)]


@use
def integer_arithmetic(d: Draw) -> Any:
    dtype = d.pick(np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64)
    x = d.fed(d.ints(-99, 99, 6).astype(dtype))
    y = d.fed((d.ints(1, 9, 6) * d.pick(1, -1)).astype(dtype))
    return [d.g.Mod(x, y, fmod=d.flag()), d.g.Div(x, y), d.g.BitwiseXor(d.g.BitwiseNot(x), y), d.g.Sign(x)]
