"""Writes variants of each op in some cases as cases of their own:  python -m scripts.sweep OUT CASES..."""

import argparse
import collections
import multiprocessing
import os
import resource
import signal
import warnings
from pathlib import Path
from typing import Any

# TensorFlow reads these when it is imported.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# With more, Multinomial draws other numbers.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")

from .record import record  # noqa: E402
from .samples import Sample, samples_in  # noqa: E402
from .stateful import stateful_samples  # noqa: E402
from .variants import variants  # noqa: E402

MOST_BYTES = 6 << 30
MOST_SECONDS = 20


def record_from(work: list[tuple[Sample, Path]], reached: Any) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while reached.value < len(work):
        reached.value += 1
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        record(*work[reached.value - 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("cases", nargs="+", type=Path, help="folders of cases to take the ops from")
    parser.add_argument("--count", type=int, default=60, help="variants of each op, besides one for each type")
    parser.add_argument("--ops", nargs="+", help="only these")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    # Odd inputs crash some of TensorFlow's kernels, so only child processes run any.
    forking = multiprocessing.get_context("fork")
    folders = sorted(spec.parent.resolve() for folder in options.cases for spec in folder.rglob("case.json"))
    by_op = collections.defaultdict(list)
    with forking.Pool(1) as pool:
        for samples in pool.map(samples_in, folders):
            for sample in samples:
                by_op[sample.op].append(sample)
    for sample in stateful_samples():
        by_op[sample.op].append(sample)
    if missing := sorted(set(options.ops or []) - set(by_op)):
        print("no case has a sample of", *missing)
    work = [
        (variant, options.out.resolve() / op / str(number))
        for op in sorted(by_op)
        if not options.ops or op in options.ops
        for number, variant in enumerate(variants(by_op[op], options.count))
    ]
    reached = forking.RawValue("q", 0)
    while reached.value < len(work):
        child = forking.Process(target=record_from, args=(work, reached))
        child.start()
        child.join()
    print(f"{len(list(options.out.rglob('case.json')))} cases of {len(list(options.out.iterdir()))} ops")


if __name__ == "__main__":
    main()
