"""Samples of the ops on variables, lists and tables. Recorded cases cannot give these, since a handle has no value."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import op_def_registry

from .samples import Holder, Operand, Sample

ROWS = np.linspace(0.2, 2.4, 12, dtype=np.float32).reshape(4, 3)
UPDATES = np.linspace(-1.1, 1.3, 12, dtype=np.float32).reshape(4, 3)
# Each argument's value, by its name. Any other is a hyperparameter.
VALUES: dict[str, Any] = {
    "delta": UPDATES,
    "grad": UPDATES,
    "value": UPDATES,
    "updates": UPDATES,
    "tensor": UPDATES,
    "item": UPDATES[0],
    "indices": np.array([2, 0, 2, 1], np.int32),
    "index": np.int32(1),
    "size": np.int32(6),
    "element_shape": np.array([3], np.int32),
    "keys": np.array([1, 7, 1, -1], np.int64),
    "values": UPDATES[:, 0],
    "lr_power": np.float32(-0.5),
    "mg": ROWS / 9,
    "global_step": np.int64(3),
    "begin": np.array([3, 0], np.int32),
    "end": np.array([-5, 3], np.int32),
    "strides": np.array([-1, 1], np.int32),
    "leading_dims": np.array([3, 3, 3, 3], np.int64),
}
PREFIXES = ("ResourceApply", "ResourceSparseApply", "ResourceScatter", "ResourceGather")
OTHERS = [
    *(f"Assign{verb}VariableOp" for verb in ("Add", "Sub")),
    *(f"TensorList{verb}" for verb in ("GetItem", "SetItem", "Gather", "PushBack", "PopBack", "Resize")),
    *(f"TensorList{verb}" for verb in ("ScatterIntoExistingList", "Stack", "ConcatV2", "Length")),
    "ResourceStridedSliceAssign",
    *(f"LookupTable{verb}V2" for verb in ("Find", "Insert", "Remove", "Import", "Size")),
]


def operand_for(op: str, argument: Any) -> Operand:
    if argument.name == "table_handle":
        return Operand(argument.name, tf.float32, ROWS[:, 0], Holder.TABLE)
    if argument.type in (tf.resource, tf.variant):
        holder = Holder.VARIABLE if argument.type == tf.resource else Holder.LIST
        return Operand(argument.name, tf.float32, VALUES.get(argument.name, ROWS), holder)
    value = np.asarray(VALUES.get(argument.name, np.float32(0.3 + len(argument.name) / 40)))
    if argument.name == "indices" and "Nd" in op:
        value = value[:, None]
    if op == "TensorListPushBack":
        value = value[0]
    return Operand(argument.name, tf.as_dtype(value.dtype), value)


def stateful_samples() -> Iterator[Sample]:
    for op in [*(name for name in dir(tf.raw_ops) if name.startswith(PREFIXES)), *OTHERS]:
        op_def, parameters = op_def_registry.get(op), inspect.signature(getattr(tf.raw_ops, op)).parameters
        attrs: dict[str, Any] = {}
        for attr in op_def.attr:
            if attr.name in parameters and attr.type in ("bool", "int", "type"):
                attrs[attr.name] = {"bool": attr.default_value.b, "int": attr.default_value.i}.get(
                    attr.type, tf.float32
                )
        yield Sample(op, attrs, [operand_for(op, argument) for argument in op_def.input_arg])
