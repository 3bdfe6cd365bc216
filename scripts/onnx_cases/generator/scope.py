"""What the generator knows of a graph's tensors, and the pieces that all steps use.

Rounding must not decide a result. So a tensor is either exact, which means that it holds small whole numbers, or it
holds float32 numbers of about 1. Only exact tensors are compared, ranked or rounded, or choose a branch.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..recorder import Graph, element_type

T = TypeVar("T")

# Past this bound, an exact tensor is brought back to SMALL.
LARGE, SMALL = 64, 7
# float32 holds every whole number up to this.
EXACT_LIMIT = 1 << 24
MAX_RANK = 5


class Unfit(Exception):
    """The step does not suit the tensor, and is undone."""


def need(condition: object) -> None:
    if not condition:
        raise Unfit


@dataclass(frozen=True)
class Size:
    """Free sizes with one identity are equal in every call."""

    least: int
    most: int
    identity: int = 0

    @property
    def is_fixed(self) -> bool:
        return self.least == self.most


def fixed(size: int) -> Size:
    return Size(size, size)


ONE = fixed(1)
Shape = tuple[Size, ...]


def most_elements(shape: Sequence[Size]) -> int:
    return math.prod(max(size.most, 1) for size in shape)


def spliced(shape: Shape, axis: int, *sizes: Size) -> Shape:
    """The shape with these sizes in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    dtype: Any
    is_exact: bool
    # Of the magnitudes. For an inexact tensor it is an estimate.
    bound: float

    @property
    def rank(self) -> int:
        return len(self.shape)

    def moved(self, name: str, shape: Sequence[Size]) -> "Tensor":
        """A tensor of elements like these."""
        return replace(self, name=name, shape=tuple(shape))


def inexact(name: str, shape: Sequence[Size], bound: float = 2) -> Tensor:
    return Tensor(name, tuple(shape), np.float32, False, bound)


Step = Callable[["Scope", Tensor], Tensor]


