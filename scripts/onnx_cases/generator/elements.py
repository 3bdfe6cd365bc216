"""Steps that compute: elementwise ops, reductions and ranking."""

from dataclasses import replace

import numpy as np

from ..recorder import element_type
from .scope import ONE, Scope, Step, Tensor, fixed, inexact, most_elements, need, spliced


def exact_function(s: Scope, x: Tensor) -> Tensor:
    op = s.pick("Neg", "Abs", "Sign", "Identity", "Relu", "Clip")
    need(op != "Sign" or x.is_exact)
    if op in ("Relu", "Clip"):
        x = s.cast(x, np.float32)
    bounds = s.pick((-2.0, 3.0), (None, 1.0), (0.0,)) if op == "Clip" else ()
    return replace(x, name=getattr(s.g, op)(x.name, *bounds), bound=max(x.bound, 1))


def smooth_function(s: Scope, x: Tensor) -> Tensor:
    x = s.smooth(x)
    ops = ["Tanh", "Sigmoid", "Erf", "Sin", "Cos", "Atan", "Softplus", "Softsign", "Elu", "Selu", "LeakyRelu"]
    op = s.pick(*ops, "HardSigmoid", "Log", "Sqrt", "Reciprocal", "Exp", *(["Gelu", "Mish"] if s.opset >= 20 else []))
    operand = x.name
    if op in ("Log", "Sqrt", "Reciprocal"):
        operand = s.g.Add(s.g.Abs(operand), 1.0)
    if op == "Exp":
        operand = s.g.Neg(s.g.Abs(operand))
    return inexact(getattr(s.g, op)(operand), x.shape, max(x.bound, 1))


def rounding(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact)
    if x.dtype in (np.int32, np.int64):
        return replace(
            x, name=getattr(s.g, s.pick("Div", "Mod"))(x.name, np.array(s.pick(-3, 2, 5), x.dtype)), bound=x.bound + 5
        )
    x = s.cast(x, np.float32)
    return replace(x, name=getattr(s.g, s.pick("Floor", "Ceil", "Round"))(s.g.Mul(x.name, s.pick(0.5, -0.25))))


def conversion(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact)
    return s.cast(
        s.cast(x, s.pick(x.dtype, np.int8, np.int16, np.float16)),
        s.pick(np.float32, np.float32, np.float64, np.int32, np.int64),
    )


def arithmetic(s: Scope, x: Tensor) -> Tensor:
    x, y = s.alike(x, s.partner(x))
    op = s.pick("Add", "Add", "Sub", "Mul", "Max", "Min")
    names = (x.name, y.name) if s.chance() else (y.name, x.name)
    return replace(x, name=getattr(s.g, op)(*names), bound=x.bound * y.bound if op == "Mul" else x.bound + y.bound)


def comparison(s: Scope, x: Tensor) -> str:
    """Bools of x's shape."""
    y = s.partner(x)
    need(x.is_exact and y.is_exact)
    ops = ["Less", "Greater", "Equal"] + (["LessOrEqual", "GreaterOrEqual"] if s.opset >= 12 else [])
    truth = getattr(s.g, s.pick(*ops))(x.name, s.cast(y, x.dtype).name)
    if s.chance(0.3):
        truth = getattr(s.g, s.pick("And", "Or", "Xor"))(s.g.Not(truth), s.g.Cast(x.name, to=element_type(bool)))
    return str(truth)


def where(s: Scope, x: Tensor) -> Tensor:
    truth = comparison(s, x)
    x, y = s.alike(x, s.partner(x))
    return replace(x, name=s.g.Where(truth, y.name, x.name), bound=max(x.bound, y.bound))


def reduced_axis(s: Scope, x: Tensor, axis: int) -> int:
    """ONNX Runtime does not reduce an empty tensor along an axis that is counted from the end."""
    return s.spelled(axis, x.rank) if all(size.least > 0 for size in x.shape) else axis


