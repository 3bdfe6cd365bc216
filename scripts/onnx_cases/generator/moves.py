"""Steps that move elements: reshaping, slicing, joining, gathering and scattering."""

from dataclasses import replace
from typing import Any

import numpy as np

from .scope import ONE, Scope, Step, Tensor, fixed, need, spliced

FAR = (1 << 63) - 1


def transpose(s: Scope, x: Tensor) -> Tensor:
    need(x.rank > 1)
    return s.transposed(x, s.rng.sample(range(x.rank), x.rank))


def join_axes(s: Scope, x: Tensor) -> Tensor:
    axis = s.between(0, x.rank - 2)
    if s.chance(0.3):
        name = s.g.Flatten(x.name, axis=s.spelled(axis + 1, x.rank))
        return x.moved(name, [s.joined(x.shape[: axis + 1]), s.joined(x.shape[axis + 1 :])])
    sizes: list[str | int] = [s.size_of(x, other) for other in range(x.rank)]
    is_never_empty = all(size.least > 0 for size in x.shape)
    need(is_never_empty or s.opset >= 14)
    sizes[axis : axis + 2] = [-1 if is_never_empty and s.chance() else s.g.Mul(sizes[axis], sizes[axis + 1])]
    if is_never_empty and s.chance():
        sizes[:axis] = [0] * axis
    name = s.g.Reshape(x.name, s.vector(*sizes), **({} if is_never_empty else {"allowzero": 1}))
    return x.moved(name, (*x.shape[:axis], s.joined(x.shape[axis : axis + 2]), *x.shape[axis + 2 :]))


