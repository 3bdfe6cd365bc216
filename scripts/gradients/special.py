"""The optimisers, and the gradient ops that differentiating the fixtures does not reach."""

import contextlib
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from ..fixtures.recorder import Case, case, dataflow_case, v1
from .derived import gradients

raw = tf.raw_ops

HYPERPARAMETERS = {"lr": 0.1, "alpha": 0.3, "l1": 0.05, "l2": 0.02, "l2_shrinkage": 0.1, "epsilon": 1e-3, "rho": 0.8}
HYPERPARAMETERS |= {"momentum": 0.7, "beta": 0.8, "beta1": 0.8, "beta2": 0.9, "beta1_power": 0.64, "beta2_power": 0.81}
HYPERPARAMETERS |= {"sign_decay": 0.9, "logbase": 0.7, "global_step": np.int64(3)}


@case
def optimisers(c: Case) -> None:
    """Every Apply op, dense and sparse, on references and resources, with its options off and on. Rows repeat."""
    dense, rows = c.input("dense", tf.float32, [4, 3]), c.input("rows", tf.float32, [None, 3])
    indices = c.input("indices", tf.int32, [None])
    steps = []
    for name in dir(raw):
        definition = op_def_registry.get(name)
        if "Apply" not in name or not definition or definition.input_arg[0].name != "var":
            continue
        options = [attr for attr in definition.attr if attr.type == "bool" and attr.name != "use_locking"]
        for is_flipped in (False, True) if options else (False,):
            gradient = rows if "Sparse" in name else dense
            given: dict[str, Any] = {"grad": gradient, "delta": gradient, "indices": indices, **HYPERPARAMETERS}
            given["lr_power"] = -0.7 if is_flipped else -0.5
            arguments = {attr.name: attr.default_value.b != is_flipped for attr in options}
            for argument in definition.input_arg:
                if argument.name in given:
                    arguments[argument.name] = given[argument.name]
                    continue
                first = np.abs(c.floats(4, 3)) / 8 + (0 if argument.name == "mg" else 1)
                variable = v1.Variable(first, name=f"{name}/{argument.name}", use_resource=not argument.is_ref)
                arguments[argument.name] = variable if argument.is_ref else variable.handle
            steps.append(getattr(raw, name)(**arguments))
    c.output(total=tf.reduce_sum(dense))
    c.effect(tf.group(steps, name="train"))
    c.init(v1.global_variables_initializer())
    c.tolerance(1e-4, 1e-5)
    c.run(dense=c.floats(4, 3), rows=c.floats(4, 3), indices=[2, 0, 2, 2])
    c.run(dense=c.floats(4, 3), rows=c.floats(0, 3), indices=[])
    c.run(dense=c.floats(4, 3), rows=c.floats(1, 3), indices=[3])


@case
def edges(c: Case) -> None:
    """Sparse steps that can change nothing, a negative rate, and NaN in a slot, a gradient and a quantised value."""
    x = c.input("x", tf.float32, [4, 3])

    def fresh(*names: str, width: int = 3, changes: bool = True) -> dict[str, Any]:
        """Only those that change are recorded. Ingot makes the others constants."""
        return {
            name: v1.Variable(np.abs(c.floats(4, width)) + 1, changes, name=name, use_resource=True).handle
            for name in names
        }

    rows, penalties = [2, 0, 3, 1], {"l1": 0.3, "l2": 0.2}
    steps = [
        raw.ResourceSparseApplyMomentum(
            **fresh("var", "accum", changes=False), lr=0.1, grad=x[:0], indices=tf.zeros([0], tf.int32), momentum=0.5
        ),
        raw.ResourceSparseApplyMomentum(
            **fresh("var", "accum", width=0, changes=False), lr=0.1, grad=x[:, :0], indices=rows, momentum=0.5
        ),
        raw.ResourceApplyProximalGradientDescent(**fresh("var"), alpha=-0.5, delta=x, **penalties),
        raw.ResourceApplyFtrl(**fresh("var", "accum", "linear"), grad=x, lr=0.1, lr_power=-0.5, **penalties),
        raw.ResourceSparseApplyFtrlV2(
            **fresh("var", "accum", "linear"),
            grad=x,
            indices=rows,
            lr=0.1,
            l2_shrinkage=0.1,
            lr_power=-0.5,
            **penalties,
        ),
        raw.ResourceApplyAddSign(**fresh("var", "m"), lr=0.1, alpha=1.0, sign_decay=0.9, beta=0.8, grad=x),
    ]
    c.output(passed=raw.FakeQuantWithMinMaxArgsGradient(gradients=tf.ones_like(x), inputs=x, min=-1.0, max=1.0))
    c.effect(tf.group(steps, name="train"))
    c.init(v1.global_variables_initializer())
    c.tolerance(1e-4, 1e-5)
    c.run(x=np.where(np.eye(4, 3), np.nan, c.floats(4, 3)))
    c.run(x=c.floats(4, 3))


