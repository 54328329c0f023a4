"""Builds a workload with Keras, exports it as a SavedModel, and runs it with TensorFlow, XLA or LiteRT."""

import os
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

import keras
import numpy as np
import tensorflow as tf
from keras import layers as L
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
from workloads import Layers, Workload

v1 = tf.compat.v1


class FusedBatchNorm(L.BatchNormalization):
    """Trains with the fused op, as PyTorch does; Keras itself spells it out in primitives."""

    def call(self, x: tf.Tensor) -> tf.Tensor:
        y, mean, variance = v1.nn.fused_batch_norm(x, self.gamma.value, self.beta.value)
        self.moving_mean.assign(0.99 * self.moving_mean + 0.01 * mean)
        self.moving_variance.assign(0.99 * self.moving_variance + 0.01 * variance)
        return y


def apply(layers: Layers, x: tf.Tensor, train: bool) -> tf.Tensor:
    for layer in layers:
        width = x.shape[-1]
        match layer:
            case ("dense", n):
                x = L.Dense(n)(x)
            case ("conv", n, size, stride, bias):
                x = L.Conv2D(
                    n, size, stride, "same", use_bias=bias, kernel_initializer="he_normal"
                )(x)
            case ("depthwise", size, stride):
                start = keras.initializers.RandomNormal(stddev=1 / size)
                x = L.DepthwiseConv2D(
                    size, stride, "same", use_bias=False, depthwise_initializer=start
                )(x)
            case ("batch_norm",):
                start = keras.initializers.RandomUniform(0.7, 1.1)
                kind = FusedBatchNorm if train else L.BatchNormalization
                x = kind(gamma_initializer=start, beta_initializer="random_normal")(x)
            case ("layer_norm",):
                x = L.LayerNormalization()(x)
            case ("max_pool", size, stride):
                x = L.MaxPooling2D(size, stride, "same")(x)
            case ("mean",):
                x = (L.GlobalAveragePooling2D if len(x.shape) == 4 else L.GlobalAveragePooling1D)()(
                    x
                )
            case ("flatten",):
                x = L.Flatten()(x)
            case ("attention", heads):
                x = L.MultiHeadAttention(heads, width // heads)(x, x)
            case ("lstm", n):
                x = L.LSTM(n)(x)
            case ("residual", body, shortcut):
                x = L.Add()([apply(body, x, train), apply(shortcut, x, train)])
            case (activation,):
                x = L.Activation(activation)(x)
    return x


def function(work: Workload) -> tuple[Callable, list]:
    """The workload as a function of `x`, and the variables that it uses."""
    keras.utils.set_random_seed(0)
    x = keras.Input(work.shape[1:])
    model = keras.Model(x, apply(work.layers, x, work.train))
    if not work.train:
        return lambda x: {"y": model(x, training=False)}, model.variables
    adam = keras.optimizers.Adam(1e-5)
    adam.build(model.trainable_variables)

    def step(x: tf.Tensor) -> dict[str, tf.Tensor]:
        labels = tf.range(work.shape[0]) % 10
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(x)))
        adam.apply(tape.gradient(loss, model.trainable_variables))
        return {"y": loss}

    return step, model.variables + adam.variables


def export(work: Workload, x: np.ndarray, folder: Path) -> None:
    """Writes folder/model, and as folder/answers.npz what it gives for `x` on successive calls."""
    step, variables = function(work)
    module = tf.Module()
    module.state = [v.value for v in variables]
    batch = work.shape[0] if work.train else None
    module.step = tf.function(
        step, input_signature=[tf.TensorSpec((batch, *work.shape[1:]), name="x")]
    )
    tf.saved_model.save(module, str(folder / "model"), signatures=module.step)
    (meta,) = SavedModel.FromString((folder / "model/saved_model.pb").read_bytes()).meta_graphs
    node = meta.signature_def["serving_default"].outputs["y"].name.split(":")[0]
    np.savez(folder / "answers.npz", node=node, y=[module.step(x)["y"].numpy() for _ in range(6)])


def litert_runner(work: Workload, x: np.ndarray, threads: int) -> Callable:
    from ai_edge_litert.interpreter import Interpreter

    given = keras.Input(batch_shape=work.shape)
    model = keras.Model(given, apply(work.layers, given, False))
    converted = tf.lite.TFLiteConverter.from_keras_model(model).convert()
    interpreter = Interpreter(model_content=converted, num_threads=threads)
    interpreter.allocate_tensors()
    index = interpreter.get_input_details()[0]["index"]

    def call() -> None:
        interpreter.set_tensor(index, x)
        interpreter.invoke()

    return call


def runner(peer: str, work: Workload, x: np.ndarray, folder: Path, threads: int) -> Callable:
    tf.config.threading.set_intra_op_parallelism_threads(threads)
    if not (folder / "answers.npz").exists():
        export(work, x, folder)
    if peer == "litert":
        return litert_runner(work, x, threads)
    if peer == "xla":
        compiled, value = tf.function(function(work)[0], jit_compile=True), tf.constant(x)
        concrete = compiled.get_concrete_function(value)
        return lambda: concrete(value)["y"].numpy()
    session = v1.Session(
        graph=tf.Graph(), config=v1.ConfigProto(intra_op_parallelism_threads=threads)
    )
    with session.graph.as_default():
        meta = v1.saved_model.loader.load(session, ["serve"], str(folder / "model"))
    signature = meta.signature_def["serving_default"]
    # The one way from Python to Session::RunCallable, which a C++ program would call.
    call = session._make_callable_from_options(
        CallableOptions(feed=[signature.inputs["x"].name], fetch=[signature.outputs["y"].name])
    )
    return lambda: call(x)
