"""Steps that move elements."""

from typing import Any

import numpy as np

from .steps import step
from .writer import Graph, Tensor, schema


def padded(shape: list[int], pairs: list[list[int]]) -> list[int]:
    return [size + sum(pair) for size, pair in zip(shape, pairs, strict=True)]


@step(micro="f32 i8 i16", litert="u8")
def pad(g: Graph, x: Tensor) -> Any:
    pairs = [[0, 0], *([g.number(0, 2), g.number(0, 2)] for _ in range(2)), [0, g.pick(0, 0, 3)]]
    y = g.like(x, padded(x.shape, pairs))
    if g.number(0, 2):
        return g.op("PAD", [x, g.ints(pairs)], y)
    return g.op("PADV2", [x, g.ints(pairs), g.constant(g.values(x.dtype, [1]), x.scale, x.zero_point)], y)


@step(micro="f32 i8", litert="u8 i16")
def mirror_pad(g: Graph, x: Tensor) -> Any:
    pairs = [[g.number(0, min(size - 1, 2)), g.number(0, min(size - 1, 1))] for size in x.shape]
    return g.op("MIRROR_PAD", [x, g.ints(pairs)], g.like(x, padded(x.shape, pairs)), "MirrorPad", mode=g.number(0, 1))


@step(micro="f32 i8 i16", litert="u8")
def transpose(g: Graph, x: Tensor) -> Any:
    order = g.rng.permutation(4)
    return g.op("TRANSPOSE", [x, g.ints(order)], g.like(x, [x.shape[axis] for axis in order]))


@step(micro="f32 i8 i16", litert="u8")
def concatenation(g: Graph, x: Tensor) -> Any:
    axis = g.number(-2, 3)
    shape = list(x.shape)
    shape[axis] = g.number(1, 5)
    other = g.input(g.result(x, shape) if x.dtype == np.uint8 else g.like(x, shape))
    shape[axis] += x.shape[axis]
    return g.op("CONCATENATION", [x, other], g.like(x, shape), "Concatenation", axis=axis)


