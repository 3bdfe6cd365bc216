"""Elementwise ops, shapes, indexing, reductions and strings."""

import numpy as np
from onnx import TensorProto, numpy_helper

from .recorder import Case, case

END = 2**63 - 1


@case
def elementwise(c: Case) -> None:
    """Activations, arithmetic on floats and integers, comparisons and casts, with broadcasting of free sizes."""
    x, y = c.input("x", np.float32, ["rows", 5]), c.input("y", np.float32, ["other", 1])
    n, d = c.input("n", np.int32, [5]), c.input("d", np.int32, [5])
    plain = "Softplus Softsign Mish HardSwish HardSigmoid Selu Gelu Sign Round Erf Softmax LogSoftmax Hardmax".split()
    bits = c.Cast(c.Abs(n), to=TensorProto.UINT8)
    c.output(
        plain=c.Concat(*[getattr(c, op)(x) for op in plain], axis=0),
        tuned=c.Concat(
            *[getattr(c, op)(x, alpha=0.3) for op in ("Elu", "Celu", "LeakyRelu", "ThresholdedRelu")],
            c.Gelu(x, approximate="tanh"),
            c.Shrink(x, bias=0.2, lambd=0.6),
            c.Clip(x, None, 0.25),
            c.PRelu(x, c.floats(5)),
            c.Softmax(x, axis=0),
            axis=0,
        ),
        mixed=[c.Max(x, y, 0.1), c.Mean(x, y, x), c.Mod(x, y, fmod=1), c.Where(c.LessOrEqual(x, y), x, y)],
        integers=c.Concat(c.Div(n, d), c.Mod(n, d), c.Mod(n, d, fmod=1), c.Pow(n, 3), c.BitwiseXor(n, d), axis=0),
        shifted=c.BitShift(bits, np.uint8([0, 1, 2, 3, 7]), direction="LEFT"),
        cast=c.CastLike(c.Mul(x, 9.0), n),
    )
    c.run(x=c.floats(3, 5), y=c.floats(3, 1), n=[7, -7, 7, -7, 0], d=[2, 2, -2, -2, 5])
    c.run(y=c.floats(1, 1))
    c.run(y=c.floats(2, 1))


@case
def shapes(c: Case) -> None:
    """Reshapes, slices, pads and fills with free sizes, and with axes and bounds that are fed."""
    x, axis = c.input("x", np.float32, ["a", 4, "b"]), c.input("axis", np.int64, [1])
    size = c.Shape(x, start=-1)
    c.output(
        reshaped=[c.Reshape(x, [0, -1, 2]), c.Reshape(x, c.Concat(size, [-1], axis=0)), c.Flatten(x, axis=-1)],
        fed=[c.Unsqueeze(x, axis), c.Slice(x, [-1], [-END], axis, [-2]), c.ReduceSum(x, axis, keepdims=0)],
        sliced=[c.Slice(x, [1, -3], [END, -1], [2, 1]), *c.Split(x, axis=2, num_outputs=2, outputs=2)],
        padded=[c.Pad(x, [0, 2, 1, 0, -1, 2], mode=mode) for mode in ("constant", "reflect", "edge")],
        wrapped=c.Pad(x, [1, 2], None, [1], mode="wrap"),
        centred=c.CenterCropPad(x, [7, 2], axes=[1, 2]),
        filled=[c.ConstantOfShape(size, value=numpy_helper.from_array(np.int8([3]))), c.Range(c.Squeeze(size), 2, -2)],
        spread=[c.Expand(c.Slice(x, [0], [1], [1]), [2, 1, 3, 1]), c.Tile(x, [1, 2, 1]), c.Trilu(x, -1, upper=0)],
        squeezed=c.Squeeze(c.Unsqueeze(x, [-1, 0]), [0]),
    )
    c.run(x=c.floats(2, 4, 5), axis=[-1])
    c.run(x=c.floats(1, 4, 4), axis=[1])
    c.run(axis=[7])


@case
def indexing(c: Case) -> None:
    """Gathers and scatters with negative indices, ranking, distinct elements and reductions."""
    x, at = c.input("x", np.float32, ["rows", 6]), c.input("at", np.int64, ["rows", 2])
    updates, rounded = c.GatherElements(x, at, axis=1), c.Round(x)
    reductions = "L1 L2 LogSumExp Max Mean Min Prod SumSquare".split()
    c.output(
        gathered=[updates, c.Gather(x, at, axis=-1), c.GatherND(x, c.Unsqueeze(at, [2]), batch_dims=1)],
        scattered=[
            c.ScatterElements(x, at, updates, axis=1, reduction="mul"),
            c.ScatterND(x, [[-1, 0], [0, -2], [0, 4]], [1.0, 2.0, 3.0], reduction="add"),
        ],
        ranked=[*c.TopK(x, [3], largest=0, outputs=2), c.ArgMax(rounded, axis=1, select_last_index=1)],
        found=[c.NonZero(rounded), c.Compress(x, [True, False, True], axis=1), c.OneHot(at, 6, [0.5, 2.0], axis=1)],
        distinct=c.Unique(c.Cast(rounded, to=TensorProto.INT64), outputs=4),
        reduced=c.Concat(*[getattr(c, f"Reduce{name}")(x, [1]) for name in reductions], axis=1),
        running=c.CumSum(x, 1, exclusive=1, reverse=1),
        loss=c.SoftmaxCrossEntropyLoss(x, c.Abs(c.Gather(at, 0, axis=1)), np.float32(range(1, 7)), ignore_index=2),
    )
    c.run(x=c.floats(3, 6) * 2, at=[[0, -1], [2, 2], [-3, 5]])
    c.run(at=[[0, 6], [2, 2], [-3, 5]])


