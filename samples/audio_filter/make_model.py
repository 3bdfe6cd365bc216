"""Builds a streaming noise suppressor, and saves it as a GraphDef.

Each call takes 128 new samples. It tracks the noise floor of each frequency, turns down what is near that floor, and
overlaps the result with that of the call before. Nothing is trained. What it remembers enters and leaves as the tensor
`memory`, as in most exported streaming models; CMakeLists.txt ties the two ends together. Needs TensorFlow 2.
"""

from pathlib import Path

import tensorflow as tf

HOP = 128
BINS = HOP + 1


def main() -> None:
    with tf.Graph().as_default() as graph:
        samples = tf.compat.v1.placeholder(tf.float32, [HOP], "samples")
        memory = tf.compat.v1.placeholder(tf.float32, [2 * HOP + 2 * BINS], "memory")
        earlier, overlap, level, floor = tf.split(memory, [HOP, HOP, BINS, BINS])

        window = tf.sqrt(tf.signal.hann_window(2 * HOP))
        spectrum = tf.signal.rfft(window * tf.concat([earlier, samples], 0))
        power = tf.square(tf.abs(spectrum))
        level = tf.where(level > 0, 0.8 * level + 0.2 * power, power)
        # The floor drops at once and climbs slowly, so it passes under speech and music.
        floor = tf.where(floor > 0, tf.minimum(level, 1.01 * floor), level)
        gain = tf.maximum(1 - 4 * floor / (tf.maximum(level, power) + 1e-12), 0.1)
        frame = window * tf.signal.irfft(spectrum * tf.complex(gain, 0.0))

        tf.add(overlap, frame[:HOP], "filtered")
        tf.concat([samples, frame[HOP:], level, floor], 0, "next_memory")
    (Path(__file__).resolve().parent / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