@step(micro="f32 i8 i16", litert="u8")
def strided_slice(g: Graph, x: Tensor) -> Any:
    strides = [g.pick(1, 1, 2, -1) for _ in x.shape]
    begin = [g.number(0, size // 2) if stride > 0 else -1 for size, stride in zip(x.shape, strides, strict=True)]
    shape = np.empty(x.shape)[
        tuple(slice(first, None, stride) for first, stride in zip(begin, strides, strict=True))
    ].shape
    inputs = [x, g.ints(begin), g.ints([0] * 4), g.ints(strides)]
    return g.op("STRIDED_SLICE", inputs, g.like(x, shape), "StridedSlice", endMask=15)


@step(micro="f32 i8 i16", litert="u8")
def slice_and_split(g: Graph, x: Tensor) -> Any:
    height, rest = x.shape[1], x.shape[2:]
    lower = g.like(x, [1, height - height // 2, *rest])
    g.op("SLICE", [x, g.ints([0, height // 2, 0, 0]), g.ints([1, -1, *rest])], lower)
    twice = g.op("CONCATENATION", [lower, lower], g.like(x, [*lower.shape[:3], 2 * rest[1]]), "Concatenation", axis=3)
    halves = g.op("SPLIT", [g.ints(3), twice], [g.like(lower), g.like(lower)], "Split", numSplits=2)
    parts = [g.like(x, [*lower.shape[:3], size]) for size in (1, 2 * rest[1] - 1)]
    g.op("SPLIT_V", [twice, g.ints([1, -1]), g.ints(3)], parts, "SplitV", numSplits=2)
    return [halves[1], parts[1]]


@step(micro="f32 i8")
def pack_and_squeeze(g: Graph, x: Tensor) -> Any:
    rows = g.op("UNPACK", [x], [g.like(x, x.shape[1:]) for _ in range(x.shape[0])], "Unpack", num=x.shape[0])
    packed = g.op("PACK", [rows[-1], rows[0]], g.like(x, [x.shape[1], 2, *x.shape[2:]]), "Pack", valuesCount=2, axis=1)
    wider = g.op("EXPAND_DIMS", [packed, g.ints(-1)], g.like(x, [*packed.shape, 1]))
    return g.op("SQUEEZE", [wider], g.like(packed), "Squeeze", squeezeDims=[4])


@step(micro="f32", litert="i8 u8")
def blocks(g: Graph, x: Tensor) -> Any:
    """TFLite Micro pads with 0, not with the zero point."""
    batch, height, width, depth = x.shape
    pairs, sizes = [[2 + height % 2, 0], [0, width % 2]], g.ints([2, 2])
    rows, columns = (height + 3) // 2, (width + 1) // 2
    split = g.op("SPACE_TO_BATCH_ND", [x, sizes, g.ints(pairs)], g.like(x, [4 * batch, rows, columns, depth]))
    even = g.like(x, [batch, 2 * rows - 2, 2 * columns, depth])
    g.op("BATCH_TO_SPACE_ND", [split, sizes, g.ints([[1, 1], [0, 0]])], even)
    deep = g.op("SPACE_TO_DEPTH", [even], g.like(x, [batch, rows - 1, columns, 4 * depth]), "SpaceToDepth", blockSize=2)
    return [deep, g.op("DEPTH_TO_SPACE", [deep], g.like(even), "DepthToSpace", blockSize=2)]


@step(micro="f32 i8")
def gather(g: Graph, x: Tensor) -> Any:
    axis = g.number(1, 3)
    positions = g.input(g.tensor(np.int32, [3]), (0, x.shape[axis] - 1))
    pairs = g.input(g.tensor(np.int32, [3, 2]), (0, min(x.shape[:2]) - 1))
    return [
        g.op("GATHER_ND", [x, pairs], g.like(x, [3, *x.shape[2:]])),
        g.op("GATHER", [x, positions], g.like(x, [*x.shape[:axis], 3, *x.shape[axis + 1 :]]), "Gather", axis=axis),
    ]


@step(micro="f32 i8")
def embedding_lookup(g: Graph, x: Tensor) -> Any:
    table = g.constant(g.values(np.int8, [7, 5]), 0.02)
    return g.op(
        "EMBEDDING_LOOKUP",
        [g.input(g.tensor(np.int32, [4]), (0, 6)), table],
        g.tensor(x.dtype, [4, 5], 0.02 * bool(x.scale)),
    )


@step(micro="f32 i8 i16")
def update_and_reverse(g: Graph, x: Tensor) -> Any:
    part, start = g.input(g.like(x, [1, 1, *x.shape[2:]])), g.input(g.tensor(np.int32, [4]), (-1, 6))
    updated = g.op("DYNAMIC_UPDATE_SLICE", [x, part, start], g.like(x))
    return g.op("REVERSE_V2", [updated, g.ints([g.number(0, 3)])], g.like(x))


@step(micro="f32")
def shapes(g: Graph, x: Tensor) -> Any:
    larger = [2, *x.shape]
    return [
        g.op("SHAPE", [x], g.tensor(np.int32, [4]), "Shape", outType=2),
        g.op("BROADCAST_ARGS", [g.ints([3, 1]), g.ints([2, 1, 4])], g.tensor(np.int32, [3])),
        g.op("BROADCAST_TO", [x, g.ints(larger)], g.like(x, larger)),
        g.op("FILL", [g.ints([2, 3]), g.input(g.like(x, []))], g.like(x, [2, 3])),
        g.op("ZEROS_LIKE", [x], g.like(x)),
    ]


@step(litert="f32 i8 u8")
def tile_and_rank(g: Graph, x: Tensor) -> Any:
    k = min(x.shape[3], 3)
    best = g.op("TOPK_V2", [x, g.ints(k)], [g.like(x, [*x.shape[:3], k]), g.tensor(np.int32, [*x.shape[:3], k])])
    tiled = g.op("TILE", [x, g.ints([1, 2, 1, 2])], g.like(x, [x.shape[0], 2 * x.shape[1], x.shape[2], 2 * x.shape[3]]))
    return [g.op("RANK", [x], g.tensor(np.int32, [])), *best, tiled]


@step(litert="f32")
def segments(g: Graph, x: Tensor) -> Any:
    rows = g.input(g.like(x, [6, 3]))
    ids = g.input(g.tensor(np.int32, [6]), (-1, 3))
    return [
        g.op("SEGMENT_SUM", [rows, g.ints([0, 0, 1, 2, 2, 3])], g.like(x, [4, 3])),
        *(
            g.op(f"UNSORTED_SEGMENT_{kind}", [rows, ids, g.ints(5)], g.like(x, [5, 3]))
            for kind in ("SUM", "PROD", "MAX", "MIN")
        ),
        *g.op("UNIQUE", [ids], [g.like(ids), g.like(ids)], "Unique"),
    ]


@step(litert="f32")
def scatters(g: Graph, x: Tensor) -> Any:
    rows, vector = g.input(g.like(x, [3, 4])), g.input(g.like(x, [3]))
    ids, flags = g.input(g.tensor(np.int32, [3]), (0, 4)), g.input(g.tensor(np.bool_, [3]))
    one, other = (g.constant(np.asarray(number, np.float32)) for number in (1.5, -2))
    return [
        g.op("SCATTER_ND", [g.reshape(ids, [3, 1]), rows, g.ints([5, 4])], g.like(x, [5, 4])),
        g.op("SPARSE_TO_DENSE", [g.ints([[0], [2], [5]]), g.ints([7]), vector, other], g.like(x, [7]), "SparseToDense"),
        g.op("ONE_HOT", [ids, g.ints(4), one, other], g.like(x, [4, 3]), "OneHot", axis=0),
        g.op("MATRIX_DIAG", [rows], g.like(x, [3, 4, 4])),
        g.op("MATRIX_SET_DIAG", [rows, vector], g.like(rows)),
        g.op("REVERSE_SEQUENCE", [rows, ids], g.like(rows), "ReverseSequence", seqDim=1),
        g.op("SELECT", [flags, rows, g.input(g.like(rows))], g.like(rows)),
        g.op("WHERE", [rows], g.tensor(np.int64, [12, 2])),
        g.op("RANGE", [g.ints(9), g.reshape(g.input(g.tensor(np.int32, [1]), (0, 4)), []), g.ints(-2)], g.like(ids)),
    ]


@step(litert="f32")
def sparse_weights(g: Graph, x: Tensor) -> Any:
    """A 4 by 6 matrix in blocks of 2 by 3, of which the second, third and fourth are stored."""
    sparse = g.fill(g.like(x, [4, 6]), g.values(np.float32, [3, 2, 3]).tobytes())
    segment_list, index_list = schema.Uint8VectorT([0, 1, 3]), schema.Int32VectorT([1, 0, 1])
    dense = [schema.DimensionMetadataT(denseSize=size) for size in (2, 2, 3)]
    levels = [dense[0], schema.DimensionMetadataT(1, 0, 3, segment_list, 1, index_list), *dense[1:]]
    g.stored.tensors[sparse.index].sparsity = schema.SparsityParametersT([0, 1, 2, 3], [0, 1], levels)
    return g.op("ADD", [g.op("DENSIFY", [sparse], g.like(sparse)), g.input(g.like(sparse))], g.like(sparse), "Add")
