#!/usr/bin/env python3
"""Times the work around a model beside TensorFlow: input files, checkpoints and large graphs."""

import argparse
import os
import re
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import numpy as np
import tensorflow as tf

Job = Callable[[], object]


def read_records(are_png: bool, path: Path, side: int) -> Job:
    rng = np.random.default_rng(0)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for label in range(20_000_000 // (side * side)):
            pixels = rng.integers(3, size=(side, side, 3)).cumsum(1).astype(np.uint8)
            example = tf.train.Example()
            image = tf.io.encode_png(pixels).numpy() if are_png else pixels.tobytes()
            example.features.feature["image"].bytes_list.value.append(image)
            example.features.feature["label"].int64_list.value.append(label)
            writer.write(example.SerializeToString())

    def decode(records: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        types = {"image": tf.string, "label": tf.int64}
        found = tf.io.parse_example(
            records, {key: tf.io.FixedLenFeature([], dtype) for key, dtype in types.items()}
        )
        if are_png:
            pixels = tf.map_fn(tf.io.decode_png, found["image"], fn_output_signature=tf.uint8)
        else:
            pixels = tf.io.decode_raw(found["image"], tf.uint8)
        return tf.cast(tf.reshape(pixels, [-1, side, side, 3]), tf.float32) / 255, found["label"]

    batches = tf.data.TFRecordDataset(str(path)).batch(64).map(decode, tf.data.AUTOTUNE).prefetch(8)
    return lambda: batches.reduce(0, lambda count, _: count + 1)


def weights(side: int) -> tf.train.Checkpoint:
    return tf.train.Checkpoint(w=[tf.Variable(tf.random.normal([side, side])) for _ in range(100)])


def save(path: Path, side: int) -> Job:
    return partial(weights(side).write, f"{path}-theirs/weights")


def restore(path: Path, side: int) -> Job:
    checkpoint = weights(side)
    return partial(checkpoint.read, checkpoint.write(f"{path}-theirs/weights"))


def open_model(path: Path, side: int) -> Job:
    model = weights(side)
    step = tf.function(lambda x: tf.add_n([x @ w for w in model.w]))
    tf.saved_model.save(model, str(path), step.get_concrete_function(tf.TensorSpec([None, side])))

    def load() -> None:
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            tf.compat.v1.saved_model.loader.load(session, ["serve"], str(path))

    return load


def prepare_graph(_: Path, nodes: int) -> Job:
    def prepare() -> None:
        with tf.compat.v1.Session(graph=tf.Graph()) as session:
            y = x = tf.compat.v1.placeholder(tf.float32, [8])
            w = tf.compat.v1.placeholder(tf.float32, [8])
            for _ in range(nodes // 2):
                y = tf.tanh(y * w)
            session.run(tf.gradients(tf.reduce_sum(y), [x, w]), {x: np.zeros(8), w: np.zeros(8)})

    return prepare


# What makes TensorFlow's side of each, and the sizes.
JOBS: dict[str, tuple[Callable[[Path, int], Job], list[int]]] = {
    "raw": (partial(read_records, False), [32, 224]),
    "png": (partial(read_records, True), [32, 224]),
    "save": (save, [16, 800]),
    "restore": (restore, [16, 800]),
    "open": (open_model, [16, 800]),
    "graph": (prepare_graph, [1000, 10_000]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, required=True, help="the weft program")
    parser.add_argument("--match", default="", help="only jobs whose name and size match")
    o = parser.parse_args()
    print(f"{'job':16}{'TensorFlow ms':>14}{'weft ms':>10}{'speed-up':>10}")
    for name, (make, sizes) in JOBS.items():
        for size in (size for size in sizes if re.search(o.match, f"{name} {size}")):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / name
                repeats = 1 if name == "graph" else 3
                theirs = 1e3 * median(timeit.repeat(make(path, size), number=1, repeat=repeats))
                command = [str(o.weft.with_name("jobs")), name, str(path), str(size)]
                ours = float(subprocess.check_output(command))
            print(
                f"{f'{name} {size}':16}{theirs:14.1f}{ours:10.1f}{theirs / ours:10.2f}", flush=True
            )


if __name__ == "__main__":
    main()
