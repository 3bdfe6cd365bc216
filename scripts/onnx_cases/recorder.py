"""Turns a function that builds an ONNX graph into a fixture: the model, feeds, ONNX Runtime's results and case.json."""

import itertools
import json
import logging
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

ML, MICROSOFT = "ai.onnx.ml", "com.microsoft"


def element_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


class Graph:
    """`graph.Add(x, [1.0])` adds a node and gives its output's name, or with `outputs=N` a list of names.

    An operand is a name, None to leave it out, or a constant. Python's ints and floats become int64 and float32.
    """

    def __init__(self, numbers: Iterator[int]) -> None:
        self.numbers = numbers
        self.proto = helper.make_graph([], f"graph{next(numbers)}", [], [])

    def __getattr__(self, op: str) -> Callable[..., Any]:
        def add(*operands: Any, outputs: int = 0, domain: str = "", **attributes: Any) -> Any:
            names = [f"{op}{next(self.numbers)}" for _ in range(max(outputs, 1))]
            given = {key: value.proto if isinstance(value, Graph) else value for key, value in attributes.items()}
            inputs = [self.name_of(operand) for operand in operands]
            self.proto.node.append(helper.make_node(op, inputs, names, domain=domain, **given))
            return names if outputs else names[0]

        return add

    def name_of(self, operand: Any) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        array = np.asarray(operand)
        if array.dtype == np.float64 and not isinstance(operand, np.ndarray):
            array = array.astype(np.float32)
        name = f"constant{next(self.numbers)}"
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def input(self, name: str, dtype: Any, shape: list[int | str] | None = None) -> str:
        self.proto.input.append(helper.make_tensor_value_info(name, element_type(dtype), shape))
        return name

    def subgraph(self, build: Callable[..., list[str]], *input_types: Any) -> "Graph":
        """`build` gets the new graph and the names of its inputs. A type of None is left for ONNX to infer."""
        graph = Graph(self.numbers)
        names = [f"argument{next(self.numbers)}" for _ in input_types]
        for name, dtype in zip(names, input_types):
            graph.input(name, dtype, []) if dtype else graph.proto.input.add(name=name)
        for name in build(graph, *names):
            graph.proto.output.add(name=graph.Identity(name))
        return graph


class Case(Graph):
    """What a recipe fills in."""

    def __init__(self, name: str) -> None:
        super().__init__(itertools.count())
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.opsets = {"": 21}
        self.functions: list[Any] = []
        self.feeds: list[dict[str, Any]] = []
        # Goes into case.json.
        self.spec: dict[str, Any] = {"rtol": 1e-4, "atol": 1e-5}
        self.has_external_data = False

    def output(self, **values: str | list[str]) -> None:
        """A list becomes the outputs NAME_0, NAME_1 and so on."""
        for name, value in values.items():
            for n, source in enumerate([value] if isinstance(value, str) else value):
                target = name if isinstance(value, str) else f"{name}_{n}"
                self.proto.node.append(helper.make_node("Identity", [source], [target]))
                self.proto.output.add(name=target)

    def run(self, **feeds: Any) -> None:
        """One call. An input that is left out keeps its value from the call before."""
        self.feeds.append({**(self.feeds[-1] if self.feeds else {}), **feeds})

    def model(self) -> Any:
        opsets = [helper.make_opsetid(domain, version) for domain, version in self.opsets.items()]
        return helper.make_model(self.proto, opset_imports=opsets, functions=self.functions, ir_version=10)

    def floats(self, *shape: int) -> Any:
        return np.asarray(self.rng.standard_normal(shape), np.float32)

    def ints(self, low: int, high: int, *shape: int, dtype: Any = np.int64) -> Any:
        return np.asarray(self.rng.integers(low, high, shape), dtype)


RECIPES: dict[str, Callable[[Case], None]] = {}


def case(build: Callable[[Case], None]) -> Callable[[Case], None]:
    """Marks a recipe. Its name is the case's, and its docstring says what it tests."""
    RECIPES[build.__name__] = build
    return build


def save_arrays(path: Path, arrays: dict[str, Any]) -> str:
    for name, array in arrays.items():
        if array.dtype.kind == "O":
            arrays[name] = np.array([text.encode() for text in array.flat], "S").reshape(array.shape)
    np.savez_compressed(path, **arrays)
    return path.name


def open_session(model: Path | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    # Without this, products of 8-bit integers saturate on processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(model, options)


def runs_in_child(graph: Case) -> bool:
    """ONNX Runtime lacks some ops for some types, and fails or crashes on some empty tensors."""
    model = graph.model().SerializeToString()
    if (child := os.fork()) != 0:
        return os.waitpid(child, 0)[1] == 0
    try:
        session = open_session(model)
        for feed in graph.feeds:
            session.run(None, feed)
    except Exception as error:  # ONNX Runtime's errors have no common base
        logging.info("%s", error)
        os._exit(1)
    os._exit(0)


def record_runs(fixture: Case, folder: Path) -> list[dict[str, Any]]:
    session = open_session(folder / "model.onnx")
    types = {
        port.name: helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type) for port in fixture.proto.input
    }
    runs = []
    for number, given in enumerate(fixture.feeds):
        feeds = {name: np.asarray(value, types[name]) for name, value in given.items()}
        run: dict[str, Any] = {"feed": save_arrays(folder / f"{number}.in.npz", dict(feeds))}
        try:
            results = dict(zip([port.name for port in fixture.proto.output], session.run(None, feeds)))
            run["expect"] = save_arrays(folder / f"{number}.out.npz", results)
        except Exception as error:  # ONNX Runtime's errors have no common base
            # Printed, so that a run which fails by mistake is noticed.
            print(f"{folder.name}: run {number} is an error run: {str(error)[-200:]}")
            run["error"] = True
        runs.append(run)
    if "error" in runs[0]:
        raise ValueError(f"{folder.name}: the first run fails")
    return runs


def save(fixture: Case, about: str, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    external = {"save_as_external_data": fixture.has_external_data, "location": "weights.bin", "size_threshold": 100}
    onnx.save(fixture.model(), folder / "model.onnx", **external)
    spec = {
        "about": about,
        "model": "model.onnx",
        "inputs": {port.name: None for port in fixture.proto.input},
        "outputs": [port.name for port in fixture.proto.output],
        **fixture.spec,
        "oracle": f"ONNX Runtime {onnxruntime.__version__}",
        "runs": record_runs(fixture, folder),
    }
    (folder / "case.json").write_text(json.dumps(spec, indent=1) + "\n")


def record(build: Callable[[Case], None], folder: Path) -> None:
    fixture = Case(folder.name)
    build(fixture)
    save(fixture, " ".join((build.__doc__ or "").split()), folder)
