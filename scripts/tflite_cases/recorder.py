"""Runs a model in TFLite Micro or in LiteRT's reference kernels, and writes it as a case."""

import json
import shutil
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert
from tflite_micro.python.tflite_micro import runtime as micro

from .writer import Model

Call = Callable[[list[Any]], list[Any]]


def start_micro(content: bytes, output_count: int) -> Call:
    interpreter = micro.Interpreter.from_bytes(content, arena_size=64 << 20)

    def call(feeds: list[Any]) -> list[Any]:
        for position, values in enumerate(feeds):
            interpreter.set_input(values, position)
        interpreter.invoke()
        return [np.array(interpreter.get_output(position)) for position in range(output_count)]

    return call


def start_litert(content: bytes, output_count: int, kernels: str = "BUILTIN_REF") -> Call:
    resolver = litert.OpResolverType[kernels]
    interpreter = litert.Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()

    def call(feeds: list[Any]) -> list[Any]:
        for detail, values in zip(interpreter.get_input_details(), feeds, strict=True):
            interpreter.set_tensor(detail["index"], values)
        interpreter.invoke()
        return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()[:output_count]]

    return call


ORACLES: dict[str, tuple[Callable[[bytes, int], Call], str]] = {
    "micro": (start_micro, f"TFLite Micro {version('tflite-micro')}"),
    "litert": (start_litert, f"LiteRT {version('ai-edge-litert')}, reference kernels"),
    "litert_default": (
        partial(start_litert, kernels="BUILTIN_WITHOUT_DEFAULT_DELEGATES"),
        f"LiteRT {version('ai-edge-litert')}",
    ),
}


def record(model: Model, oracle: str, folder: Path, about: str, calls: int = 3, atol: float = 1e-5) -> None:
    graph, content = model.graphs[0], model.serialise()
    start, oracle_name = ORACLES[oracle]
    call = start(content, len(graph.outputs))
    feeds = [
        {name: graph.values(x.dtype, x.shape, graph.limits.get(name)) for name, x in graph.inputs.items()}
        for _ in range(calls)
    ]
    results = [dict(zip(graph.outputs, call(list(feed.values())), strict=True)) for feed in feeds]

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "model.tflite").write_bytes(content)
    runs = [{"feed": f"{number}.in.npz", "expect": f"{number}.out.npz"} for number in range(calls)]
    for run, feed, result in zip(runs, feeds, results, strict=True):
        np.savez_compressed(folder / run["feed"], **feed)
        np.savez_compressed(folder / run["expect"], **result)
    spec: dict[str, Any] = {
        "about": about,
        "model": "model.tflite",
        "inputs": dict.fromkeys(graph.inputs),
        "outputs": [*graph.outputs],
    }
    spec |= {"rtol": 1e-4, "atol": atol, "oracle": oracle_name, "runs": runs}
    (folder / "case.json").write_text(json.dumps(spec, indent=1) + "\n")
