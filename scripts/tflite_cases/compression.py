"""Steps whose constants are compressed for TFLite Micro."""

import math
from typing import Any

import numpy as np

from .steps import step
from .writer import Graph, Tensor

LOOKUP, HUFFMAN, PRUNED = range(3)


def to_bytes(bits: str) -> bytes:
    """TFLite Micro reads a word or two past the last bit."""
    return np.packbits([int(bit) for bit in bits]).tobytes() + bytes(8)


def lookup(g: Graph, dtype: Any, count: int, channels: int) -> tuple[str, Any, int]:
    """Gives the bits, a table with a row for each channel, and the bits of an index."""
    width = g.number(1, 7)
    stride = g.number(1, min(2**width, 20))
    bits = "".join(f"{index:0{width}b}" for index in g.values(np.int32, [count], (0, stride - 1)))
    return bits, g.values(dtype, [channels, stride], (-127, 127)), width


def huffman(g: Graph, dtype: Any, count: int) -> tuple[str, Any, int]:
    """Gives the bits, the table of a random prefix code, and the header's parameter."""
    codes = ["0", "1"]
    for _ in range(g.number(0, 20)):
        parent = codes.pop(g.number(0, len(codes) - 1))
        codes += [parent + "0", parent + "1"]
    symbols = dict(zip(codes, g.values(dtype, [len(codes)]).view(f"u{np.dtype(dtype).itemsize}").tolist()))
    is_wide = dtype == np.int16 or g.pick(False, True)
    shift = 27 if is_wide else 11
    table: list[int] = []

    def add_level(prefix: str, width: int) -> None:
        start = len(table)
        table.extend([0] * 2**width)
        for index in range(2**width):
            seen, at = f"{prefix}{index:0{width}b}", start + index
            if code := next((code for code in codes if seen.startswith(code)), None):
                table[at] = (16 + len(code) - len(prefix)) << shift | symbols[code]
            else:
                next_width = g.number(1, 3)
                table[at] = (next_width - 1) << shift | len(table) - at
                add_level(seen, next_width)

    width = g.number(1, 4)
    add_level("", width)
    bits = "".join(g.pick(*codes) for _ in range(count))
    return bits, np.array(table, np.uint32 if is_wide else np.uint16), (width - 1) << 4 | is_wide


def decode(g: Graph, result: Tensor, method: int, channels: int = 1) -> Tensor:
    count, parameter, stride = math.prod(result.shape), 0, 0
    if method == LOOKUP:
        bits, table, parameter = lookup(g, result.dtype, count, channels)
        stride = table.shape[1]
    elif method == HUFFMAN:
        bits, table, parameter = huffman(g, result.dtype, count)
    else:
        bits = "".join(g.pick("0", "1") for _ in range(count))
        table = g.values(result.dtype, [bits.count("1")], (-127, 127))
    header = bytes([method, 1, 0, 0, 1, parameter, stride]).ljust(16, b"\0")
    inputs = [g.constant(np.frombuffer(data, np.uint8)) for data in (to_bytes(bits), header + table.tobytes())]
    g.op("TFLM_DECODE", inputs, result)
    return result


@step(micro="f32 i8 i16 i32")
def decoded(g: Graph, x: Tensor) -> Any:
    """Each method, with one scale, with one for each position along the first or the last axis, and with none."""
    is_quantized, results = x.dtype in (np.int8, np.int16), []
    for method in (LOOKUP, HUFFMAN, PRUNED) if is_quantized else (LOOKUP, PRUNED):
        shape = [g.number(2, 5), g.number(2, 19)]
        for channels, axis in [(1, 0), (shape[0], 0), (shape[1], 1), (0, 0)] if is_quantized else [(0, 0)]:
            result = g.tensor(x.dtype, shape, [0.5] * channels or 0, 0, axis)
            if channels and x.dtype == np.int8:
                g.stored.tensors[result.index].quantization.zeroPoint = g.values(np.int8, [channels]).tolist()
            results.append(decode(g, result, method, max(channels, 1)))
    return results


@step(micro="f32 i8")
def compressed_layer(g: Graph, x: Tensor) -> Any:
    """Two pointwise layers: the first's weights come from the op, and the second's are listed in the metadata."""
    for has_op in (True, False):
        shape, is_float = [g.number(2, 9), 1, 1, x.shape[3]], x.dtype == np.float32
        channels = 1 if is_float else g.pick(1, shape[0])
        kernel = g.tensor(x.dtype, shape, 0 if is_float else g.rng.uniform(0.004, 0.012, channels))
        if has_op:
            decode(g, kernel, g.pick(LOOKUP, PRUNED), channels)
        else:
            bits, table, width = lookup(g, x.dtype, math.prod(shape), channels)
            g.fill(kernel, to_bytes(bits))
            g.model.lookups.append((kernel.index, g.model.add_buffer(table.tobytes()), width))
        y = g.result(x, [*x.shape[:3], shape[0]], math.sqrt(shape[3]))
        x = g.op("CONV_2D", [x, kernel, None], y, "Conv2D", strideH=1, strideW=1)
    return x
