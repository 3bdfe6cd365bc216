"""Runs saved cases in TensorFlow, and compares its results with those that they expect. See docs/testing.md."""

import argparse
import contextlib
import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

from .fixtures.recorder import load, new_session, tensor_name


def check(folder: Path) -> list[str]:
    spec = json.loads((folder / "case.json").read_text())
    problems = []
    with contextlib.chdir(folder), tf.Graph().as_default(), new_session() as session:
        load(session, spec)
        for node in spec.get("init", []):
            session.run(node)
        for number, run in enumerate(spec["runs"]):
            feeds = {tensor_name(name): value for name, value in np.load(run["feed"]).items()}
            results = session.run({name: tensor_name(name) for name in spec["outputs"]}, feeds)
            for name, expected in np.load(run["expect"]).items():
                found = np.asarray(results[name])
                if found.shape != expected.shape:
                    problems.append(f"{name} in call {number}: shape {found.shape}, expected {expected.shape}")
                elif not np.allclose(found, expected, spec["rtol"], spec["atol"]):
                    problems.append(f"{name} in call {number}: off by up to {np.max(np.abs(found - expected))}")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path)
    cases = parser.parse_args().cases
    failures = 0
    for folder in cases:
        try:
            problems = check(folder)
        except (tf.errors.OpError, ValueError) as error:
            problems = [f"TensorFlow fails: {str(error).strip()[-400:]}"]
        for problem in problems:
            print(f"{folder.name}: {problem}")
        failures += bool(problems)
    print(f"{len(cases) - failures} of {len(cases)} cases agree with TensorFlow")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