@case
def cells(c: Case) -> None:
    """The gradient ops of the fused cells, with and without peepholes."""
    x, steps = c.input("x", tf.float32, [None, None, 3]), c.input("steps", tf.int64, [])
    state = {name: tf.tile(c.floats(1, 2), [tf.shape(x)[1], 1]) for name in ("cs_prev", "h_prev")}
    weights = {"w": c.floats(5, 8), "wci": c.floats(2), "wcf": c.floats(2), "wco": c.floats(2), "b": c.floats(8)}
    for use_peephole in (False, True):
        given = {**state, **{name: tf.constant(w) for name, w in weights.items()}, "use_peephole": use_peephole}
        inputs = [x, *(value for value in given.values() if tf.is_tensor(value))]
        for block in (raw.BlockLSTM, raw.BlockLSTMV2):
            outputs = block(seq_len_max=steps, x=x, **given)
            found = gradients([outputs.cs[:steps], outputs.h[:steps]], inputs)
            c.output(block=[found[0][:steps], *found[1:]])
        kept = raw.LSTMBlockCell(x=x[0], **given)._asdict()
        c.output(lstm=raw.LSTMBlockCellGrad(x=x[0], h_grad=kept.pop("h"), cs_grad=kept["f"], **kept, **given))
    gru = {"x": x[0], "h_prev": state["h_prev"], "w_ru": c.floats(5, 4), "w_c": c.floats(5, 2)}
    gru |= {"b_ru": c.floats(4), "b_c": c.floats(2)}
    r, u, candidate, h = raw.GRUBlockCell(**gru)
    c.output(gru=raw.GRUBlockCellGrad(r=r, u=u, c=candidate, d_h=h, **gru))
    c.tolerance(1e-4, 1e-5)
    c.run(x=c.floats(4, 2, 3), steps=4)
    c.run(x=c.floats(3, 1, 3), steps=2)


@case
def sets(c: Case) -> None:
    """Each operation on dense and sparse sets, with repeated members and empty sets."""
    a, b = c.input("a", tf.int32, [None, 2, None]), c.input("b", tf.int32, [None, 2, None])
    sparse_a, sparse_b = tf.sparse.from_dense(a), tf.sparse.from_dense(b)
    for first, second in ((a, b), (a, sparse_b), (sparse_a, sparse_b)):
        c.output(difference=[tf.sets.difference(first, second, aminusb) for aminusb in (True, False)])
        c.output(both=tf.sets.intersection(first, second), either=tf.sets.union(first, second))
    c.output(size=tf.sets.size(sparse_a))
    c.run(a=c.ints(-1, 3, 3, 2, 4), b=c.ints(0, 3, 3, 2, 2))
    c.run(a=np.zeros((1, 2, 2)), b=np.zeros((1, 2, 1)))
    c.run(a=c.ints(0, 3, 2, 2, 2))


@case
def gamma(c: Case) -> None:
    """The derivatives of Lgamma, on both sides of zero and at their poles."""
    x = c.input("x", tf.float64, [None])
    orders = tf.constant([[0], [1], [2], [5]], tf.float64)
    c.output(digamma=tf.math.digamma(x), poly=tf.math.polygamma(orders, x), zeta=tf.math.zeta(orders * 1.5, x))
    c.tolerance(1e-9, 1e-12)
    c.run(x=[1e-3, 0.5, 1, 1.4616, 7.25, 300, 1e9, -0.3, -4.6, -40.2, 0, -2, np.inf, -np.inf])


