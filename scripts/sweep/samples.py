"""A sample is one op with its attributes and input values. They are taken from the nodes of recorded cases."""

import contextlib
import enum
import inspect
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from ..fixtures.recorder import load, new_session, tensor_name

MOST_ELEMENTS = 3000
RENAMED_ATTRS = {"squeeze_dims": "axis"}


class Holder(enum.Enum):
    """What an operand's value is put in, where the op takes a handle."""

    VARIABLE = enum.auto()
    LIST = enum.auto()
    TABLE = enum.auto()


@dataclass
class Operand:
    argument: str
    dtype: Any
    value: Any
    holder: Holder | None = None


@dataclass
class Sample:
    op: str
    attrs: dict[str, Any]
    operands: list[Operand]

    @property
    def op_def(self) -> Any:
        return op_def_registry.get(self.op)


def is_plain(node: Any) -> bool:
    """Whether it computes tensors from tensors, and can be called on its own."""
    tensors = [*node.inputs, *node.outputs]
    has_handles = any(tensor.dtype in (tf.resource, tf.variant) or tensor.dtype._is_ref_dtype for tensor in tensors)
    has_functions = any("func" in attr.type for attr in node.op_def.attr)
    return (
        hasattr(tf.raw_ops, node.type)
        and bool(node.inputs)
        and bool(node.outputs)
        and not has_handles
        and not has_functions
    )


def sample_of(node: Any, values: dict[str, Any]) -> Sample:
    arguments = []
    for argument in node.op_def.input_arg:
        count = node.get_attr(argument.number_attr) if argument.number_attr else 1
        if argument.type_list_attr:
            count = len(node.get_attr(argument.type_list_attr))
        arguments += [argument.name] * count
    operands = []
    for name, tensor in zip(arguments, node.inputs):
        value = np.asarray(values[tensor.name], object if tensor.dtype == tf.string else None)
        operands.append(Operand(name, tensor.dtype, value.view(value.dtype[0]) if value.dtype.names else value))
    parameters = [*inspect.signature(getattr(tf.raw_ops, node.type)).parameters, *RENAMED_ATTRS]
    attrs = {attr.name: node.get_attr(attr.name) for attr in node.op_def.attr if attr.name in parameters}
    return Sample(node.type, attrs, operands)


def samples_in(folder: Path) -> list[Sample]:
    """The nodes of a case without dataflow control, as its first successful call runs them."""
    spec = json.loads((folder / "case.json").read_text())
    runs = [run for run in spec.get("runs", []) if "expect" in run]
    if not runs or not spec["model"].endswith(".pb"):
        return []
    with contextlib.chdir(folder), tf.Graph().as_default() as graph, new_session() as session:
        try:
            load(session, spec)
            if any(node.type == "Switch" for node in graph.get_operations()):
                return []
            for name in spec.get("init", []):
                session.run(name)
            nodes = [node for node in graph.get_operations() if is_plain(node)]
            feeds = {tensor_name(name): value for name, value in np.load(runs[0]["feed"]).items()}
            values = session.run({tensor.name: tensor for node in nodes for tensor in node.inputs}, feeds)
        except (tf.errors.OpError, ValueError):  # such as a graph that a CPU cannot run
            return []
        samples = [sample_of(node, values) for node in nodes]
    return [sample for sample in samples if all(operand.value.size <= MOST_ELEMENTS for operand in sample.operands)]
