"""Runs clang-tidy on the sources of the build, but not on those that have passed as they are now."""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
INCLUDE = re.compile(rb'^#include "(.+)"', re.MULTILINE)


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


def passes(source: Path, stamp: Path) -> bool:
    done = subprocess.run(["clang-tidy-19", "-p", BUILD, "--quiet", source], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        stamp.unlink(missing_ok=True)
        print(done.stdout, done.stderr, file=sys.stderr)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passed", type=Path, required=True, help="the folder that remembers what has passed")
    parser.add_argument("--full", action="store_true", help="check every source")
    options = parser.parse_args()
    options.passed.mkdir(parents=True, exist_ok=True)

    compiled = {Path(entry["file"]).resolve() for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    sources = sorted(path for path in compiled if path.suffix == ".cpp" and not path.is_relative_to(BUILD.resolve()))
    stamps = {source: options.passed / fingerprint(source) for source in sources}
    due = [source for source in sources if options.full or not stamps[source].exists()]
    print(f"clang-tidy: {len(due)} of {len(sources)} sources", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(source, stamps[source]), due))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