@case
def direct(c: Case) -> None:
    """Gradient ops that only older graphs, or options of the gradient functions, use."""
    x, dy = c.input("x", tf.float32, [None, 4, 4, 2]), c.input("dy", tf.float32, [None, 4, 4, 2])
    c.output(
        softplus=raw.SoftplusGrad(gradients=dy, features=x),
        inverse=raw.InvGrad(y=x, dy=dy),
        poles=[
            op(y=tf.where(dy > 0, 1 + x * x, pole), dy=tf.nn.relu(dy))
            for op, pole in ((raw.SqrtGrad, 0.0), (raw.RsqrtGrad, np.inf), (raw.ReciprocalGrad, np.inf))
        ],
    )
    picks = {"grad": dy[0], "indices": [5, 1, 5, 0], "segment_ids": [0, 0, 2, 3], "dense_output_dim0": 7}
    for op in (raw.SparseSegmentSumGradV2, raw.SparseSegmentMeanGradV2, raw.SparseSegmentSqrtNGradV2):
        c.output(picked=op(**picks))
    c.tolerance(1e-4, 1e-5)
    c.run(x=c.floats(2, 4, 4, 2), dy=c.floats(2, 4, 4, 2))


def forward_ops(x: Any) -> dict[str, Any]:
    """`x` is [batch, 4, 4, 2]."""
    rows, volume = tf.reshape(x, [-1, 4]), tf.stack([x, x * x], 1)
    matrices, waves = x[..., 0], tf.complex(x, x * x)
    boxes = tf.reduce_mean(x) / 50 + [[0.1, 0.23, 0.77, 0.9], [0.6, 0.9, 0.22, 1.3]]
    entries = tf.SparseTensor([[0, 1], [2, 0], [2, 3]], rows[0, :3], [4, 4])
    ragged = tf.RaggedTensor.from_row_lengths(rows[0], [1, 0, 3])
    first = {"x": x, "scale": rows[0, :2], "offset": rows[1, :2]}
    band = {"k": (-1, 1), "padding_value": 0.0}
    segments = {"data": rows, "indices": [3, 0, 3], "segment_ids": [0, 2, 2]}
    return {
        "pools": [tf.nn.avg_pool2d(x, 3, 2, "SAME"), tf.nn.avg_pool3d(volume, 2, [1, 2, 1], "VALID")],
        "maxima": [
            tf.nn.max_pool2d(tf.round(x) + x / 1e9, 3, [2, 1], [[0, 0], [1, 0], [0, 2], [0, 0]]),
            tf.nn.max_pool2d(x, 1, 3, "SAME"),
            tf.nn.max_pool3d(volume, 3, 2, "SAME"),
            raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"),
        ],
        "convolutions": [
            tf.nn.conv3d(volume, volume[0, :, :2, :2, :, None], [1, 1, 2, 1, 1], "SAME"),
            tf.nn.conv2d(x, x[0, :3, :2, :, None] * [1.0, 2.0], [2, 1], "SAME"),
            tf.nn.depthwise_conv2d(x, x[0, :2, :3, :, None] * [1.0, 2.0], [1, 2, 2, 1], "SAME"),
        ],
        "norms": [
            raw.FusedBatchNorm(**first, mean=[], variance=[]).y,
            raw.FusedBatchNormV2(**first, mean=[0.1, 0.2], variance=[1.0, 2.0], is_training=False).y,
            raw.FusedBatchNormV3(
                **first | {"x": tf.transpose(x, [0, 3, 1, 2])}, mean=[], variance=[], data_format="NCHW"
            ).y,
        ],
        "pads": [tf.pad(rows, [[2, 1], [0, 3]], mode, 2.0) for mode in ("REFLECT", "SYMMETRIC", "CONSTANT")],
        "resizes": [
            *(tf.image.resize(x, [7, 3], method) for method in ("nearest", "bilinear", "bicubic", "lanczos3")),
            *(v1.image.resize(x, [3, 6], method, align_corners=True) for method in (0, 1, 2)),
        ],
        "crops": [
            tf.image.crop_and_resize(x, boxes, [1, 0], size, method)
            for size, method in (([3, 2], "bilinear"), ([1, 3], "bilinear"), ([2, 2], "nearest"))
        ],
        "patches": [tf.image.extract_patches(x, [1, 2, 2, 1], [1, 2, 1, 1], [1, 1, 1, 1], "SAME")],
        "levels": [
            tf.quantization.fake_quant_with_min_max_args(x, -1, 0.7),
            tf.quantization.fake_quant_with_min_max_vars(x, boxes[0, 0] - 1, boxes[0, 1], narrow_range=True),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(x, boxes[0, :2] - 1, boxes[1, :2]),
        ],
        "blocks": [
            tf.batch_to_space(tf.space_to_batch(x, [2, 2], [[0, 0], [1, 1]]), [2, 1], [[0, 1], [0, 0]]),
            v1.batch_to_space(v1.space_to_batch(x, [[0, 0], [1, 1]], 2), [[1, 0], [0, 0]], 2),
            tf.nn.space_to_depth(x, 2),
        ],
        "diagonals": [
            tf.linalg.band_part(matrices, 1, 0),
            tf.linalg.diag(tf.linalg.diag_part(matrices, **band), k=(-1, 1)),
            tf.linalg.set_diag(matrices, matrices[:, 0]),
            tf.linalg.tensor_diag_part(tf.linalg.tensor_diag(rows[0])),
        ],
        "picks": [
            tf.gather_nd(x, [[1, 2], [1, 2], [0, 0]]),
            raw.Gather(params=rows, indices=[2, 2]),
            tf.dynamic_stitch([[0, 2], [1]], [rows[:2], rows[2:3]]),
            tf.squeeze(tf.slice(x, [0, 1, 0, 1], [-1, 2, 3, 1]), 3),
            tf.reverse_sequence(x, [3, 1], 1, 0),
        ],
        "segments": [
            *(op(rows[:4], [0, 0, 2, 2]) for op in (tf.math.segment_mean, tf.math.segment_min, tf.math.segment_prod)),
            *(op(**segments) for op in (tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n)),
        ],
        "sparse": [
            tf.sparse.fill_empty_rows(entries, rows[1, 0])[0].values,
            tf.sparse.slice(entries, [1, 0], [3, 2]).values,
            tf.sparse.add(entries, tf.sparse.transpose(entries)).values,
        ],
        "ragged": [ragged.to_tensor(), tf.gather(ragged, [2, 0]).values, ragged.to_sparse().values],
        "waves": [tf.signal.fft3d(waves), tf.signal.ifft2d(waves), tf.signal.irfft2d(tf.signal.rfft2d(matrices))],
        "losses": [tf.nn.sparse_softmax_cross_entropy_with_logits([1, 3], rows[:2]), tf.math.lgamma(x * x + 0.5)],
    }


