"""Steps that hold other steps: branches, loops, scans and sequences."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..recorder import Graph, element_type
from .elements import comparison
from .scope import SMALL, Scope, Size, Step, Tensor, fixed, most_elements, need, spliced

MAX_DEPTH = 3


def exact_scalar(s: Scope, x: Tensor) -> Tensor:
    """An int64 from a size or from the data."""
    y = s.pick(x, *s.tensors)
    if y.is_exact and s.chance():
        return s.cast(s.with_rank(y, 0), np.int64)
    axis = s.axis(y)
    return Tensor(s.size_of(y, axis), (), np.int64, True, y.shape[axis].most)


def condition(s: Scope, x: Tensor) -> str:
    number = exact_scalar(s, x)
    return comparison(s, number) if s.chance(0.3) else str(s.g.Equal(s.g.Mod(number.name, 2), s.between(0, 1)))


def as_kind(s: Scope, y: Tensor, like: Tensor) -> Tensor:
    need(y.is_exact or not like.is_exact)
    return s.cast(s.small(y), like.dtype) if like.is_exact else s.small(s.smooth(y))


def body_result(s: Scope, x: Tensor) -> Tensor:
    """Some steps from x to a tensor of its kind and rank."""
    s.stays_exact |= x.is_exact
    s.tensors = [y for y in s.tensors if y.is_exact or not s.stays_exact] + [x]
    return as_kind(s, s.with_rank(s.grow(x, s.between(1, 2)), x.rank), x)


def with_shape_of(s: Scope, y: Tensor, x: Tensor) -> Tensor:
    """y has x's kind and rank."""
    if y.shape == x.shape:
        return y
    y = s.totals(y, [axis for axis in range(x.rank) if y.shape[axis] != x.shape[axis]], keeps_axes=True)
    return s.small(replace(x, name=s.g.Sub(y.name, x.name), bound=x.bound + y.bound))


def either(s: Scope, a: Size, b: Size) -> Size:
    return a if a == b else s.free(min(a.least, b.least), max(a.most, b.most))


def settled(s: Scope, x: Tensor) -> Tensor:
    """With the bound that every result of a body has."""
    need(s.depth < MAX_DEPTH)
    return replace(s.small(x), bound=SMALL if x.is_exact else 2)


def branch(s: Scope, x: Tensor) -> Tensor:
    x = settled(s, x)
    results: list[Tensor] = []

    def side(g: Graph) -> list[str]:
        results.append(x if s.chance(0.15) else body_result(s.inner(g), x))
        return [results[-1].name]

    name = s.g.If(condition(s, x), then_branch=s.g.subgraph(side), else_branch=s.g.subgraph(side))
    return x.moved(name, [either(s, a, b) for a, b in zip(results[0].shape, results[1].shape)])


def run_loop(s: Scope, x: Tensor, least: int, first: list[str], body: Any, outputs: int) -> tuple[list[str], Size]:
    """`body` gets a scope and the carried names. Gives the Loop's outputs and its number of trips."""
    most, kind = s.between(2, 4), s.pick("fixed", "counted", "stopped", "while")
    limit: Any = most if kind == "fixed" else s.g.Add(s.g.Mod(exact_scalar(s, x).name, most - least + 1), least)
    if kind == "while":
        need(least == 1)

    def build(g: Graph, trip: str, going: str, *carried: str) -> list[str]:
        inner = s.inner(g, most)
        inner.tensors.append(Tensor(trip, (), np.int64, True, most))
        results = body(inner, *carried)
        if kind == "stopped":
            going = condition(inner, inner.tensors[-1])
        if kind == "while":
            going = g.Less(g.Add(trip, 1), limit)
        return [going, *results]

    graph = s.g.subgraph(build, np.int64, bool, *[None] * len(first))
    going = None if kind in ("fixed", "counted") and s.chance() else True
    names = s.g.Loop(None if kind == "while" else limit, going, *first, body=graph, outputs=outputs)
    return names, fixed(most) if kind == "fixed" else s.free(least, most)


def loop(s: Scope, x: Tensor) -> Tensor:
    """Carries two tensors, which trade places, and may collect a third."""
    x, collects = settled(s, x), s.chance()

    def body(inner: Scope, a: str, b: str) -> list[str]:
        inner.tensors.append(replace(x, name=b))
        y = with_shape_of(inner, body_result(inner, replace(x, name=a)), replace(x, name=a))
        return inner.pick([b, y.name], [y.name, a], [y.name, b]) + ([inner.pick(a, y.name)] if collects else [])

    names, trips = run_loop(s, x, int(collects), [x.name, s.g.Neg(x.name)], body, 2 + collects)
    return x.moved(names[2], (trips, *x.shape)) if collects else replace(x, name=s.pick(*names))


def growing_loop(s: Scope, x: Tensor) -> Tensor:
    """Appends to a cache, which each trip reads."""
    x, axis = settled(s, x), s.axis(x)
    size = x.shape[axis]

    def grown() -> Any:
        return spliced(x.shape, axis, s.free(size.least, 5 * size.most))

    def body(inner: Scope, cache: str) -> list[str]:
        piece = with_shape_of(inner, body_result(inner, x.moved(cache, grown())), x)
        return [inner.g.Concat(*inner.pick((cache, piece.name), (cache, piece.name), (piece.name, cache)), axis=axis)]

    need(most_elements(grown()) <= s.budget)
    return x.moved(run_loop(s, x, s.between(0, 1), [x.name], body, 1)[0][0], grown())


