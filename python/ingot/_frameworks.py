"""Has a framework's own exporter write the graph of one of its objects. None is imported until it is needed.

The program runs `python -m ingot._frameworks FILE FOLDER` for a Keras file, then reads FOLDER/model or FOLDER/error.
"""

import contextlib
import importlib
import importlib.util
import inspect
import io
import os
import sys
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._program import Error

Example = Mapping[str, Any] | None


def _by_name(function: Any, example: Any) -> Example:
    """One array, or a tuple of them, takes the names of the function's first parameters."""
    if example is None or isinstance(example, Mapping):
        return example
    return dict(zip(inspect.signature(function).parameters, example if isinstance(example, tuple) else [example]))


def export(model: Any, folder: Path, example: Any) -> tuple[Path, list[str]]:
    """Gives the path, and the signatures to compile if they are not the default one."""
    path, signatures = folder / "model", []
    packages = [base.__module__.partition(".")[0] for base in type(model).__mro__]
    keras = next((package for package in packages if package in ("keras", "tf_keras")), None)
    # Exporters describe their work on standard output.
    with contextlib.redirect_stdout(io.StringIO()):
        if keras is not None:
            _export_keras(importlib.import_module(keras), model, path, _by_name(model.call, example))
        elif "torch" in packages:
            _export_torch(model, path, _by_name(model.forward, example))
        elif "tensorflow" in packages:
            signatures = _export_tensorflow(model, path, _by_name(model, example))
        else:
            raise TypeError(f"Ingot cannot compile a {type(model).__name__}; pass a path, or a framework's model")
    return path, signatures


def _needs_example(what: str) -> Error:
    return Error(f"{what} does not know the types of its inputs\n  help: pass example={{'name': array, ...}}")


def _shape_and_type(value: Any) -> tuple[list[int | None], str]:
    """The first axis is free. As in the frameworks, Python's own numbers have 32 bits."""
    array = np.asarray(value)
    dtype = "string" if array.dtype.kind in "SUO" else array.dtype.name
    return [None, *array.shape[1:]][: array.ndim], dtype if hasattr(value, "dtype") else dtype.replace("64", "32")


def _keras_inputs(model: Any, example: Example, make: Callable[[Any, Any, str], Any]) -> Any:
    """The model's argument, with make(shape, dtype, name) for each tensor."""
    if known := getattr(model, "inputs", None):
        if isinstance(structure := getattr(model, "input", None), dict):
            return {name: make(x.shape, x.dtype, name) for name, x in structure.items()}
        inputs = [make(x.shape, x.dtype, x.name.partition(":")[0]) for x in known]
        return inputs[0] if len(inputs) == 1 else inputs
    if example is None:
        raise _needs_example("the Keras model")
    named = {name: make(*_shape_and_type(value), name) for name, value in example.items()}
    return next(iter(named.values())) if len(named) == 1 else named


def _keras_outputs(keras: Any, model: Any, outputs: Any) -> dict[str, Any]:
    """Without names of their own, the outputs take those of their layers."""
    if isinstance(outputs, dict):
        return outputs
    flat = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    names = getattr(model, "output_names", None) or []
    if not names and isinstance(model, keras.Sequential):
        names = [model.layers[-1].name]
    return dict(zip(names if len(set(names)) == len(flat) else [f"output_{i}" for i in range(len(flat))], flat))


def _export_keras_on_tensorflow(keras: Any, model: Any, path: Path, example: Example) -> None:
    import tensorflow as tf

    def serve(inputs: Any) -> Any:
        return _keras_outputs(keras, model, model(inputs, training=False))

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", serve, input_signature=[_keras_inputs(model, example, tf.TensorSpec)])
    archive.write_out(str(path))


def _export_keras_on_torch(keras: Any, model: Any, path: Path, example: Example) -> None:
    import onnx

    inputs = _keras_inputs(
        model, example, lambda shape, dtype, name: keras.Input(batch_shape=shape, dtype=dtype, name=name)
    )
    outputs = _keras_outputs(keras, model, model(inputs, training=False))
    flat = keras.tree.flatten(inputs)
    specs = [keras.InputSpec(x.dtype, x.shape, name=x.name) for x in flat]
    file = str(path.with_suffix(".onnx"))
    try:
        keras.Model(flat, list(outputs.values())).export(file, format="onnx", input_signature=[specs])
    except ValueError as error:
        raise Error(f"{error}\n  help: save it as a .keras file, and compile that with TensorFlow installed") from error
    # Keras gives the outputs no names.
    exported = onnx.load(file)
    for output, name in zip(exported.graph.output, outputs, strict=True):
        exported.graph.node.append(onnx.helper.make_node("Identity", [output.name], [name]))
        output.name = name
    onnx.save(exported, str(path), format="protobuf")


