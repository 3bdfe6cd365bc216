"""The package `ingot`, as it is found on Python's path. It needs no framework and no C compiler."""

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import unittest
from pathlib import Path
from unittest import mock

import ingot
import numpy as np

TESTS = Path(__file__).resolve().parent.parent
TWO_SIGNATURES = TESTS / "fixtures/file_forms/two_signatures/saved_model"


def node(name, op, *inputs, **attrs):
    fields = [f"input: '{i}'" for i in inputs] + [f"attr {{ key: '{k}' value {{ {v} }} }}" for k, v in attrs.items()]
    return f"node {{ name: '{name}' op: '{op}' {' '.join(fields)} }}\n"


def placeholder(name, type, *shape):
    dims = " ".join(f"dim {{ size: {size} }}" for size in shape)
    return node(name, "Placeholder", dtype=f"type: DT_{type}", shape=f"shape {{ {dims} }}")


ADDER = placeholder("x", "FLOAT", -1, 2) + placeholder("h", "FLOAT", 1, 2) + node("sum", "AddV2", "x", "h")
GATHER = (
    placeholder("x", "FLOAT", -1) + placeholder("a/i", "INT8", -1) + node("i", "Cast", "a/i", DstT="type: DT_INT32")
)
GATHER += node("y", "Gather", "x", "i")
ENDLESS = (
    placeholder("first", "FLOAT")
    + placeholder("go", "BOOL")
    + node("enter", "Enter", "first", frame_name="s: 'loop'")
    + node("goes", "Enter", "go", frame_name="s: 'loop'", is_constant="b: true")
    + node("merge", "Merge", "enter", "next")
    + node("condition", "LoopCond", "goes")
    + node("switch", "Switch", "merge", "condition")
    + node("body", "Neg", "switch:1")
    + node("next", "NextIteration", "body")
    + node("last", "Exit", "switch")
)


class PackageTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, PATH=str(self.folder), CC="", LDFLAGS=""))

    def compile(self, graph, **options):
        (self.folder / "graph").write_text(graph)
        return ingot.compile(self.folder / "graph", **options)

    def command(self, *arguments):
        return subprocess.run(
            [sys.executable, "-m", "ingot", *arguments], cwd=self.folder, capture_output=True, text=True
        )

    def test_arrays_go_in_and_out_by_name(self):
        model = self.compile(ADDER, threads=2)
        self.assertEqual(repr(model), "<ingot.Model main(x: float32[?,2], h: float32[1,2]) -> sum: float32[?,2]>")
        self.assertIn("chose the outputs 'sum'", model.notes)
        self.assertIn("&lt;html", model._repr_html_())
        x, h = np.arange(6, dtype=np.float32).reshape(3, 2), np.float32([[10, 20]])
        first = model(x=x, h=h)["sum"]
        unaligned = np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(3, 2)
        for same in (np.asfortranarray(x), x.astype(">f4"), x.astype(np.float64), x.tolist(), unaligned):
            self.assertEqual(model({"x": same}, h=h)["sum"].tolist(), [[10, 21], [12, 23], [14, 25]])
        self.assertEqual(model(x=x[::-2], h=h)["sum"].tolist(), [[14, 25], [10, 21]])
        self.assertEqual(model(x=x[:0], h=h)["sum"].shape, (0, 2))
        self.assertEqual(first.tolist(), [[10, 21], [12, 23], [14, 25]])

    def test_a_model_is_quantised_with_arrays_as_feeds(self):
        random = np.random.default_rng(0)
        w, x = random.normal(size=(64, 64)).round(2), random.normal(size=(8, 64)).astype(np.float32)
        tensor = (
            f"dtype: DT_FLOAT tensor_shape {{ dim {{ size: 64 }} dim {{ size: 64 }} }} float_val: {w.ravel().tolist()}"
        )
        graph = placeholder("x", "FLOAT", -1, 64) + node("y", "MatMul", "x", "w")
        graph += node("w", "Const", dtype="type: DT_FLOAT", value=f"tensor {{ {tensor} }}")
        model = self.compile(graph, weights="int4", calibrate=[{"x": x}], tolerance=0.02)
        self.assertIn("quantised 1 of 1 layers; in int8 weights are 'y'", model.notes)
        self.assertLess(np.linalg.norm(model(x=x)["y"] - x @ w), 0.02 * np.linalg.norm(x @ w))
        model = self.compile(graph, quantize="static", calibrate=[{"x": x}], int8_io=True)
        source, result = model.signatures["main"].inputs[0], model.signatures["main"].outputs[0]
        levels = np.clip(np.rint(x / source.scale) + source.zero_point, -128, 127).astype(np.int8)
        y = result.scale * (model(x=levels)["y"].astype(np.float32) - result.zero_point)
        self.assertLess(np.linalg.norm(y - x @ w), 0.03 * np.linalg.norm(x @ w))

    def test_an_input_is_not_copied(self):
        model, x = self.compile(GATHER), np.zeros(1 << 22, np.float32)
        tracemalloc.start()
        model({"x": x, "a/i": [0]})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        self.assertLess(peak, x.nbytes / 10)

    def test_mistakes_are_exceptions_with_a_message(self):
        model = self.compile(GATHER)
        for feed, words in [
            ({"x": [1.0], "a/i": [3]}, "'y'"),
            ({"x": [1.0], "a/i": [256]}, "values from 256"),
            ({"x": [1.0], "a/i": [0.5]}, "float64 values"),
            ({"x": np.float32([[1]]), "a/i": [0]}, r"shape \[1, 1\]"),
            ({"x": [1.0], "i": [0]}, "a/i: int8"),
            ({"x": [1.0], "a/i": [0], "more": 1}, "more"),
        ]:
            self.assertRaisesRegex(ingot.Error, words, model, feed)
        self.assertEqual(model({"x": [5, 7], "a/i": [1]})["y"], 7)
        self.assertRaisesRegex(
            ingot.Error, "^the model needs .* Whiten", self.compile, ADDER + node("y", "Whiten", "sum")
        )
        self.assertRaisesRegex(ingot.Error, "give the target to", self.compile, ADDER, target="aarch64-linux-gnu")
        self.assertRaisesRegex(TypeError, "no option 'ouputs'", self.compile, ADDER, ouputs="sum")
        self.assertRaisesRegex(ingot.Error, "ingot.json", ingot.load, self.folder)
        self.assertRaises(TypeError, ingot.compile, 3)

    def test_strings_keep_every_byte(self):
        model = self.compile(placeholder("x", "STRING", -1) + node("y", "Identity", "x"))
        self.assertEqual(model(x=["é", b"wav\0\0", ""])["y"].tolist(), ["é".encode(), b"wav\0\0", b""])
        self.assertEqual(model(x=np.array(["a", "bc"]))["y"].tolist(), [b"a", b"bc"])
        self.assertRaisesRegex(ingot.Error, "int values", model, x=[1])

    def test_state_snapshots_and_threads(self):
        model = self.compile(
            ADDER, inputs={"x": (1, 2), "h": None}, states={"sum": "h"}, state_init={"h": np.float32([[5, 0]])}
        )
        one = np.ones((1, 2), np.float32)
        start = model.snapshot()
        threads = [threading.Thread(target=lambda: [model(x=one) for _ in range(500)]) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(model(x=one)["sum"].tolist(), [[2006, 2001]])
        later = model.snapshot()
        model.reset()
        self.assertEqual(model.snapshot(), start)
        model.restore(later)
        self.assertRaises(ingot.Error, model.restore, later[:-1])
        self.assertEqual(model(x=one)["sum"].tolist(), [[2007, 2002]])

    def test_signatures_share_an_instance(self):
        model = ingot.compile(TWO_SIGNATURES, signatures=["add", "scale"])
        model.signatures["add"](x=[10, 20])
        self.assertEqual(model(by=2)["scaled"].tolist(), [22, 44])
        self.assertRaisesRegex(ingot.Error, "signatures", model)

    def test_other_threads_run_during_a_call_and_ctrl_c_ends_it(self):
        model = self.compile(ENDLESS, inputs={"first": (), "go": ()}, outputs="last")
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        self.assertRaises(KeyboardInterrupt, model, first=1, go=True)
        self.assertEqual(model(first=3, go=False)["last"], 3)

    def test_a_folder_is_loaded_as_it_is_now(self):
        out, feed = self.folder / "out", {"x": [[3, 4]], "h": [[1, 1]]}
        self.compile(ADDER).export(out)
        adder = ingot.load(out)
        model = self.compile(ADDER.replace("AddV2", "Sub"))
        model.export(out, name="other")
        self.assertEqual(ingot.load(out)(feed)["sum"].tolist(), [[2, 3]])
        self.assertEqual(adder(feed)["sum"].tolist(), [[4, 5]])
        model.export(self.folder / "firmware", target="arm-none-eabi", cpu="cortex-m4")
        self.assertIn("cortex-m4", (self.folder / "firmware/model.h").read_text())

    def test_instances_of_one_library_have_their_own_weights(self):
        def scaled(*weights):
            tensor = f"tensor {{ dtype: DT_FLOAT tensor_shape {{ dim {{ size: 2 }} }} float_val: {list(weights)} }}"
            graph = placeholder("x", "FLOAT", 2) + node("w", "Const", value=tensor) + node("y", "Mul", "x", "w")
            return self.compile(graph, weights_file=True)

        out, new = self.folder / "out", self.folder / "new.weights"
        scaled(2, 3).export(out)
        scaled(5, 7).export(out, repack=new)
        models = [ingot.load(out), ingot.load(out, weights_file=new)]
        self.assertEqual([model(x=[1, 10])["y"].tolist() for model in models], [[2, 30], [5, 70]])
        self.assertRaisesRegex(ingot.Error, "damaged", ingot.load, out, weights_file=out / "model.h")

    def test_what_is_learnt_can_be_read_saved_and_loaded(self):
        case = TESTS / "fixtures/training/classifier"
        model = ingot.compile(case / "model.ckpt.meta", inputs=["images", "labels"], outputs="loss", effects="train")
        for name in ("0.in.npz", "2.in.npz"):
            with np.load(case / name) as feed:
                model(feed)
        model.save_checkpoint(self.folder / "trained")
        model.reset()
        model.load_checkpoint(self.folder / "trained")
        variables = model.variables()
        with np.load(case / "variables.npz") as recorded:
            self.assertTrue(recorded.files)
            for key in recorded:
                np.testing.assert_allclose(variables[key], recorded[key], rtol=1e-4, atol=1e-5)

    def test_quantised_ports_have_their_scales(self):
        model = ingot.compile(TESTS.parent / "samples/tflite_micro/waveform.tflite")
        (port,) = next(iter(model.signatures.values())).outputs
        self.assertEqual((port.type, port.scale, port.zero_point), ("int8", 1 / 256, -128))

    def test_a_float_model_is_quantised_with_arrays(self):
        weights, x = np.sin(np.arange(64 * 8)).reshape(64, 8), np.cos(np.arange(4 * 64, dtype="f")).reshape(4, 64)
        shape = "tensor_shape { dim { size: 64 } dim { size: 8 } }"
        tensor = f"tensor {{ dtype: DT_FLOAT {shape} float_val: {weights.ravel().tolist()} }}"
        graph = placeholder("x", "FLOAT", 4, 64) + node("w", "Const", value=tensor) + node("y", "MatMul", "x", "w")
        model = self.compile(graph, quantize="static", calibrate=[{"x": x}], tolerance=0.5)
        self.assertTrue(1e-4 < abs(model(x=x)["y"] - x @ weights).max() < 0.1)

    def test_a_long_compile_shows_progress(self):
        with mock.patch("ingot._program.QUIET_SECONDS", 0), contextlib.redirect_stderr(io.StringIO()) as shown:
            self.compile(ADDER)
        self.assertIn("after build", shown.getvalue())

    def test_the_command_needs_no_c_compiler(self):
        (self.folder / "graph").write_text(ADDER)
        np.savez(self.folder / "in.npz", x=np.float32([[1, 2]]), h=np.float32([[5, 5]]))
        self.assertEqual(self.command("compile", "graph", "-o", "out", "--backend=llvm", "--shared").returncode, 0)
        self.assertIn("6 7", self.command("run", "out", "--feed", "in.npz", "--threads", "2").stdout)
        self.assertIn("median", self.command("bench", "out", "--feed", "in.npz", "--seconds", "0").stdout)
        self.assertIn("would overwrite", self.command("link", "out", "-o", "out/libmodel.a").stderr)

    def test_a_keras_file_goes_through_python(self):
        (self.folder / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
        done = self.command("compile", "model.h5", "-o", "out")
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot export the Keras model 'model.h5'", done.stderr)


if __name__ == "__main__":
    unittest.main()
