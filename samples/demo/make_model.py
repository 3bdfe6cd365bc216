"""Trains a small GRU to write shipping forecasts, a letter at a time, and saves it as a SavedModel.

The forecasts that it learns from are made up below. The model holds the whole generator: it reads the prompt, loops
until the forecast ends, and returns a string. Needs TensorFlow 2, and about a minute.
"""

import random
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

HERE = Path(__file__).resolve().parent
EMBEDDING, HIDDEN, LONGEST = 16, 80, 200

AREAS = ["Anvil", "Bellows Bank", "Cinder Sound", "Crucible", "East Forge", "Flint Head", "Pewter Bay", "Tinsmith"]
WINDS = ["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"]
WEATHER = ["Fair", "Rain", "Showers", "Drizzle", "Fog patches", "Squally showers", "Snow"]
WHEN = ["", "", " later", " at first", " at times", " by dawn"]


def forecast() -> str:
    pick = random.choice
    force = random.randint(2, 7)
    wind = f"{pick(WINDS)} {force} or {force + 1}"
    change = pick(["", f", veering {pick(WINDS)} later", f", backing {pick(WINDS)} soon", ", easing by dusk"])
    # The sea follows the wind, so the model has something to remember.
    sea = "slight" if force < 4 else "moderate" if force < 6 else "rough"
    sight = pick(["Good", "Poor", "Good, occasionally poor", "Poor, becoming good"])
    return f"{pick(AREAS)}: {wind}{change}. Sea {sea}. {pick(WEATHER)}{pick(WHEN)}. {sight}.\n"


class Forecaster(tf.Module):  # type: ignore[misc]
    def __init__(self, alphabet: list[str]) -> None:
        super().__init__()
        self.alphabet = alphabet
        self.end = alphabet.index("\n")
        self.letter_ids = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(alphabet, range(len(alphabet))), alphabet.index(" ")
        )
        self.embedding = tf.Variable(tf.random.normal([len(alphabet), EMBEDDING]))
        self.input_kernel = tf.Variable(tf.random.normal([EMBEDDING, 3 * HIDDEN], stddev=0.2))
        self.state_kernel = tf.Variable(tf.random.normal([HIDDEN, 3 * HIDDEN], stddev=0.1))
        self.bias = tf.Variable(tf.zeros([3 * HIDDEN]))
        self.readout = tf.Variable(tf.random.normal([HIDDEN, len(alphabet)], stddev=0.1))

    def step(self, state: Any, letters: Any) -> Any:
        x = tf.split(tf.gather(self.embedding, letters) @ self.input_kernel + self.bias, 3, axis=1)
        h = tf.split(state @ self.state_kernel, 3, axis=1)
        keep, reset = tf.sigmoid(x[0] + h[0]), tf.sigmoid(x[1] + h[1])
        return keep * state + (1 - keep) * tf.tanh(x[2] + reset * h[2])

    def generate(self, prompt: Any, temperature: Any) -> dict[str, Any]:
        state = self.step(tf.zeros([1, HIDDEN]), [self.end])
        for letter in self.letter_ids.lookup(tf.strings.bytes_split(prompt)):
            state = self.step(state, [letter])
        written = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[])
        for position in tf.range(LONGEST):
            logits = state @ self.readout / tf.maximum(temperature, 1e-6)
            letter = tf.random.categorical(logits, 1, tf.int32)[0, 0]
            if letter == self.end:
                break
            written = written.write(position, letter)
            state = self.step(state, [letter])
        return {"text": prompt + tf.strings.reduce_join(tf.gather(self.alphabet, written.stack()))}


def train(model: Forecaster, text: str) -> None:
    ids = np.array([model.alphabet.index(letter) for letter in text], np.int32)
    starts = np.flatnonzero(ids[:-101] == model.end)
    steps, batch = 700, 32
    optimizer = tf.keras.optimizers.Adam(tf.keras.optimizers.schedules.CosineDecay(0.02, steps), clipnorm=1.0)

    def learn(letters: Any) -> Any:
        with tf.GradientTape() as tape:
            states = tf.scan(model.step, letters[:-1], tf.zeros([batch, HIDDEN]))
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(letters[1:], states @ model.readout))
        gradients = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(loss, model.trainable_variables)]
        optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
        return loss

    compiled = tf.function(learn)
    for _ in range(steps):
        loss = compiled(ids[np.arange(101)[:, None] + np.random.choice(starts, batch)])
    print(f"loss: {loss:.3f} nats a letter")


def main() -> None:
    tf.keras.utils.set_random_seed(1)
    text = "".join(forecast() for _ in range(5000))
    model = Forecaster(sorted(set(text)))
    train(model, text)
    generate = tf.function(model.generate).get_concrete_function(
        tf.TensorSpec([], tf.string, "prompt"), tf.TensorSpec([], tf.float32, "temperature")
    )
    tf.saved_model.save(model, str(HERE / "model"), generate)
    (HERE / "model" / "fingerprint.pb").unlink()
    # What the test expects. At temperature 0 the likeliest letter always wins.
    (HERE / "expected.txt").write_bytes(generate(tf.constant("Cinder"), tf.constant(0.0))["text"].numpy() + b"\n")


if __name__ == "__main__":
    main()
