"""Runs clang-tidy on the sources of the build, but not on those that have passed as they are now.

Most of its time goes on the standard headers, so sources are first checked several at once, as one file. A batch that
fails is halved, down to single sources, and only their findings count.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
MAX_BATCH = 12
INCLUDE = re.compile(rb'^#include "(.+)"', re.MULTILINE)
# The name in a line that begins a definition.
DEFINITION = re.compile(r"^(?!namespace|TEST_CASE)[A-Za-z][^(=;{]*?([\w:]+)\s*(?:[(={;]|: |final)", re.MULTILINE)
# misc-unused-using-decls looks only at the main file.
USING_DECLARATION = re.compile(r"^using \w*::", re.MULTILINE)


@dataclass
class Batch:
    """Sources of one folder that have the same flags, and define no name twice."""

    flags: tuple[str, ...]
    sources: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


@functools.cache
def included_by(path: Path) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(path.read_bytes())]
    return [folder / name for name in names for folder in (ROOT, path.parent) if (folder / name).is_file()]


def fingerprint(source: Path) -> str:
    """Covers the source, the project's headers that it includes, and the checks."""
    files, unread = {ROOT / ".clang-tidy"}, [source]
    while unread:
        if (path := unread.pop().resolve()) not in files:
            files.add(path)
            unread += included_by(path)
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(files))).hexdigest()


def flags_by_source() -> dict[Path, tuple[str, ...]]:
    flags = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source, words = Path(entry["file"]).resolve(), shlex.split(entry["command"])
        if source.suffix == ".cpp" and not source.is_relative_to(BUILD.resolve()):
            flags[source] = tuple(words[1 : words.index("-o")])
    return flags


def make_batches(sources: list[Path], flags: dict[Path, tuple[str, ...]]) -> list[Batch]:
    batches: list[Batch] = []
    alone: list[Batch] = []
    for source in sources:
        text = source.read_text()
        if USING_DECLARATION.search(text):
            alone.append(Batch(flags[source], [source]))
            continue
        names = set(DEFINITION.findall(re.sub(r"^using (namespace|enum) .*", "", text, flags=re.MULTILINE)))
        for batch in batches:
            is_alike = batch.flags == flags[source] and batch.sources[0].parent == source.parent
            if is_alike and len(batch.sources) < MAX_BATCH and batch.names.isdisjoint(names):
                break
        else:
            batches.append(batch := Batch(flags[source]))
        batch.sources.append(source)
        batch.names |= names
    return batches + alone


def run_tidy(source: Path, flags: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(source), "--", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def passing(sources: list[Path], flags: tuple[str, ...]) -> list[Path]:
    """Prints the findings for the others."""
    if len(sources) == 1:
        done = run_tidy(sources[0], flags)
        if done.returncode != 0:
            print(done.stdout, done.stderr, file=sys.stderr)
        return sources if done.returncode == 0 else []
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as together:
        together.writelines(f'#include "{source}"\n' for source in sources)
        together.flush()
        if run_tidy(Path(together.name), flags).returncode == 0:
            return sources
    half = len(sources) // 2
    return passing(sources[:half], flags) + passing(sources[half:], flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers what has passed")
    parser.add_argument("--full", action="store_true", help="check every source")
    options = parser.parse_args()
    options.passed.mkdir(parents=True, exist_ok=True)

    flags = flags_by_source()
    stamps = {source: options.passed / fingerprint(source) for source in sorted(flags)}
    due = [source for source, stamp in stamps.items() if options.full or not stamp.exists()]
    print(f"clang-tidy: {len(due)} of {len(stamps)} sources", flush=True)
    for source in due:
        stamps[source].unlink(missing_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for passed in pool.map(lambda batch: passing(batch.sources, batch.flags), make_batches(due, flags)):
            for source in passed:
                stamps[source].touch()
    return int(not all(stamps[source].exists() for source in due))


if __name__ == "__main__":
    sys.exit(main())
