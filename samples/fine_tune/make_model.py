"""Trains a small network to name a waveform, and saves it in model/ with a train op for its last two layers."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
LENGTH = 32
random = np.random.default_rng(1)


def record(labels: np.ndarray) -> np.ndarray:
    """A sine, a square, a sawtooth or noise, as a good sensor gives it."""
    phase = (random.random((len(labels), 1)) + np.arange(LENGTH) / random.uniform(8, 16, (len(labels), 1))) % 1
    waves = [np.sin(2 * np.pi * phase), np.sign(phase - 0.5), 2 * phase - 1, random.uniform(-1, 1, phase.shape)]
    samples: np.ndarray = np.choose(labels[:, None], waves)
    return samples


def weights(name: str, *shape: int) -> Any:
    return v1.get_variable(name, shape, initializer=tf.zeros_initializer() if len(shape) == 1 else None)


def classify(samples: Any) -> Any:
    x = samples[:, :, None]
    for name, inputs, stride in (("base/first", 1, 1), ("base/second", 16, 2)):
        x = tf.nn.conv1d(x, weights(f"{name}/kernel", 5, inputs, 16), stride, "VALID") + weights(f"{name}/bias", 16)
        x = tf.nn.leaky_relu(x)
    x = tf.concat([tf.reduce_mean(x, 1), tf.reduce_max(x, 1)], 1)
    x = tf.nn.relu(x @ weights("head/hidden/kernel", 32, 16) + weights("head/hidden/bias", 16))
    return x @ weights("head/logits/kernel", 16, 4) + weights("head/logits/bias", 4)


def main() -> None:
    v1.disable_eager_execution()
    v1.set_random_seed(1)
    samples, labels = v1.placeholder(tf.float32, [None, LENGTH], "samples"), v1.placeholder(tf.int32, [None], "labels")
    logits = classify(samples)
    tf.nn.softmax(logits, name="probabilities")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), name="loss")
    steps = v1.Variable(0, trainable=False, name="steps")
    v1.train.AdamOptimizer(0.01).minimize(loss, steps, v1.trainable_variables("head"), name="train")
    saver = v1.train.Saver()

    folder = Path(__file__).parent / "model"
    folder.mkdir(exist_ok=True)
    # A relative name keeps this machine's paths out of the files.
    with contextlib.chdir(folder), v1.Session() as session:
        saver.export_meta_graph("shapes.meta", strip_default_attrs=True)
        pretrain = v1.train.AdamOptimizer(0.005, name="pretrain").minimize(loss)
        session.run(v1.global_variables_initializer())
        for _ in range(600):
            batch = random.integers(4, size=32)
            session.run(pretrain, {samples: record(batch), labels: batch})
        saver.save(session, "./shapes", write_meta_graph=False, write_state=False)


if __name__ == "__main__":
    main()
