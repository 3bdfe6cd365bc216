"""Seeded changes to a sample: other types, attributes, shapes and values."""

import copy
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .samples import Operand, Sample

TYPES = [
    *(tf.bool, tf.int8, tf.int16, tf.int32, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64),
    *(tf.half, tf.bfloat16, tf.float32, tf.float64, tf.complex64, tf.string),
    *(tf.qint8, tf.quint8, tf.qint16, tf.quint16, tf.qint32),
]
ODD_FLOATS = [[np.nan], [np.inf, -np.inf], [0.0, -0.0, 1.0, -1.0], [0.5, -0.5, 1.5, 2.5, -2.5], [50.0, -50.0, 200.0]]
ODD_STRINGS = [
    b"",
    b" ",
    b"a",
    b"-1",
    b" 1.5 ",
    b"+7",
    b"0x1f",
    b"1e40",
    b"nan",
    b"a,b c",
    "é€😀".encode(),
    b"\xff\x80",
]


def storage(dtype: Any) -> Any:
    """The NumPy type that holds a TensorFlow type."""
    held = np.dtype(dtype.as_numpy_dtype)
    return held[0] if held.names else held


def convert(operand: Operand, dtype: Any) -> None:
    value = operand.value
    if dtype == tf.string:
        value = np.array([str(element).encode() for element in value.flat], object).reshape(value.shape)
    elif operand.dtype == tf.string:
        value = np.reshape([len(text) for text in value.flat], value.shape)
    elif operand.dtype.is_floating and not (dtype.is_floating or dtype.is_complex):
        value = np.nan_to_num(value.astype(float) * 3, posinf=99, neginf=-99).clip(-1e6, 1e6).astype(int)
    elif dtype.is_complex and not operand.dtype.is_complex:
        value = value.astype(float) + 0.5j * np.roll(value, 1).astype(float)
    operand.dtype, operand.value = dtype, np.asarray(value).astype(storage(dtype))


def type_choices(sample: Sample) -> list[tuple[str, Any]]:
    return [
        (attr.name, dtype)
        for attr in sample.op_def.attr
        if attr.type == "type"
        for dtype in TYPES
        if not attr.allowed_values.list.type or dtype.as_datatype_enum in attr.allowed_values.list.type
    ]


def set_type(sample: Sample, attr: str, dtype: Any) -> None:
    if attr in sample.attrs:
        sample.attrs[attr] = dtype
    arguments = [argument.name for argument in sample.op_def.input_arg if argument.type_attr == attr]
    for operand in sample.operands:
        follows = operand.argument in arguments or (operand.holder and attr in ("T", "dtype", "element_dtype"))
        if follows and operand.dtype != dtype:
            convert(operand, dtype)


def change_type(sample: Sample, rng: random.Random) -> None:
    if choices := type_choices(sample):
        set_type(sample, *rng.choice(choices))


def near(number: int, rng: random.Random) -> int:
    return rng.choice([-2, -1, 0, 1, 2, 3, number - 1, number + 1, -number, 2 * number])


def change_attr(sample: Sample, rng: random.Random) -> None:
    attrs = [attr for attr in sample.op_def.attr if attr.name in sample.attrs and "type" not in attr.type]
    if not attrs:
        return change_values(sample, rng)
    attr = rng.choice(attrs)
    value = sample.attrs[attr.name]
    if attr.HasField("default_value") and rng.random() < 0.2:
        del sample.attrs[attr.name]
    elif attr.type == "bool":
        sample.attrs[attr.name] = not value
    elif attr.type == "int":
        sample.attrs[attr.name] = near(value % 2**20 if value > 0 else value, rng)
    elif attr.type == "float":
        sample.attrs[attr.name] = rng.choice([0.0, 0.5, 1.0, 2.0, -value, 3 * value])
    elif attr.type == "string":
        sample.attrs[attr.name] = rng.choice([*attr.allowed_values.list.s] or ODD_STRINGS[:-1])
    elif attr.type == "list(int)" and value:
        place = rng.randrange(len(value))
        value[place] = near(value[place] % 2**20, rng)


def damaged(text: bytes, rng: random.Random) -> bytes:
    place = rng.randint(0, len(text))
    return rng.choice([text[:place], text[:place] + bytes([rng.randrange(256)]) + text[place + rng.randint(0, 1) :]])


def change_values(sample: Sample, rng: random.Random) -> None:
    operand = rng.choice(sample.operands)
    flat = operand.value.flatten()
    odd_floats = rng.choice(ODD_FLOATS)
    for place in rng.sample(range(flat.size), rng.choice([1, 1, flat.size // 3, flat.size]) if flat.size else 0):
        if operand.dtype == tf.string:
            flat[place] = rng.choice([rng.choice(ODD_STRINGS), damaged(flat[place], rng)])
        elif operand.dtype == tf.bool:
            flat[place] = not flat[place]
        elif flat.dtype.kind in "iu":
            limits = np.iinfo(flat.dtype)
            # A few large numbers may be a shape.
            extremes = [limits.min, limits.max] if flat.size > 5 or flat.itemsize < 4 else []
            flat[place] = min(max(rng.choice([near(int(flat[place]), rng), *extremes]), limits.min), limits.max)
        else:
            flat[place] = rng.choice(odd_floats)
    operand.value = flat.reshape(operand.value.shape)


def resize(operand: Operand, shape: list[int]) -> None:
    filler = np.full(1, b"" if operand.dtype == tf.string else 0, operand.value.dtype)
    operand.value = np.resize(operand.value if operand.value.size else filler, shape)


def change_size(sample: Sample, rng: random.Random) -> None:
    """Most often in all operands that have it, so that they still agree."""
    old = rng.choice([size for operand in sample.operands for size in operand.value.shape] or [0])
    new = rng.choice([0, 0, 1, 2, old + 1])
    for operand in sample.operands if rng.random() < 0.7 else [rng.choice(sample.operands)]:
        resize(operand, [new if size == old else size for size in operand.value.shape])


def change_rank(sample: Sample, rng: random.Random) -> None:
    operand = rng.choice(sample.operands)
    shape = list(operand.value.shape)
    resize(operand, rng.choice([shape[1:], shape[:-1], [1, *shape], [2, *shape], [*shape, 1], []]))


def variants(samples: list[Sample], count: int) -> Iterator[Sample]:
    """Each type that the op allows, and then `count` samples with up to three changes."""
    rng = random.Random(samples[0].op)
    for choice in type_choices(samples[0]):
        variant = copy.deepcopy(rng.choice(samples))
        set_type(variant, *choice)
        yield variant
    changes = [change_type, change_attr, change_values, change_size, change_rank]
    for _ in range(count):
        variant = copy.deepcopy(rng.choice(samples))
        for change in rng.choices(changes, [2, 4, 5, 2, 1], k=rng.randint(1, 3)):
            change(variant, rng)
        yield variant
