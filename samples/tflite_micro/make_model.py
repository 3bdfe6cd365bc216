"""Trains a small CNN to name a waveform, and writes it in int8 as waveform.tflite, with recordings.h."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tflite_micro.python.tflite_micro import runtime

SHAPES = ["sine", "square", "sawtooth", "noise"]
LENGTH = 64
random = np.random.default_rng(1)


def record(shape: int) -> np.ndarray:
    phase = (random.random() + np.arange(LENGTH) / random.uniform(8, 20)) % 1
    waves = [np.sin(2 * np.pi * phase), np.sign(phase - 0.5), 2 * phase - 1, random.uniform(-1, 1, LENGTH)]
    samples: np.ndarray = waves[shape] * random.uniform(0.6, 0.9) + random.normal(0, 0.03, LENGTH)
    return samples.astype(np.float32).reshape(1, LENGTH, 1)


def train_and_convert() -> bytes:
    tf.keras.utils.set_random_seed(1)
    layers = tf.keras.layers
    samples = tf.keras.Input([1, LENGTH, 1], name="samples")
    x = layers.Conv2D(16, (1, 5), activation="relu")(samples)
    x = layers.SeparableConv2D(16, (1, 3), strides=2, activation="relu")(x)
    model = tf.keras.Model(samples, layers.Dense(len(SHAPES), "softmax")(layers.GlobalAveragePooling2D()(x)))
    model.compile(tf.keras.optimizers.Adam(0.02), "sparse_categorical_crossentropy", metrics=["accuracy"])
    labels = random.integers(len(SHAPES), size=4096)
    data = np.stack([record(label) for label in labels])
    model.fit(data, labels, batch_size=64, epochs=8, validation_split=0.1, verbose=2)

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([each[None]] for each in data[:200])
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def c_list(values: np.ndarray) -> str:
    return "{" + ", ".join(str(value) for value in values.flat) + "}"


def main() -> None:
    folder, model = Path(__file__).parent, train_and_convert()
    (folder / "waveform.tflite").write_bytes(model)
    interpreter = runtime.Interpreter.from_bytes(model)
    quantization = interpreter.get_input_details(0)["quantization_parameters"]
    rows = ""
    for shape in range(len(SHAPES)):
        steps = np.round(record(shape) / quantization["scales"]) + quantization["zero_points"]
        samples = steps.clip(-128, 127).astype(np.int8)
        interpreter.set_input(samples[None], 0)
        interpreter.invoke()
        rows += f"    {{{c_list(samples)}, {c_list(interpreter.get_output(0))}}},\n"
    names = ", ".join(f'"{name}"' for name in SHAPES)
    (folder / "recordings.h").write_text(f"""/* Written by make_model.py. */
/* clang-format off */
#pragma once

#include <stdint.h>

enum {{ kShapeCount = {len(SHAPES)}, kRecordingCount = {len(SHAPES)} }};
static const char* const shape_names[] = {{{names}}};

static const struct recording {{
  int8_t samples[{LENGTH}];
  int8_t tflite_micro[kShapeCount];
}} recordings[] = {{
{rows}}};
""")


if __name__ == "__main__":
    main()
