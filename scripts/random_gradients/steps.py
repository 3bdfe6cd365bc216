"""The plain ops of a random graph. Each keeps its values near 1, and a rank from 1 to 4."""

from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import v1
from .graph import Graph, Step, Value, fitted, sizes_of

FUNCTIONS = [
    *(tf.tanh, tf.sigmoid, tf.sin, tf.cos, tf.atan, tf.abs, tf.negative, tf.math.erf, tf.math.asinh),
    *(tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.selu, tf.nn.softplus, tf.nn.softsign, tf.nn.gelu),
    lambda x: tf.exp(-tf.square(x)),
    lambda x: tf.sqrt(1 + x * x),
    lambda x: tf.math.rsqrt(1 + x * x),
    lambda x: tf.math.log1p(x * x),
    lambda x: tf.clip_by_value(x, -0.7, 0.9),
    lambda x: x * tf.stop_gradient(tf.cos(x)),
]
OPERATORS = [
    *(tf.add, tf.subtract, tf.multiply, tf.multiply, tf.maximum, tf.minimum),
    lambda x, y: x / (1 + y * y),
    lambda x, y: tf.math.squared_difference(tf.tanh(x), y) / 2,
    lambda x, y: tf.pow(1.5 + tf.sin(x), tf.tanh(y)),
    lambda x, y: tf.math.atan2(x, 1 + y * y),
    lambda x, y: tf.where(x > 0.1, y, x),
]


def function(g: Graph, x: Value) -> Value:
    return x.like(g.choice(FUNCTIONS)(x.tensor))


def operator(g: Graph, x: Value) -> Value:
    """With an earlier value, or a new one that broadcasts in some calls or in all."""
    if g.chance(0.5):
        other = fitted(g.choice(g.visible), x.sizes)
    else:
        ones = [[1, 1], [1, 0], [0, 1]] if g.has_free_sizes else [[1, 1]]
        axes = [np.where(g.choice(ones), 1, size) if g.chance(0.3) else size for size in x.sizes]
        other = g.leaf(sizes_of(*axes[g.randint(0, x.rank) :])).tensor
    operands = [x.tensor, other]
    g.shuffle(operands)
    return x.like(g.choice(OPERATORS)(*operands))


def dense(g: Graph, x: Value, width: Any = None) -> Value | None:
    width = g.width() if width is None else width
    if x.resized(None, -1, width).most_elements > g.most_elements:
        return None
    is_transposed = g.chance(0.3)
    sizes = sizes_of(x.sizes[-1], width)
    weights = g.leaf(sizes[::-1] if is_transposed else sizes, x.sizes[-1].max() ** -0.5).tensor
    if x.rank == 1 or g.chance(0.3):
        y = tf.einsum("...i,ji->...j" if is_transposed else "...i,ij->...j", x.tensor, weights)
    elif x.rank == 2 or g.chance(0.5):
        y = tf.matmul(x.tensor, weights, transpose_b=is_transposed)
    else:
        y = tf.tensordot(x.tensor, weights, [[x.rank - 1], [int(is_transposed)]])
    if x.rank > 1 and g.chance(0.5):
        y = tf.nn.bias_add(y, g.leaf(sizes_of(width)).tensor)
    return x.resized(y, -1, width)


def square_dense(g: Graph, x: Value) -> Value | None:
    return dense(g, x, x.sizes[-1]) if x.sizes[-1].max() <= 300 else None


def attention(g: Graph, x: Value) -> Value | None:
    if x.rank < 2 or x.resized(None, -1, x.sizes[-2]).most_elements > g.most_elements:
        return None
    scores = tf.matmul(x.tensor, tf.tanh(x.tensor), transpose_b=True) / float(x.sizes[-1].max())
    return x.like(tf.matmul(tf.nn.softmax(scores), x.tensor, transpose_a=g.chance(0.3)))


def reduction(g: Graph, x: Value) -> Value:
    axis, keeps = g.randrange(x.rank), x.rank == 1 or g.chance(0.5)
    length = float(x.sizes[axis].max())
    reducers = [tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_logsumexp]
    reducers += [lambda t, *rest: tf.reduce_sum(t, *rest) / length**0.5]
    reducers += [lambda t, *rest: tf.reduce_prod(1 + tf.tanh(t) / length, *rest)]
    y = g.choice(reducers)(x.tensor, axis, keeps)
    return x.resized(y, axis, 1) if keeps else Value(y, np.delete(x.sizes, axis, 0))


def along_axis(g: Graph, x: Value) -> Value:
    t, axis = x.tensor, g.randrange(x.rank)
    length = float(x.sizes[axis].max())
    scan = {"axis": axis, "exclusive": g.chance(0.5), "reverse": g.chance(0.5)}
    choices = [
        lambda: tf.nn.softmax(t, axis) * length**0.5,
        lambda: tf.nn.log_softmax(t, axis) / 2,
        lambda: tf.nn.batch_normalization(t, *tf.nn.moments(t, [axis], keepdims=True), None, None, 0.1),
        lambda: tf.cumsum(t, **scan) / length**0.5,
        lambda: tf.math.cumprod(1 + tf.tanh(t) / (1 + length), **scan),
        lambda: tf.reverse(t, [axis]),
        lambda: tf.roll(t, g.randint(-3, 3), axis),
    ]
    return x.like(g.choice(choices)())


