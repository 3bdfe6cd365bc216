"""A compiled model, loaded into this process."""

import contextlib
import html
import json
import mmap
import os
import platform
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from . import _frameworks, _native
from ._options import FilePath, Options, to_flags
from ._ports import Port, from_strings
from ._program import Error, call

MAX_THREADS = 64
Outputs = dict[str, np.ndarray]


class Function:
    """One signature of a model. It takes inputs by name, as keywords or in a mapping, and gives outputs by name."""

    __module__ = "ingot"

    def __init__(self, instance: Any, index: int, name: str, inputs: list[Port], outputs: list[Port]) -> None:
        self._instance, self._index = instance, index
        self.name, self.inputs, self.outputs = name, inputs, outputs

    def __call__(self, feed: Mapping[str, Any] | None = None, /, **inputs: Any) -> Outputs:
        return self._call(inputs if feed is None else _merged(feed, inputs))

    def _call(self, inputs: dict[str, Any]) -> Outputs:
        outputs = _native.run(self._instance, self._index, inputs)
        if outputs is None:
            raise Error(f"the inputs {list(inputs)} are not those of {self}")
        return outputs

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.inputs))}) -> {', '.join(map(str, self.outputs))}"


def _merged(feed: Mapping[str, Any], inputs: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(feed, Mapping):
        raise TypeError("inputs go by name: model(x=array), or model({'x': array})")
    return {**feed, **inputs}


def _remove_folder(folder: Path, owner: int) -> None:
    """A forked process leaves it to its parent."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


class _Source:
    """What a model was compiled from, so that it can be compiled again for another target."""

    def __init__(self, model: Any, example: Any, options: Options) -> None:
        # It holds the library, its report, and a framework's export.
        self.work = Path(tempfile.mkdtemp(prefix="ingot-"))
        weakref.finalize(self, _remove_folder, self.work, os.getpid())
        flags = to_flags(options, self.work)
        is_path = isinstance(model, str | os.PathLike)
        path, signatures = (Path(model).absolute(), []) if is_path else _frameworks.export(model, self.work, example)
        self.path = str(path)
        self.flags = to_flags({"backend": "llvm", "signatures": signatures}, self.work) | flags

    def compile(self, folder: FilePath, changes: Options) -> list[str]:
        flags = self.flags | to_flags(changes, self.work)
        words = [word for group in flags.values() for word in group]
        return call(["compile", self.path, "-o", os.path.abspath(folder), "--verbose", *words])


class Model:
    """An instance of a compiled model. Calls from several threads take turns, and none holds the GIL."""

    __module__ = "ingot"

    def __init__(
        self, folder: FilePath, threads: int, seed: int, link: Sequence[FilePath], weights: FilePath | None
    ) -> None:
        if not 1 <= threads <= MAX_THREADS:
            raise ValueError(f"threads must be from 1 to {MAX_THREADS}")
        self.folder = Path(folder).absolute()
        self.notes: list[str] = []
        self._source: _Source | None = None
        self._report: Path | None = None
        self._run_flags = [f"--link={os.path.abspath(file)}" for file in link]
        # A copy of its own, since a process cannot load one path twice, and the folder may be compiled again.
        with tempfile.TemporaryDirectory(prefix="ingot-") as work:
            library = os.path.join(work, "library.so")
            _require_this_machine(self.folder)
            call(["link", str(self.folder), "-o", library, *self._run_flags])
            manifest = json.loads((self.folder / "ingot.json").read_bytes())
            functions = {
                function["name"]: [list(map(Port.from_manifest, function[side])) for side in ("inputs", "outputs")]
                for function in manifest["functions"]
            }
            ports = tuple(_native_ports(*sides) for sides in functions.values())
            symbol = f"{manifest['name']}_descriptor"
            mapped = b""
            if manifest.get("code_id", "0") != "0":
                weights = weights or self.folder / f"{manifest['name']}.weights"
                mapped = _map_file(weights)
                self._run_flags.append(f"--weights-file={os.path.abspath(weights)}")
            elif weights is not None:
                raise Error(f"the library in '{self.folder}' holds its own weights")
            self._instance = _native.open(os.fsencode(library), symbol, ports, Error, threads, seed, mapped)
        self.signatures = {
            name: Function(self._instance, index, name, inputs, outputs)
            for index, (name, (inputs, outputs)) in enumerate(functions.items())
        }
        self._only = next(iter(self.signatures.values())) if len(functions) == 1 else None

    def __call__(self, feed: Mapping[str, Any] | None = None, /, **inputs: Any) -> Outputs:
        """Calls the function that has these inputs."""
        if feed is not None:
            inputs = _merged(feed, inputs)
        return (self._only or self._function_for(inputs))._call(inputs)

    def _function_for(self, inputs: dict[str, Any]) -> Function:
        fitting = [f for f in self.signatures.values() if {port.name for port in f.inputs} == inputs.keys()]
        if len(fitting) != 1:
            raise Error(
                f"the inputs {list(inputs)} do not tell which function to call\n"
                f"  help: call model.signatures[NAME], with one of {list(self.signatures)}"
            )
        return fitting[0]

    def reset(self) -> None:
        """Puts variables, tables and random generators back to their first values."""
        _native.reset(self._instance)

    def snapshot(self) -> bytes:
        """All of the state, which restore() and the C API take."""
        return _native.snapshot(self._instance)

    def restore(self, snapshot: bytes) -> None:
        _native.restore(self._instance, bytes(snapshot))

    def variables(self) -> Outputs:
        """The numeric variables that calls write, by checkpoint key."""
        with self._convert_state("--save-variables", "result") as result, np.load(result) as arrays:
            return dict(arrays)

    def save_checkpoint(self, prefix: FilePath) -> None:
        """Writes a checkpoint that TensorFlow restores into the same graph."""
        with self._convert_state("--save-checkpoint", os.path.abspath(prefix)):
            pass

    def load_checkpoint(self, prefix: FilePath) -> None:
        """Takes the variables that calls write from a checkpoint."""
        with self._convert_state("--save-snapshot", "result", f"--load-checkpoint={os.path.abspath(prefix)}") as result:
            self.restore(result.read_bytes())

    @contextlib.contextmanager
    def _convert_state(self, flag: str, output: str, *flags: str) -> Iterator[Path]:
        """Has `ingot run` write the present state to `output`, which is in a temporary folder unless it is absolute."""
        with tempfile.TemporaryDirectory(prefix="ingot-") as work:
            state, result = Path(work, "state"), Path(work, output)
            state.write_bytes(self.snapshot())
            call(["run", str(self.folder), f"--load-snapshot={state}", f"{flag}={result}", *flags, *self._run_flags])
            yield result

    def export(self, folder: FilePath, **options: Unpack[Options]) -> None:
        """Compiles the model as it was given, into `folder`. These options replace those of compile()."""
        if self._source is None:
            raise Error(
                f"'{self.folder}' holds a library, but not its model\n  help: export what ingot.compile() gives"
            )
        self._source.compile(folder, options)

    def _repr_html_(self) -> str | None:
        if self._report is None:
            return None
        page = html.escape(self._report.read_text(encoding="utf-8", errors="replace"))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def __repr__(self) -> str:
        return f"<ingot.Model {'; '.join(map(repr, self.signatures.values()))}>"


def _map_file(path: FilePath) -> Any:
    try:
        with open(path, "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError) as error:
        raise Error(f"cannot read the weights '{path}': {error}") from None


def _require_this_machine(folder: Path) -> None:
    try:
        target = json.loads((folder / "ingot.json").read_bytes())["target"]
    except (OSError, ValueError, LookupError, TypeError):
        return  # The program says what is wrong with the folder.
    if target not in (f"{platform.machine()}-linux-gnu", "portable"):
        raise Error(
            f"the library is for {target}, which this machine does not run\n"
            "  help: compile for this machine, and give the target to model.export()"
        )


def _native_ports(inputs: list[Port], outputs: list[Port]) -> tuple[Any, ...]:
    """As `Port` in python/native/instance.h takes them."""
    return (
        tuple((p.name, p.dtype, p.to_strings if p.type == "string" else p.to_numbers) for p in inputs),
        tuple((p.name, p.dtype, from_strings if p.type == "string" else np.empty) for p in outputs),
    )


def load(
    folder: FilePath,
    *,
    threads: int = 1,
    seed: int = 0,
    link: Sequence[FilePath] = (),
    weights_file: FilePath | None = None,
) -> Model:
    """Opens a folder that `ingot compile` or Model.export() wrote. `link` names the files that define custom ops."""
    return Model(folder, threads, seed, link, weights_file)


def compile(
    model: Any,
    *,
    example: Any = None,
    threads: int = 1,
    seed: int = 0,
    link: Sequence[FilePath] = (),
    **options: Unpack[Options],
) -> Model:
    """Compiles any file or folder that Ingot reads, a Keras model, a tf.function, a tf.Module or a torch.nn.Module.

    `example` has inputs, by name or in order, for an object that does not know their types. The first axis is free.
    """
    report = options.pop("report", None)
    source = _Source(model, example, options)
    report = Path(report or source.work / "report.html").absolute()
    notes = source.compile(source.work / "library", {"report": report})
    compiled = Model(source.work / "library", threads, seed, link, None)
    compiled.notes, compiled._source, compiled._report = notes, source, report
    return compiled