def shifting_loop(s: Scope, x: Tensor) -> Tensor:
    """Carries a tensor whose sizes may change in any way."""
    x = settled(s, x)
    need(x.rank > 0)

    def any_shape() -> list[Size]:
        return [s.free(min(size.least, 1), size.most + 2) for size in x.shape]

    def body(inner: Scope, carried: str) -> list[str]:
        shape = any_shape()
        y = body_result(inner, x.moved(carried, shape))
        need(all(a.least >= b.least for a, b in zip(y.shape, shape)))
        return [inner.g.Slice(y.name, [0] * x.rank, [size.most for size in shape])]

    return x.moved(run_loop(s, x, s.between(0, 1), [x.name], body, 1)[0][0], any_shape())


def scan(s: Scope, x: Tensor) -> Tensor:
    x, axis = settled(s, x), s.axis(x, least=1)
    need(x.is_exact or x.shape[axis].most <= 5)
    need(all(size.least > 0 for size in x.shape) and x.shape[axis].most <= 3000)
    row = x.moved(s.g.Gather(x.name, 0, axis=axis), spliced(x.shape, axis))

    def body(g: Graph, state: str, item: str) -> list[str]:
        inner = s.inner(g, x.shape[axis].most)
        mixed = inner.small(replace(row, name=g.Sub(item, state), bound=2 * x.bound))
        y = with_shape_of(inner, body_result(inner, mixed), mixed)
        return [y.name, inner.pick(y.name, state)]

    place = s.between(0, row.rank)
    last, rows = s.g.Scan(
        row.name,
        x.name,
        body=s.g.subgraph(body, None, None),
        num_scan_inputs=1,
        scan_input_axes=[s.spelled(axis, x.rank)],
        scan_input_directions=[s.between(0, 1)],
        scan_output_axes=[place],
        scan_output_directions=[s.between(0, 1)],
        outputs=2,
    )
    return (
        replace(row, name=last)
        if s.chance(0.3)
        else x.moved(rows, (*row.shape[:place], x.shape[axis], *row.shape[place:]))
    )


def collecting_loop(s: Scope, x: Tensor) -> Tensor:
    """Fills a sequence with pieces of several lengths."""
    need(s.opset >= 14)
    x, axis = settled(s, x), s.axis(x)
    size = x.shape[axis]

    def body(inner: Scope, pieces: str) -> list[str]:
        g = inner.g
        y = with_shape_of(inner, body_result(inner, x), x)
        piece = g.Slice(y.name, inner.vector(g.SequenceLength(pieces)), [size.most], [axis]) if s.chance() else y.name
        return [g.SequenceInsert(pieces, piece, *inner.pick([], [], [0]))]

    first = s.g.SequenceEmpty(dtype=element_type(x.dtype)) if s.chance() else s.g.SequenceConstruct(x.name)
    pieces = run_loop(s, x, 1, [first], body, 1)[0][0]
    if s.chance(0.3):
        return x.moved(s.g.SequenceAt(pieces, s.pick(0, -1)), spliced(x.shape, axis, s.free(0, size.most)))
    return x.moved(s.g.ConcatFromSequence(pieces, axis=axis), spliced(x.shape, axis, s.free(size.least, 5 * size.most)))


def edited_sequence(s: Scope, x: Tensor) -> Tensor:
    """Cuts a tensor into rows, moves one, may map them, and stacks them again."""
    x, axis = settled(s, x), s.axis(x, least=1)
    count = x.shape[axis]
    need(count.most <= 300 and (not count.is_fixed or count.most <= 6) and all(size.least > 0 for size in x.shape))
    row = x.moved("", spliced(x.shape, axis))
    rows = s.g.SplitToSequence(x.name, axis=s.spelled(axis, x.rank), keepdims=0)
    place = s.pick(0, -1, s.g.Mod(exact_scalar(s, x).name, s.g.SequenceLength(rows)))
    rows = s.g.SequenceErase(s.g.SequenceInsert(rows, s.g.Neg(s.g.SequenceAt(rows, place)), *s.pick([], [0])), place)
    if s.opset >= 17 and s.depth == 0 and s.chance():

        def body(g: Graph, name: str) -> list[str]:
            inner, item = s.inner(g, count.most), replace(row, name=name)
            need(x.is_exact or not inner.stays_exact)
            return [with_shape_of(inner, body_result(inner, item), item).name]

        rows = s.g.SequenceMap(rows, body=s.g.subgraph(body, None))
    place = s.between(0, row.rank)
    return x.moved(
        s.g.ConcatFromSequence(rows, axis=place, new_axis=1), (*row.shape[:place], count, *row.shape[place:])
    )


STEPS: list[Step] = [branch, branch, loop, loop, growing_loop, shifting_loop, scan, collecting_loop, edited_sequence]
