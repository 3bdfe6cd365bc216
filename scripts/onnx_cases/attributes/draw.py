"""One seeded use of an op."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from ..recorder import Case


class Draw:
    """Chooses at random, and adds graph inputs whose values are in `feed`."""

    def __init__(self, graph: Case, seed: str) -> None:
        self.g = graph
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(self.random.getrandbits(32))
        self.feed: dict[str, Any] = {}

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def flag(self) -> int:
        return self.between(0, 1)

    def between(self, least: int, most: int) -> int:
        return self.random.randint(least, most)

    def several(self, count: int, least: int, most: int) -> list[int]:
        return [self.between(least, most) for _ in range(count)]

    def axis(self, rank: int) -> int:
        return self.between(-rank, rank - 1)

    def maybe(self, operand: Callable[[], Any]) -> Any:
        return operand() if self.flag() else None

    def some(self, **attributes: Any) -> dict[str, Any]:
        """Each with a chance of one half."""
        return {name: value for name, value in attributes.items() if self.flag()}

    def floats(self, *shape: int) -> Any:
        return np.asarray(self.rng.standard_normal(shape), np.float32)

    def uniform(self, low: float, high: float, *shape: int) -> Any:
        return np.asarray(self.rng.uniform(low, high, shape), np.float32)

    def ints(self, least: int, most: int, *shape: int, dtype: Any = np.int64) -> Any:
        return np.asarray(self.rng.integers(least, most, shape, endpoint=True), dtype)

    def fed(self, array: Any) -> str:
        """An input with this value. Half of them have a free first size."""
        name = f"x{next(self.g.numbers)}"
        self.feed[name] = array
        shape = [f"{name}_rows", *array.shape[1:]] if array.ndim > 1 and self.flag() else list(array.shape)
        return self.g.input(name, array.dtype, shape)

    def x(self, *shape: int) -> str:
        return self.fed(self.floats(*shape))


# Gives the names of the results.
Use = Callable[[Draw], str | list[str]]
USES: dict[str, Use] = {}


def use(build: Use) -> Use:
    USES[build.__name__] = build
    return build