def add_gradients(c: Case, x: Any, results: dict[str, Any]) -> None:
    for name, outputs in results.items():
        for output in outputs:
            first = gradients([output], [x])
            c.output(**{name: first})
            with contextlib.suppress(LookupError, NotImplementedError, ValueError):
                c.output(**{f"{name}_second": gradients(first, [x])})
    c.tolerance(5e-4, 5e-4)


@case
def unsampled(c: Case) -> None:
    """The gradients of ops of which the fixtures have no small sample, and second gradients where there are any."""
    x = c.input("x", tf.float32, [None, 4, 4, 2])
    add_gradients(c, x, forward_ops(x))
    c.run(x=c.floats(2, 4, 4, 2))


def linear_algebra_ops(x: Any) -> dict[str, Any]:
    """`x` is [batch, 3, 3], with a heavy diagonal. Vectors whose sign is free are squared."""
    linalg, sides = tf.linalg, tf.sin(x[..., :2])
    definite, bands = (
        linalg.matmul(x, x, transpose_b=True),
        tf.stack([x[:, 0] / 4, linalg.diag_part(x), x[:, 2] / 4], 1),
    )
    return {
        "cholesky": [linalg.cholesky(definite)],
        "determinants": [linalg.det(x / 3), linalg.slogdet(x)[1], linalg.logdet(definite)],
        "inverses": [linalg.inv(x), linalg.inv(x, adjoint=True)],
        "solves": [
            *(linalg.solve(x, sides, adjoint) for adjoint in (False, True)),
            *(linalg.triangular_solve(x[:1], sides, lower, adjoint=not lower) for lower in (False, True)),
            linalg.banded_triangular_solve(bands[:, 1:], sides),
            linalg.tridiagonal_solve(bands, sides),
            linalg.tridiagonal_matmul(bands, sides),
        ],
        "fits": [linalg.lstsq(x[..., :2], sides, 0.5), linalg.lstsq(x[:, :2], sides[:, :2], 0.5)],
        "qr": [*linalg.qr(x[..., :2]), *linalg.qr(x[:, :2])],
        "eigen": [linalg.eigvalsh(x), tf.square(linalg.eigh(x)[1])],
        "svd": [linalg.svd(x, compute_uv=False), *map(tf.square, linalg.svd(x[..., :2])[1:])],
    }