def split_axis(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x, least=4)
    size = x.shape[axis].most
    need(x.shape[axis].is_fixed and all(other.least > 0 for other in x.shape))
    first = s.pick(*(n for n in range(2, min(size, 50)) if size % n == 0))
    sizes = [0] * axis + [first, -1] + [s.size_of(x, later) for later in range(axis + 1, x.rank)]
    return x.moved(s.g.Reshape(x.name, s.vector(*sizes)), spliced(x.shape, axis, fixed(first), fixed(size // first)))


def squeeze(s: Scope, x: Tensor) -> Tensor:
    axis = s.pick(*(axis for axis, size in enumerate(x.shape) if size == ONE))
    return x.moved(s.with_axes("Squeeze", x.name, [s.spelled(axis, x.rank)]), spliced(x.shape, axis))


def expand(s: Scope, x: Tensor) -> Tensor:
    """Adds an axis, as long as one of another tensor."""
    other, axis = s.pick(x, *s.tensors), s.between(0, x.rank)
    source = s.axis(other)
    name = s.with_axes("Unsqueeze", x.name, [s.spelled(axis, x.rank + 1)])
    name = s.g.Expand(name, s.vector(s.size_of(other, source), *[1] * (x.rank - axis)))
    return x.moved(name, (*x.shape[:axis], other.shape[source], *x.shape[axis:]))


def tile(s: Scope, x: Tensor) -> Tensor:
    axis, times = s.axis(x), s.between(2, 3)
    name = s.g.Tile(x.name, [times if other == axis else 1 for other in range(x.rank)])
    return x.moved(name, spliced(x.shape, axis, s.resized(x.shape[axis], lambda n: n * times)))


def concat(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x)
    fitting = [y for y in s.tensors if y.rank == x.rank and spliced(y.shape, axis) == spliced(x.shape, axis)]
    x, y = s.alike(x, s.pick(x, *fitting, *fitting))
    size = s.free(x.shape[axis].least + y.shape[axis].least, x.shape[axis].most + y.shape[axis].most)
    name = s.g.Concat(*s.rng.sample([x.name, y.name], 2), axis=s.spelled(axis, x.rank))
    return replace(x.moved(name, spliced(x.shape, axis, size)), bound=max(x.bound, y.bound))


def split(s: Scope, x: Tensor) -> Tensor:
    need(s.opset >= 13)
    axis = s.axis(x)
    whole = s.size_of(x, axis)
    third = s.g.Div(whole, 3)
    _, rest = s.g.Split(x.name, s.vector(third, s.g.Sub(whole, third)), axis=s.spelled(axis, x.rank), outputs=2)
    return x.moved(rest, spliced(x.shape, axis, s.resized(x.shape[axis], lambda n: n - n // 3)))


def strided_slice(s: Scope, x: Tensor) -> Tensor:
    axis, step = s.axis(x), s.pick(1, 1, 2, 3, -1, -2)
    size = x.shape[axis]
    start, end = s.pick(0, 1, 2, -3, -100), s.pick(FAR, FAR, -1, 5, 1 << 31)
    if step < 0:
        need(size.least > 0)
        start, end = s.pick(-1, FAR, 4), s.pick(-FAR, -FAR, 0, -4)
    lengths = [len(range(n)[start:end:step]) for n in (*range(size.least, min(size.most, 120)), size.most)]
    need(max(lengths) > 0)
    name = s.g.Slice(x.name, [start], [end], [s.spelled(axis, x.rank)], [step])
    return x.moved(name, spliced(x.shape, axis, s.free(min(lengths), max(lengths))))


def computed_slice(s: Scope, x: Tensor) -> Tensor:
    axis, other = s.axis(x), s.pick(x, *s.tensors)
    source = s.axis(other)
    size, limit = x.shape[axis], other.shape[source]
    name = s.g.Slice(x.name, [0], s.vector(s.size_of(other, source)), [axis])
    return x.moved(name, spliced(x.shape, axis, s.free(min(size.least, limit.least), min(size.most, limit.most))))


def pad(s: Scope, x: Tensor) -> Tensor:
    mode = s.pick("constant", "constant", "edge", "reflect", *(["wrap"] if s.opset >= 19 else []))
    axis = s.axis(x, least=0 if mode == "constant" else 1)
    need(mode == "constant" or all(size.least > 0 for size in x.shape))
    most = min(3, x.shape[axis].least - 1) if mode in ("reflect", "wrap") else 3
    before, after = s.between(-1 if mode == "constant" and x.shape[axis].least > 1 else 0, most), s.between(0, most)
    amounts = [0] * 2 * x.rank
    amounts[axis], amounts[x.rank + axis] = before, after
    name = s.g.Pad(x.name, amounts, np.array(s.pick(0, 1), x.dtype), mode=mode)
    size = s.resized(x.shape[axis], lambda n: n + before + after)
    return replace(x.moved(name, spliced(x.shape, axis, size)), bound=max(x.bound, 1))


def positions(s: Scope, numbers: str, x: Tensor, axis: int) -> str:
    """Valid indices along an axis, some of them negative, from any int64 numbers."""
    size = s.size_of(x, axis)
    return str(s.g.Sub(s.g.Mod(s.g.Mul(numbers, 37), s.g.Mul(size, 2)), size))


def exact_tensor(s: Scope) -> Tensor:
    return s.cast(s.pick(*(y for y in s.tensors if y.is_exact)), np.int64)


def gather(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x, least=1)
    if s.chance(0.3):
        return x.moved(s.g.Gather(x.name, s.pick(0, -1), axis=s.spelled(axis, x.rank)), spliced(x.shape, axis))
    numbers = exact_tensor(s)
    name = s.g.Gather(x.name, positions(s, numbers.name, x, axis), axis=s.spelled(axis, x.rank))
    return x.moved(name, spliced(x.shape, axis, *numbers.shape))


def gather_points(s: Scope, x: Tensor) -> Tensor:
    need(all(size.least > 0 for size in x.shape))
    depth, numbers = s.between(1, min(x.rank, 2)), exact_tensor(s)
    columns = [s.with_axes("Unsqueeze", positions(s, numbers.name, x, axis), [-1]) for axis in range(depth)]
    return x.moved(s.g.GatherND(x.name, s.g.Concat(*columns, axis=-1)), numbers.shape + x.shape[depth:])


def gather_or_scatter_elements(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x, least=1)
    places = positions(s, s.ramp(x, range(x.rank)).name, x, axis)
    if s.opset < 18 or s.chance():
        return replace(x, name=s.g.GatherElements(x.name, places, axis=s.spelled(axis, x.rank)))
    name = s.g.ScatterElements(x.name, places, s.g.Neg(x.name), axis=axis, reduction=s.pick("add", "max", "min"))
    return replace(x, name=name, bound=x.bound * (x.shape[axis].most + 1))


def write_row(s: Scope, x: Tensor) -> Tensor:
    need(x.rank > 0 and x.shape[0].least > 0)
    place = s.g.Reshape(
        positions(s, s.totals(numbers := exact_tensor(s), range(numbers.rank), False).name, x, 0), [1, 1]
    )
    return replace(x, name=s.g.ScatterND(x.name, place, s.g.Neg(s.g.Slice(x.name, [-1], [FAR], [0]))))


def triangle(s: Scope, x: Tensor) -> Tensor:
    need(s.opset >= 14 and x.rank >= 2)
    return replace(x, name=s.g.Trilu(x.name, s.between(-2, 2), upper=s.between(0, 1)))


def one_hot(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact and x.rank > 0)
    depth, axis = s.between(2, 9), s.between(0, x.rank)
    name = s.g.OneHot(s.cast(x, np.int64).name, depth, [-1.0, 2.0], axis=axis)
    return Tensor(name, (*x.shape[:axis], fixed(depth), *x.shape[axis:]), np.float32, True, 2)


def reverse_sequences(s: Scope, x: Tensor) -> Tensor:
    need(x.rank >= 2)
    batch = s.between(0, 1)
    need(x.shape[1 - batch].least > 0)
    lengths: Any = s.g.Mod(s.g.Reshape(s.ramp(x, [batch]).name, [-1]), s.size_of(x, 1 - batch))
    return replace(x, name=s.g.ReverseSequence(x.name, s.g.Add(lengths, 1), batch_axis=batch, time_axis=1 - batch))


AROUND_LAYERS: list[Step] = [transpose, concat, pad, strided_slice]
STEPS: list[Step] = [
    *AROUND_LAYERS,
    join_axes,
    split_axis,
    squeeze,
    expand,
    tile,
    split,
    computed_slice,
    gather,
    gather_points,
    gather_or_scatter_elements,
    write_row,
    triangle,
    one_hot,
    reverse_sequences,
]
