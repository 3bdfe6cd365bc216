"""Saves a GraphDef whose loop smooths a series exponentially. Needs TensorFlow 2."""

from pathlib import Path

import tensorflow as tf


def main() -> None:
    with tf.Graph().as_default() as graph:
        series = tf.compat.v1.placeholder(tf.float32, [None], "series")
        rate = tf.compat.v1.placeholder(tf.float32, [], "rate")
        tf.identity(tf.scan(lambda level, value: level + rate * (value - level), series, series[0]), "smoothed")
    (Path(__file__).resolve().parent / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())


if __name__ == "__main__":
    main()
