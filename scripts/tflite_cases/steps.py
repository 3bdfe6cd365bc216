"""A step adds one op, with random options, to a graph. It is given a tensor of rank 4, and may make more inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .writer import Graph, Shape, Tensor, spread

Build = Callable[[Graph, Tensor], Any]
DTYPES = {"f32": np.float32, "i8": np.int8, "u8": np.uint8, "i16": np.int16, "i32": np.int32}


@dataclass
class Step:
    name: str
    build: Build
    # For each oracle, the types that it can run and that it defines.
    types: dict[str, list[str]]


STEPS: list[Step] = []


def add_step(name: str, build: Build, micro: str = "", litert: str = "") -> None:
    STEPS.append(Step(name, build, {"micro": micro.split(), "litert": litert.split()}))


def step(micro: str = "", litert: str = "") -> Callable[[Build], Build]:
    def register(build: Build) -> Build:
        add_step(build.__name__, build, micro, litert)
        return build

    return register


def activation(g: Graph) -> int:
    """None, RELU, RELU_N1_TO_1 or RELU6."""
    return int(g.pick(0, 0, 0, 1, 1, 2, 3))


def partner(g: Graph, x: Tensor, shape: Shape | None = None, limits: tuple[float, float] | None = None) -> Tensor:
    """A second operand with a scale of its own: an input or a constant, which by default may broadcast."""
    if shape is None:
        shape = g.pick(x.shape, x.shape, x.shape[-1:], [size if g.number(0, 1) else 1 for size in x.shape])
    limits = limits or ((-50, 50) if x.dtype == np.int32 else None)
    quantization = g.quantization(x.dtype, spread(x) * g.pick(0.3, 1, 2))
    if g.number(0, 2):
        return g.input(g.tensor(x.dtype, shape, *quantization), limits)
    return g.constant(g.values(x.dtype, shape, limits), *quantization)
