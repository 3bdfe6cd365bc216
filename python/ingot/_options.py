"""The keyword arguments of compile() and export(), and the flags of `ingot compile` that they stand for."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from ._ports import save_arrays

FilePath = str | os.PathLike[str]
Names = str | Sequence[str]
Arrays = Mapping[str, Any]
# "batch,time<=128,40", or ("batch", None, 40) with None for a free size, or None to keep the model's own.
Dims = str | Sequence[int | str | None] | None


class Options(TypedDict, total=False):
    """docs/command-line.md describes each, as a flag."""

    checkpoint: FilePath
    signatures: Names
    tags: Names
    inputs: Mapping[str, Dims] | Names
    outputs: Names
    init: Names
    effects: Names
    functions: Mapping[str, Names]
    renames: Mapping[str, str]
    custom_ops: Names
    config: FilePath
    allow_outside_files: bool
    name: str
    namespace: str
    aliases: Mapping[str, str]
    states: Mapping[str, str]
    state_init: FilePath | Arrays
    shared: bool
    rust: bool
    no_build: bool
    weights_as_array: bool
    weights_file: bool
    repack: FilePath
    backend: Literal["cpp", "llvm"]
    target: str
    cpu: Names
    weights: Literal["f32", "f16", "int8", "int4"]
    quantize: Literal["dynamic", "static"]
    calibrate: Sequence[FilePath | Arrays]
    keep_float: Names
    tolerance: float
    int8_io: bool
    optimize: Literal["speed", "size"]
    tune: FilePath | Arrays
    tuning: FilePath
    profile: bool
    max_ram: int | str
    max_dynamic_bytes: int | str
    max_iterations: int
    report: FilePath
    # Any others, as on the command line.
    flags: Sequence[str]


# A flag that repeats has a keyword in the plural.
FLAG_OF_PLURAL = {"aliases": "alias"} | {
    f"{flag}s": flag for flag in ("signature", "input", "output", "effect", "function", "rename", "custom_op", "state")
}


def _with_value(name: str, value: Any) -> str:
    if value is None:
        return name
    parts = [value] if isinstance(value, str | int) else value
    return f"{name}={','.join('?' if part is None else str(part) for part in parts)}"


def _file_of(arrays: FilePath | Arrays, folder: Path) -> str:
    if not isinstance(arrays, Mapping):
        return os.path.abspath(arrays)
    path = folder / f"arrays-{len(os.listdir(folder))}.npz"
    save_arrays(path, {name: np.asarray(array) for name, array in arrays.items()})
    return str(path)


def _values(keyword: str, value: Any, folder: Path) -> list[str]:
    is_one = isinstance(value, str | os.PathLike | Mapping)
    if keyword in ("state_init", "calibrate", "tune"):
        return [_file_of(arrays, folder) for arrays in ([value] if is_one else value)]
    if keyword in ("checkpoint", "config", "report", "repack", "tuning"):
        return [os.path.abspath(value)]
    if isinstance(value, Mapping):
        return [_with_value(name, item) for name, item in value.items()]
    return [str(item) for item in ([value] if is_one or isinstance(value, int | float) else value)]


def to_flags(options: Options, folder: Path) -> dict[str, list[str]]:
    """Each keyword's words, which stay true if the current folder changes. Arrays are saved in `folder`."""
    flags: dict[str, list[str]] = {}
    for keyword, value in dict[str, Any](options).items():
        if keyword not in Options.__annotations__:
            raise TypeError(f"there is no option {keyword!r}; the options are {', '.join(Options.__annotations__)}")
        flag = "--" + FLAG_OF_PLURAL.get(keyword, keyword).replace("_", "-")
        if value is None or isinstance(value, bool):
            flags[keyword] = [flag] if value else []
        elif keyword == "flags":
            flags[keyword] = list(value)
        else:
            flags[keyword] = [f"{flag}={text}" for text in _values(keyword, value, folder)]
    return flags
