"""Differentiates each op twice, on the operands and attributes that the fixtures give it."""

import collections
import functools
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from ..fixtures.recorder import Case, Recipe, new_session, v1
from ..sweep.record import as_constant, call
from ..sweep.samples import Operand, Sample, samples_in

SAMPLES_OF_AN_OP = 2
MOST_TRIED = 12
MOST_ELEMENTS = 700
OPS_IN_A_CASE = 24


def is_differentiable(tensor: Any) -> bool:
    return tensor.dtype in (tf.float32, tf.complex64)


def weighted_sum(tensors: list[Any]) -> Any:
    """Its gradient differs from element to element, and has a gradient of its own."""
    terms = []
    for tensor in map(tf.convert_to_tensor, tensors):
        flat = tf.reshape(tf.math.real(tensor) + tf.math.imag(tensor) if tensor.dtype.is_complex else tensor, [-1])
        terms.append(tf.reduce_sum(tf.square(flat) / 8 + flat * tf.sin(1 + tf.range(tf.size(flat), dtype=tf.float32))))
    return tf.add_n(terms)


def gradients(outputs: list[Any], inputs: list[Any]) -> list[Any]:
    found = tf.gradients(weighted_sum(outputs), inputs)
    return [tf.convert_to_tensor(gradient) for gradient in found if gradient is not None]


def differentiate(sample: Sample, is_free: bool, order: int, make_input: Any) -> list[Any]:
    def tensor_of(operand: Operand) -> Any:
        if not is_differentiable(operand):
            return as_constant(operand)
        shape = list(operand.value.shape)
        return make_input(operand, [None, *shape[1:]] if is_free and len(shape) > 1 else shape)

    tensors = [tensor_of(operand) for operand in sample.operands]
    inputs = [tensor for tensor in tensors if is_differentiable(tensor)]
    first = gradients([output for output in call(sample, tensors) if is_differentiable(output)], inputs)
    return first + gradients(first, inputs) if order == 2 else first


def usable_order(sample: Sample, is_free: bool) -> int:
    """The highest order at which TensorFlow gives moderate numbers, or 0."""
    # TensorFlow's second gradient of a max pool clears its own input when the result is as large.
    for order in (1,) if sample.op.startswith("MaxPool") else (2, 1):
        feeds: dict[Any, Any] = {}

        def make_input(operand: Operand, shape: Any, feeds: dict[Any, Any] = feeds) -> Any:
            placeholder = v1.placeholder(operand.dtype, shape)
            feeds[placeholder] = operand.value
            return placeholder

        try:
            with tf.Graph().as_default(), new_session() as session:
                results = session.run(differentiate(sample, is_free, order, make_input), feeds)
        except (tf.errors.OpError, LookupError, ValueError, TypeError, NotImplementedError, AssertionError):
            continue
        if results and all(np.all(np.abs(result) < 1e3) for result in results):
            return order
    return 0


def is_moderate(values: Any) -> bool:
    return bool(np.all((np.abs(values) < 20) & (np.abs(values) > 1e-3)))


def tamed(sample: Sample) -> Sample:
    """The fixtures seek out infinities and poles. These numbers are in the domain of nearly every function."""
    rng = np.random.default_rng(0)
    low, high = (1.1, 1.9) if sample.op == "Acosh" else (0.2, 0.9)
    operands = [
        Operand(old.argument, old.dtype, np.asarray(rng.uniform(low, high, old.value.shape), old.value.dtype))
        if old.dtype == tf.float32 and (old.argument == "inputs" or not is_moderate(old.value))
        else old
        for old in sample.operands
    ]
    return Sample(sample.op, sample.attrs, operands)


def choose(samples: list[Sample]) -> list[tuple[Sample, bool, int]]:
    """A few with different attributes. Every other one has a free first size."""
    distinct = {repr((sample.attrs, [operand.value.ndim for operand in sample.operands])): sample for sample in samples}
    chosen: list[tuple[Sample, bool, int]] = []
    for sample in list(distinct.values())[:MOST_TRIED]:
        is_free = len(chosen) % 2 == 0
        # Simulated quantisation is sampled halfway between levels, where the last bit decides.
        for variant in (tamed(sample),) if sample.op.startswith("FakeQuant") else (sample, tamed(sample)):
            if len(chosen) < SAMPLES_OF_AN_OP and (order := usable_order(variant, is_free)):
                chosen.append((variant, is_free, order))
                break
    return chosen


def build(chosen: list[tuple[Sample, bool, int]], c: Case) -> None:
    feeds = {}

    def make_input(operand: Operand, shape: Any) -> Any:
        placeholder = c.input("x", operand.dtype, shape)
        feeds[placeholder.op.name] = operand.value
        return placeholder

    for sample, is_free, order in chosen:
        c.output(**{f"d{sample.op}": differentiate(sample, is_free, order, make_input)})
    c.spec["about"] = "The gradients of " + ", ".join(dict.fromkeys(sample.op for sample, _, _ in chosen)) + "."
    c.tolerance(2e-4, 2e-4)
    c.run(feeds)


def derived_recipes(fixtures: Path, ops: set[str]) -> dict[str, Recipe]:
    by_op = collections.defaultdict(list)
    for spec in sorted(fixtures.glob("*/*/case.json")):
        for sample in samples_in(spec.parent):
            sizes = [operand.value.size for operand in sample.operands if is_differentiable(operand)]
            if sample.op in ops and sizes and 0 < min(sizes) <= max(sizes) <= MOST_ELEMENTS:
                by_op[sample.op].append(sample)
    chosen = {op: found for op in sorted(by_op) if (found := choose(by_op[op]))}
    print("no fixture has a sample, so special.py or the training fixtures must cover:", *sorted(ops - set(chosen)))
    names = list(chosen)
    groups = [names[start : start + OPS_IN_A_CASE] for start in range(0, len(names), OPS_IN_A_CASE)]
    return {
        f"from_{group[0]}": Recipe(functools.partial(build, [item for op in group for item in chosen[op]]))
        for group in groups
    }
