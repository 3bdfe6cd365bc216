"""Saves a tiny encoder that knows three topics: a word's vector is its topic's, plus noise.

Needs tensorflow and tensorflow-text 2.19.
"""

import string
from pathlib import Path

import numpy as np
import tensorflow as tf
from sentence_encoder import SentenceEncoder

WIDTH = 16
TOPICS = [
    "boat ferr ship sail harbour island sea port",
    "cafe bake bread tea soup eat dinner cook",
    "rain forecast wind snow wet storm cloud fog",
]
OTHERS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "##ies", "##ing", "##ed", "the", "is", "to", "at", "for", ".", "?"]


def main() -> None:
    random = np.random.default_rng(1)
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    vectors = {word: 0.05 * random.standard_normal(WIDTH) for word in OTHERS + letters}
    for axis, topic in enumerate(TOPICS):
        vectors |= {word: np.eye(WIDTH)[axis] + 0.1 * random.standard_normal(WIDTH) for word in topic.split()}
    table = tf.Variable(np.array(list(vectors.values()), np.float32))
    encoder = SentenceEncoder(list(vectors), table, lambda ids, _: tf.gather(table, ids))
    encoder.save(Path(__file__).resolve().parent / "model")


if __name__ == "__main__":
    main()
