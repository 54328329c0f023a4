"""Writes TensorFlow's own models and checkpoints, for weft to load.

usage: make_models.py FOLDER

Beside each model NAME are NAME.in.npz and NAME.out.npz, for its default signature.
"""

import os
import sys

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops

v1 = tf.compat.v1
random = np.random.default_rng(0)


def normal(*shape):
    return random.normal(size=shape).astype(np.float32)


def record(name, **inputs):
    signature = tf.saved_model.load(name).signatures["serving_default"]
    outputs = signature(**{key: tf.constant(value) for key, value in inputs.items()})
    np.savez_compressed(f"{name}.in.npz", **inputs)
    np.savez_compressed(f"{name}.out.npz", **{key: value.numpy() for key, value in outputs.items()})


class Words(tf.Module):
    """Tables of both kinds, assets that are read at loading and at each call, and a loop."""

    def __init__(self):
        with open("vocabulary.txt", "w") as file:
            file.write("zero\none\ntwo\n")
        self.file = tf.saved_model.Asset("vocabulary.txt")
        self.ids = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer("vocabulary.txt", tf.string, -2, tf.int64, -1), 3
        )
        self.weights = tf.lookup.experimental.MutableHashTable(tf.string, tf.float32, 1.0)
        self.weights.insert(["two"], [5.0])
        self.embedding = tf.Variable(normal(4, 3), name="embedding")
        self.decay = tf.Variable(0.5, trainable=False, name="decay")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def __call__(self, words):
        total = tf.zeros([3])
        for word in words:
            row = tf.gather(self.embedding, self.ids.lookup(word))
            total = total * self.decay + row * tf.reshape(self.weights.lookup(word), [])
        return {"total": total, "size": tf.strings.length(tf.io.read_file(self.file))}


def make_module():
    module = Words()
    tf.saved_model.save(module, "module", module.__call__)
    record("module", words=np.array([b"two", b"other", b"one"]))


class Buckets(tf.Module):
    """What weft spells differently: dense tables, and quantised dtypes."""

    def __init__(self):
        dense = tf.lookup.experimental.DenseHashTable
        self.by_word = dense(tf.string, tf.float32, -1.0, "", "?", initial_num_buckets=4)
        self.by_word.insert([f"word{i}" for i in range(20)], normal(20))
        self.by_word.remove(tf.constant(["word3"]))
        self.by_pair = dense(tf.int64, tf.float32, 0.5, [0, -1], [0, -2], initial_num_buckets=8)
        self.by_pair.insert(np.arange(40).reshape(20, 2), normal(20))

    @tf.function(
        input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([4, 2], tf.int64)]
    )
    def __call__(self, words, pairs):
        found = self.by_word.lookup(words) + self.by_pair.lookup(pairs)
        levels, low, high = tf.quantization.quantize(found, -4.0, 4.0, tf.quint8)
        return {"found": found, "rounded": tf.quantization.dequantize(levels, low, high)}


def make_buckets():
    module = Buckets()
    tf.saved_model.save(module, "buckets", module.__call__)
    words = np.array([b"word1", b"word3", b"word19", b"other"])
    record("buckets", words=words, pairs=np.array([[2, 3], [3, 2], [38, 39], [10, 11]]))


def make_own_gradients():
    """Gradients that capture a parameter and a node, of two outputs, and inside a loop."""

    @tf.custom_gradient
    def parts(x):
        scale = tf.exp(x)
        return (tf.round(x), 2 * x), lambda first, second: first * scale - second * x

    @tf.function(input_signature=[tf.TensorSpec([3], name="X")])
    def call(x):
        whole, twice = parts(x)
        y = whole + 3 * twice
        for _ in tf.range(2):
            y = tf.nn.silu(y)
        return {"y": y}

    tf.saved_model.save(tf.Module(), "own_gradients", call)
    x = tf.constant(normal(3))
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = call(x)["y"]
    np.savez("own_gradients.in.npz", X=x)
    np.savez("own_gradients.out.npz", dx=tape.gradient(y, x))


def make_keras():
    x = keras.Input((5, 3), name="x")
    hidden = keras.layers.BatchNormalization(name="norm")(keras.layers.LSTM(4)(x))
    model = keras.Model(x, keras.layers.Dense(2, "silu", name="last")(hidden))
    model.export("keras", verbose=False)
    model.save("model.keras")
    model.save("model.h5")
    record("keras", x=normal(2, 5, 3))

    plain = keras.Model(x, keras.layers.Dense(2, name="only")(x))
    tf.saved_model.save(plain, "not_exported")
    given = normal(2, 5, 3)
    np.savez("not_exported.in.npz", inputs=given)
    np.savez("not_exported.out.npz", output_0=plain(given))