def _export_keras(keras: Any, model: Any, path: Path, example: Example) -> None:
    backend = keras.backend.backend()
    if backend == "tensorflow":
        _export_keras_on_tensorflow(keras, model, path, example)
    elif backend == "torch":
        _export_keras_on_torch(keras, model, path, example)
    else:
        # JAX's graphs are not ones that Ingot reads. The program has TensorFlow export this file.
        model.save(path.with_suffix(".keras"))
        path.with_suffix(".keras").rename(path)


def _typed_methods(module: Any) -> dict[str, Any]:
    """Its tf.functions that have an input signature. Properties are not evaluated."""
    names = [name for name in dir(module) if not name.startswith("_")]
    typed = [
        name
        for name in names
        if getattr(inspect.getattr_static(module, name, None), "input_signature", None) is not None
    ]
    if not typed:
        raise Error(
            f"the module {type(module).__name__} cannot be called, and has no tf.function with an input_signature\n"
            "  help: pass one of its methods, inside tf.function(...)"
        )
    return {name: getattr(module, name) for name in typed}


def _export_tensorflow(model: Any, path: Path, example: Example) -> list[str]:
    import tensorflow as tf

    signatures = getattr(model, "signatures", None)
    if not signatures and isinstance(model, tf.Module) and not callable(model):
        signatures = _typed_methods(model)
    if signatures:
        tf.saved_model.save(model, str(path), signatures=signatures)
        return [] if "serving_default" in signatures else list(signatures)
    function = model.__call__ if isinstance(model, tf.Module) and callable(model) else model
    if not isinstance(function, tf.types.experimental.ConcreteFunction):
        if not hasattr(function, "get_concrete_function"):
            function = tf.function(function)
        try:
            specs = {name: tf.TensorSpec(*_shape_and_type(value), name) for name, value in (example or {}).items()}
            function = function.get_concrete_function(**specs)
        except TypeError as error:
            if example is not None:
                raise
            raise _needs_example("the function") from error
    # A SavedModel holds only the variables and tables that its root object leads to.
    root = model if isinstance(model, tf.Module) else tf.Module()
    if root is not model:
        owners = [
            handle._parent_trackable() for handle in function.captured_inputs if hasattr(handle, "_parent_trackable")
        ]
        root.captured = [*function.variables, *owners]
    tf.saved_model.save(root, str(path), signatures=function)
    return []


def _export_torch(model: Any, path: Path, example: Example) -> None:
    import torch

    if example is None:
        raise _needs_example("a PyTorch module")
    tensors = {name: torch.as_tensor(value) for name, value in example.items()}
    names = [name for name in inspect.signature(model.forward).parameters if name in tensors]
    names += [name for name in tensors if name not in names]
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            result = model(**tensors)
        count = len(result) if isinstance(result, tuple | list) else 1
        outputs = list(result) if isinstance(result, Mapping) else [f"output_{i}" for i in range(count)]
        free_axes = {name: {0: f"{name}_batch"} for name in names if tensors[name].ndim > 0}
        torch.onnx.export(
            model,
            (),
            str(path),
            kwargs=tensors,
            input_names=names,
            output_names=outputs,
            dynamic_axes=free_axes,
            dynamo=False,
        )
    finally:
        for module, is_training in modes.items():
            module.training = is_training


def _export_keras_file(file: Path, folder: Path) -> None:
    if importlib.util.find_spec("keras") is None:
        raise Error("Keras is not installed beside Ingot: pip install keras tensorflow")
    # A file loads with any backend, and this one's graphs keep their loops.
    if importlib.util.find_spec("tensorflow") is not None:
        os.environ["KERAS_BACKEND"] = "tensorflow"
    import keras

    # Keras tells its formats by their suffix.
    link = folder / ("file.keras" if zipfile.is_zipfile(file) else "file.h5")
    link.symlink_to(file.resolve())
    export(keras.models.load_model(link, compile=False), folder, None)


if __name__ == "__main__":
    try:
        _export_keras_file(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as failure:  # Keras raises errors of every kind.
        Path(sys.argv[2], "error").write_text(str(failure) or type(failure).__name__, errors="replace")
        sys.exit(1)
