"""Differentiates random graphs in TensorFlow, and joins many of them into one case."""

import contextlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import new_session, reason_of, save_arrays, v1
from .control import CONTROL_STEPS
from .graph import CALLS, Graph, Value, sizes_of
from .steps import PLAIN_STEPS

# Relative and absolute. The gradients of large graphs are sums of up to 150,000 terms near 1.
TOLERANCES = {False: (2e-4, 1e-4), True: (2e-4, 2e-3)}
OPTIMISERS = [
    lambda: v1.train.GradientDescentOptimizer(0.1),
    lambda: v1.train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    lambda: v1.train.AdagradOptimizer(0.1),
    lambda: v1.train.AdamOptimizer(0.05, epsilon=0.01),
    lambda: v1.train.RMSPropOptimizer(0.05, momentum=0.5),
]


class UnusableError(Exception):
    """TensorFlow gives no reference for the graph."""


@dataclass
class Recording:
    graph_def: Any
    # These two have an entry for each call.
    feeds: list[dict[str, Any]]
    results: list[dict[str, Any]]
    # After the last call.
    variables: dict[str, Any]
    init: list[str]
    effects: list[str]


def first_value(g: Graph) -> Value:
    if not g.is_large:
        return g.leaf(sizes_of(*(g.size(1, 4) for _ in range(g.randint(1, 3))), g.size(2, 5)))
    choices = [[g.size(300, 1500)], [g.size(3, 40), g.size(5, 35)], [g.size(1, 3), g.size(9, 24), g.size(9, 24)]]
    return g.leaf(sizes_of(*g.choice(choices), g.width()) if g.chance(0.9) else sizes_of(3, g.size(9000, 40000)))


def weighted_sum(tensor: Any) -> Any:
    flat = tf.reshape(tensor, [-1])
    return tf.reduce_sum(flat * tf.sin(tf.cast(tf.range(tf.size(flat)) % 97, tf.float32) + 1))


