"""Records tests/onnx/cases from ONNX Runtime:  python -m scripts.onnx_cases [CASE...]"""

import sys
from pathlib import Path

from . import classical, control, layers, quantized, tensors  # noqa: F401
from .attributes import cases  # noqa: F401
from .generator import graphs  # noqa: F401
from .recorder import RECIPES, record

CASES = Path(__file__).resolve().parents[2] / "tests" / "onnx" / "cases"

for name in sys.argv[1:] or RECIPES:
    record(RECIPES[name], CASES / name)
