"""Runs ONNX's own node tests through compiled libraries:  python -m scripts.onnx_node_tests [PATTERN...]

Needs onnx 1.24, which holds the tests. A test passes, is refused, or is wrong. Many tests share one library,
and a library with a problem is halved until the test that causes it is alone.
"""

import argparse
import fnmatch
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

# Those of ONNX's own runner.
RTOL, ATOL = 1e-3, 1e-7
# Tests whose recorded values Ingot does not give, and why.
DISPUTED = {
    "test_attention_*_bf16*": "one bfloat16 step apart, which is more than the tolerance",
    "test_attention_4d_causal_fp16_expanded": "two float16 steps apart",
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "Ingot follows ONNX Runtime",
    "test_geglu*": "1 + erf(x) and 1 + tanh(x) cancel in float32, which costs under 1e-6 far below zero",
    "test_logsoftmax_small_log_probability_float16_*_expanded*": "the graph's own float16 sum rounds to 1",
    "test_sce_small_loss_float32_sum*": "the sum under the logarithm rounds to 1, as in ONNX Runtime",
}
RANDOM_OPS = ("Random", "Bernoulli", "Multinomial")
CORE_KINDS = ("FLOAT", "DOUBLE", "BOOL", "STRING", *(f"{u}INT{bits}" for u in ("", "U") for bits in (8, 16, 32, 64)))
CORE_TYPES = {getattr(TensorProto, name) for name in CORE_KINDS}


@dataclass
class Test:
    name: str
    model: Any
    feeds: dict[str, Any]
    expected: dict[str, Any]
    # Only float32, float64, integer, bool and string tensors, and no training, random or image-decoding op.
    is_core: bool
    # Its recorded values come from NumPy's generator, so only types and shapes can be compared.
    is_random: bool


def to_array(value: Any, port: Any) -> Any:
    """A test's value, as an .npz holds it. None for what is not a tensor."""
    if not port.type.HasField("tensor_type"):
        return None
    array = numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)
    if array.dtype.kind in "OU":
        return np.array([text if isinstance(text, bytes) else text.encode() for text in array.flat], "S").reshape(
            array.shape
        )
    return array.astype(np.float32) if port.type.tensor_type.elem_type == TensorProto.BFLOAT16 else array


def widen_bfloat16_ports(graph: Any) -> None:
    """An .npz cannot hold bfloat16, so such inputs and outputs become float32, with a Cast."""
    for port in [*graph.input, *graph.output]:
        if port.type.tensor_type.elem_type != TensorProto.BFLOAT16:
            continue
        inner, port.name = port.name, f"{port.name}_wide"
        port.type.tensor_type.elem_type = TensorProto.FLOAT
        if any(port is given for given in graph.input):
            graph.node.insert(0, helper.make_node("Cast", [port.name], [inner], to=TensorProto.BFLOAT16))
        else:
            graph.node.append(helper.make_node("Cast", [inner], [port.name], to=TensorProto.FLOAT))


def read_test(case: Any) -> Test:
    model, graph = case.model, case.model.graph
    given, wanted = case.data_sets[0]
    inputs = [to_array(value, port) for value, port in zip(given, graph.input)]
    outputs = [to_array(value, port) for value, port in zip(wanted, graph.output)]
    is_random = any(node.op_type.startswith(RANDOM_OPS) for node in graph.node)
    is_core = (
        all(port.type.tensor_type.elem_type in CORE_TYPES for port in [*graph.input, *graph.output])
        and not any("training" in node.domain or node.op_type == "ImageDecoder" for node in graph.node)
        and not is_random
        and "training_dropout" not in case.name
    )
    widen_bfloat16_ports(graph)
    model = compose.add_prefix(model, f"{case.name}/")
    feeds = {port.name: value for port, value in zip(model.graph.input, inputs)}
    expected = {port.name: value for port, value in zip(model.graph.output, outputs)}
    return Test(case.name, model, feeds, expected, is_core, is_random)


