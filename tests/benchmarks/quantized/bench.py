"""What all the races share: a work folder whose files are made once, Ingot's libraries, and timing in turns."""

import json
import shutil
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..timing import median_seconds

Arrays = dict[str, Any]
# Calls a model for so many seconds, and returns the median milliseconds of a call.
Timer = Callable[[float], float]
# By engine, and then by the figure's name.
Figures = dict[str, dict[str, float]]


def command(*words: Any) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{words[0]} failed: {done.stderr[-2000:]}")
    return done


def timer_of(call: Callable[[], Any]) -> Timer:
    return lambda seconds: median_seconds(call, seconds) * 1e3


def relative_error(got: Sequence[Any], want: Sequence[Any]) -> float:
    flat_got, flat_want = (np.concatenate([np.ravel(array) for array in arrays]) for arrays in (got, want))
    return float(np.linalg.norm(flat_got - flat_want) / np.linalg.norm(flat_want))


@dataclass
class Library:
    ingot: Path
    folder: Path

    def _feed(self, arrays: Arrays) -> Path:
        path = self.folder.with_suffix(".in.npz")
        np.savez(path, **arrays)
        return path

    def __call__(self, feed: Arrays) -> Any:
        """The first output."""
        result = self.folder.with_suffix(".out.npz")
        command(self.ingot, "run", self.folder, "--feed", self._feed(feed), "--save", result)
        with np.load(result) as arrays:
            return arrays[arrays.files[0]]

    def timer(self, feed: Arrays) -> Timer:
        def measure(seconds: float) -> float:
            done = command(self.ingot, "bench", self.folder, "--feed", self._feed(feed), "--seconds", seconds, "--json")
            return float(json.loads(done.stdout)["median_us"]) / 1e3

        return measure


@dataclass
class Bench:
    ingot: Path
    folder: Path
    backend: str
    rounds: int
    seconds: float
    text: Path | None

    def made(self, name: str, make: Callable[[Path], Any]) -> Path:
        """A file or a folder that `make` writes, unless an earlier run has."""
        path = self.folder / name
        if not path.exists():
            partial = self.folder / f"partial-{name}"
            shutil.rmtree(partial, ignore_errors=True)
            make(partial)
            partial.rename(path)
        return path

    def compile(self, name: str, model: Path, *flags: Any, target: str | None = None) -> Library:
        """Compiles again only if Ingot has been rebuilt."""
        folder = self.folder / f"{name}-{self.backend}"
        manifest = folder / "ingot.json"
        if not manifest.exists() or manifest.stat().st_mtime < self.ingot.stat().st_mtime:
            machine = ("--target", target) if target else ("--cpu", "native")
            command(self.ingot, "compile", model, "-o", folder, "--backend", self.backend, *machine, *flags)
            manifest.touch()
        return Library(self.ingot, folder)

    def saved_feeds(self, name: str, feeds: Sequence[Arrays]) -> list[Path]:
        paths = [self.folder / f"{name}-{number}.npz" for number in range(len(feeds))]
        for path, feed in zip(paths, feeds, strict=True):
            np.savez(path, **feed)
        return paths

    def race(self, timers: Mapping[str, Timer]) -> Figures:
        rounds = [{name: timer(self.seconds) for name, timer in timers.items()} for _ in range(self.rounds)]
        return {name: {"ms": statistics.median(times[name] for times in rounds)} for name in timers}
