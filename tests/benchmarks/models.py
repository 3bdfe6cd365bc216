"""The benchmark's models: common architectures with seeded random weights, as frozen graphs of fixed shapes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf


@dataclass
class Model:
    """A graph from the placeholder `x` to the node `y`."""

    graph: Any
    feed: Any
    # The (kernel, recurrent kernel, bias) of each layer, if the model is a stack of LSTMs. An engine that has a
    # fused LSTM is then given that, rather than a loop that its converter might not recognise.
    lstm_layers: list[tuple[Any, Any, Any]] = field(default_factory=list)


class Layers:
    """Layers whose weights keep activations near unit size."""

    def __init__(self) -> None:
        self.rng = np.random.default_rng(0)

    def normal(self, *shape: int, fan_in: float = 1) -> Any:
        return (self.rng.standard_normal(shape) / np.sqrt(fan_in)).astype(np.float32)

    def dense(self, x: Any, units: int) -> Any:
        depth = x.shape[-1]
        return tf.nn.bias_add(x @ self.normal(depth, units, fan_in=depth), self.normal(units, fan_in=100))

    def batch_norm(self, x: Any) -> Any:
        scale, offset, mean, variance = (self.normal(x.shape[-1], fan_in=100) for _ in range(4))
        return tf.compat.v1.nn.fused_batch_norm(x, 1 + scale, offset, mean, 1 + variance, is_training=False)[0]

    def conv(self, x: Any, channels: int, size: tuple[int, int] = (1, 1), stride: int = 1) -> Any:
        weights = self.normal(*size, x.shape[-1], channels, fan_in=size[0] * size[1] * x.shape[-1])
        return self.batch_norm(tf.nn.conv2d(x, weights, stride, "SAME"))

    def depthwise(self, x: Any, stride: int = 1) -> Any:
        weights = self.normal(3, 3, x.shape[-1], 1, fan_in=4)
        return self.batch_norm(tf.nn.depthwise_conv2d(x, weights, [1, stride, stride, 1], "SAME"))

    def layer_norm(self, x: Any) -> Any:
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        scaled = centred * tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + 1e-6)
        return scaled * (1 + self.normal(x.shape[-1], fan_in=100)) + self.normal(x.shape[-1], fan_in=100)


def freeze(feed: Any, build: Callable[[Any], Any]) -> Model:
    with tf.Graph().as_default() as graph:
        tf.identity(build(tf.compat.v1.placeholder(feed.dtype, feed.shape, "x")), "y")
    return Model(graph.as_graph_def(), feed)


def mlp(layers: Layers) -> Model:
    """Four dense layers on a batch of 128."""

    def build(x: Any) -> Any:
        for units in (1024, 512, 256):
            x = tf.nn.relu(layers.dense(x, units))
        return layers.dense(x, 10)

    return freeze(layers.normal(128, 256), build)


def mobilenet_v2(layers: Layers) -> Model:
    """MobileNetV2 on one image of 224 by 224."""
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]

    def build(x: Any) -> Any:
        x = tf.nn.relu6(layers.conv(x, 32, (3, 3), 2))
        for expansion, channels, blocks, stride in stages:
            for block in range(blocks):
                y = tf.nn.relu6(layers.conv(x, x.shape[-1] * expansion)) if expansion > 1 else x
                y = layers.conv(tf.nn.relu6(layers.depthwise(y, 1 if block else stride)), channels)
                x = x + y if block else y
        return layers.dense(tf.reduce_mean(tf.nn.relu6(layers.conv(x, 1280)), [1, 2]), 1000)

    return freeze(layers.normal(1, 224, 224, 3), build)


def keyword_spotter(layers: Layers) -> Model:
    """A depthwise-separable CNN on one second of audio features."""

    def build(x: Any) -> Any:
        x = tf.nn.relu(layers.conv(x, 64, (10, 4), 2))
        for _ in range(4):
            x = tf.nn.relu(layers.conv(tf.nn.relu(layers.depthwise(x)), 64))
        return layers.dense(tf.reduce_mean(x, [1, 2]), 12)

    return freeze(layers.normal(1, 49, 10, 1), build)


def transformer_encoder(layers: Layers) -> Model:
    """Four BERT layers of width 256 on 128 tokens."""
    tokens, width, heads = 128, 256, 4

    def by_head(x: Any) -> Any:
        return tf.transpose(tf.reshape(layers.dense(x, width), [tokens, heads, -1]), [1, 0, 2])

    def build(ids: Any) -> Any:
        x = layers.layer_norm(tf.gather(layers.normal(4000, width), ids) + layers.normal(tokens, width))
        for _ in range(4):
            attention = tf.nn.softmax(tf.matmul(by_head(x), by_head(x), transpose_b=True) * (width / heads) ** -0.5)
            context = tf.reshape(tf.transpose(attention @ by_head(x), [1, 0, 2]), [tokens, width])
            x = layers.layer_norm(x + layers.dense(context, width))
            hidden = layers.dense(x, 4 * width)
            x = layers.layer_norm(x + layers.dense(hidden * 0.5 * (1 + tf.math.erf(hidden * 0.5**0.5)), width))
        return x

    return freeze(layers.rng.integers(0, 4000, tokens, np.int32), build)


def lstm_step(x: Any, state: Any, output: Any, weights: tuple[Any, Any, Any]) -> tuple[Any, Any]:
    kernel, recurrent, bias = weights
    opened, shown, kept, candidate = tf.split(tf.nn.bias_add(x @ kernel + output @ recurrent, bias), 4, 1)
    state = tf.sigmoid(kept) * state + tf.sigmoid(opened) * tf.tanh(candidate)
    return state, tf.sigmoid(shown) * tf.tanh(state)


def lstm_weights(layers: Layers, inputs: int, units: int) -> tuple[Any, Any, Any]:
    kernel, recurrent = (layers.normal(rows, 4 * units, fan_in=rows) for rows in (inputs, units))
    return kernel, recurrent, layers.normal(4 * units, fan_in=100)


def lstm(layers: Layers) -> Model:
    """Two LSTM layers of 256 units, looping over 100 steps of one sequence."""
    steps, units = 100, 256
    stack = [lstm_weights(layers, inputs, units) for inputs in (64, units)]

    def layer(x: Any, weights: tuple[Any, Any, Any]) -> Any:
        def step(t: Any, state: Any, output: Any, outputs: Any) -> tuple[Any, ...]:
            state, output = lstm_step(tf.gather(x, t), state, output, weights)
            return t + 1, state, output, outputs.write(t, output)

        start = (
            0,
            tf.zeros([1, units]),
            tf.zeros([1, units]),
            tf.TensorArray(tf.float32, steps, element_shape=[1, units]),
        )
        return tf.while_loop(lambda t, *_: t < steps, step, start)[3].stack()

    model = freeze(layers.normal(steps, 1, 64), lambda x: layer(layer(x, stack[0]), stack[1]))
    model.lstm_layers = stack
    return model


def attention_decoder(layers: Layers) -> Model:
    """An LSTM that attends to 40 positions and greedily picks 32 tokens, each fed back as its next input."""
    steps, units, vocabulary = 32, 128, 1000
    weights, embeddings = lstm_weights(layers, 2 * units, units), layers.normal(vocabulary, units)
    projection = layers.normal(units, vocabulary)

    def build(memory: Any) -> Any:
        def step(t: Any, token: Any, state: Any, output: Any, tokens: Any) -> tuple[Any, ...]:
            context = tf.nn.softmax(tf.matmul(output, memory, transpose_b=True)) @ memory
            state, output = lstm_step(tf.concat([tf.gather(embeddings, token), context], 1), state, output, weights)
            token = tf.argmax(output @ projection, 1, tf.int32)
            return t + 1, token, state, output, tf.where(tf.equal(tf.range(steps), t), token, tokens)

        blank = tf.zeros([1, units])
        start = (0, tf.zeros([1], tf.int32), blank, blank, tf.zeros([steps], tf.int32))
        return tf.while_loop(lambda t, *_: t < steps, step, start)[4]

    return freeze(layers.normal(40, units), build)


MODELS = {
    build.__name__: build
    for build in (mlp, mobilenet_v2, keyword_spotter, transformer_encoder, lstm, attention_decoder)
}
