"""The loops and branches of a random graph. Their bodies are random too, and may use any value from outside."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .graph import Graph, Step, Value, fitted, sizes_of

MOST_DEPTH = 2


def body(g: Graph, x: Value, *others: Value) -> Any:
    """Some steps that end in a tensor of the shape of `x`."""
    outside = list(g.visible)
    g.visible += others
    g.depth += 1
    y = g.grow(x, g.randint(1, 3))
    g.visible, g.depth = outside, g.depth - 1
    mixed = sum((fitted(other, x.sizes) for other in others), fitted(y, x.sizes))
    result = tf.tanh(mixed) if np.array_equal(y.sizes, x.sizes) else tf.tanh(mixed + x.tensor / 2)
    result.set_shape(x.tensor.shape)
    return result


def count_of(g: Graph, low: int) -> tuple[Any, Any]:
    """A number of iterations, as a constant or an input, and what it is in each call."""
    g.has_loops = True
    counts = sizes_of(g.size(low, 4))[0]
    is_constant = np.ptp(counts) == 0 and g.chance(0.6)
    return int(counts[0]) if is_constant else g.feed([np.int32(count) for count in counts]), counts


def repeat(g: Graph, x: Value) -> Value:
    """Two values that feed each other, perhaps for no iterations."""
    count = count_of(g, 0)[0]
    _, first, second = tf.while_loop(
        lambda n, *_: n < count,
        lambda n, a, b: (n + 1, body(g, x.like(a), x.like(b)), a / tf.cast(n + 1, tf.float32)),
        [0, x.tensor, tf.identity(x.tensor)],
    )
    return x.like(first + second if g.chance(0.5) else first)


def collect(g: Graph, x: Value) -> Value | None:
    """Each iteration writes an element of a TensorArray, which may grow."""
    if x.rank == 4 or 4 * x.most_elements > g.most_elements:
        return None
    count, counts = count_of(g, 1)

    def step(n: Any, state: Any, rows: Any) -> Any:
        state = body(g, x.like(state))
        return n + 1, state, rows.write(n, state)

    grows = g.chance(0.4)
    empty = tf.TensorArray(tf.float32, 0 if grows else count, dynamic_size=grows)
    rows = tf.while_loop(lambda n, *_: n < count, step, [0, x.tensor, empty])[2].stack()
    rows.set_shape([None, *x.tensor.shape])
    return Value(rows, sizes_of(counts, *x.sizes))


def over_rows(g: Graph, x: Value) -> Value | None:
    if x.rank < 2 or x.sizes[0].max() > 70:
        return None
    g.has_loops = True
    row = functools.partial(Value, sizes=x.sizes[1:])
    match g.randrange(4):
        case 0:
            return x.like(tf.map_fn(lambda item: body(g, row(item)), x.tensor))
        case 1:
            return row(tf.foldl(lambda state, item: body(g, row(state), row(item)), x.tensor))
    first, is_reversed = g.choice([tf.zeros_like, tf.sin])(x.tensor[0]), g.chance(0.3)
    return x.like(tf.scan(lambda state, item: body(g, row(state), row(item)), x.tensor, first, reverse=is_reversed))


def branch(g: Graph, x: Value) -> Value:
    """On an input, or on the data."""
    sides = [lambda: body(g, x), lambda: body(g, x), lambda: tf.identity(x.tensor)]
    g.shuffle(sides)
    if g.chance(0.3):
        return x.like(tf.switch_case(g.positions(sizes_of(), 3), sides))
    condition = g.positions(sizes_of(), 2) > 0 if g.chance(0.5) else tf.reshape(x.tensor, [-1])[0] > 0.1
    return x.like(tf.cond(condition, sides[0], sides[1]))


def unless_deep(step: Step) -> Callable[[Graph, Value], Value | None]:
    return lambda g, x: step(g, x) if g.chance(1 - g.depth / MOST_DEPTH) else None


CONTROL_STEPS: list[Step] = [unless_deep(step) for step in (repeat, collect, over_rows, over_rows, branch)]
