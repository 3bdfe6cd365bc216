"""ingot.compile() of each framework's own objects. It tests those that are installed, so CTest does not run it."""

import importlib.util
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import ingot
import numpy as np

RANDOM = np.random.default_rng(0)


def needs(package):
    return unittest.skipUnless(importlib.util.find_spec(package), f"{package} is not installed")


def floats(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def assert_same(got, want):
    assert got.keys() == want.keys(), (list(got), list(want))
    for name in want:
        expected = want[name].detach() if hasattr(want[name], "detach") else want[name]
        np.testing.assert_allclose(got[name], np.asarray(expected), rtol=1e-4, atol=1e-5, strict=True)


@needs("tensorflow")
class TensorFlowTest(unittest.TestCase):
    def test_a_function_with_a_signature_and_a_variable(self):
        import tensorflow as tf

        weights = tf.Variable(floats(3, 2))
        function = tf.function(lambda x: {"y": x @ weights}, input_signature=[tf.TensorSpec([None, 3])])
        x = floats(5, 3)
        assert_same(ingot.compile(function)(x=x), function(x))
        assert_same(ingot.compile(function.get_concrete_function())(x=x), function(x))

    def test_a_function_with_an_example_and_a_table(self):
        import tensorflow as tf

        table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a", "b"], [4, 7]), -1)
        function = tf.function(lambda words, times: (table.lookup(words) * times, times))
        self.assertRaisesRegex(ingot.Error, "example", ingot.compile, function)
        model = ingot.compile(function, example=(["a"], np.int32(2)))
        assert_same(model(words=["b", "z"], times=3), {"output_0": np.int32([21, -3]), "output_1": np.int32(3)})

    def test_a_module_keeps_its_state(self):
        import tensorflow as tf

        class Total(tf.Module):
            def __init__(self):
                self.total = tf.Variable([1.0, 2.0])

            def __call__(self, x):
                return {"total": self.total.assign_add(tf.reduce_sum(x, 0))}

        model = ingot.compile(Total(), example=floats(1, 2))
        model(x=[[1, 1], [2, 2]])
        self.assertEqual(model(x=[[10, 20]])["total"].tolist(), [14, 25])

    def test_a_modules_functions_are_its_signatures(self):
        import tensorflow as tf

        class Scale(tf.Module):
            def __init__(self):
                self.factor = tf.Variable(2.0)

            @tf.function(input_signature=[tf.TensorSpec([None])])
            def apply(self, x):
                return {"y": x * self.factor}

            @tf.function(input_signature=[tf.TensorSpec([])])
            def choose(self, factor):
                return {"factor": self.factor.assign(factor)}

        module = Scale()
        model = ingot.compile(module)
        model.signatures["choose"](factor=5)
        self.assertEqual(model(x=[1, 2])["y"].tolist(), [5, 10])
        self.assertEqual(ingot.compile(module.apply)(x=[1, 2])["y"].tolist(), [2, 4])
        with tempfile.TemporaryDirectory() as folder:
            tf.saved_model.save(module, folder, signatures=module.apply)
            self.assertEqual(ingot.compile(tf.saved_model.load(folder))(x=[3])["y"].tolist(), [6])


@needs("keras")
class KerasTest(unittest.TestCase):
    def test_a_functional_model_and_its_files(self):
        import keras

        # On PyTorch, Keras exports a recurrent layer only for one length.
        words = keras.Input([5 if keras.backend.backend() == "torch" else None], dtype="int32", name="words")
        hidden = keras.layers.GRU(4, return_sequences=True)(keras.layers.Embedding(9, 3)(words))
        tagger = keras.Model(words, keras.layers.Dense(2, name="scores")(keras.layers.Dropout(0.5)(hidden)))
        ids = RANDOM.integers(9, size=(2, 5), dtype=np.int32)
        want = {"scores": tagger(ids)}
        assert_same(ingot.compile(tagger)(words=ids), want)
        with tempfile.TemporaryDirectory() as folder:
            for name in ("tagger.keras", "tagger.h5"):
                tagger.save(Path(folder, name))
            assert_same(ingot.compile(Path(folder, "tagger.h5"))(words=ids), want)
            command = [sys.executable, "-m", "ingot", "compile", "tagger.keras", "-o", "out", "--backend=llvm", "-q"]
            subprocess.run(command, cwd=folder, check=True)
            assert_same(ingot.load(Path(folder, "out"))(words=ids), want)

    def test_dictionaries_in_and_out(self):
        import keras

        inputs = {"b": keras.Input([2], name="b"), "a": keras.Input([3], name="a")}
        joined = keras.layers.Concatenate()([inputs["a"], inputs["b"]])
        model = keras.Model(inputs, {"z": keras.layers.Dense(1)(joined), "joined": joined})
        feed = {"a": floats(4, 3), "b": floats(4, 2)}
        assert_same(ingot.compile(model)(feed), model(feed))

    def test_a_sequential_model_and_a_subclass(self):
        import keras

        class Doubled(keras.Model):
            def __init__(self):
                super().__init__()
                self.dense = keras.layers.Dense(2)

            def call(self, features):
                return {"y": 2 * self.dense(features)}

        x = floats(4, 3)
        layers = keras.Sequential([keras.Input([3], name="x"), keras.layers.Dense(2, name="y")])
        assert_same(ingot.compile(layers)(x=x), {"y": layers(x)})
        doubled = Doubled()
        want = doubled(x)
        assert_same(ingot.compile(doubled, example=x[:1])(features=x), want)


@needs("torch")
class TorchTest(unittest.TestCase):
    def test_a_module_runs_in_eval_mode_with_any_batch(self):
        import torch
        from torch import nn

        module = nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.Dropout(), nn.Flatten(), nn.Linear(12, 2))
        self.assertRaisesRegex(ingot.Error, "example", ingot.compile, module)
        model, x = ingot.compile(module, example=torch.zeros(1, 2, 4, 4)), floats(3, 2, 4, 4)
        self.assertTrue(module.training)
        assert_same(model(input=x), {"output_0": module.eval()(torch.as_tensor(x))})

    def test_names_and_other_free_sizes(self):
        import torch
        from torch import nn

        class Tagger(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.lstm = nn.Embedding(9, 3), nn.LSTM(3, 4, batch_first=True)

            def forward(self, words, unused=None, bias=None):
                scores = self.lstm(self.table(words))[0] + bias[:, None]
                return {"scores": scores, "best": scores.argmax(-1)}

        tagger = Tagger()
        example = {"bias": floats(1, 4), "words": np.int64([[1, 2]])}
        model = ingot.compile(tagger, example=example, inputs={"words": "batch,time", "bias": "batch,4"})
        feed = {"words": RANDOM.integers(9, size=(3, 5)), "bias": floats(3, 4)}
        with torch.no_grad():
            assert_same(model(feed), tagger(**{name: torch.as_tensor(x) for name, x in feed.items()}))


if __name__ == "__main__":
    unittest.main()
