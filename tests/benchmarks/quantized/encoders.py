"""Races of models that run once for each input: MiniLM, MobileNetV2 and a keyword spotter."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from . import published
from .bench import Arrays, Bench, Figures, Library, command, relative_error, timer_of

CALIBRATION_FEEDS = 8
TEST_FEEDS = 4
CORTEX_M4 = "thumbv7em-none-eabihf"


def minilm(bench: Bench) -> Figures:
    """--quantize dynamic on 128 tokens. The error is that of the last hidden state."""
    import onnxruntime

    def quantize(path: Path) -> None:
        from onnxruntime.quantization import quantize_dynamic

        quantize_dynamic(model, path)

    def session(path: Path) -> Callable[[Arrays], Any]:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        opened = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda feed: opened.run(None, feed)[0]

    onnxruntime.disable_telemetry_events()
    model = bench.made(
        "minilm.onnx",
        lambda path: path.write_bytes(published.hub_file(published.MINILM, "onnx/model.onnx").read_bytes()),
    )
    tokenizer = published.tokenizer(published.MINILM)
    tokenizer.enable_truncation(128)
    texts = [". ".join(published.SENTENCES * 2), *published.SENTENCES]
    ids = [np.array([tokenizer.encode(text).ids]) for text in texts]
    feeds = [{"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": 0 * row} for row in ids]

    ingot = bench.compile("minilm", model, "--quantize", "dynamic")
    peer = session(bench.made("minilm-int8.onnx", quantize))
    figures = bench.race({"Ingot": ingot.timer(feeds[0]), "ONNX Runtime": timer_of(lambda: peer(feeds[0]))})
    exact = list(map(session(model), feeds))
    figures["Ingot"]["error"] = relative_error(list(map(ingot, feeds)), exact)
    figures["ONNX Runtime"]["error"] = relative_error(list(map(peer, feeds)), exact)
    return figures


class Network:
    """One of the float benchmark's models, as a frozen graph and as LiteRT's conversions of it."""

    def __init__(self, bench: Bench, name: str, shape: tuple[int, ...]) -> None:
        self.bench, self.name = bench, name
        random = np.random.default_rng(1)
        feeds = [{"x": random.standard_normal(shape, np.float32)} for _ in range(CALIBRATION_FEEDS + TEST_FEEDS)]
        self.calibration, self.tests = feeds[:CALIBRATION_FEEDS], feeds[CALIBRATION_FEEDS:]
        self.graph = bench.made(f"{name}.pb", self._write_graph)
        self.int8 = bench.made(f"{name}-int8.tflite", lambda path: self._convert(path, is_int8=True))
        exact = litert(bench.made(f"{name}.tflite", lambda path: self._convert(path, is_int8=False)))
        self.exact = list(map(exact, self.tests))

    def _write_graph(self, path: Path) -> None:
        from .. import models

        path.write_bytes(models.MODELS[self.name](models.Layers()).graph.SerializeToString())

    def _convert(self, path: Path, is_int8: bool) -> None:
        import tensorflow as tf

        converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(self.graph), ["x"], ["y"])
        if is_int8:
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
            converter.representative_dataset = lambda: ([feed["x"]] for feed in self.calibration)
            converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        path.write_bytes(converter.convert())

    def static(self, target: str | None = None) -> Library:
        feeds = self.bench.saved_feeds(self.name, self.calibration)
        flags = ("--input", "x", "--output", "y", "--quantize", "static", "--calibrate", *feeds)
        return self.bench.compile(f"{self.name}-{target or 'native'}", self.graph, *flags, target=target)

    def error(self, call: Callable[[Arrays], Any]) -> float:
        return relative_error(list(map(call, self.tests)), self.exact)


def litert(path: Path) -> Callable[[Arrays], Any]:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=1)
    interpreter.allocate_tensors()
    source, target = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def call(feed: Arrays) -> Any:
        interpreter.set_tensor(source, feed["x"])
        interpreter.invoke()
        return interpreter.get_tensor(target)

    return call


def mobilenet_v2(bench: Bench) -> Figures:
    """--quantize static. Both calibrate on the same feeds, and the error is on others."""
    network = Network(bench, "mobilenet_v2", (1, 224, 224, 3))
    ingot, peer, feed = network.static(), litert(network.int8), network.tests[0]
    figures = bench.race({"Ingot": ingot.timer(feed), "LiteRT": timer_of(lambda: peer(feed))})
    figures["Ingot"]["error"], figures["LiteRT"]["error"] = network.error(ingot), network.error(peer)
    return figures


def keyword_spotter(bench: Bench) -> Figures:
    """--quantize static on an emulated Cortex-M4, beside Ingot's build of LiteRT's int8 file."""
    network = Network(bench, "keyword_spotter", (1, 49, 10, 1))
    feed = bench.saved_feeds("firmware", network.tests[:1])[0]
    exact = bench.saved_feeds("firmware-exact", [{"y": network.exact[0]}])[0]
    # The firmware's results need only be near these. Its error is measured on this machine, with the same ranges.
    slack = 0.1 * np.abs(network.exact[0]).max()

    def measure(library: Library, call: Callable[[Arrays], Any]) -> dict[str, float]:
        script = Path(__file__).parents[2] / "firmware" / "measure.py"
        line = command(sys.executable, script, library.folder, "--call", feed, exact, "--atol", slack).stdout
        sizes = {name: int(number) for name, number in re.findall(r"(\w+) (\d+)", line)}
        ram = sizes["state"] + sizes["scratch"] + network.tests[0]["x"].nbytes
        return {"instructions": sizes["instructions"], "RAM bytes": ram, "error": network.error(call)}

    converted = bench.compile("keyword_spotter-tflite", network.int8, target=CORTEX_M4)
    return {
        "Ingot": measure(network.static(CORTEX_M4), network.static()),
        "int8 .tflite": measure(converted, litert(network.int8)),
    }