@case
def opset_9(c: Case) -> None:
    """Ops that once had attributes where they now have inputs, or meant something else."""
    c.opsets[""] = 9
    x = c.input("x", np.float32, ["n", 2, 3, 4])
    c.output(
        softmax=c.Softmax(x),
        clipped=c.Clip(c.Dropout(x, ratio=0.5), min=-0.5),
        moved=c.Squeeze(c.Unsqueeze(c.Slice(x, starts=[1], ends=[9], axes=[3]), axes=[0, 2]), axes=[0]),
        padded=c.Pad(x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0),
        best=c.TopK(x, k=2, outputs=2),
        pieces=c.Split(x, axis=3, split=[1, 3], outputs=2),
        summed=c.ReduceSum(x, axes=[0, 2], keepdims=0),
        larger=[c.Upsample(x, [1.0, 1.0, 2.0, 1.5], mode=mode) for mode in ("nearest", "linear")],
    )
    c.run(x=c.floats(2, 2, 3, 4))


@case
def signals(c: Case) -> None:
    """Fourier transforms of real and complex signals, windows and mel bands."""
    x = c.input("x", np.float32, [2, "samples", 1])
    spectrum = c.DFT(x, 12, 1)
    frames = c.STFT(x, 3, c.HannWindow(8))
    c.output(
        spectra=[spectrum, c.DFT(x, None, 1, onesided=1), c.DFT(spectrum, inverse=1), frames],
        windows=[c.HammingWindow(6, periodic=0), c.BlackmanWindow(7), c.MelWeightMatrix(4, 32, 8000, 100.0, 3000.0)],
    )
    c.run(x=c.floats(2, 15, 1))
    c.run(x=c.floats(2, 8, 1))


@case
def strings(c: Case) -> None:
    """Splitting, joining, matching and converting strings, stop words, and counts of n-grams."""
    text, x = c.input("text", object, ["n"]), c.input("x", np.float32, [4])
    words, lengths = c.StringSplit(text, outputs=2)
    pool = {
        "pool_strings": ["a", "sky", "a", "blue", "a", "sky"],
        "ngram_counts": [0, 2],
        "ngram_indexes": [3, 2, 1, 0],
    }
    limits = {"min_gram_length": 1, "max_gram_length": 2, "max_skip_count": 1}
    printed = c.Cast(x, to=TensorProto.STRING)
    c.output(
        split=[words, lengths, *c.StringSplit(text, delimiter=" ", maxsplit=1, outputs=2)],
        joined=c.Equal(c.StringConcat(text, np.array(["!"], object)), np.array(["sky!"], object)),
        counts=c.TfIdfVectorizer(words, mode="TFIDF", weights=[0.5] * 4, **pool, **limits),
        converted=[printed, c.Cast(printed, to=TensorProto.FLOAT)],
        matched=c.RegexFullMatch(text, pattern=r"a\s.*y"),
        kept=c.StringNormalizer(c.Reshape(words, [-1]), stopwords=["A", "sky"], case_change_action="UPPER", locale="C"),
    )
    c.run(text=["a blue sky", "sky", "a  sky a sky"], x=[0.5, -1e20, np.inf, 1 / 3])


@case
def empty_slices(c: Case) -> None:
    """Positions that select slices without elements, which TensorFlow would refuse."""
    x, at = c.input("x", np.float32, [3, "n"]), c.input("at", np.int64, [1, 1])
    c.output(scattered=c.ScatterND(x, at, c.Neg(c.Slice(x, [0], [1]))))
    c.run(x=c.floats(3, 2), at=[[1]])
    c.run(x=c.floats(3, 0))
    c.run(at=[[3]])


@case
def empty_rows_and_early_starts(c: Case) -> None:
    """A recurrent layer's row of no steps, and backward slices that start before their axis."""
    x, lengths = c.input("x", "float32", ["steps", 2, 3]), c.input("lengths", "int32", [2])
    weights, state = [c.floats(1, 8, 3), c.floats(1, 8, 2)], [c.floats(1, 2, 2), c.floats(1, 2, 2)]
    c.output(lstm=c.LSTM(x, *weights, None, lengths, *state, hidden_size=2, outputs=3))
    c.output(backwards=[c.Slice(x, [start], [-9], [0], [-1]) for start in (-9, -3, -1)])
    c.run(x=c.floats(4, 2, 3), lengths=[3, 0])
    c.run(x=c.floats(2, 2, 3), lengths=[0, 0])
