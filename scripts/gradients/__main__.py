"""Records tests/gradients from TensorFlow's gradient registry:  python -m scripts.gradients [CASE...]"""

import json
import os
import re
import shutil
import sys
from pathlib import Path

# TensorFlow reads these when it is imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

from ..fixtures.recorder import Recipe, record, v1  # noqa: E402
from . import special  # noqa: E402
from .derived import derived_recipes  # noqa: E402
from .registry import gradient_ops  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "tests" / "gradients"


def prune(case: Path) -> None:
    """Most of a gradient graph is dead nodes and long names."""
    spec = json.loads((case / "case.json").read_text())
    graph = v1.GraphDef.FromString((case / "model.pb").read_bytes())
    kept = [*spec["inputs"], *spec["outputs"], *spec.get("effects", []), *spec.get("init", [])]
    graph = v1.graph_util.extract_sub_graph(graph, kept)
    is_named = {node.name: node.name in kept or "Var" in node.op for node in graph.node}
    names = {name: name if is_kept else f"n{number}" for number, (name, is_kept) in enumerate(is_named.items())}
    for node in graph.node:
        node.name = names[node.name]
        node.input[:] = [re.sub(r"[^^:]+", lambda found: names[found[0]], text, count=1) for text in node.input]
        node.ClearField("experimental_type")
        for attribute in [name for name in node.attr if name.startswith("_")]:
            del node.attr[attribute]
    (case / "model.pb").write_bytes(graph.SerializeToString(deterministic=True))


def main() -> None:
    recipes = {name: value for name, value in vars(special).items() if isinstance(value, Recipe)}
    wanted = sys.argv[1:]
    if not wanted or not set(wanted) <= set(recipes):
        registry = gradient_ops()
        lines = (f"{json.dumps(op)}: {json.dumps(needed)}" for op, needed in registry.items())
        (FOLDER / "registry.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        supported = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "ops.md").read_text()))
        recipes |= derived_recipes(ROOT / "tests" / "fixtures", supported & set(registry))
    if not wanted:
        shutil.rmtree(FOLDER / "cases", ignore_errors=True)
    for name in wanted or recipes:
        record(recipes[name], FOLDER / "cases" / name)
        prune(FOLDER / "cases" / name)


if __name__ == "__main__":
    main()