def make_session():
    """Reference variables, one of them partitioned, in a loop of Switch and Merge."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 100], "x")
        w = v1.get_variable(
            "w", [100, 100], use_resource=False, partitioner=v1.fixed_size_partitioner(3)
        )
        b = v1.get_variable("b", initializer=normal(100), use_resource=False)
        _, y = tf.while_loop(
            lambda i, _: i < 3,
            lambda i, h: (i + 1, tf.tanh(h @ tf.convert_to_tensor(w) + b)),
            (0, x),
        )
        y = tf.identity(y, "y")
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, "session", {"x": x}, {"y": y})
        v1.train.Saver(sharded=True).save(session, "./bundle")
        v1.train.Saver(write_version=1).save(session, "./single_file")
    v1.enable_control_flow_v2()
    record("session", x=normal(2, 100))


def plain_loop(x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, h: (i + 1, tf.sin(h) * x), (0, x))[1]


def branching_loop(x):
    def body(i, h):
        def inner():
            return tf.cond(i > 1, lambda: tf.tanh(h) * x, lambda: tf.sin(h * h))

        return i + 1, tf.cond(tf.equal(i % 2, 0), inner, lambda: plain_loop(h))

    return tf.while_loop(lambda i, _: i < 5, body, (0, x))[1]


def nested_loops(x):
    """The first inner loop runs no times."""

    def body(i, h):
        _, h = tf.while_loop(lambda j, _: j < i, lambda j, g: (j + 1, tf.cos(g * x)), (0, h))
        return i + 1, h * x

    return tf.while_loop(lambda i, _: i < 3, body, (0, x))[1]


def scans(x):
    """On TensorArrays, whose handles go on stacks too."""
    return tf.map_fn(lambda a: tf.scan(lambda h, b: tf.tanh(h * a + b), x), x)


def make_loop_gradients():
    """TensorFlow 1's gradients of loops, and by differences, the gradients of their squares."""
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x, at = v1.placeholder(tf.float64, [3], "x"), np.array([0.3, -0.8, 1.1])
        expected = {}
        for function in (plain_loop, branching_loop, nested_loops, scans):
            name = function.__name__
            slope = tf.identity(tf.gradients(function(x), x)[0], name)
            expected[name] = session.run(slope, {x: at})
            expected[f"{name}/curvature"] = [
                (session.run(slope, {x: at + h}) ** 2 - session.run(slope, {x: at - h}) ** 2).sum()
                / 2e-6
                for h in 1e-6 * np.eye(3)
            ]
        tf.io.write_graph(graph, ".", "loop_gradients.pb", as_text=False)
    v1.enable_control_flow_v2()
    np.savez("loop_gradients.in.npz", x=at)
    np.savez("loop_gradients.out.npz", **expected)


def make_labels():
    """A model of TensorFlow 1 whose signature reads an asset."""
    with tf.Graph().as_default(), v1.Session() as session:
        path = tf.constant(os.path.abspath("vocabulary.txt"))
        words = v1.placeholder(tf.string, [None], "words")
        size = tf.strings.length(tf.io.read_file(path)) + tf.size(words)
        signature = v1.saved_model.predict_signature_def({"words": words}, {"size": size})
        builder = v1.saved_model.Builder("labels")
        builder.add_meta_graph_and_variables(
            session, ["serve"], {"serving_default": signature}, [path], main_op=tf.no_op()
        )
        builder.save()
    record("labels", words=np.array([b"two"]))


def make_xla():
    """The op that an export from JAX consists of. Its program is never looked at."""

    @tf.function(input_signature=[tf.TensorSpec([2])])
    def call(x):
        return gen_xla_ops.xla_call_module(
            [x], version=9, module=PROGRAM, Sout=[[2]], Tout=[tf.float32], platforms=["CPU"]
        )

    tf.saved_model.save(tf.Module(), "xla", call)


PROGRAM = """
module @negate {
  func.func public @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %y = stablehlo.negate %x : tensor<2xf32>
    return %y : tensor<2xf32>
  }
}
"""

if __name__ == "__main__":
    os.chdir(sys.argv[1])
    make_module()
    make_labels()
    make_buckets()
    make_own_gradients()
    make_keras()
    make_xla()
    make_session()
    make_loop_gradients()
