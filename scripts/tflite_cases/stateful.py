"""Steps with state or subgraphs, and detection. They make inputs of their own."""

from typing import Any

import numpy as np

from .layers import bias, weights
from .steps import step
from .writer import Graph, Tensor

TANH = 4


def lstm_inputs(g: Graph, x: Tensor, batch: int, cells: int) -> tuple[list[Tensor | None], Tensor]:
    """Inputs 1 to 23 of a plain cell, and its last output."""
    is_float = x.dtype == np.float32
    h = g.variable(g.tensor(x.dtype, [batch, cells], *g.quantization(x.dtype, 1)))
    c = g.variable(
        g.tensor(np.float32 if is_float else np.int16, [batch, cells], 0 if is_float else 2.0 ** -g.number(10, 14))
    )
    forward = [weights(g, x, [cells, x.shape[-1]], None) for _ in range(4)]
    recurrent = [weights(g, x, [cells, cells], None)[0] for _ in range(4)]
    biases = [bias(g, x, cells, scale) for _, scale in forward]
    return [*(kernel for kernel, _ in forward), *recurrent, *[None] * 3, *biases, None, None, h, c, *[None] * 4], h


def sequence_input(g: Graph, x: Tensor) -> tuple[Tensor, bool, int]:
    is_time_major, shape = g.pick(False, True), [g.number(1, 3), g.number(1, 4), g.number(1, 9)]
    return g.input(g.tensor(x.dtype, shape, *g.quantization(x.dtype, 2))), is_time_major, shape[is_time_major]


@step(micro="f32 i8 i16")
def sequence_lstm(g: Graph, x: Tensor) -> Any:
    (x, is_time_major, batch), cells = sequence_input(g, x), g.number(1, 9)
    inputs, h = lstm_inputs(g, x, batch, cells)
    options = {"fusedActivationFunction": TANH, "cellClip": g.pick(0.0, 0.8, 10.0), "timeMajor": is_time_major}
    y = g.like(h, [*x.shape[:2], cells])
    return g.op("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *inputs], y, "UnidirectionalSequenceLSTM", **options)


@step(litert="f32")
def lstm_variants(g: Graph, x: Tensor) -> Any:
    """Peepholes, a projection and layer normalisation; then coupled gates, in both directions."""

    def reals(*shape: int) -> Tensor:
        return g.constant(g.values(np.float32, shape, (-1, 1)))

    row = g.input(g.like(x, [2, 3]))
    inputs, _ = lstm_inputs(g, row, 2, 5)
    inputs[4:11] = [*(reals(5, 4) for _ in range(4)), *(reals(5) for _ in range(3))]
    inputs[15:18] = [reals(4, 5), reals(4), g.variable(g.like(x, [2, 4]))]
    inputs[19:] = [reals(5) for _ in range(4)]
    projected = g.op("LSTM", [row, *inputs], g.like(x, [2, 4]), "LSTM", fusedActivationFunction=TANH, projClip=0.7)

    # LiteRT misplaces the state of a batch-major layer with merged outputs.
    sequence = g.input(g.like(x, [3, 2, 4]))
    forward, backward = (lstm_inputs(g, sequence, 2, 3)[0] for _ in range(2))
    for cell in (forward, backward):
        cell[0] = cell[4] = cell[11] = None
    both = [sequence, *forward[:17], *backward[:17], *forward[17:19], *backward[17:19], *[None] * 9]
    options = {"fusedActivationFunction": TANH, "mergeOutputs": True, "timeMajor": True}
    merged = g.like(x, [*sequence.shape[:2], 6])
    return [projected, g.op("BIDIRECTIONAL_SEQUENCE_LSTM", both, merged, "BidirectionalSequenceLSTM", **options)]


@step(litert="f32")
def rnn(g: Graph, x: Tensor) -> Any:
    def cell(rows: Tensor, batch: int) -> list[Tensor]:
        kernels = [weights(g, x, [4, depth], None)[0] for depth in (rows.shape[-1], 4)]
        return [rows, *kernels, bias(g, x, 4, 0), g.variable(g.like(x, [batch, 4]))]

    sequence, is_time_major, batch = sequence_input(g, x)
    y = g.like(x, [*sequence.shape[:2], 4])
    options = {"fusedActivationFunction": TANH, "timeMajor": is_time_major}
    g.op("UNIDIRECTIONAL_SEQUENCE_RNN", cell(sequence, batch), y, "SequenceRNN", **options)
    return [y, g.op("RNN", cell(g.input(g.like(x, [2, 3])), 2), g.like(x, [2, 4]), "RNN", fusedActivationFunction=1)]


@step(micro="f32 i8")
def svdf(g: Graph, x: Tensor) -> Any:
    batch, depth, units, rank, memory = (g.number(1, most) for most in (2, 12, 6, 2, 4))
    x = g.input(g.tensor(x.dtype, [batch, depth], *g.quantization(x.dtype, 2)))
    stored = g.pick(np.int8, np.int16) if x.scale else np.float32
    state = g.variable(g.tensor(stored, [batch, units * rank * memory], g.quantization(stored, 6)[0]))
    limits = (-2000, 2000) if stored == np.int16 else None
    over_time = g.constant(
        g.values(stored, [units * rank, memory], limits), 0 if not x.scale else 1 / (2000 if limits else 128)
    )
    inputs = [x, weights(g, x, [units * rank, depth], None)[0], over_time]
    inputs += [bias(g, x, units, state.scale * over_time.scale / (x.scale or 1)), state]
    return g.op("SVDF", inputs, g.result(x, [batch, units], 3), "SVDF", rank=rank, fusedActivationFunction=1)


@step(micro="f32 i8")
def variables(g: Graph, x: Tensor) -> Any:
    """Gives the last call's input, and at first what CALL_ONCE assigned."""
    name = f"variable_{len(g.model.graphs)}"

    def handle(graph: Graph) -> Any:
        return graph.op("VAR_HANDLE", [], graph.tensor(None, []), "VarHandle", container="", sharedName=name)

    first = Graph(g.model)
    first.op("ASSIGN_VARIABLE", [handle(first), first.constant(g.values(x.dtype, x.shape), x.scale, x.zero_point)], [])
    g.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=first.index)
    own = handle(g)
    before = g.op("READ_VARIABLE", [own], g.like(x))
    g.op("ASSIGN_VARIABLE", [own, x], [])
    return before


