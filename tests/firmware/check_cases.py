#!/usr/bin/python3
"""Compiles recorded cases of bounded memory, and checks each with measure.py in its target's emulator.

tests/firmware/check_cases.py build/ingot graphs/* -- --target arm-none-eabi --cpu cortex-m55
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MEASURE = Path(__file__).with_name("measure.py")


def failure(program: Path, case: Path, flags: list[str]) -> str | None:
    spec = json.loads((case / "case.json").read_text())
    calls = [part for run in spec["runs"] for part in ("--call", case / run["feed"], case / run["expect"])]
    with tempfile.TemporaryDirectory() as library:
        commands: list[list[Any]] = [
            [program, "compile", case / spec["model"], "--quiet", "-o", library, *flags],
            [MEASURE, library, f"--rtol={spec['rtol']}", f"--atol={spec['atol']}", *calls],
        ]
        for command in commands:
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode != 0:
                return done.stderr.strip() or f"{command[0]} ended with {done.returncode}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the ingot to compile with")
    parser.add_argument("cases", nargs="+", type=Path, help="and after --, flags for `ingot compile`")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:end])
    passed = 0
    for case in options.cases:
        if message := failure(options.program, case, sys.argv[end + 1 :]):
            print(f"{case}: {message}", flush=True)
        else:
            passed += 1
    print(f"{passed} of {len(options.cases)} passed")
    return int(passed < len(options.cases))


if __name__ == "__main__":
    sys.exit(main())
