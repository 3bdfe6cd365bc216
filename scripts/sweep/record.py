"""Runs a sample in TensorFlow, and writes it as a case for run_cases."""

import contextlib
import inspect
import itertools
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import save_arrays, v1
from .samples import MOST_ELEMENTS, RENAMED_ATTRS, Holder, Operand, Sample

# Relative and absolute, by the coarsest type that an op touches.
TOLERANCES = {tf.bfloat16: 5e-2, tf.half: 1e-2}
TABLE_KEYS = np.arange(-2, 9)
resource_numbers = itertools.count()


def hold(operand: Operand, tensor: Any) -> Any:
    """The handle of a variable, a list or a table that holds the tensor. In a graph, "init" lists what fills them."""
    ops, name = tf.raw_ops, f"held{next(resource_numbers)}"
    if operand.holder == Holder.LIST:
        return ops.TensorListFromTensor(tensor=tensor, element_shape=operand.value.shape[1:] or tf.zeros([0], tf.int32))
    if operand.holder == Holder.VARIABLE:
        handle = ops.VarHandleOp(dtype=operand.dtype, shape=operand.value.shape, shared_name=name)
        fill = ops.AssignVariableOp(resource=handle, value=tensor)
    else:
        handle = ops.MutableHashTableV2(key_dtype=tf.int64, value_dtype=operand.dtype, shared_name=name)
        fill = ops.LookupTableInsertV2(table_handle=handle, keys=np.arange(operand.value.size), values=tensor)
    if not tf.executing_eagerly():
        v1.add_to_collection("init", fill.name)
    return handle


def contents(operand: Operand, handle: Any) -> Any:
    if operand.holder == Holder.LIST:
        return tf.raw_ops.TensorListStack(input_handle=handle, element_shape=-1, element_dtype=operand.dtype)
    if operand.holder == Holder.VARIABLE:
        return tf.raw_ops.ReadVariableOp(resource=handle, dtype=operand.dtype)
    return tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=TABLE_KEYS, default_value=tf.zeros([], operand.dtype))


def call(sample: Sample, given: list[Any]) -> list[Any]:
    """The op's results, and then what its variables and tables hold."""
    function = getattr(tf.raw_ops, sample.op)
    pairs = [(o, hold(o, tensor) if o.holder else tensor) for o, tensor in zip(sample.operands, given)]
    arguments = {}
    # Python renames some inputs, but keeps their order.
    for argument, parameter in zip(sample.op_def.input_arg, inspect.signature(function).parameters):
        tensors = [tensor for operand, tensor in pairs if operand.argument == argument.name]
        arguments[parameter] = tensors if argument.number_attr or argument.type_list_attr else tensors[0]
    attrs = {RENAMED_ATTRS.get(name, name): value for name, value in sample.attrs.items()}
    done = [result for result in tf.nest.flatten(function(**arguments, **attrs)) if result is not None]
    results = [y for y in done if tf.is_tensor(y)]
    results = [contents(sample.operands[0], y) if y.dtype == tf.variant else y for y in results]
    with tf.control_dependencies(done):
        return results + [contents(o, handle) for o, handle in pairs if o.holder in (Holder.VARIABLE, Holder.TABLE)]


def as_constant(operand: Operand) -> Any:
    return tf.constant(operand.value.view(operand.dtype.as_numpy_dtype), operand.dtype)


def storable(tensor: Any) -> Any:
    """An .npz file cannot hold bfloat16."""
    return tf.cast(tensor, tf.float32) if tensor.dtype == tf.bfloat16 else tensor


def build_graph(sample: Sample, rng: random.Random) -> tuple[Any, dict[str, Any], list[str], list[str]]:
    """An operand is a constant, or an input with fixed or free sizes."""
    feeds, tensors = {}, []
    is_free, constant_share = rng.random() < 0.5, rng.choice([0.4, 1])
    with tf.Graph().as_default() as graph:
        for number, operand in enumerate(sample.operands):
            is_short = operand.value.size <= 8 and operand.value.ndim <= 2
            is_first_value = operand.holder in (Holder.VARIABLE, Holder.TABLE)
            if is_first_value or (number > 0 and is_short and rng.random() < constant_share):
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
    return graph_def, feeds, outputs, graph.get_collection("init")


def is_negative_float(operand: Operand) -> bool:
    return operand.dtype.is_floating and bool((operand.value < 0).any())


def features_of(sample: Sample) -> list[str]:
    """What the report's explanations may ask of a case."""
    features = {operand.dtype.name for operand in sample.operands}
    features |= {f"{name}={value}" for name, value in sample.attrs.items() if isinstance(value, bool)}
    features |= {"negative" for operand in sample.operands[1:] if is_negative_float(operand)}
    features |= {f"{name}={value.name}" for name, value in sample.attrs.items() if isinstance(value, tf.DType)}
    for operand in sample.operands:
        if operand.value.size == 0:
            features.add("empty")
        if operand.argument.endswith("indices") and operand.value.ndim == 2:
            rows = operand.value.tolist()
            if any(not 0 <= index < 2**31 for row in rows for index in row) or any(
                a >= b for a, b in zip(rows, rows[1:])
            ):
                features.add("bad indices")
        if operand.dtype.is_floating or operand.dtype.is_complex:
            numbers = operand.value.astype(complex)
            if not np.isfinite(numbers).all():
                features.add("not finite")
            if len(np.unique(numbers)) < numbers.size:
                features.add("ties")
    return sorted(features)


def record(sample: Sample, folder: Path) -> None:
    """Writes nothing if TensorFlow cannot build the graph, has no kernel for it, or would draw unseeded numbers."""
    if any(attr.name == "seed" for attr in sample.op_def.attr) and not (
        sample.attrs.get("seed") or sample.attrs.get("seed2")
    ):
        return
    if sample.op_def.is_stateful:
        tf.random.set_seed(None)  # drops the cached kernels, with their generators
    run: dict[str, Any] = {"feed": "in.npz"}
    try:
        graph_def, feeds, outputs, init = build_graph(sample, random.Random(folder.name))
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
            "init": init,
            "features": features_of(sample),
        }
        spec |= {"outputs": outputs, "runs": [run], "rtol": tolerance, "atol": tolerance}
        Path("case.json").write_text(json.dumps(spec))
