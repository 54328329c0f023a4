"""Exports a Keras layer or function, and compares weft's results with TensorFlow's."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
import tensorflow as tf

generator = np.random.default_rng(1)


def reals(*shape, low=-2.0, high=2.0):
    return generator.uniform(low, high, shape).astype(np.float32)


def integers(*shape, low=0, high=5):
    return generator.integers(low, high, shape).astype(np.int32)


@dataclass
class Case:
    """`compute` takes `inputs`. For a layer, it takes the layer that `make_layer` gives first."""

    compute: Callable
    inputs: tuple
    make_layer: Callable | None = None
    # Off where TensorFlow has no gradient, or gives one that is not the function's.
    has_gradient: bool = True
    tolerance: float = 2e-4
    # For a layer that draws other random numbers in a graph than it does eagerly.
    needs_graph: bool = False


def with_objective(results):
    """The results by name, and a sum of the floats among them in which each has its own weight."""
    parts = tf.nest.flatten(results, expand_composites=True)
    parts = [tf.convert_to_tensor(part) for part in parts if part is not None]
    objective = tf.constant(0.0)
    for part in parts:
        if part.dtype.is_floating:
            flat = tf.cast(tf.reshape(part, [-1]), tf.float32)
            objective += tf.reduce_sum(flat * tf.cos(tf.range(tf.size(flat), dtype=tf.float32)))
    named = {f"y{i}": part for i, part in enumerate(parts)} | {"objective": objective}
    return {name: tf.identity(part, name=name) for name, part in named.items()}


def export(case, inputs, folder):
    """Gives the model's path, and the function that it holds."""
    if not case.make_layer:
        specs = [tf.TensorSpec(x.shape, x.dtype, name) for name, x in inputs.items()]

        def function(*arguments):
            return with_objective(case.compute(*arguments))

        traced = tf.function(function, autograph=False, input_signature=specs)
        graph = traced.get_concrete_function().graph.as_graph_def()
        if any("_gradient_op_type" in node.attr for node in graph.node):
            # A GraphDef, which is much quicker to make, loses such gradients.
            tf.saved_model.save(tf.Module(), str(folder / "model"), signatures=traced)
            return folder / "model", function
        (folder / "graph.pb").write_bytes(graph.SerializeToString())
        return folder / "graph.pb", function

    layer = case.make_layer()
    specs = [tf.TensorSpec([None, *x.shape[1:]], x.dtype, name) for name, x in inputs.items()]

    def endpoint(*arguments):
        return with_objective(case.compute(layer, *arguments))

    endpoint(*inputs.values())
    for weight in layer.trainable_weights:  # Zeros and ones would hide mistakes.
        weight.assign_add(reals(*weight.shape, low=-0.3, high=0.3))
    archive = keras.export.ExportArchive()
    archive.track(layer)
    traced = tf.function(endpoint, autograph=False, input_signature=specs)
    archive.add_endpoint("serve", traced)
    archive.write_out(str(folder / "model"), verbose=False)
    return folder / "model", traced if case.needs_graph else endpoint


def run_weft(arguments, flag, expected, folder, tolerance):
    command = [Path(os.environ["WEFT_BIN"]) / "weft", *arguments, "--out-dir", folder]
    for name in expected:
        command += [flag, name]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    for i, (name, tensor) in enumerate(expected.items()):
        found, wanted = np.load(folder / f"{i}.npy"), np.asarray(tensor)
        what = f"{arguments[0]} {flag} {name}"
        assert found.shape == wanted.shape, f"{what}: {found.shape}, not {wanted.shape}"
        if wanted.dtype == object:
            assert found.tolist() == wanted.tolist(), f"{what}: {found}, not {wanted}"
            continue
        assert found.dtype == wanted.dtype, f"{what}: {found.dtype}, not {wanted.dtype}"
        if wanted.dtype.kind not in "fc":
            np.testing.assert_array_equal(found, wanted, what)
            continue
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=0.1)
        np.testing.assert_allclose(found, wanted, tolerance, tolerance * scale, err_msg=what)


def compare(case):
    """Checks the results, and the gradients by the float inputs."""
    inputs = {f"x{i}": tf.constant(x) for i, x in enumerate(case.inputs)}
    floats = {name: x for name, x in inputs.items() if x.dtype.is_floating and case.has_gradient}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model, function = export(case, inputs, folder)
        with tf.GradientTape() as tape:
            tape.watch(floats)
            results = function(*inputs.values())
        arguments = [model]
        for name, x in zip(inputs, case.inputs, strict=True):
            np.save(folder / f"{name}.npy", x)
            arguments += ["--input", f"{name}={folder / name}.npy"]
        objective = results.pop("objective")
        assert results, "the case computes nothing"
        run_weft(["run", *arguments], "--output", results, folder, case.tolerance)
        found = tape.gradient(objective, floats) if floats else {}
        gradients = {name: tf.convert_to_tensor(x) for name, x in found.items() if x is not None}
        if gradients:
            arguments = ["grad", *arguments, "--of", "objective"]
            run_weft(arguments, "--wrt", gradients, folder, 5 * case.tolerance)