def rearrange(g: Graph, x: Value) -> Value:
    order, axis = g.sample(range(x.rank), x.rank), g.randrange(x.rank)
    if x.rank < 4 and g.chance(0.4) and 2 * x.most_elements <= g.most_elements:
        return Value(tf.stack([x.tensor, tf.sin(x.tensor)], axis), np.insert(x.sizes, axis, 2, 0))
    if x.rank > 2 and g.chance(0.5):
        return Value(tf.reshape(x.tensor, [-1, tf.shape(x.tensor)[-1]]), sizes_of(x.sizes[:-1].prod(0), x.sizes[-1]))
    return Value(tf.transpose(x.tensor, order), x.sizes[order])


def extend(g: Graph, x: Value) -> Value | None:
    if 2 * x.most_elements > g.most_elements:
        return None
    axis = g.randrange(x.rank)
    size, marks = x.sizes[axis], np.eye(x.rank, dtype=np.int32)[axis]
    if g.chance(0.3):
        return x.resized(tf.tile(x.tensor, 1 + marks), axis, 2 * size)
    if g.chance(0.5):
        mode = g.choice(["CONSTANT", "SYMMETRIC", "REFLECT"][: 2 + (size.min() > 1)])
        return x.resized(tf.pad(x.tensor, np.outer(marks, [1, 1]), mode), axis, size + 2)
    more = g.leaf(x.resized(None, axis, g.size(1, 3)).sizes)
    return x.resized(tf.concat([more.tensor, x.tensor], axis), axis, size + more.sizes[axis])


def cut(g: Graph, x: Value) -> Value | None:
    axis = g.randrange(x.rank)
    if x.sizes[axis].min() < 2:
        return None
    if np.all(x.sizes[axis] % 2 == 0):
        first, second = tf.split(x.tensor, 2, axis)
        return x.resized(first * tf.sigmoid(second), axis, x.sizes[axis] // 2)
    part = g.choice([slice(1, None), slice(None, -1), slice(None, None, 2), slice(None, None, -2)])
    return x.resized(x.tensor[(slice(None),) * axis + (part,)], axis, [len(range(n)[part]) for n in x.sizes[axis]])


def by_index(g: Graph, x: Value) -> Value | None:
    """Indices repeat, so their gradients add up."""
    axis, rows = g.randrange(x.rank), x.sizes[0]
    match g.randrange(5):
        case 0:
            return x.like(tf.gather(x.tensor, g.positions(x.sizes[[axis]], x.sizes[axis]), axis=axis))
        case 1:
            return x.like(tf.gather_nd(x.tensor, g.positions(sizes_of(rows, 1), rows)))
        case 2:
            sums = tf.math.unsorted_segment_sum(x.tensor, g.positions(sizes_of(rows), 3), 3)
            return x.resized(sums / float(rows.max()) ** 0.5, 0, 3)
        case 3:
            return x.like(tf.tensor_scatter_nd_add(x.tensor, g.positions(sizes_of(rows, 1), rows), tf.sin(x.tensor)))
    table = g.leaf(sizes_of(5, *x.sizes[1:])).tensor
    return x.like(x.tensor * tf.gather(table, g.positions(sizes_of(rows), 5)))


def window(g: Graph, x: Value) -> Value | None:
    """A tensor of rank 3 is one image."""
    channels = x.fixed(-1)
    if x.rank < 3 or channels is None or channels > 100:
        return None
    images = x.tensor if x.rank == 4 else x.tensor[None]
    images.set_shape([None, None, None, channels])
    sizes = sizes_of(1, *x.sizes)[-4:]
    reach, stride = [g.randint(1, 3), g.randint(1, 3)], g.choice([1, 1, 2])
    padding = "VALID" if np.all(sizes[1:3].min(1) >= reach) and g.chance(0.5) else "SAME"
    sizes[1:3] = (sizes[1:3] - (np.array(reach)[:, None] if padding == "VALID" else 1)) // stride + 1
    match g.randrange(5):
        case 0 | 1:
            sizes[3] = min(g.width(), 2 * channels)
            weights = g.leaf(sizes_of(*reach, channels, sizes[3]), (channels * np.prod(reach)) ** -0.5)
            y = tf.nn.conv2d(images, weights.tensor, stride, padding)
        case 2:
            weights = g.leaf(sizes_of(*reach, channels, 1), 0.5)
            y = tf.nn.depthwise_conv2d(images, weights.tensor, [1, stride, stride, 1], padding)
        case _:
            y = g.choice([tf.nn.max_pool2d, tf.nn.avg_pool2d])(images, reach, stride, padding)
    if g.chance(0.3):
        scale, offset = (g.leaf(sizes_of(sizes[3])).tensor for _ in range(2))
        y = v1.nn.fused_batch_norm(y, scale, offset, epsilon=0.1)[0]
    return Value(y, sizes)


def cross_entropy(g: Graph, x: Value) -> Value | None:
    if x.rank < 2:
        return None
    if g.chance(0.5):
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(g.positions(x.sizes[:-1], x.sizes[-1]), x.tensor)
    else:
        losses = tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(g.leaf(x.sizes).tensor), x.tensor)
    return x.like(x.tensor * tf.tanh(losses)[..., None])


PLAIN_STEPS: list[Step] = [function, function, operator, operator, operator, dense, square_dense, attention, reduction]
PLAIN_STEPS += [along_axis, rearrange, extend, cut, by_index, window, window, cross_entropy]
