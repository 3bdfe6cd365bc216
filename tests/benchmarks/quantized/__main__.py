"""Races quantised models beside each kind's usual engine:  python -m tests.benchmarks.quantized [RACE...]

The engines share one core and take turns. Accuracy is measured beside speed. tests/benchmarks/README.md has the method.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from ..__main__ import cpu_name
from . import decoders, encoders, llama
from .bench import Bench, Figures

RESULTS_VERSION = 1
RACES = {
    race.__name__: race
    for race in (
        encoders.minilm,
        encoders.mobilenet_v2,
        encoders.keyword_spotter,
        decoders.distilgpt2,
        decoders.t5,
        decoders.whisper,
        llama.distilgpt2_int4,
    )
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("races", nargs="*", metavar="RACE", help=f"default: all of {', '.join(RACES)}")
    parser.add_argument("--ingot", type=Path, default=Path("build/ingot"), help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("build/benchmark/quantized"), help="default: %(default)s")
    parser.add_argument("--backend", choices=("llvm", "cpp"), default="llvm")
    parser.add_argument("--text", type=Path, help="for perplexity: at least 8,192 tokens of plain English")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each engine in each round")
    options = parser.parse_args()
    if unknown := [name for name in options.races if name not in RACES]:
        parser.error(f"no race {unknown[0]}; there are {', '.join(RACES)}")
    if min(options.rounds, options.seconds) <= 0:
        parser.error("--rounds and --seconds must be positive")
    if not options.ingot.is_file():
        parser.error(f"{options.ingot} does not exist: build Ingot, or pass --ingot")
    return options


def describe(figures: Figures) -> str:
    lines = [
        f"  {engine}: "
        + ", ".join(f"{name} {number:,{'' if isinstance(number, int) else '.4g'}}" for name, number in row.items())
        for engine, row in figures.items()
    ]
    ours, theirs, *_ = figures.values()
    if "ms" in ours:
        lines.append(f"  {theirs['ms'] / ours['ms']:.2f} times as fast")
    return "\n".join(lines)


def main() -> int:
    options = parse_options()
    os.environ |= {"TF_USE_LEGACY_KERAS": "1", "TF_CPP_MIN_LOG_LEVEL": "3", "OMP_NUM_THREADS": "1"}
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    options.out.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.ingot.resolve(), options.out, options.backend, options.rounds, options.seconds, options.text)
    results, failures = {}, {}
    for name in options.races or RACES:
        try:
            results[name] = RACES[name](bench)
            print(f"{name}: {RACES[name].__doc__}\n{describe(results[name])}", flush=True)
        except Exception as error:  # Converters raise anything, and the other races must go on.
            failures[name] = f"{type(error).__name__}: {error}"
            print(f"{name} failed: {failures[name]}", file=sys.stderr)
    summary = {"version": RESULTS_VERSION, "cpu": cpu_name(), "backend": options.backend}
    summary |= {"races": results, "failures": failures}
    (options.out / "results.json").write_text(json.dumps(summary, indent=1) + "\n")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