@dataclass
class Scope:
    """A graph or a subgraph that is being written."""

    g: Graph
    rng: random.Random
    opset: int
    steps: list[Step]
    # The most elements that a tensor may have.
    budget: int
    tensors: list[Tensor] = field(default_factory=list)
    depth: int = 0
    # In a long loop, where rounding errors could grow without end.
    stays_exact: bool = False

    def grow(self, x: Tensor, count: int) -> Tensor:
        """Adds a chain of steps, which now and then starts again from an earlier tensor."""
        for _ in range(count):
            x = self.add_step(self.pick(*self.tensors) if self.tensors and self.chance(0.1) else x)
            self.tensors.append(x)
        return x

    def add_step(self, x: Tensor) -> Tensor:
        nodes, constants = self.g.proto.node, self.g.proto.initializer
        node_count, constant_count = len(nodes), len(constants)
        while True:
            try:
                y = self.pick(*self.steps)(self, x)
                need(y.rank <= MAX_RANK and most_elements(y.shape) <= max(self.budget, most_elements(x.shape)))
                need(y.bound < EXACT_LIMIT and (y.is_exact or not self.stays_exact))
                return self.small(y) if y.bound > (LARGE if y.is_exact else 8) else y
            except Unfit:
                del nodes[node_count:], constants[constant_count:]

    def inner(self, g: Graph, trips: int = 1) -> "Scope":
        budget = self.budget // max(trips, 1)
        tensors = [x for x in self.tensors if most_elements(x.shape) <= budget]
        stays_exact = self.stays_exact or trips > 5
        tensors = [x for x in tensors if x.is_exact or not stays_exact]
        return replace(self, g=g, budget=budget, tensors=tensors, depth=self.depth + 1, stays_exact=stays_exact)

    # Choices

    def chance(self, probability: float = 0.5) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: T) -> T:
        need(choices)
        return self.rng.choice(choices)

    def between(self, low: int, high: int) -> int:
        need(low <= high)
        return self.rng.randint(low, high)

    def axis(self, x: Tensor, least: int = 0) -> int:
        return self.pick(*(axis for axis, size in enumerate(x.shape) if size.least >= least))

    def spelled(self, axis: int, rank: int) -> int:
        return axis - rank if self.chance(0.3) else axis

    def free(self, least: int, most: int) -> Size:
        return fixed(most) if least == most else Size(least, most, next(self.g.numbers))

    def resized(self, size: Size, rule: Callable[[int], int]) -> Size:
        """`rule` must not fall as its argument grows."""
        least, most = rule(size.least), rule(size.most)
        need(least >= 0)
        return self.free(least, most)

    def joined(self, sizes: Sequence[Size]) -> Size:
        return self.free(math.prod(size.least for size in sizes), math.prod(size.most for size in sizes))

    def whole_numbers(self, shape: Sequence[int], dtype: Any, bound: int = 3) -> Any:
        return np.random.default_rng(self.rng.getrandbits(32)).integers(-bound, bound + 1, shape).astype(dtype)

    def weights(self, *shape: int, terms: int = 1) -> Any:
        """float32 numbers that keep a sum of this many terms near 1. They take few values, so files compress well."""
        return self.whole_numbers(shape, np.float32) * np.float32(0.47 / math.sqrt(terms))

    # Nodes

    def with_axes(self, op: str, x: str, axes: Sequence[int], **attributes: Any) -> str:
        """For the ops whose axes were an attribute, and became an input."""
        is_input = self.opset >= (13 if op in ("ReduceSum", "Squeeze", "Unsqueeze") else 18)
        add = getattr(self.g, op)
        return str(add(x, list(axes), **attributes) if is_input else add(x, axes=list(axes), **attributes))

    def size_of(self, x: Tensor, axis: int) -> str:
        return str(self.g.Gather(self.g.Shape(x.name), self.spelled(axis, x.rank)))

    def vector(self, *items: str | int) -> str:
        """From int64 scalars."""
        pieces = [[item] if isinstance(item, int) else self.with_axes("Unsqueeze", item, [0]) for item in items]
        return str(self.g.Concat(*pieces, axis=0))

    def cast(self, x: Tensor, dtype: Any) -> Tensor:
        return x if x.dtype == dtype else replace(x, name=self.g.Cast(x.name, to=element_type(dtype)), dtype=dtype)

    def small(self, x: Tensor) -> Tensor:
        """Exact tensors take a remainder, which hides no wrong element as clipping would."""
        if x.bound <= (SMALL if x.is_exact else 2):
            return x
        if not x.is_exact:
            return replace(x, name=self.g.Mul(x.name, 2 / x.bound), bound=2)
        return replace(x, name=self.g.Mod(x.name, np.array(SMALL, x.dtype), fmod=1), bound=SMALL)

    def smooth(self, x: Tensor) -> Tensor:
        """As an inexact tensor."""
        return inexact(self.g.Mul(self.cast(self.small(x), np.float32).name, 0.3), x.shape) if x.is_exact else x

    def alike(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return (x, self.cast(y, x.dtype)) if x.is_exact and y.is_exact else (self.smooth(x), self.smooth(y))

    def transposed(self, x: Tensor, order: Sequence[int]) -> Tensor:
        if list(order) == sorted(order):
            return x
        return x.moved(self.g.Transpose(x.name, perm=list(order)), [x.shape[axis] for axis in order])

    def with_rank(self, x: Tensor, rank: int) -> Tensor:
        if x.rank < rank:
            added = range(rank - x.rank)
            return x.moved(self.with_axes("Unsqueeze", x.name, added), (ONE,) * len(added) + x.shape)
        return self.totals(x, range(x.rank - rank), keeps_axes=False)

    def totals(self, x: Tensor, axes: Sequence[int], keeps_axes: bool) -> Tensor:
        if not axes:
            return x
        bound = x.bound * most_elements([x.shape[axis] for axis in axes])
        need(bound < EXACT_LIMIT)
        shape = [ONE if axis in axes else size for axis, size in enumerate(x.shape) if keeps_axes or axis not in axes]
        name = self.with_axes("ReduceSum", x.name, axes, keepdims=int(keeps_axes))
        return self.small(Tensor(name, tuple(shape), x.dtype, x.is_exact, bound))

    def ramp(self, x: Tensor, axes: Sequence[int]) -> Tensor:
        """int64 numbers from 0 to 10, which vary along these axes of x, and broadcast along the others."""
        total = self.g.name_of(np.full([1] * x.rank, self.between(0, 9)))
        for axis in axes:
            positions = self.g.Range(0, self.size_of(x, axis), 1)
            if others := [other for other in range(x.rank) if other != axis]:
                positions = self.with_axes("Unsqueeze", positions, others)
            total = self.g.Add(total, self.g.Mul(positions, self.between(1, 9)))
        shape = tuple(size if axis in axes else ONE for axis, size in enumerate(x.shape))
        return Tensor(self.g.Mod(total, 11), shape, np.int64, True, 10)

    def partner(self, x: Tensor) -> Tensor:
        """A tensor that broadcasts to x: an earlier one, a constant, or one that is made from x's sizes."""
        earlier = [
            y
            for y in self.tensors
            if y != x and y.rank <= x.rank and all(a in (b, ONE) for a, b in zip(y.shape[::-1], x.shape[::-1]))
        ]
        if earlier and self.chance(0.7):
            return self.pick(*earlier)
        if self.chance(0.3):
            return self.ramp(x, [axis for axis in range(x.rank) if self.chance()])
        shape = tuple(size if size.is_fixed and size.most < 200 and self.chance() else ONE for size in x.shape)
        shape = shape[self.between(0, x.rank) :]
        need(most_elements(shape) < 500)
        return Tensor(
            self.g.name_of(self.whole_numbers([size.most for size in shape], x.dtype)), shape, x.dtype, True, 3
        )