def merge(tests: list[Test]) -> Any:
    model = onnx.ModelProto()
    model.CopyFrom(tests[0].model)
    for test in tests[1:]:
        model.graph.MergeFrom(test.model.graph)
    return model


def difference(test: Test, outputs: Any) -> str:
    for name, want in test.expected.items():
        got = outputs[name]
        if got.shape != want.shape or (got.dtype != want.dtype and want.dtype.kind != "S"):
            return f"{name} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
        is_float = want.dtype.kind == "f"
        matches = np.isclose(got, want, RTOL, ATOL, equal_nan=True) if is_float else got == want
        if not test.is_random and not np.all(matches):
            return f"{name} has {got[~matches].flat[0]} where {want[~matches].flat[0]} is expected"
    return ""


class Runner:
    def __init__(self, ingot: str, flags: list[str], folder: Path) -> None:
        self.ingot, self.flags, self.folder = ingot, flags, folder

    def call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.ingot, *arguments], cwd=self.folder, capture_output=True, text=True)

    def refusal(self, test: Test) -> str:
        """The first line of the reason why Ingot does not take the model, or nothing."""
        onnx.save(test.model, self.folder / "model.onnx")
        output = self.call("inspect", "model.onnx", "--json").stdout
        return (json.loads(output)["problem"] or "").partition("\n")[0] if output else ""

    def problems(self, tests: list[Test]) -> dict[str, str]:
        """What is wrong, by test."""
        onnx.save(merge(tests), self.folder / "model.onnx")
        np.savez(self.folder / "in.npz", **{name: value for test in tests for name, value in test.feeds.items()})
        result = self.call("compile", "model.onnx", "-o", "library", "--quiet", *self.flags)
        if result.returncode == 0:
            result = self.call("run", "library", "--feed", "in.npz", "--save", "out.npz")
        if result.returncode == 0:
            with np.load(self.folder / "out.npz") as outputs:
                return {test.name: problem for test in tests if (problem := difference(test, outputs))}
        if len(tests) == 1:
            return {tests[0].name: f"status {result.returncode}: {result.stderr.strip()}"}
        return self.problems(tests[: len(tests) // 2]) | self.problems(tests[len(tests) // 2 :])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="PATTERN", help="such as 'test_conv*'")
    parser.add_argument("--ingot", default="build/ingot")
    parser.add_argument("--backend", default="llvm", choices=["llvm", "cpp"])
    parser.add_argument("--batch", type=int, default=50, help="the most tests in one library")
    options = parser.parse_args()
    cases = load_model_tests(kind="node")
    tests = [read_test(case) for case in cases if any(fnmatch.fnmatch(case.name, p) for p in options.patterns)]

    wrong: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as folder:
        runner = Runner(str(Path(options.ingot).resolve()), ["--backend", options.backend], Path(folder))
        refused = {test.name: reason for test in tests if (reason := runner.refusal(test))}
        by_opsets = defaultdict(list)
        for test in tests:
            if test.name not in refused:
                by_opsets[str(test.model.opset_import)].append(test)
        for group in by_opsets.values():
            for first in range(0, len(group), options.batch):
                wrong |= runner.problems(group[first : first + options.batch])

    disputed = {name: why for pattern, why in DISPUTED.items() for name in fnmatch.filter(wrong, pattern)}
    wrong = {name: problem for name, problem in wrong.items() if name not in disputed}
    verdicts = {"refused": refused, "disputed": disputed, "WRONG": wrong}
    for verdict, reasons in verdicts.items():
        for name, reason in sorted(reasons.items()):
            print(f"{verdict} {name}: {reason}")
    for kind, is_core in (("core", True), ("other", False)):
        names = {test.name for test in tests if test.is_core == is_core}
        counts = [f"{len(names & set(reasons))} {verdict.lower()}" for verdict, reasons in verdicts.items()]
        print(f"{len(names)} {kind} tests: {len(names.difference(*verdicts.values()))} pass, {', '.join(counts)}")
    return int(bool(wrong))


if __name__ == "__main__":
    sys.exit(main())
