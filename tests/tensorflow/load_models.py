"""Has TensorFlow read what weft wrote, and puts what it gets in PATH.tf.npz.

usage: load_models.py PATH...

A SavedModel or a frozen .pb file is called on PATH.in.npz. A frozen graph's outputs are named by
the keys of PATH.out.npz. Any other path is a checkpoint, or a folder of them.
"""

import os
import sys

import numpy as np
import tensorflow as tf


def call_saved_model(path):
    inputs = {key: tf.constant(value) for key, value in np.load(f"{path}.in.npz").items()}
    model = tf.saved_model.load(path)
    return {
        key: value.numpy() for key, value in model.signatures["serving_default"](**inputs).items()
    }


def call_frozen_graph(path):
    with open(path, "rb") as file:
        definition = tf.compat.v1.GraphDef.FromString(file.read())
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(definition, name="")
        feeds = {f"{key}:0": value for key, value in np.load(f"{path}.in.npz").items()}
        return session.run({key: f"{key}:0" for key in np.load(f"{path}.out.npz")}, feeds)


def read_checkpoint(path):
    reader = tf.train.load_checkpoint(path)
    return {
        key: reader.get_tensor(key) for key in reader.get_variable_to_shape_map() if key[0] != "_"
    }


def without_objects(value):
    value = np.asarray(value)
    return value.astype(bytes) if value.dtype == object else value


if __name__ == "__main__":
    for path in sys.argv[1:]:
        is_saved_model = os.path.exists(f"{path}/saved_model.pb")
        read = (
            call_saved_model
            if is_saved_model
            else call_frozen_graph
            if path.endswith(".pb")
            else read_checkpoint
        )
        np.savez(
            f"{path}.tf.npz", **{key: without_objects(value) for key, value in read(path).items()}
        )
