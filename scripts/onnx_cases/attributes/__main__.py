"""Writes seeded uses of single ops as cases, with ONNX Runtime's results."""

import argparse
import logging
from pathlib import Path

from ..recorder import Case, save
from .cases import add_uses
from .draw import USES

parser = argparse.ArgumentParser(prog="python -m scripts.onnx_cases.attributes", description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--uses", nargs="+", choices=USES, default=list(USES), metavar="NAME")
parser.add_argument("--opset", type=int, default=25)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=100, help="of seeds for each use")
parser.add_argument("--together", type=int, default=1, help="seeds in one case")
parser.add_argument("--verbose", action="store_true", help="says why a seed is left out")
arguments = parser.parse_args()
logging.basicConfig(level=logging.INFO if arguments.verbose else logging.WARNING, format="%(message)s")

end = arguments.first + arguments.count
for name in arguments.uses:
    total = 0
    for first in range(arguments.first, end, arguments.together):
        model = Case("")
        if kept := add_uses(model, [name], range(first, min(end, first + arguments.together)), arguments.opset):
            save(model, f"{name} from seed {first}.", arguments.folder / f"{name}_{first}")
        total += kept
    print(f"{name}: {total} of {arguments.count}")
