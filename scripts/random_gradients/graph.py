"""A random graph as it grows: its values with their sizes in each call, and its inputs and variables."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import v1

CALLS = 2


@dataclass
class Value:
    tensor: Any
    # A row for each axis, and a column for each call.
    sizes: Any

    @property
    def rank(self) -> int:
        return len(self.sizes)

    @property
    def most_elements(self) -> int:
        return int(self.sizes.prod(0).max())

    def fixed(self, axis: int) -> int | None:
        """The size, if it is the same in every call."""
        return int(self.sizes[axis, 0]) if np.ptp(self.sizes[axis]) == 0 else None

    def like(self, tensor: Any) -> "Value":
        return Value(tensor, self.sizes)

    def resized(self, tensor: Any, axis: int, size: Any) -> "Value":
        sizes = self.sizes.copy()
        sizes[axis] = size
        return Value(tensor, sizes)


def sizes_of(*axes: Any) -> Any:
    """Each axis is a number, or a number for each call."""
    return np.array([np.broadcast_to(axis, CALLS) for axis in axes], np.int64).reshape(-1, CALLS)


# Gives None, and adds nothing to the graph, if it does not suit the value.
Step = Callable[["Graph", Value], Value | None]


class Graph(random.Random):
    def __init__(self, seed: int, steps: Sequence[Step], is_large: bool) -> None:
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.steps = steps
        self.is_large = is_large
        self.most_elements = 150_000 if is_large else 400
        self.trains = self.chance(0.3)
        self.has_free_sizes = self.chance(0.6)
        self.prefix = f"g{seed}/"
        # Each placeholder's value in each call.
        self.feeds: dict[Any, list[Any]] = {}
        self.variables: list[Any] = []
        # The values that the current loop body or branch can use, and how many of those enclose it.
        self.visible: list[Value] = []
        self.depth = 0
        self.has_loops = False

    def chance(self, share: float) -> bool:
        return self.random() < share

    def width(self) -> int:
        return self.choice([8, 17, 32, 48, 67, 96] if self.is_large else [1, 2, 3, 4, 5, 9, 17])

    def size(self, low: int, high: int) -> Any:
        """One size for all calls, or one for each."""
        return [self.randint(low, high) for _ in range(CALLS if self.has_free_sizes and self.chance(0.6) else 1)]

    def feed(self, values: list[Any]) -> Any:
        shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*map(np.shape, values), strict=True)]
        with tf.init_scope():
            placeholder = v1.placeholder(values[0].dtype, shape, f"{self.prefix}in{len(self.feeds)}/")
        self.feeds[placeholder] = values
        return placeholder

    def positions(self, sizes: Any, limit: Any) -> Any:
        """An input of integers in [0, limit)."""
        limits = np.broadcast_to(limit, CALLS)
        return self.feed([self.numbers.integers(0, limits[n], sizes[:, n], np.int32) for n in range(CALLS)])

    def leaf(self, sizes: Any, scale: float = 1) -> Value:
        """A new input, variable or constant."""
        values = [np.asarray(self.numbers.standard_normal(shape) * scale, np.float32) for shape in sizes.T]
        is_fixed = all(value.shape == values[0].shape for value in values)
        if is_fixed and self.trains and self.visible:
            with tf.init_scope():
                name = f"{self.prefix}v{len(self.variables)}/"
                is_resource = v1.control_flow_v2_enabled() or self.chance(0.5)
                self.variables.append(v1.Variable(values[0], name=name, use_resource=is_resource))
            return Value(tf.convert_to_tensor(self.variables[-1]), sizes)
        if is_fixed and self.visible and self.chance(0.25):
            return Value(tf.constant(values[0]), sizes)
        return Value(self.feed(values), sizes)

    def grow(self, value: Value, count: int) -> Value:
        while count > 0:
            self.visible.append(value)
            if result := self.choice(self.steps)(self, value):
                value, count = result, count - 1
        return value


def fitted(value: Value, sizes: Any) -> Any:
    """A tensor that broadcasts to these sizes: the mean over the axes that do not."""
    extra = max(value.rank - len(sizes), 0)
    tensor = tf.reduce_mean(value.tensor, list(range(extra))) if extra else value.tensor
    others = [axis for axis in range(extra - value.rank, 0) if np.any(value.sizes[axis] != sizes[axis])]
    return tf.reduce_mean(tensor, others, keepdims=True) if others else tensor
