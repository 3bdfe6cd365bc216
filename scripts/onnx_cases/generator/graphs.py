"""Whole graphs with their feeds, side by side in one model, so that one compiled library checks many."""

import itertools
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..recorder import Case, case, runs_in_child
from . import blocks, control, elements, layers, moves
from .scope import Scope, Size, Tensor, fixed, most_elements

# Seeds in one model share an opset.
SEEDS_PER_MODEL = 20
OPSETS = (21, 13, 18, 11, 17, 23)
CALLS = 4
STEPS = {
    "mixed": [*elements.STEPS, *moves.STEPS, *layers.STEPS, *control.STEPS],
    "layers": [*elements.POINTWISE, elements.softmax, elements.reduction, *moves.AROUND_LAYERS, *layers.STEPS * 2],
    "blocks": [elements.smooth_function, layers.convolution, *blocks.STEPS],
}


@dataclass(frozen=True)
class Style:
    kind: str = "mixed"
    step_count: int = 5
    # The most elements in a tensor of one graph in four, and of the others.
    large_budget: int = 200_000
    budget: int = 12_000


def input_shape(s: Scope, kind: str, is_large: bool) -> list[Size]:
    """For a large graph, one axis is as long as the budget allows."""
    rank = s.pick(2, 3, 3, 4, 4, 4) if kind == "layers" else s.pick(1, 2, 2, 3, 3, 4)
    least = s.pick(0, 1, 1, 3) if kind == "mixed" else s.pick(1, 1, 3)
    while True:
        shape = [
            s.free(least, s.pick(4, 9, 19)) if s.chance(0.6) else fixed(s.pick(1, 2, 3, 6, 13)) for _ in range(rank)
        ]
        if kind == "layers" or (rank > 1 and s.chance()):
            shape[1 if rank == 4 else -1] = fixed(layers.width(s))
        if most_elements(shape) <= s.budget // 3:
            break
    if is_large:
        axis = s.between(0, rank - 1)
        length = s.budget // 3 // most_elements(shape) * shape[axis].most + s.between(0, 9)
        shape[axis] = fixed(length) if shape[axis].is_fixed else s.free(least, length)
    return shape


def draw_feeds(s: Scope, inputs: list[Tensor]) -> list[dict[str, Any]]:
    """The calls have middling sizes, the least, the greatest, and small ones."""
    feeds = []
    for call in range(CALLS):
        lengths = {
            size: (
                s.between(size.least, min(size.most, size.least + 20)),
                size.least,
                size.most,
                min(size.most, size.least + 1),
            )[call]
            for x in inputs
            for size in x.shape
        }
        feed = {x.name: s.whole_numbers([lengths[size] for size in x.shape], x.dtype, int(x.bound)) for x in inputs}
        feeds.append(feed)
    return feeds


def draw_graph(seed: int, attempt: int, style: Style) -> Case:
    c = Case("")
    c.numbers = itertools.count(seed * 100_000 + 1)
    c.opsets[""] = OPSETS[seed // SEEDS_PER_MODEL % len(OPSETS)]
    is_large = seed % 4 == 3 or style.kind == "blocks"
    s = Scope(
        c,
        random.Random(f"{seed} {attempt}"),
        c.opsets[""],
        STEPS[style.kind],
        style.large_budget if is_large else style.budget,
    )
    shape = blocks.input_shape(s) if style.kind == "blocks" else input_shape(s, style.kind, is_large)
    inputs = []
    for letter, sizes in (("x", shape), ("y", [size if s.chance(0.8) else fixed(1) for size in shape])):
        dtype = s.pick(np.float32, np.float32, np.float32, np.int32, np.int64)
        # Sizes without a name are equal only by chance, as far as the model says.
        names = [size.most if size.is_fixed else "?" if seed % 50 == 7 else f"n{size.identity}" for size in sizes]
        inputs.append(Tensor(c.input(f"seed{seed}_{letter}", dtype, names), tuple(sizes), dtype, True, 5))
    c.feeds = draw_feeds(s, inputs)
    s.tensors += inputs
    s.grow(inputs[0], style.step_count)
    # Each tensor that no node reads is an output, and now and then one that is read.
    read = set(names_read(c.proto))
    c.output(
        **{
            f"seed{seed}": [
                x.name for x in s.tensors[len(inputs) :] if x.name not in read or x == s.tensors[-1] or s.chance(0.1)
            ]
        }
    )
    return c


def names_read(graph: Any) -> Iterable[str]:
    for node in graph.node:
        yield from node.input
        for attribute in node.attribute:
            yield from names_read(attribute.g)


def add_graphs(c: Case, seeds: range, style: Style) -> int:
    """A graph that ONNX Runtime cannot run is drawn again. Gives how often that happened."""
    refusals = 0
    c.spec = {"rtol": 1e-4, "atol": 1e-4}
    c.feeds = [{} for _ in range(CALLS)]
    for seed in seeds:
        attempt = 0
        while not runs_in_child(graph := draw_graph(seed, attempt, style)):
            attempt += 1
        refusals += attempt
        c.opsets = graph.opsets
        c.proto.MergeFrom(graph.proto)
        for feed, own in zip(c.feeds, graph.feeds):
            feed.update(own)
    return refusals


@case
def random_graphs(c: Case) -> None:
    """Seeded random graphs with free sizes and control flow."""
    add_graphs(c, range(10), Style(budget=600, large_budget=3000))


@case
def random_layers(c: Case) -> None:
    """Seeded random chains of layers."""
    add_graphs(c, range(6), Style("layers", budget=3000, large_budget=3000))
