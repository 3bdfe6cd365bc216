"""Cases from the uses of ops. One that ONNX Runtime cannot run, as in an opset that lacks it, is left out."""

import itertools
import zlib
from collections.abc import Iterable

from ..recorder import Case, case, runs_in_child
from . import images, sequences, tensors  # noqa: F401
from .draw import USES, Draw


def draw_use(name: str, seed: int, opset: int) -> Case:
    c = Case("")
    c.numbers = itertools.count(zlib.crc32(f"{name} {seed}".encode()) * 100)
    c.opsets[""] = opset
    d = Draw(c, f"{name} {seed}")
    c.output(**{f"{name}{seed}": USES[name](d)})
    c.run(**d.feed)
    return c


def add_uses(c: Case, names: Iterable[str], seeds: range, opset: int) -> int:
    """Gives how many were not left out."""
    c.opsets[""], c.spec, c.feeds = opset, {"rtol": 1e-4, "atol": 1e-4}, [{}]
    kept = [use for name in names for seed in seeds if runs_in_child(use := draw_use(name, seed, opset))]
    for use in kept:
        c.proto.MergeFrom(use.proto)
        c.feeds[0].update(use.feeds[0])
    return len(kept)


@case
def varied_attributes(c: Case) -> None:
    """Ops with seeded attributes and optional inputs."""
    add_uses(c, USES, range(1), 21)


@case
def varied_attention(c: Case) -> None:
    """Seeded mixes of masks, lengths, windows, caches and caps."""
    add_uses(c, ["attention"], range(20), 25)
