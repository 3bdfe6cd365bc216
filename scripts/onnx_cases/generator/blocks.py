"""Steps of several layers, in the forms and at the sizes that the tuning passes look for."""

import numpy as np

from ..recorder import element_type
from .layers import recurrent, width
from .scope import Scope, Size, Step, Tensor, fixed, inexact, most_elements, need


def input_shape(s: Scope) -> list[Size]:
    """Sequences [batch, steps, width], or images [batch, channels, rows, columns]."""
    batch = s.pick(fixed(1), fixed(2), s.free(1, 3))

    def length(low: int, high: int) -> Size:
        return s.free(1, s.between(low, high)) if s.chance() else fixed(s.between(low, high))

    if s.chance(0.6):
        return [batch, length(66, 170), fixed(s.pick(4, 6, 16, 18))]
    return [batch, fixed(s.pick(3, 4, 8, 17)), length(30, 70), fixed(s.between(3, 9))]


def is_sequence(x: Tensor) -> bool:
    return x.rank == 3 and x.shape[2].is_fixed


def inverted_residual(s: Scope, x: Tensor) -> Tensor:
    need(x.rank == 4 and x.shape[1].is_fixed)
    x = s.smooth(x)
    channels, inner, taps, stride = x.shape[1].most, s.pick(16, 24, 35), s.pick(3, 3, 5), s.pick(1, 1, 2)
    wide = s.g.Clip(s.g.Conv(x.name, s.weights(inner, channels, 1, 1, terms=channels), s.weights(inner)), 0.0, 6.0)
    window = {"group": inner, "pads": [taps // 2] * 4, "strides": [stride] * 2}
    wide = s.g.Relu(s.g.Conv(wide, s.weights(inner, 1, taps, taps, terms=taps * taps), **window))
    name = s.g.Conv(wide, s.weights(channels, inner, 1, 1, terms=inner))
    if stride == 1:
        return inexact(s.g.Add(name, x.name), x.shape, 2 * x.bound)
    return inexact(name, (*x.shape[:2], *(s.resized(size, lambda n: (n + 1) // 2) for size in x.shape[2:])), x.bound)


def dilated_pair(s: Scope, x: Tensor) -> Tensor:
    """As in a vocoder."""
    need(is_sequence(x) and x.shape[2].most <= 20)
    x = s.smooth(x)
    channels, name = x.shape[2].most, s.transposed(x, [0, 2, 1]).name
    for _ in range(2):
        taps, dilation = s.pick(3, 5, 7, 11), s.pick(1, 1, 2, 3)
        weights = s.weights(channels, channels, taps, terms=channels * taps)
        name = s.g.Conv(
            s.g.LeakyRelu(name), weights, s.weights(channels), dilations=[dilation], pads=[taps // 2 * dilation] * 2
        )
    return inexact(s.g.Add(s.g.Transpose(name, perm=[0, 2, 1]), x.name), x.shape, 2 * x.bound)


def masked_attention(s: Scope, x: Tensor) -> Tensor:
    """Two heads, with a causal mask, one for padding, or one with gaps."""
    need(is_sequence(x) and x.shape[2].most % 2 == 0 and x.shape[2].most <= 20)
    x, g = s.smooth(x), s.g
    depth = x.shape[2].most

    def heads(order: list[int]) -> str:
        projected = g.MatMul(x.name, s.weights(depth, depth, terms=2 * depth))
        return str(g.Transpose(g.Reshape(projected, [0, 0, 2, depth // 2]), perm=order))

    scores = g.Mul(g.MatMul(heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), 0.5)
    keys, kind = g.Range(0, s.size_of(x, 1), 1), s.pick("causal", "padding", "gaps")
    last_keys = s.with_axes("Unsqueeze", keys, [1])
    if kind == "padding":
        last_keys = s.with_axes("Unsqueeze", g.Mul(s.ramp(x, [0]).name, 13), [1])
    is_removed = g.Greater(g.Mod(keys, 64), 20) if kind == "gaps" else g.Greater(keys, last_keys)
    if s.chance():
        scores = g.Where(is_removed, s.pick(-np.inf, -1e9), scores)
    else:
        scores = g.Add(scores, g.Mul(g.Cast(is_removed, to=element_type(np.float32)), s.pick(-1e4, -1e9, -3.0)))
    mixed = g.Transpose(g.MatMul(g.Softmax(scores, axis=-1), heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])
    return inexact(g.Reshape(mixed, [0, 0, depth]), x.shape, x.bound)


def feed_forward(s: Scope, x: Tensor) -> Tensor:
    """Its second product is deep."""
    need(is_sequence(x) and most_elements(x.shape) < 3000)
    x = s.smooth(x)
    depth, inner = x.shape[2].most, s.pick(1024, 1100, 1543)
    wide = s.g.Relu(s.g.MatMul(x.name, s.weights(depth, inner, terms=depth)))
    return inexact(s.g.MatMul(wide, s.weights(inner, depth, terms=inner)), x.shape, x.bound)


def one_hot_layer(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact and x.rank == 3)
    ids, depth, columns = s.cast(s.totals(x, [2], keeps_axes=False), np.int64), s.between(3, 9), width(s)
    name = s.g.MatMul(s.g.OneHot(ids.name, depth, [0.0, 1.0]), s.weights(depth, columns))
    return inexact(name, (*ids.shape, fixed(columns)))


def batch_first_recurrent(s: Scope, x: Tensor) -> Tensor:
    need(x.rank == 3)
    y = recurrent(s, s.transposed(x, [1, 0, 2]))
    need(y.rank == 4)
    return s.transposed(s.totals(y, [1], keeps_axes=False), [1, 0, 2])


STEPS: list[Step] = [
    inverted_residual,
    dilated_pair,
    masked_attention,
    masked_attention,
    feed_forward,
    one_hot_layer,
    batch_first_recurrent,
]
