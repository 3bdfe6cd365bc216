"""Has a framework's own exporter write the graph of one of its objects. None is imported until it is needed.

The program runs `python -m ingot._frameworks FILE FOLDER` for a Keras file, then reads FOLDER/model or FOLDER/error.
"""

import contextlib
import importlib
import importlib.util
import inspect
import io
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._program import Error

Example = Mapping[str, Any] | None


def _by_name(model: Any, example: Any) -> Example:
    """One array, or a tuple of them, takes the names of the model's first parameters."""
    if example is None or isinstance(example, Mapping):
        return example
    function = getattr(model, "forward", None) or getattr(model, "call", model)
    return dict(zip(inspect.signature(function).parameters, example if isinstance(example, tuple) else [example]))


def export(model: Any, folder: Path, example: Any) -> Path:
    example = _by_name(model, example)
    path = folder / "model"
    packages = [base.__module__.partition(".")[0] for base in type(model).__mro__]
    keras = next((package for package in packages if package in ("keras", "tf_keras")), None)
    # Exporters describe their work on standard output.
    with contextlib.redirect_stdout(io.StringIO()):
        if keras is not None:
            _export_keras(importlib.import_module(keras), model, path, example)
        elif "torch" in packages:
            _export_torch(model, path, example)
        elif "tensorflow" in packages:
            _export_tensorflow(model, path, example)
        else:
            raise TypeError(f"Ingot cannot compile a {type(model).__name__}; pass a path, or a framework's model")
    return path


def _needs_example(what: str) -> Error:
    return Error(f"{what} does not know the types of its inputs\n  help: pass example={{'name': array, ...}}")


def _tensor_specs(example: Mapping[str, Any]) -> dict[str, Any]:
    import tensorflow as tf

    tensors = {name: tf.convert_to_tensor(value) for name, value in example.items()}
    return {name: tf.TensorSpec([None, *t.shape[1:]][: t.shape.rank], t.dtype, name) for name, t in tensors.items()}


def _export_keras(keras: Any, model: Any, path: Path, example: Example) -> None:
    if keras.backend.backend() == "torch":
        model.export(str(path.with_suffix(".onnx")), format="onnx")
        path.with_suffix(".onnx").rename(path)
        return
    import tensorflow as tf

    known = getattr(model, "inputs", None)
    if known:
        structure = model.input if isinstance(getattr(model, "input", None), dict) else list(known)
        names = iter(sorted(structure) if isinstance(structure, dict) else [x.name.partition(":")[0] for x in known])
        specs = tf.nest.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype, next(names)), structure)
    elif example is not None:
        specs = _tensor_specs(example)
    else:
        raise _needs_example("the Keras model")
    is_single = len(specs) == 1 and not (known and isinstance(specs, dict))

    def serve(inputs: Any) -> Any:
        outputs = model(tf.nest.flatten(inputs)[0] if is_single else inputs, training=False)
        flat, layers = tf.nest.flatten(outputs), getattr(model, "output_names", None) or []
        if not layers and len(flat) == 1 and isinstance(model, keras.Sequential):
            layers = [model.layers[-1].name]
        # Without names of their own, the outputs take those of their layers.
        is_nameable = not isinstance(outputs, dict) and len(set(layers)) == len(flat)
        return dict(zip(layers, flat)) if is_nameable else outputs

    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint("serve", serve, input_signature=[specs])
    archive.write_out(str(path))


def _export_tensorflow(model: Any, path: Path, example: Example) -> None:
    import tensorflow as tf

    if getattr(model, "signatures", None):
        tf.saved_model.save(model, str(path), signatures=model.signatures)
        return
    function = model.__call__ if isinstance(model, tf.Module) and callable(model) else model
    if not isinstance(function, tf.types.experimental.ConcreteFunction):
        if not hasattr(function, "get_concrete_function"):
            function = tf.function(function)
        try:
            function = function.get_concrete_function(**_tensor_specs(example or {}))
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
