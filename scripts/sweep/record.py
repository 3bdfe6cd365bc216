"""Runs a sample in TensorFlow, and writes it as a case for run_cases."""

import contextlib
import inspect
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import save_arrays, v1
from .samples import MOST_ELEMENTS, RENAMED_ATTRS, Operand, Sample

# Relative and absolute, by the coarsest type that an op touches.
TOLERANCES = {tf.bfloat16: 5e-2, tf.half: 1e-2}


def call(sample: Sample, tensors: list[Any]) -> list[Any]:
    function = getattr(tf.raw_ops, sample.op)
    arguments = {}
    # Python renames some inputs, but keeps their order.
    for argument, parameter in zip(sample.op_def.input_arg, inspect.signature(function).parameters):
        given = [tensor for tensor, operand in zip(tensors, sample.operands) if operand.argument == argument.name]
        arguments[parameter] = given if argument.number_attr or argument.type_list_attr else given[0]
    attrs = {RENAMED_ATTRS.get(name, name): value for name, value in sample.attrs.items()}
    return list(tf.nest.flatten(function(**arguments, **attrs)))


def as_constant(operand: Operand) -> Any:
    return tf.constant(operand.value.view(operand.dtype.as_numpy_dtype), operand.dtype)


def storable(tensor: Any) -> Any:
    """An .npz file cannot hold bfloat16."""
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor


def build_graph(sample: Sample, rng: random.Random) -> tuple[Any, dict[str, Any], list[str]]:
    """An operand is a constant, or an input with fixed or free sizes."""
    feeds, tensors = {}, []
    is_free, constant_share = rng.random() < 0.5, rng.choice([0.4, 1])
    with tf.Graph().as_default() as graph:
        for number, operand in enumerate(sample.operands):
            is_short = operand.value.size <= 8 and operand.value.ndim <= 2
            if number > 0 and is_short and rng.random() < constant_share:
                tensors.append(as_constant(operand))
                continue
            value = operand.value.astype(np.float32) if operand.dtype == tf.bfloat16 else operand.value
            shape = [None] * value.ndim if is_free and not is_short else value.shape
            placeholder = v1.placeholder(tf.float32 if operand.dtype == tf.bfloat16 else operand.dtype, shape)
            feeds[placeholder.op.name] = value
            tensors.append(tf.cast(placeholder, tf.bfloat16) if operand.dtype == tf.bfloat16 else placeholder)
        outputs = [
            tf.identity(storable(tensor), f"y{number}").op.name for number, tensor in enumerate(call(sample, tensors))
        ]
    graph_def = graph.as_graph_def()
    if rng.random() < 0.5:
        defaults = {attr.name: attr.default_value for attr in sample.op_def.attr if attr.HasField("default_value")}
        for node in graph_def.node:
            for name in [name for name in node.attr if node.op == sample.op and node.attr[name] == defaults.get(name)]:
                del node.attr[name]
    return graph_def, feeds, outputs


def record(sample: Sample, folder: Path) -> None:
    """Writes nothing if TensorFlow cannot build the graph, or has no kernel for it."""
    run: dict[str, Any] = {"feed": "in.npz"}
    try:
        graph_def, feeds, outputs = build_graph(sample, random.Random(folder.name))
        results = call(sample, [as_constant(operand) for operand in sample.operands])
    except tf.errors.InvalidArgumentError as error:
        if "OpKernel" in error.message:
            return
        results, run["error"] = [], error.message
    except (tf.errors.OpError, ValueError, TypeError, OverflowError):
        return
    if any(result.shape.num_elements() > 100 * MOST_ELEMENTS for result in results):
        return
    tolerance = max([1e-4, *(TOLERANCES.get(item.dtype, 0) for item in [*sample.operands, *results])])
    folder.mkdir(parents=True)
    with contextlib.chdir(folder), contextlib.suppress(ValueError):  # a string that .npz cannot hold
        save_arrays("in.npz", feeds)
        if results:
            run["expect"] = save_arrays("out.npz", {name: storable(y).numpy() for name, y in zip(outputs, results)})
        Path("model.pb").write_bytes(graph_def.SerializeToString())
        operands = (
            f"{o.argument}={o.dtype.name}{list(o.value.shape)}{o.value.flatten()[:12]}" for o in sample.operands
        )
        spec: dict[str, Any] = {
            "about": f"{sample.attrs} {' '.join(operands)}",
            "model": "model.pb",
            "inputs": dict.fromkeys(feeds),
        }
        spec |= {"outputs": outputs, "runs": [run], "rtol": tolerance, "atol": tolerance}
        Path("case.json").write_text(json.dumps(spec))
