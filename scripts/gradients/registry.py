"""Finds the ops that each registered gradient function can add to a graph, by reading its source."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry, ops

OPS = {name.lower(): name for name in dir(tf.raw_ops) if op_def_registry.get(name)}


def ops_called_by(function: Callable[..., Any], seen: set[Any]) -> set[str]:
    """An op's Python function has its name in snake case. Helpers in the same module are followed."""
    if function in seen or not inspect.isfunction(function):
        return set()
    seen.add(function)
    source = inspect.getsource(function)
    found = {OPS.get(name.replace("_", "")) for name in re.findall(r"_ops\.([a-z_0-9]+)\b", source)}
    for name in re.findall(r"(\w+)\(", source):
        helper = function.__globals__.get(name)
        if inspect.isfunction(helper) and helper.__module__ == function.__module__:
            found |= ops_called_by(helper, seen)
    return {name for name in found if name}


def gradient_ops() -> dict[str, list[str]]:
    registry = ops._gradient_registry
    functions = {op: registry.lookup(op) for op in sorted(registry.list())}
    return {op: sorted(ops_called_by(function, set())) for op, function in functions.items() if function}
