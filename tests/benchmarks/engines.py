"""Prepares a model for each engine. All compute in float32, with constant weights and fixed shapes."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from .models import Model
from .timing import median_seconds

v1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")


@dataclass
class Engine:
    result: Any
    # Calls the model for so many seconds, and returns the median microseconds of a call.
    measure: Callable[[float], float]


@dataclass
class Job:
    model: Model
    threads: int
    ingot: Path
    folder: Path

    @cached_property
    def onnx(self) -> bytes:
        if self.model.lstm_layers:
            return fused_lstm_onnx(self.model)
        import tf2onnx

        converted, _ = tf2onnx.convert.from_graph_def(
            without_erfc(self.model.graph), input_names=["x:0"], output_names=["y:0"], opset=17
        )
        return bytes(converted.SerializeToString())


def without_erfc(source: Any) -> Any:
    """ONNX has only Erf, so it gets 1 - erf(x)."""
    graph = v1.GraphDef()
    graph.CopyFrom(source)
    for node in [node for node in graph.node if node.op == "Erfc"]:
        one = graph.node.add(name=f"{node.name}/one", op="Const", attr={"dtype": node.attr["T"]})
        one.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(1.0))
        erf = graph.node.add(name=f"{node.name}/erf", op="Erf", input=node.input, attr=node.attr)
        node.op = "Sub"
        node.input[:] = [one.name, erf.name]
    return graph


def fused_lstm_onnx(model: Model) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, source = [], {"direction_axis": np.array([1], np.int64)}, "x:0"
    for number, (kernel, recurrent, bias) in enumerate(model.lstm_layers):
        weights = {
            f"w{number}": kernel.T[None],
            f"r{number}": recurrent.T[None],
            f"b{number}": np.append(bias, 0 * bias)[None],
        }
        constants |= weights
        nodes.append(helper.make_node("LSTM", [source, *weights], [f"both{number}"], hidden_size=len(recurrent)))
        source = f"layer{number}"
        nodes.append(helper.make_node("Squeeze", [f"both{number}", "direction_axis"], [source]))
    graph = helper.make_graph(
        nodes,
        "lstm",
        [helper.make_tensor_value_info("x:0", TensorProto.FLOAT, model.feed.shape)],
        [helper.make_tensor_value_info(source, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return bytes(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()
    )


def called_from_python(call: Callable[[], Any]) -> Engine:
    return Engine(np.array(call()), lambda seconds: median_seconds(call, seconds) * 1e6)


def open_session(job: Job, rewrites_graph: bool = True) -> Any:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(job.model.graph, name="")
    # -1 runs the ops on the calling thread.
    config = v1.ConfigProto(intra_op_parallelism_threads=job.threads, inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = not rewrites_graph
    return v1.Session(graph=graph, config=config)


def expected_result(job: Job) -> Any:
    """TensorFlow's result for the graph as it is written."""
    with open_session(job, rewrites_graph=False) as session:
        return session.run("y:0", {"x:0": job.model.feed})


def tensorflow(job: Job) -> Engine:
    call = open_session(job).make_callable("y:0", ["x:0"])
    return called_from_python(lambda: call(job.model.feed))


def onnx_runtime(job: Job) -> Engine:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.onnx, options, ["CPUExecutionProvider"])
    feed = {"x:0": job.model.feed}
    return called_from_python(lambda: session.run(None, feed)[0])


def openvino(job: Job) -> Engine:
    # OpenVINO reports its use over the network if it can import this package.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from openvino import Core

    core = Core()
    settings = {"INFERENCE_NUM_THREADS": job.threads, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(core.read_model(job.onnx), "CPU", settings).create_infer_request()
    return called_from_python(lambda: request.infer([job.model.feed], share_inputs=True, share_outputs=True)[0])


def litert(job: Job) -> Engine:
    from ai_edge_litert.interpreter import Interpreter

    with open_session(job) as session:
        named = session.graph.get_tensor_by_name
        converter = v1.lite.TFLiteConverter.from_session(session, [named("x:0")], [named("y:0")])
    interpreter = Interpreter(model_content=converter.convert(), num_threads=job.threads)
    interpreter.allocate_tensors()
    source, target = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def call() -> Any:
        interpreter.set_tensor(source, job.model.feed)
        interpreter.invoke()
        return interpreter.get_tensor(target)

    return called_from_python(call)


def ingot(job: Job, backend: str) -> Engine:
    def command(*arguments: Any) -> str:
        done = subprocess.run([job.ingot, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return done.stdout

    graph, library, feed, result = (job.folder / name for name in ("model.pb", backend, "in.npz", "out.npz"))
    graph.write_bytes(job.model.graph.SerializeToString())
    np.savez(feed, x=job.model.feed)
    command("compile", graph, "-o", library, "--input", "x", "--output", "y", "--backend", backend, "--cpu", "native")
    call = (library, "--feed", feed, "--threads", str(job.threads))
    command("run", *call, "--save", result)
    with np.load(result) as arrays:
        return Engine(
            arrays["y"],
            lambda seconds: float(
                json.loads(command("bench", *call, "--seconds", str(seconds), "--json"))["median_us"]
            ),
        )


INGOTS: dict[str, Callable[[Job], Engine]] = {
    "Ingot C++": lambda job: ingot(job, "cpp"),
    "Ingot LLVM": lambda job: ingot(job, "llvm"),
}
# Each with the package that it comes from.
PEERS = {
    "ONNX Runtime": (onnx_runtime, "onnxruntime"),
    "OpenVINO": (openvino, "openvino"),
    "LiteRT": (litert, "ai-edge-litert"),
    "TensorFlow": (tensorflow, "tensorflow"),
}
