"""Joins a sweep's passing variants into large cases:  run_cases SWEPT | python -m scripts.sweep.join SWEPT OUT"""

import argparse
import collections
import json
import random
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from tensorflow.core.framework.graph_pb2 import GraphDef

from .report import read_failures

VARIANTS_IN_A_CASE = 60


def renamed_graph(folder: Path, prefix: str) -> Any:
    graph = GraphDef.FromString((folder / "model.pb").read_bytes())
    for node in graph.node:
        node.name = prefix + node.name
        node.input[:] = [re.sub(r"^\^?", rf"\g<0>{prefix}", name) for name in node.input]
        if "shared_name" in node.attr:
            node.attr["shared_name"].s = node.name.encode()
    return graph


def write_case(variants: list[Path], tolerance: float, folder: Path) -> None:
    """Each variant's nodes are named after its folder."""
    model = GraphDef()
    names: dict[str, list[str]] = collections.defaultdict(list)
    arrays: dict[str, dict[str, Any]] = collections.defaultdict(dict)
    for variant in variants:
        prefix = f"{variant.parent.name}_{variant.name}/"
        model.MergeFrom(renamed_graph(variant, prefix))
        spec = json.loads((variant / "case.json").read_text())
        for key in ("inputs", "outputs", "init"):
            names[key] += [prefix + name for name in spec[key]]
        for file in ("in.npz", "out.npz"):
            arrays[file] |= {prefix + name: array for name, array in np.load(variant / file).items()}
    folder.mkdir(parents=True)
    (folder / "model.pb").write_bytes(model.SerializeToString(deterministic=True))
    for file, contents in arrays.items():
        np.savez_compressed(folder / file, **contents)
    spec = {"about": "Variants of single ops, from the sweep.", "model": "model.pb", **names}
    spec |= {"inputs": dict.fromkeys(names["inputs"]), "runs": [{"feed": "in.npz", "expect": "out.npz"}]}
    (folder / "case.json").write_text(json.dumps(spec | {"rtol": tolerance, "atol": tolerance}) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swept", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, help="variants of each op; by default all")
    parser.add_argument("--most-bytes", type=int, default=sys.maxsize, help="of a variant's files")
    options = parser.parse_args()

    failed = {name for name, _ in read_failures()}
    by_tolerance = collections.defaultdict(list)
    for op in sorted(options.swept.iterdir()):
        variants = [
            result.parent
            for result in sorted(op.glob("*/out.npz"))
            if f"{op.name}/{result.parent.name}" not in failed
            and (result.parent / "case.json").exists()
            and sum(file.stat().st_size for file in result.parent.iterdir()) <= options.most_bytes
        ]
        random.Random(op.name).shuffle(variants)
        for variant in variants[: options.count]:
            by_tolerance[json.loads((variant / "case.json").read_text())["rtol"]].append(variant)
    for tolerance, variants in by_tolerance.items():
        for first in range(0, len(variants), VARIANTS_IN_A_CASE):
            group = variants[first : first + VARIANTS_IN_A_CASE]
            write_case(group, tolerance, options.out / f"from_{group[0].parent.name}_{group[0].name}")


if __name__ == "__main__":
    main()
