"""Compiles a machine-learning model into a library, and calls that with NumPy arrays.

model = ingot.compile("tagger.keras")
scores = model(words=ids)["scores"]
model.export("out", target="arm-none-eabi", cpu="cortex-m4")
"""

import importlib
from typing import TYPE_CHECKING

from ._program import Error

if TYPE_CHECKING:
    from ._model import Function, Model, compile, load
    from ._ports import Port

__all__ = ["Error", "Function", "Model", "Port", "compile", "load"]


# The command `ingot` imports this package too, and should not wait for NumPy.
def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'ingot' has no attribute {name!r}")
    return getattr(importlib.import_module("ingot._model"), name)


def __dir__() -> list[str]:
    return __all__
