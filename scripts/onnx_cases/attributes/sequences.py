"""Attention, recurrent layers and signals."""

from typing import Any

import numpy as np

from .draw import Draw, use


@use
def attention(d: Draw) -> Any:
    batch, shared, queries, keys = d.several(4, 1, 3)
    heads, past, is_flat = shared * d.between(1, 2), d.pick(0, 0, 2), d.flag()
    attributes = d.some(is_causal=1, scale=0.7, softcap=1.5, qk_matmul_output_mode=d.between(1, 3))
    attributes |= {"q_num_heads": heads, "kv_num_heads": shared} if is_flat else {}

    def operand(count: int, steps: int, size: int) -> str:
        return d.x(batch, steps, count * size) if is_flat else d.x(batch, count, steps, size)

    def mask() -> str:
        shape = [d.pick(1, batch), d.pick(1, heads), queries, past + keys][d.between(0, 2) :]
        allowed = d.uniform(0, 1, *shape) > 0.4
        return d.fed(allowed if d.flag() else np.where(allowed, d.floats(*shape), np.float32(-np.inf)))

    operands = [operand(heads, queries, 4), operand(shared, keys, 4), operand(shared, keys, 3), d.maybe(mask)]
    if past:
        operands += [d.x(batch, shared, past, 4), d.x(batch, shared, past, 3)]
        return d.g.Attention(*operands, **attributes, outputs=d.between(3, 4))
    if d.flag():
        operands += [None, None, d.fed(d.ints(0, keys, batch))]
    return d.g.Attention(*operands, **attributes, **d.some(left_window_size=d.between(0, 1)))


@use
def rotary_embedding(d: Draw) -> Any:
    batch, heads, steps = d.several(3, 1, 3)
    turned = d.pick(0, 2, 4)
    x = d.x(batch, heads, steps, 6) if d.flag() else d.x(batch, steps, heads * 6)
    positions = d.maybe(lambda: d.fed(d.ints(0, 4, batch, steps)))
    tables = [d.floats(*([5] if positions else [batch, steps]), (turned or 6) // 2) for _ in range(2)]
    attributes = {"num_heads": heads, "rotary_embedding_dim": turned, "interleaved": d.flag()}
    return d.g.RotaryEmbedding(x, *tables, positions, **attributes)


@use
def tensor_scatter(d: Draw) -> Any:
    steps, mode = d.between(1, 3), d.pick("linear", "circular")
    starts = d.maybe(lambda: d.fed(d.ints(0, 9 if mode == "circular" else 5 - steps, 2)))
    return d.g.TensorScatter(d.x(2, 2, 5, 3), d.x(2, 2, steps, 3), starts, mode=mode)


@use
def recurrent(d: Draw) -> Any:
    op, gates, functions = d.pick(("RNN", 1, 1), ("GRU", 3, 2), ("LSTM", 4, 3))
    direction = d.pick("forward", "reverse", "bidirectional")
    ways, states = 2 if direction == "bidirectional" else 1, 2 if op == "LSTM" else 1
    activations = [d.pick("Tanh", "Sigmoid", "Relu", "Softsign", "HardSigmoid") for _ in range(ways * functions)]
    attributes = d.some(clip=0.8, activations=activations)
    attributes |= {"RNN": {}, "GRU": d.some(linear_before_reset=1), "LSTM": d.some(input_forget=1)}[op]
    operands = [d.x(4, 2, 3), d.floats(ways, 2 * gates, 3), d.floats(ways, 2 * gates, 2) / 2]
    operands += [d.maybe(lambda: d.floats(ways, 4 * gates)), d.maybe(lambda: d.fed(d.ints(0, 4, 2, dtype=np.int32)))]
    operands += [d.maybe(lambda: d.x(ways, 2, 2)) for _ in range(states)]
    operands += [d.maybe(lambda: d.floats(ways, 6))] if op == "LSTM" else []
    return getattr(d.g, op)(*operands, hidden_size=2, direction=direction, **attributes, outputs=1 + states)


@use
def reverse_sequence(d: Draw) -> Any:
    time = d.flag()
    return d.g.ReverseSequence(d.x(3, 3, 2), d.fed(d.ints(0, 3, 3)), time_axis=time, batch_axis=1 - time)


@use
def dft(d: Draw) -> Any:
    x, length = d.x(2, *d.several(2, 2, 9), d.between(1, 2)), d.maybe(lambda: d.between(1, 12))
    attributes = d.some(inverse=1, onesided=1)
    # With both, and a length that cuts or pads the spectrum, ONNX Runtime departs from the standard's reference code.
    return d.g.DFT(x, None if len(attributes) == 2 else length, d.pick(None, 1, 2, -3), **attributes)


@use
def stft(d: Draw) -> Any:
    length = d.between(2, 9)
    operands = [d.x(2, 20, d.between(1, 2)), d.between(1, 5), d.maybe(lambda: d.floats(length)), length]
    return d.g.STFT(*operands, onesided=d.flag())


@use
def signal_window(d: Draw) -> Any:
    return getattr(d.g, d.pick("Hann", "Hamming", "Blackman") + "Window")(d.between(2, 9), periodic=d.flag())


@use
def mel_weights(d: Draw) -> Any:
    return d.g.MelWeightMatrix(d.between(2, 12), d.pick(16, 30, 64), 8000, d.pick(0.0, 125.0), d.pick(2500.0, 3800.0))