@step(litert="f32 i8")
def control_flow(g: Graph, x: Tensor) -> Any:
    """A loop that counts down, whose body chooses between two branches."""
    count = g.input(g.tensor(np.int32, []), (0, 4))
    test, body, doubles, halves = (Graph(g.model) for _ in range(4))
    for branch, op in ((doubles, "ADD"), (halves, "MUL")):
        y = branch.input(branch.like(x))
        branch.output(branch.op(op, [y, y], branch.like(x), op.title()))

    left, _ = (test.input(test.like(tensor)) for tensor in (count, x))
    test.output(test.op("GREATER", [left, test.ints(0)], test.tensor(np.bool_, [])))
    left, y = (body.input(body.like(tensor)) for tensor in (count, x))
    body.output(body.op("SUB", [left, body.ints(1)], body.like(count), "Sub"))
    is_second = body.op("NOT_EQUAL", [left, body.ints(2)], body.tensor(np.bool_, []))
    branches = {"thenSubgraphIndex": doubles.index, "elseSubgraphIndex": halves.index}
    body.output(body.op("IF", [is_second, y], body.like(x), "If", **branches))
    loop = {"condSubgraphIndex": test.index, "bodySubgraphIndex": body.index}
    return g.op("WHILE", [count, x], [g.like(count), g.like(x)], "While", **loop)[1]


@step(litert="f32")
def detection(g: Graph, x: Tensor) -> Any:
    """The kernel leaves unused places unset, so there are enough boxes to fill them."""
    anchors = g.constant(g.values(np.float32, [40, 4], (0.2, 1)))
    inputs = [g.input(g.like(x, [1, 40, 4])), g.input(g.tensor(np.uint8, [1, 40, 4], 1 / 256)), anchors]
    options: dict[str, Any] = {
        "num_classes": 3,
        "max_detections": 5,
        "nms_score_threshold": 0.5,
        "nms_iou_threshold": 0.4,
    }
    options |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0, "detections_per_class": 3}
    results = []
    for is_regular, per_box in ((False, 1), (False, 2), (True, 1)):
        outputs = [g.like(x, []) for _ in range(4)]
        mode: dict[str, Any] = {"use_regular_nms": is_regular, "max_classes_per_detection": per_box}
        results += g.op("TFLite_Detection_PostProcess", inputs, outputs, **options, **mode)
    return results


@step(litert="f32")
def suppression(g: Graph, x: Tensor) -> Any:
    boxes, scores = g.input(g.like(x, [12, 4]), (0, 1)), g.input(g.like(x, [12]), (0, 1))
    inputs = [boxes, scores, g.ints(9), *(g.constant(np.asarray(number, np.float32)) for number in (0.2, 0.3, 0.5))]
    hard = g.op("NON_MAX_SUPPRESSION_V4", inputs[:5], [g.tensor(np.int32, shape) for shape in ([9], [])])
    return hard + g.op("NON_MAX_SUPPRESSION_V5", inputs, [g.like(hard[0]), g.like(x, [9]), g.like(hard[1])])