@case
def linear_algebra(c: Case) -> None:
    """The first and second gradients of each solver and factorisation."""
    x = c.input("x", tf.float32, [None, 3, 3])
    add_gradients(c, x, linear_algebra_ops(x))
    c.run(x=c.floats(2, 3, 3) / 2 + np.diag([2, 4, 6]))


@case
def kept_ranks(c: Case) -> None:
    """The sides of a branch keep values of different ranks for their gradients: alone, and inside a loop."""
    x, choice = c.input("x", tf.float32, [None, 3]), c.input("choice", tf.int32, [])
    w = c.input("w", tf.float32, [3])

    def looped(y: Any) -> Any:
        return tf.while_loop(lambda n, _: n < 2, lambda n, z: (n + 1, tf.tanh(z * w)), [0, y])[1]

    def sides(y: Any) -> list[Any]:
        return [
            lambda: y * tf.exp(tf.reduce_mean(y)) * tf.sin(w),
            lambda: tf.reduce_sum(tf.tanh(y[None] * tf.cos(y)[:, None]), 0),
            lambda: looped(y),
        ]

    def step(n: Any, y: Any) -> Any:
        chosen = tf.switch_case((n + choice) % 3, sides(y))
        return n + 1, tf.ensure_shape(tf.cond(n > choice, *sides(tf.tanh(chosen))[:2]), x.shape)

    c.output(alone=tf.gradients(tf.switch_case(choice, sides(x)), [x, w]))
    c.output(in_loop=tf.gradients(tf.while_loop(lambda n, _: n < 4, step, [0, x])[1], [x, w]))
    c.tolerance(1e-4, 1e-5)
    for number in range(3):
        c.run(x=c.floats(number + 1, 3), w=c.floats(3), choice=number)


def array_gradients(c: Case) -> None:
    x = c.input("x", tf.float32, [None, 2])
    count = tf.shape(x)[0]
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, count - 1])
    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    _, growing = tf.while_loop(lambda n, _: n < count, lambda n, a: (n + 1, a.write(n, x[n] * x[0])), [0, growing])
    scattered = tf.TensorArray(tf.float32, count).scatter(tf.range(count)[::-1], tf.sin(x))
    joined = tf.TensorArray(tf.float32, 2, infer_shape=False).write(0, x[:1]).write(1, x * x).concat()
    c.output(first=gradients([pieces.read(1), growing.stack(), scattered.gather([0]), joined], [x]))
    branch = tf.cond(count > 2, lambda: tf.exp(x) * x, lambda: tf.sin(x))
    c.output(second=gradients(gradients([branch], [x]), [x]))
    c.tolerance(1e-4, 1e-5)
    c.run(x=c.floats(3, 2))
    c.run(x=c.floats(2, 2))


@dataflow_case
def arrays(c: Case) -> None:
    """The gradient of each TensorArray op, with elements that are never read, and the second gradient of a branch."""
    array_gradients(c)


@case
def lists(c: Case) -> None:
    """The same with TensorLists and If."""
    array_gradients(c)
