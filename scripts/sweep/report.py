"""Sorts the differences that run_cases found in a sweep:  run_cases OUT | python -m scripts.sweep.report OUT"""

import collections
import json
import re
import sys
from pathlib import Path


def kind_of(problem: str, fails_in_tensorflow: bool) -> str | None:
    if re.match(r"refused: |run \d+ failed: ", problem):
        return None if fails_in_tensorflow else "only Ingot refuses or fails"
    if not problem.startswith("run "):
        return "Ingot crashes"
    return "only TensorFlow fails" if fails_in_tensorflow else "the results differ"


def main() -> None:
    root = Path(sys.argv[1])
    found: dict[str, set[str]] = collections.defaultdict(set)
    for line in sys.stdin.buffer:
        if failure := re.match(r"FAIL (\S+): (.*)", line.decode(errors="replace")):
            name, problem = failure.groups()
            if kind := kind_of(problem, "error" in json.loads((root / name / "case.json").read_text())["runs"][0]):
                found[kind].add(name)
    print(f"{len(list(root.rglob('case.json')))} cases")
    for kind, names in sorted(found.items()):
        ops = collections.Counter(name.partition("/")[0] for name in sorted(names))
        print(f"\n{kind}: {len(names)}\n{', '.join(f'{op} {count}' for op, count in ops.items())}")


if __name__ == "__main__":
    main()
