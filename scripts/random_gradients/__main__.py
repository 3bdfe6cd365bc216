"""Writes cases with the gradients of seeded random graphs:  python -m scripts.random_gradients OUT"""

import argparse
import gc
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

# TensorFlow reads these when it is imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

from .record import Recording, UnusableError, record_graph, write_case  # noqa: E402


def usable_graphs(options: argparse.Namespace) -> Iterator[tuple[int, Recording]]:
    for seed in itertools.count(options.first):
        try:
            yield seed, record_graph(seed, options.large, options.steps)
        except UnusableError as error:
            print(f"seed {seed} is left out: {error}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="of graphs")
    parser.add_argument("--together", type=int, default=10, help="graphs in one case")
    parser.add_argument("--steps", type=int, default=6, help="the most layers, loops and branches in a row")
    parser.add_argument("--large", action="store_true", help="tensors of up to 150,000 elements, not 400")
    options = parser.parse_args()
    # The collector would otherwise walk through all of TensorFlow's modules again and again.
    gc.freeze()
    graphs = itertools.islice(usable_graphs(options), options.count)
    while batch := dict(itertools.islice(graphs, options.together)):
        name = f"{'large' if options.large else 'small'}_{min(batch)}"
        write_case(list(batch.values()), options.large, options.out / name)


if __name__ == "__main__":
    main()