def build(g: Graph, most_steps: int) -> tuple[list[Any], list[Any]]:
    """The outputs and the effects."""
    loss = weighted_sum(g.grow(first_value(g), g.randint(max(most_steps // 3, 1), most_steps)).tensor)
    inputs = [tensor for tensor in g.feeds if tensor.dtype == tf.float32]
    # TensorFlow has no second gradient of a dataflow loop, and takes seconds to build that of a functional one.
    if not g.is_large and g.chance(0.25) and not g.has_loops:
        loss += weighted_sum(tf.tanh(tf.convert_to_tensor(tf.gradients(loss, inputs[0])[0])))
    gradients = tf.gradients(loss, inputs + g.variables)
    outputs = [tf.convert_to_tensor(found) for found in gradients[: len(inputs)] if found is not None]
    pairs = [pair for pair in zip(gradients[len(inputs) :], g.variables, strict=True) if pair[0] is not None]
    if not pairs:
        return [loss, *outputs], []
    clipped = tf.clip_by_global_norm([found for found, _ in pairs], 5.0)[0]
    g.variables = [variable for _, variable in pairs]
    with tf.control_dependencies([loss, *outputs]):
        return [loss, *outputs], [g.choice(OPTIMISERS)().apply_gradients(zip(clipped, g.variables, strict=True))]


def evaluate(g: Graph, session: Any, outputs: dict[str, Any], effects: list[Any], noise: float) -> list[Any]:
    """The outputs of each call, and then the variables."""

    def disturbed(value: Any) -> Any:
        return value * (1 + noise * g.numbers.standard_normal(value.shape)) if value.dtype == np.float32 else value

    session.run([variable.initializer for variable in v1.global_variables()])
    feeds = [{tensor: disturbed(values[call]) for tensor, values in g.feeds.items()} for call in range(CALLS)]
    # Unless they are fetched, MaxPoolGradGrad may write its result over an input that it has yet to read.
    kept = [list(node.inputs) for node in session.graph.get_operations() if node.type == "MaxPoolGradGrad"]
    kept = [tensor for tensor in tf.nest.flatten(kept) if session.graph.is_fetchable(tensor)]
    results = [session.run([outputs, effects, kept], feed)[0] for feed in feeds]
    return [*results, session.run({variable.op.name: variable for variable in g.variables if effects})]


def record_graph(seed: int, is_large: bool, most_steps: int) -> Recording:
    """Every third seed has TensorFlow 2's control flow, and the others have Switch, Merge and Stacks."""
    (v1.disable_control_flow_v2 if seed % 3 else v1.enable_control_flow_v2)()
    g = Graph(seed, PLAIN_STEPS + CONTROL_STEPS, is_large)
    try:
        with tf.Graph().as_default() as graph, tf.name_scope(g.prefix):
            tensors, effects = build(g, most_steps)
            outputs = {tensor.op.name: tensor for tensor in (tf.identity(tensor, "out") for tensor in tensors)}
            init = [variable.initializer.name for variable in v1.global_variables()]
            with new_session() as session:
                results, disturbed = (evaluate(g, session, outputs, effects, noise) for noise in (0, 3e-7))
    except (tf.errors.OpError, LookupError, TypeError, ValueError, NotImplementedError) as error:
        raise UnusableError(f"TensorFlow fails: {reason_of(error)}") from error
    rtol, atol = TOLERANCES[is_large]
    for a, b in zip(tf.nest.flatten(results), tf.nest.flatten(disturbed), strict=True):
        if not np.allclose(a, b, rtol / 2, atol / 2):
            raise UnusableError("TensorFlow's results depend on the last bits of the inputs")
    whole = graph.as_graph_def()
    # `evaluate` cannot fetch its inputs there.
    if any(node.op == "MaxPoolGradGrad" for body in whole.library.function for node in body.node_def):
        raise UnusableError("TensorFlow's MaxPoolGradGrad may overwrite its input in a function")
    effects = [effect.name for effect in effects]
    inputs = [tensor.op.name for tensor in g.feeds]
    graph_def = v1.graph_util.extract_sub_graph(whole, [*inputs, *outputs, *effects, *init])
    feeds = [{tensor.op.name: values[call] for tensor, values in g.feeds.items()} for call in range(CALLS)]
    return Recording(graph_def, feeds, results[:-1], results[-1], init, effects)


def write_case(graphs: list[Recording], is_large: bool, folder: Path) -> None:
    def merged(arrays: Any) -> dict[str, Any]:
        return {name: array for part in arrays for name, array in part.items()}

    model = v1.GraphDef()
    for graph in graphs:
        model.MergeFrom(graph.graph_def)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with contextlib.chdir(folder):
        Path("model.pb").write_bytes(model.SerializeToString(deterministic=True))
        spec: dict[str, Any] = {
            "about": "The gradients of random graphs, whose nodes are named after their seeds.",
            "oracle": f"TensorFlow {tf.__version__}",
            "model": "model.pb",
            "inputs": dict.fromkeys(merged(graph.feeds[0] for graph in graphs)),
            "outputs": list(merged(graph.results[0] for graph in graphs)),
            "init": [name for graph in graphs for name in graph.init],
            "effects": [name for graph in graphs for name in graph.effects],
            "runs": [
                {
                    "feed": save_arrays(f"{call}.in.npz", merged(graph.feeds[call] for graph in graphs)),
                    "expect": save_arrays(f"{call}.out.npz", merged(graph.results[call] for graph in graphs)),
                }
                for call in range(CALLS)
            ],
        }
        if variables := merged(graph.variables for graph in graphs):
            spec["variables"] = save_arrays("variables.npz", variables)
        spec["rtol"], spec["atol"] = TOLERANCES[is_large]
        Path("case.json").write_text(json.dumps(spec, indent=1) + "\n")
