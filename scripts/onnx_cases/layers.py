"""Convolutions, pools, resizing, normalisation, products, attention and recurrent layers."""

import numpy as np
from onnx import TensorProto

from .recorder import Case, case


@case
def windows(c: Case) -> None:
    """Convolutions and pools of images of free size, with groups, dilations and each kind of padding."""
    x = c.input("x", np.float32, [1, 4, "height", "width"])
    ceil = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 1, 1], "ceil_mode": 1}
    c.output(
        plain=[
            c.Conv(x, c.floats(6, 2, 2, 3), c.floats(6), group=2, dilations=[2, 1], pads=[0, 1, 2, 0]),
            c.Conv(x, c.floats(4, 1, 2, 2), group=4, strides=[2, 1], auto_pad="SAME_LOWER"),
        ],
        transposed=[
            c.ConvTranspose(x, c.floats(4, 1, 3, 2), group=2, strides=[2, 1], pads=[1, 0, 0, 1], output_padding=[1, 0]),
            c.ConvTranspose(x, c.floats(4, 2, 3, 1), c.floats(2), strides=[2, 1], auto_pad="SAME_UPPER"),
        ],
        maxima=[c.MaxPool(x, **ceil), *c.MaxPool(x, kernel_shape=[2, 2], dilations=[2, 1], outputs=2)],
        means=[c.AveragePool(x, count_include_pad=pad, **ceil) for pad in (0, 1)],
        norms=c.LpPool(x, kernel_shape=[2, 2], p=3, auto_pad="SAME_UPPER"),
        whole=c.Concat(c.GlobalMaxPool(x), c.GlobalAveragePool(x), axis=1),
    )
    c.run(x=c.floats(1, 4, 6, 7))
    c.run(x=c.floats(1, 4, 5, 3))


@case
def network(c: Case) -> None:
    """A channels-first network with a residual, a gate, a channel shuffle and a pixel shuffle, and external data."""
    c.has_external_data = True
    x = c.input("x", np.float32, ["batch", 3, 6, 6])
    first = c.Conv(x, c.floats(8, 3, 3, 3) / 5, pads=[1] * 4)
    first = c.Relu(c.BatchNormalization(first, c.floats(8), c.floats(8), c.floats(8), c.floats(8) ** 2 + 1))
    gate = c.Sigmoid(c.Conv(c.GlobalAveragePool(first), c.floats(8, 8, 1, 1)))
    left, right = c.Split(c.Add(c.Mul(first, gate), first), axis=1, num_outputs=2, outputs=2)
    joined = c.Concat(left, c.Conv(right, c.floats(4, 1, 3, 3), group=4, pads=[1] * 4), axis=1)
    shuffled = c.Reshape(c.Transpose(c.Reshape(joined, [0, 2, 4, 6, 6]), perm=[0, 2, 1, 3, 4]), [0, 8, 6, 6])
    last = c.Conv(c.InstanceNormalization(shuffled, c.floats(8), c.floats(8)), c.floats(8, 8, 1, 1))
    c.output(y=c.DepthToSpace(last, blocksize=2, mode="CRD"))
    c.run(x=c.floats(2, 3, 6, 6))


