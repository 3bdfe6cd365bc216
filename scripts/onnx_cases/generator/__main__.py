"""Writes models of random graphs as cases, with ONNX Runtime's results."""

import argparse
import logging
from pathlib import Path

from ..recorder import Case, save
from .graphs import SEEDS_PER_MODEL, STEPS, Style, add_graphs

parser = argparse.ArgumentParser(prog="python -m scripts.onnx_cases.generator", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=SEEDS_PER_MODEL, help="of graphs")
parser.add_argument("--kind", choices=STEPS, default=Style.kind)
parser.add_argument(
    "--steps", type=int, default=Style.step_count, help="in each graph; fewer give the start of the same graph"
)
parser.add_argument("--verbose", action="store_true", help="says why ONNX Runtime refused a graph")
arguments = parser.parse_args()
logging.basicConfig(level=logging.INFO if arguments.verbose else logging.WARNING, format="%(message)s")

refusals = 0
first, end = arguments.first, arguments.first + arguments.count
while first < end:
    seeds = range(first, min(end, (first // SEEDS_PER_MODEL + 1) * SEEDS_PER_MODEL))
    model = Case("")
    refusals += add_graphs(model, seeds, Style(arguments.kind, arguments.steps))
    save(model, f"Random graphs from seed {first}.", arguments.folder / f"{arguments.kind}_{first:05}")
    first = seeds.stop
print(f"wrote {arguments.count} graphs; ONNX Runtime refused {refusals} others")
