"""A function's inputs and outputs, and the way from Python's values to them and back."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ._program import Error

# NumPy has no type for these: a string is a `bytes` object, and a bfloat16 is two raw bytes.
SPECIAL_TYPES = {"string": "O", "bfloat16": "V2"}


@dataclass(frozen=True)
class Port:
    """An input or an output. A size is a number, the name of a free size, or None for a free size with no name."""

    __module__ = "ingot"
    name: str
    type: str
    shape: tuple[int | str | None, ...]
    # An integer q of a quantised port stands for scale * (q - zero_point). Other ports have a scale of 0.
    scale: float = 0
    zero_point: int = 0

    @staticmethod
    def from_manifest(entry: Mapping[str, Any]) -> "Port":
        shape = tuple(size if isinstance(size, int) else size.get("name") for size in entry["shape"])
        return Port(entry["name"], entry["type"], shape, entry.get("scale", 0), entry.get("zero_point", 0))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(SPECIAL_TYPES.get(self.type, self.type))

    def __str__(self) -> str:
        return f"{self.name}: {self.type}[{','.join('?' if size is None else str(size) for size in self.shape)}]"

    def _refusal(self, problem: str) -> Error:
        return Error(f"the input {self} cannot take {problem}")

    def _with_rank(self, array: np.ndarray) -> np.ndarray:
        if array.ndim != len(self.shape):
            raise self._refusal(f"an array of shape {list(array.shape)}")
        return array

    def to_numbers(self, value: Any) -> np.ndarray:
        """Floats may be rounded to the input's type. No other value may change."""
        array = self._with_rank(np.asarray(value))
        if self.type == "bfloat16" and array.dtype.kind == "V" and array.dtype.itemsize == 2:
            array = array.view(self.dtype)
        if array.dtype != self.dtype:
            kinds = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}.get(self.dtype.kind, "")
            if array.dtype.kind not in kinds and array.size > 0:
                raise self._refusal(f"{array.dtype} values")
            if self.dtype.kind in "iu" and array.size > 0:
                limits = np.iinfo(self.dtype)
                if int(array.min()) < limits.min or int(array.max()) > limits.max:
                    raise self._refusal(f"values from {array.min()} to {array.max()}")
        return np.require(array, self.dtype, ["C_CONTIGUOUS", "ALIGNED"])

    def to_strings(self, value: Any) -> tuple[tuple[int, ...], list[bytes]]:
        array = self._with_rank(np.asarray(value, dtype=object))
        strings = [item.encode() if isinstance(item, str) else item for item in array.flat]
        for item in strings:
            if not isinstance(item, bytes):
                raise self._refusal(f"{type(item).__name__} values")
        return array.shape, strings


def from_strings(shape: tuple[int, ...], strings: list[bytes]) -> np.ndarray:
    """An array of objects, since NumPy's own strings lose the zero bytes at their end."""
    return np.array(strings, dtype=object).reshape(shape)


def save_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Writes an .npz file for the program. Unlike numpy.savez, it takes any name, and strings as objects."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            members = {name: array}
            if array.dtype == object:
                strings = [item.encode() if isinstance(item, str) else item for item in array.flat]
                members[name] = np.array(strings, dtype="S").reshape(array.shape)
                members[f"{name}:lengths"] = np.array([len(item) for item in strings], np.int64).reshape(array.shape)
            for key, member in members.items():
                with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                    np.save(file, member, allow_pickle=False)
