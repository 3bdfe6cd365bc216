"""Explains the differences that run_cases found in a sweep:  run_cases OUT | python -m scripts.sweep.report OUT"""

import collections
import json
import re
import sys
from pathlib import Path

from .explanations import Difference, Kind, explain


def difference_in(folder: Path, problem: str) -> Difference | None:
    """None if both fail."""
    spec = json.loads((folder / "case.json").read_text())
    error = spec["runs"][0].get("error")
    if re.match(r"refused: |run \d+ failed: ", problem):
        if error is not None:
            return None
        kind = Kind.INGOT_FAILS
    elif not problem.startswith("run "):
        kind = Kind.CRASH
    else:
        kind = Kind.RESULTS_DIFFER if error is None else Kind.TENSORFLOW_FAILS
    return Difference(kind, folder.parent.name, error or problem, set(spec["features"]))


def read_failures() -> list[tuple[str, str]]:
    """Each case and problem that run_cases has reported on standard input."""
    return re.findall(r"^FAIL (\S+): (.*)", sys.stdin.buffer.read().decode(errors="replace"), re.MULTILINE)


def main() -> int:
    root = Path(sys.argv[1])
    explained: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
    unexplained: dict[str, Difference] = {}
    for name, problem in read_failures():
        if not (difference := difference_in(root / name, problem)):
            continue
        if reason := explain(difference):
            explained[difference.kind.value, reason].add(name)
        else:
            unexplained.setdefault(name, difference)
    print(f"{len(list(root.rglob('case.json')))} cases")
    for (kind, reason), names in sorted(explained.items()):
        ops = collections.Counter(name.partition("/")[0] for name in sorted(names))
        print(f"{kind}, {len(names)}: {reason}\n  {', '.join(f'{op} {count}' for op, count in ops.items())}")
    for name, difference in unexplained.items():
        print(f"UNEXPLAINED {name}: {difference.kind.value}: {' '.join(difference.message.split())}")
    return int(bool(unexplained))


if __name__ == "__main__":
    sys.exit(main())
