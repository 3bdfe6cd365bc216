"""Puts BERT's tokeniser in front of a text encoder and mean pooling behind it, and saves all that as one SavedModel."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text

MAX_TOKENS = 256
# What the test in CMakeLists.txt passes.
EXAMPLE = [
    "Which boats sail to the island?",
    "FERRIES leave the harbour at noon.",
    "The café bakes bread.",
    "Rain is forecast for Tromsø.",
]


class SentenceEncoder(tf.Module):  # type: ignore[misc]
    def __init__(self, vocabulary: list[str], weights: Any, encode: Callable[[Any, Any], Any]) -> None:
        """`encode` takes ids and a mask, and gives a vector for each token. `weights` holds its variables."""
        super().__init__()
        self.weights, self.encode = weights, encode
        self.start, self.end = vocabulary.index("[CLS]"), vocabulary.index("[SEP]")
        entries = tf.lookup.KeyValueTensorInitializer(vocabulary, tf.range(len(vocabulary), dtype=tf.int64))
        self.table = tf.lookup.StaticVocabularyTable(entries, 1)
        self.tokeniser = tensorflow_text.BertTokenizer(self.table, lower_case=True)

    def embed(self, sentences: Any) -> dict[str, Any]:
        pieces = tf.cast(self.tokeniser.tokenize(sentences).merge_dims(1, 2)[:, : MAX_TOKENS - 2], tf.int32)
        column = [tf.shape(sentences)[0], 1]
        ids = tf.concat([tf.fill(column, self.start), pieces, tf.fill(column, self.end)], 1)
        mask = tf.sequence_mask(ids.row_lengths(), dtype=tf.int32)
        vectors = self.encode(ids.to_tensor(), mask)
        total = tf.reduce_sum(vectors * tf.cast(mask, tf.float32)[..., None], 1)
        return {"embeddings": tf.math.l2_normalize(total, 1)}

    def save(self, folder: Path) -> None:
        """Also writes what the test expects."""
        embed = tf.function(self.embed).get_concrete_function(tf.TensorSpec([None], tf.string, "sentences"))
        tf.saved_model.save(self, str(folder), embed)
        (folder / "fingerprint.pb").unlink()
        query, *others = embed(tf.constant(EXAMPLE))["embeddings"].numpy()
        lines = [f"{query @ other:5.2f}  {text}\n" for other, text in zip(others, EXAMPLE[1:], strict=True)]
        (folder / "expected.txt").write_text("".join(lines), encoding="utf-8")
