"""Records TFLite cases.

python -m scripts.tflite_cases fixtures                     tests/fixtures/tflite: every step, and some chains
python -m scripts.tflite_cases random FOLDER --count 100    seeded chains of quantised steps
python -m scripts.tflite_cases steps FOLDER [--only STEP]   one case for each step and type
"""

import argparse
import importlib
import math
import os
import sys
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from .recorder import record
from .steps import DTYPES, STEPS, Step
from .writer import Graph, Model, Tensor

FIXTURES = Path(__file__).resolve().parents[2] / "tests" / "fixtures" / "tflite"
MOST_ELEMENTS = 6000
for module in ("arithmetic", "layers", "layout", "signals", "stateful", "compression", "multipliers"):
    importlib.import_module(f"{__package__}.{module}")


def new_graph(seed: str) -> Graph:
    return Graph(Model(np.random.default_rng(zlib.crc32(seed.encode()))))


def image(g: Graph, dtype: str, shape: list[int] | None = None) -> Tensor:
    shape = shape or [
        g.pick(1, 1, 1, 2),
        g.number(1, 10),
        g.number(1, 10),
        g.pick(g.number(1, 9), g.number(1, 40), 8, 16),
    ]
    tensor = g.tensor(DTYPES[dtype], shape, *g.quantization(DTYPES[dtype], g.pick(1, 3, 8)))
    return g.input(tensor, (-50, 50) if dtype == "i32" else None)


def results_of(g: Graph, step: Step, x: Tensor) -> list[Tensor]:
    results = step.build(g, x)
    return results if isinstance(results, list) else [results]


def side_by_side(steps: list[Step], oracle: str, dtype: str, folder: Path, shape: list[int] | None = None) -> None:
    g = new_graph(folder.name)
    shared = image(g, dtype, shape) if shape else None
    for step in steps:
        for result in results_of(g, step, shared or image(g, dtype)):
            g.output(result, step.name)
    # Some of LiteRT's float reference kernels differ from those that it runs by default.
    oracle = "litert_default" if (oracle, dtype) == ("litert", "f32") else oracle
    record(g.model, oracle, folder, f"Ops on {np.dtype(DTYPES[dtype])}, each with seeded options and scales.")


def masked_lanes(folder: Path) -> None:
    # Importing it at the top would change the order of the steps, and so what each seed gives.
    from .layers import bias, weights

    g = new_graph(folder.name)
    x = image(g, "u8", [1, 28, 41, 17])
    for taps, multiplier, sizes, strides in [([5, 3], 2, [28, 21], [1, 2]), ([1, 1], 1, [14, 21], [2, 1])]:
        kernel, scales = weights(g, x, [1, *taps, 34], 3)
        options = {"strideH": strides[0], "strideW": strides[1], "dilationHFactor": 2, "dilationWFactor": 2}
        y = g.tensor(np.uint8, [1, *sizes, 34], 2 * x.scale, 128)
        inputs = [x, kernel, bias(g, x, 34, scales)]
        x = g.op("DEPTHWISE_CONV_2D", inputs, y, "DepthwiseConv2D", depthMultiplier=multiplier, **options)
    g.output(x)
    record(g.model, "litert", folder, "A sum over three taps, which leaves one lane of a vector unused.", calls=1)


def large_shape(g: Graph) -> list[int]:
    """Many pixels, many channels, or both. A dense layer or a mean over all of it is a long sum."""
    side, depth = g.pick((100, 4), (48, 24), (20, 130), (6, 1100), (2, 9000))
    return [1, g.number(side // 2, side), g.number(side // 2, side), g.number(depth // 2, depth)]


def chains(folder: Path, count: int, length: int, is_large: bool, kind: tuple[str, str] | None = None) -> None:
    """A step takes the last one's result if it can, so that the passes find something to fuse."""
    g = new_graph(folder.name)
    oracle, dtype = kind or g.pick(*[("micro", "i8")] * 6, ("micro", "i16"), ("litert", "u8"))
    most_elements = MOST_ELEMENTS * (20 if is_large else 1)
    steps = [step for step in STEPS if dtype in step.types[oracle]]
    common = [step for step in steps if step.name in ("conv_2d", "depthwise_conv_2d", "fully_connected", "add")]
    for _ in range(count):
        x = image(g, dtype, large_shape(g) if is_large else None)
        for position in range(length):
            step = g.pick(*g.pick(steps, common))
            results = results_of(g, step, x)
            y = results[-1] if results else x
            goes_on = y.dtype == x.dtype and y.scale and len(y.shape) <= 4 and math.prod(y.shape) <= most_elements
            for result in results:
                if result is not y or not goes_on or position == length - 1 or g.number(0, 3) == 0:
                    g.output(result, step.name)
            if goes_on:
                x = y if len(y.shape) == 4 else g.reshape(y, [1] * (4 - len(y.shape)) + y.shape)
    record(g.model, oracle, folder, f"{count} seeded chains of {length} ops.", calls=2)


def in_child(name: str, work: Callable[[], None]) -> bool:
    """TFLite Micro ends the process when one of its assertions fails."""
    if os.fork() == 0:
        try:
            work()
        except (RuntimeError, ValueError) as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(1)
        os._exit(0)
    status = os.wait()[1]
    if status != 0:
        print(f"{name}: the oracle cannot run it", file=sys.stderr, flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["fixtures", "random", "steps"])
    parser.add_argument("folder", nargs="?", type=Path, default=FIXTURES)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=10, help="random: models; steps: ops in each model")
    parser.add_argument("--chains", type=int, default=5, help="graphs in each random model")
    parser.add_argument("--length", type=int, default=4, help="ops in each chain")
    parser.add_argument("--large", action="store_true", help="random: inputs of up to 55,000 elements")
    parser.add_argument("--only", nargs="+", metavar="STEP")
    args = parser.parse_args()

    jobs: dict[str, Callable[[Path], None]] = {}
    if args.mode == "random":
        for seed in range(args.first, args.first + args.count):
            jobs[f"seed_{seed}"] = partial(chains, count=args.chains, length=args.length, is_large=args.large)
    if args.mode == "fixtures":
        jobs["masked_lanes"] = masked_lanes
        jobs["chains"] = partial(chains, count=8, length=4, is_large=False, kind=("micro", "i8"))
    for oracle in ("micro", "litert") if args.mode != "random" else ():
        for dtype in DTYPES:
            steps = [step for step in STEPS if dtype in step.types[oracle] and step.name in (args.only or [step.name])]
            if args.mode == "fixtures" and steps:
                jobs[f"{oracle}_{dtype}"] = partial(side_by_side, steps, oracle, dtype, shape=[2, 3, 4, 6])
            for step in steps if args.mode == "steps" else ():
                jobs[f"{step.name}_{dtype}_{args.first}"] = partial(side_by_side, [step] * args.count, oracle, dtype)
    return int(sum(not in_child(name, partial(job, args.folder / name)) for name, job in jobs.items()) > 0)


if __name__ == "__main__":
    sys.exit(main())
