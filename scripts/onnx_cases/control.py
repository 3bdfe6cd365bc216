"""Branches, loops, sequences, optionals and local functions."""

from collections.abc import Callable

import numpy as np
from onnx import AttributeProto, TensorProto, helper

from .recorder import Case, Graph, case


@case
def branches(c: Case) -> None:
    """Branches that differ in rank, as PyTorch's squeeze exports, one that fails, and one that gives an optional."""
    x, flag = c.input("x", np.float32, [2, "n"]), c.input("flag", bool, [])

    def choose(condition: str, if_true: Callable[[Graph], list[str]], if_false: Callable[[Graph], list[str]]) -> str:
        return c.If(condition, then_branch=c.subgraph(if_true), else_branch=c.subgraph(if_false))

    nothing = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
    optional = choose(flag, lambda g: [g.Optional(g.Neg(x))], lambda g: [g.Optional(type=nothing)])
    has_value = c.OptionalHasElement(optional)
    is_single = c.Equal(c.Gather(c.Shape(x), 1), 1)
    squeezed = choose(is_single, lambda g: [g.Squeeze(x, [1])], lambda g: [x])
    c.output(
        taken=choose(has_value, lambda g: [g.OptionalGetElement(optional)], lambda g: [g.Reshape(x, [3, -1])]),
        rank=c.Size(c.Shape(squeezed)),
        flat=c.Reshape(c.Softmax(squeezed), [-1]),
    )
    c.run(x=c.floats(2, 3), flag=False)
    c.run(x=c.floats(2, 1), flag=True)
    c.run(flag=False)


@case
def loops(c: Case) -> None:
    """A Loop that ends early and fills a sequence, a counted one, a backward Scan, and ops on sequences."""
    x, limit = c.input("x", np.float32, ["n", 3]), c.input("limit", np.int64, [])

    def grow(g: Graph, trip: str, _: str, total: str, pieces: str) -> list[str]:
        total = g.Add(total, g.Abs(x))
        piece = g.Slice(total, [0], g.Unsqueeze(g.Add(trip, 1), [0]))
        return [g.Less(g.ReduceMax(total, keepdims=0), 4.0), total, g.SequenceInsert(pieces, piece), g.Neg(total)]

    def count(g: Graph, trip: str, going: str) -> list[str]:
        return [going, g.Mul(trip, trip)]

    def step(g: Graph, state: str, column: str) -> list[str]:
        state = g.Add(g.Mul(state, 0.5), column)
        return [state, state]

    body = c.subgraph(grow, np.int64, bool, None, None)
    total, pieces, history = c.Loop(limit, True, x, c.SequenceConstruct(x), body=body, outputs=3)
    rows = c.SplitToSequence(x, keepdims=0)
    edited = c.SequenceErase(c.SequenceInsert(rows, [7.0, 8.0, 9.0], 1), 0)
    backwards = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [1], "num_scan_inputs": 1}
    c.output(
        grown=[total, history, c.ConcatFromSequence(pieces, axis=0), c.SequenceAt(pieces, -1)],
        squares=c.Loop(limit, None, body=c.subgraph(count, np.int64, bool)),
        scanned=c.Scan(c.Gather(x, 0, axis=1), x, body=c.subgraph(step, None, None), outputs=2, **backwards),
        edited=[c.ConcatFromSequence(edited, axis=1, new_axis=1), c.ConcatFromSequence(edited, axis=0)],
        known=c.SequenceAt(c.SplitToSequence(x, [1, 2], axis=1), 1),
    )
    c.run(x=c.floats(4, 3) / 2, limit=9)
    c.run(x=c.floats(2, 3) / 9, limit=2)


@case
def functions(c: Case) -> None:
    """Local functions that call each other, and pass on an attribute that has a default."""
    c.opsets["local"] = 1
    opsets = [helper.make_opsetid(domain, version) for domain, version in c.opsets.items()]
    leak = helper.make_node("LeakyRelu", ["a"], ["b"])
    leak.attribute.append(helper.make_attribute_ref("alpha", AttributeProto.FLOAT))
    inner = helper.make_node("Leak", ["p"], ["q"], domain="local")
    inner.attribute.add(name="alpha", ref_attr_name="slope", type=AttributeProto.FLOAT)
    add, default = helper.make_node("Add", ["p", "q"], ["r"]), [helper.make_attribute("slope", 0.25)]
    c.functions = [
        helper.make_function("local", "Leak", ["a"], ["b"], [leak], opsets, ["alpha"]),
        helper.make_function("local", "Block", ["p"], ["r"], [inner, add], opsets, attribute_protos=default),
    ]
    x = c.input("x", np.float32, ["n"])
    c.output(y=[c.Block(x, domain="local"), c.Block(c.Unsqueeze(x, [0]), domain="local", slope=3.0)])
    c.run(x=[-1, 2, -3])
