"""Trains a small GRU to name a waveform, and writes waveform.pb and recordings.h beside this script."""

from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SHAPES = ["sine", "square", "sawtooth", "noise"]
LONGEST = 64
random = np.random.default_rng(1)


def record(shape: int, length: int) -> np.ndarray:
    phase = (random.random() + np.arange(length) / random.uniform(8, 20)) % 1
    waves = [np.sin(2 * np.pi * phase), np.sign(phase - 0.5), 2 * phase - 1, random.uniform(-1, 1, length)]
    samples: np.ndarray = waves[shape] * random.uniform(0.6, 1) + random.normal(0, 0.03, length)
    return samples.round(3).astype(np.float32)


def train() -> tf.keras.Model:
    tf.keras.utils.set_random_seed(1)
    model = tf.keras.Sequential(
        [tf.keras.Input([None, 1]), tf.keras.layers.GRU(16), tf.keras.layers.Dense(4, "softmax")]
    )
    model.compile(tf.keras.optimizers.Adam(0.02, clipnorm=1), "sparse_categorical_crossentropy", metrics=["accuracy"])
    labels = random.integers(len(SHAPES), size=4096)
    samples = np.stack([record(label, 40) for label in labels])[..., None]
    model.fit(samples, labels, batch_size=64, epochs=8, validation_split=0.1, verbose=2)
    return model


def c_floats(values: np.ndarray) -> str:
    return "{" + ", ".join(f"{value!s}f" for value in values) + "}"


def main() -> None:
    model = train()

    @tf.function(input_signature=[tf.TensorSpec([None], name="samples")])  # type: ignore[misc]
    def classify(samples: tf.Tensor) -> tf.Tensor:
        return tf.identity(model(samples[None, :, None])[0], name="probabilities")

    folder = Path(__file__).parent
    frozen = convert_variables_to_constants_v2(classify.get_concrete_function(), lower_control_flow=False)
    (folder / "waveform.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())

    recordings = [record(shape, length) for shape, length in enumerate([40, LONGEST, 47, 33])]
    rows = "".join(
        f"    {{{len(each)}, {c_floats(each)}, {c_floats(classify(each).numpy())}}},\n" for each in recordings
    )
    names = ", ".join(f'"{name}"' for name in SHAPES)
    (folder / "recordings.h").write_text(f"""/* Written by make_model.py. */
/* clang-format off */
#pragma once

enum {{ kShapeCount = {len(SHAPES)}, kRecordingCount = {len(recordings)} }};
static const char* const shape_names[] = {{{names}}};

static const struct recording {{
  int length;
  float samples[{LONGEST}];
  float tensorflow[kShapeCount];
}} recordings[] = {{
{rows}}};
""")


if __name__ == "__main__":
    main()
