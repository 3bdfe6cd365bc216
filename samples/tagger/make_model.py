"""Trains a bidirectional recurrent tagger on made-up travel requests, and saves it as a SavedModel.

Splitting, the vocabulary file and the label names are all in the graph: a sentence goes in, and words and labels come
out. Needs TensorFlow 2, and a few seconds.
"""

import contextlib
import random
import string
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import tensorflow as tf

HERE = Path(__file__).resolve().parent
EMBEDDING, HIDDEN, UNKNOWN_BUCKETS = 16, 24, 4
LABELS = ["-", "ORIGIN", "DESTINATION", "DAY", "TIME", "PERSON"]
EXAMPLE = "Book Ada a train to Tromso from Bergen on Friday at 9:45, please."


def made_up_name() -> str:
    return "".join(random.choices(string.ascii_lowercase, k=7))


def request() -> list[tuple[str, str]]:
    """Words with their labels. Names are never the same twice, so only their place in the sentence tells them apart."""
    pick = random.choice
    days = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
    fillers = {
        "ORIGIN": made_up_name(),
        "DESTINATION": made_up_name(),
        "PERSON": made_up_name(),
        "DAY": pick(days),
        "TIME": pick(["0:00", "00:00", "0", "noon", "midnight"]),
    }
    opening = pick(["book PERSON a", "find a", "i need a", "is there a", "PERSON wants the", "please get me a"])
    parts = [
        pick(["from ORIGIN", "leaving ORIGIN", "out of ORIGIN"]),
        pick(["to DESTINATION", "towards DESTINATION", "bound for DESTINATION"]),
        pick(["on DAY", "next DAY", "this DAY"]),
        pick(["at TIME", "before TIME", "after TIME"]),
        pick(["for PERSON", "with PERSON"]),
    ]
    words = [opening, pick(["train", "ferry", "flight", "bus"]), *random.sample(parts, random.randint(1, 5))]
    words.append(pick(["", "", "please", "thanks"]))
    return [(fillers[word], word) if word in fillers else (word, "-") for word in " ".join(words).split()]


class Tagger(tf.Module):  # type: ignore[misc]
    def __init__(self, vocabulary_file: str, size: int) -> None:
        super().__init__()
        index = tf.lookup.TextFileIndex
        lines = tf.lookup.TextFileInitializer(vocabulary_file, tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
        self.word_ids = tf.lookup.StaticVocabularyTable(lines, UNKNOWN_BUCKETS)
        self.embedding = tf.Variable(tf.random.normal([size + UNKNOWN_BUCKETS, EMBEDDING]))
        self.kernels = [tf.Variable(tf.random.normal([EMBEDDING + HIDDEN, HIDDEN], stddev=0.15)) for _ in range(2)]
        self.readout = tf.Variable(tf.random.normal([2 * HIDDEN, len(LABELS)], stddev=0.1))

    def read(self, vectors: Any, backwards: bool) -> Any:
        def step(state: Any, word: Any) -> Any:
            return tf.tanh(tf.concat([word[None], state], 1) @ self.kernels[backwards])

        return tf.scan(step, vectors, tf.zeros([1, HIDDEN]), reverse=backwards)[:, 0]

    def logits(self, words: Any) -> Any:
        plain = tf.strings.regex_replace(tf.strings.lower(words), r"\d", "0")
        vectors = tf.gather(self.embedding, self.word_ids.lookup(plain))
        return tf.concat([self.read(vectors, False), self.read(vectors, True)], 1) @ self.readout

    def tag(self, sentence: Any) -> dict[str, Any]:
        words = tf.strings.split(tf.strings.regex_replace(sentence, r"[,.!?]", " "))
        return {"words": words, "labels": tf.gather(LABELS, tf.argmax(self.logits(words), 1))}


def train(model: Tagger, requests: list[list[tuple[str, str]]]) -> None:
    optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(0.01, len(requests)))

    def learn(words: Any, labels: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model.logits(words)))
        gradients = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, model.trainable_variables)]
        optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))

    compiled = tf.function(learn, [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)])
    for pairs in requests:
        compiled(tf.constant([word for word, _ in pairs]), tf.constant([LABELS.index(label) for _, label in pairs]))


def main() -> None:
    tf.keras.utils.set_random_seed(1)
    requests = [request() for _ in range(4000)]
    counts = Counter(word for pairs in requests for word, _ in pairs)
    vocabulary = sorted(word for word, count in counts.items() if count > 10)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        file = Path("vocabulary.txt")
        file.write_text("".join(word + "\n" for word in vocabulary))
        model = Tagger(str(file), len(vocabulary))
        train(model, requests)
        tag = tf.function(model.tag).get_concrete_function(tf.TensorSpec([], tf.string, "sentence"))
        tf.saved_model.save(model, str(HERE / "model"), tag)
    (HERE / "model" / "fingerprint.pb").unlink()
    # What the test expects.
    tagged = tag(tf.constant(EXAMPLE))
    pairs = zip(tagged["labels"].numpy(), tagged["words"].numpy(), strict=True)
    (HERE / "expected.txt").write_bytes(b"".join(b"%-12s%s\n" % pair for pair in pairs))


if __name__ == "__main__":
    main()
