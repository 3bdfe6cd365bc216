"""Published models with their trained weights, which are downloaded from Hugging Face on first use."""

from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from .models import Layers, Model, freeze


def download(source: str, feed: Any, output: str) -> Model:
    import transformers

    network = transformers.TFAutoModel.from_pretrained(source)
    call = tf.function(lambda x: network(x, training=False)[output])
    frozen = convert_variables_to_constants_v2(call.get_concrete_function(tf.TensorSpec(feed.shape, feed.dtype)))
    graph, start, end = frozen.graph.as_graph_def(), frozen.inputs[0].name, frozen.outputs[0].name
    return freeze(feed, lambda x: tf.import_graph_def(graph, {start: x}, [end])[0])


def resnet50(layers: Layers) -> Model:
    """Microsoft's ResNet-50 on one image of 224 x 224."""
    return download("microsoft/resnet-50", layers.normal(1, 3, 224, 224), "pooler_output")


def minilm(layers: Layers) -> Model:
    """The sentence encoder all-MiniLM-L6-v2 on 128 tokens."""
    tokens = layers.rng.integers(1000, 30000, (1, 128), np.int32)
    return download("sentence-transformers/all-MiniLM-L6-v2", tokens, "last_hidden_state")


MODELS = {build.__name__: build for build in (resnet50, minilm)}