@case
def sampling(c: Case) -> None:
    """Resizing in each mode, sampling along grids and in boxes, and non-maximum suppression."""
    x, boxes = c.input("x", np.float32, [1, 2, "height", "width"]), c.input("boxes", np.float32, ["n", 4])
    grid = c.AffineGrid(c.floats(1, 2, 3), [1, 2, 3, 4])
    owners = c.Cast(c.Mul(c.Gather(boxes, 0, axis=1), 0.0), to=TensorProto.INT64)
    scores = c.Reshape(c.Transpose(c.Slice(boxes, [2], [4], [1])), [1, 2, -1])

    def resized(mode: str, corners: str, **more: int | str) -> str:
        return c.Resize(x, None, None, [1, 2, 4, 9], mode=mode, coordinate_transformation_mode=corners, **more)

    c.output(
        scaled=[c.Resize(x, None, [1.0, 1.0, 2.0, 0.7]), c.Resize(x, None, [1.0, 1.0, 0.5, 3.0], mode="linear")],
        sized=[
            resized("nearest", "asymmetric", nearest_mode="floor"),
            resized("linear", "align_corners"),
            resized("cubic", "pytorch_half_pixel", exclude_outside=1),
            resized("linear", "half_pixel", antialias=1, exclude_outside=1),
        ],
        sampled=[c.GridSample(x, grid), c.GridSample(x, grid, mode="nearest", padding_mode="reflection")],
        pooled=c.RoiAlign(x, boxes, owners, output_height=2, output_width=2, spatial_scale=0.8),
        kept=c.NonMaxSuppression(c.Unsqueeze(boxes, [0]), scores, [2], [0.3], [3.5]),
    )
    c.run(x=c.floats(1, 2, 7, 5), boxes=[[0, 0, 4, 5], [0.5, 0, 4.5, 5.5], [2, 3, 9, 3.2]])
    c.run(x=c.floats(1, 2, 2, 11), boxes=[[1, 1, 2, 2]])


@case
def transformer(c: Case) -> None:
    """Attention with grouped queries and a cache, rotary embeddings, normalisations and products."""
    c.opsets[""] = 23
    x, positions = c.input("x", np.float32, ["batch", "new", 8]), c.input("positions", np.int64, ["batch", "new"])
    past = [c.input(name, np.float32, ["batch", 1, "past", 4]) for name in ("keys", "values")]
    normal = c.RMSNormalization(c.LayerNormalization(x, c.floats(8), c.floats(8)), c.floats(8))
    queries = c.RotaryEmbedding(normal, c.floats(9, 2), c.floats(9, 2), positions, num_heads=2)
    key, value = c.MatMul(normal, c.floats(8, 4)), c.Einsum(x, c.floats(8, 3), c.floats(3, 4), equation="...i,ij,jk")
    y, *present = c.Attention(queries, key, value, None, *past, q_num_heads=2, kv_num_heads=1, is_causal=1, outputs=3)
    c.output(
        y=c.Gemm(c.Flatten(y, axis=2), c.floats(3, 8), c.floats(3), transB=1, alpha=0.5, beta=2.0),
        dots=c.MatMul(c.LpNormalization(x), c.floats(8)),
        present=present,
    )
    empty = np.zeros((2, 1, 0, 4))
    c.run(x=c.floats(2, 3, 8), positions=[[0, 1, 2]] * 2, keys=empty, values=empty)
    c.run(x=c.floats(2, 1, 8), positions=[[3], [8]], keys=c.floats(2, 1, 3, 4), values=c.floats(2, 1, 3, 4))


@case
def recurrent(c: Case) -> None:
    """RNN, GRU and LSTM in both directions, with lengths, peepholes, clipping and other activations."""
    x, lengths = c.input("x", np.float32, ["time", 2, 3]), c.input("lengths", np.int32, [2])

    def weights(directions: int, gates: int) -> list[np.ndarray]:
        return [c.floats(directions, gates * 4, 3), c.floats(directions, gates * 4, 4), c.floats(directions, gates * 8)]

    state = [c.floats(2, 2, 4), c.floats(2, 2, 4), c.floats(2, 12)]
    hard = {"activations": ["HardSigmoid", "Softsign"], "activation_alpha": [0.3], "activation_beta": [0.4]}
    c.output(
        lstm=c.LSTM(x, *weights(2, 4), lengths, *state, hidden_size=4, direction="bidirectional", outputs=3),
        gru=c.GRU(x, *weights(1, 3), hidden_size=4, direction="reverse", linear_before_reset=1, outputs=2),
        hard=c.GRU(x, *weights(1, 3), lengths, hidden_size=4, clip=1.5, outputs=2, **hard),
        rnn=c.RNN(x, *weights(1, 1), hidden_size=4, activations=["Relu"], outputs=2),
    )
    c.run(x=c.floats(5, 2, 3), lengths=[5, 2])
    c.run(lengths=[6, 1])