def reduction(s: Scope, x: Tensor) -> Tensor:
    op = s.pick(
        "ReduceSum",
        "ReduceSum",
        "ReduceL1",
        "ReduceSumSquare",
        "ReduceMax",
        "ReduceMin",
        "ReduceMean",
        "ReduceLogSumExp",
    )
    is_sum = op in ("ReduceSum", "ReduceL1", "ReduceSumSquare")
    axes = sorted({s.axis(x, least=0 if is_sum else 1) for _ in range(s.between(1, 2))})
    if op in ("ReduceMean", "ReduceLogSumExp"):
        x = s.smooth(x)
    keeps_axes = s.chance(0.7)
    name = s.with_axes(op, x.name, [reduced_axis(s, x, axis) for axis in axes], keepdims=int(keeps_axes))
    shape = [ONE if axis in axes else size for axis, size in enumerate(x.shape) if keeps_axes or axis not in axes]
    bound = x.bound * (most_elements([x.shape[axis] for axis in axes]) if is_sum else 1)
    return replace(x.moved(name, shape), bound=bound * (x.bound if op == "ReduceSumSquare" else 1))


def running_total(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x)
    name = s.g.CumSum(x.name, s.spelled(axis, x.rank), exclusive=s.between(0, 1), reverse=s.between(0, 1))
    return replace(x, name=name, bound=x.bound * max(x.shape[axis].most, 1))


def extreme_position(s: Scope, x: Tensor) -> Tensor:
    need(x.is_exact)
    axis = s.axis(x, least=1)
    last = {"select_last_index": s.between(0, 1)} if s.opset >= 12 else {}
    name = getattr(s.g, s.pick("ArgMax", "ArgMin"))(x.name, axis=reduced_axis(s, x, axis), **last)
    return Tensor(name, spliced(x.shape, axis, ONE), np.int64, True, x.shape[axis].most)


def top_k(s: Scope, x: Tensor) -> Tensor:
    axis = s.axis(x, least=1)
    size = x.shape[axis]
    if s.chance():
        kept = fixed(s.between(1, size.least))
        k = s.vector(kept.most)
    else:
        kept = s.resized(size, lambda n: (n + 1) // 2)
        k = s.vector(s.g.Div(s.g.Add(s.size_of(x, axis), 1), 2))
    values, places = s.g.TopK(x.name, k, axis=s.spelled(axis, x.rank), largest=s.between(0, 1), outputs=2)
    shape = spliced(x.shape, axis, kept)
    return Tensor(places, shape, np.int64, True, size.most) if x.is_exact and s.chance() else x.moved(values, shape)


def softmax(s: Scope, x: Tensor) -> Tensor:
    axis = s.spelled(s.axis(x), x.rank)
    return inexact(getattr(s.g, s.pick("Softmax", "LogSoftmax"))(s.smooth(x).name, axis=axis), x.shape, 4)


def selection(s: Scope, x: Tensor) -> Tensor:
    """Sizes that depend on the data."""
    need(x.is_exact and x.rank > 0)
    count = s.free(0, most_elements(x.shape))
    kind = s.pick("NonZero", "Compress", "Unique", "rows")
    if kind == "NonZero":
        return Tensor(s.g.NonZero(comparison(s, x)), (fixed(x.rank), count), np.int64, True, count.most)
    if kind == "Compress":
        return x.moved(s.g.Compress(x.name, s.g.Reshape(comparison(s, x), [-1])), [count])
    if kind == "Unique":
        results = s.g.Unique(s.cast(x, np.int64).name, sorted=s.between(0, 1), outputs=4)
        return Tensor(s.pick(*results), (count,), np.int64, True, max(count.most, x.bound))
    axis = s.axis(x)
    flags = comparison(s, s.totals(x, [other for other in range(x.rank) if other != axis], keeps_axes=False))
    return x.moved(s.g.Compress(x.name, flags, axis=axis), spliced(x.shape, axis, s.free(0, x.shape[axis].most)))


POINTWISE: list[Step] = [exact_function, smooth_function, arithmetic, arithmetic]
STEPS: list[Step] = [
    *POINTWISE,
    rounding,
    conversion,
    where,
    reduction,
    running_total,
    extreme_position,
    top_k,
    softmax,
    selection,
]
