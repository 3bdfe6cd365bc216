"""Races Ingot beside ONNX Runtime, OpenVINO, LiteRT and TensorFlow:  python -m tests.benchmarks [MODEL...]

Every result is checked against TensorFlow's before it is timed. The engines share the same cores and take turns, and
each figure is the median of its rounds. The other engines are called from Python, which costs them some microseconds
a call; Ingot is timed by `ingot bench`.
"""

import argparse
import json
import os
import platform
import statistics
import sys
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from . import report

RESULTS_VERSION = 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help="default: all of models.py and published.py")
    parser.add_argument("--ingot", type=Path, default=Path("build/ingot"), help="default: %(default)s")
    parser.add_argument("--out", type=Path, default=Path("build/benchmark"), help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each engine in each round")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    if not options.ingot.is_file():
        parser.error(f"{options.ingot} does not exist: build Ingot, or pass --ingot")
    return options


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def package_version(name: str) -> str:
    versions = (
        found.version for found in metadata.distributions() if found.name in (name, f"{name}_cpu", f"{name}-cpu")
    )
    return next(versions, "not installed")


def race(name: str, build: Callable[[Any], Any], options: argparse.Namespace) -> dict[str, Any]:
    import numpy as np

    from . import engines, models

    ready, failures = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        job = engines.Job(build(models.Layers()), options.threads, options.ingot.resolve(), Path(folder))
        expected = engines.expected_result(job)
        for label, prepare in (engines.INGOTS | {label: peer[0] for label, peer in engines.PEERS.items()}).items():
            try:
                engine = prepare(job)
                np.testing.assert_allclose(engine.result, expected, rtol=1e-3, atol=1e-3, strict=True)
                ready[label] = engine
            except Exception as error:  # Converters raise anything, and the race must go on.
                failures[label] = f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
                print(f"{name}: {label} failed: {failures[label]}", file=sys.stderr)
        rounds = [
            {label: engine.measure(options.seconds) for label, engine in ready.items()} for _ in range(options.rounds)
        ]
    times = {label: statistics.median(times[label] for times in rounds) for label in ready}
    return {"about": build.__doc__, "median_us": times, "failures": failures}


def main() -> int:
    options = parse_options()
    # These must come before TensorFlow is imported and starts its threads. Transformers is written for Keras 2.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-options.threads :])
    from . import engines, models, published

    builders = models.MODELS | published.MODELS
    if unknown := [name for name in options.models if name not in builders]:
        raise SystemExit(f"no model {unknown[0]}; there are {', '.join(builders)}")
    options.out.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = {
        "version": RESULTS_VERSION,
        "cpu": cpu_name(),
        "threads": options.threads,
        "engines": [*engines.INGOTS, *engines.PEERS],
        "peers": {label: package_version(package) for label, (_, package) in engines.PEERS.items()},
        "models": {name: race(name, builders[name], options) for name in options.models or builders},
    }
    (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    (options.out / "chart.svg").write_text(report.chart(results), encoding="utf-8")
    print(f"{report.table(results)}\n\nwrote results.json and chart.svg in {options.out}")
    return int(any(label in model["failures"] for model in results["models"].values() for label in engines.INGOTS))


if __name__ == "__main__":
    sys.exit(main())
