"""Writes each benchmark's SavedModel without its weights, beside a graph that makes seeded ones."""

import hashlib
import shutil
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parents[1] / "bench"), str(HERE / "machine")]

import numpy as np
import on_tensorflow
import tensorflow as tf
from gpu_workloads import WORKLOADS
from workloads import Workload


def exported(name: str, work: Workload) -> Path:
    """The folder in which bench/peers.py keeps the whole model too."""
    digest = hashlib.sha256(repr(work).encode()).hexdigest()[:8]
    folder = Path.home() / ".cache/weft-peers" / f"{name}-{digest}"
    if not (folder / "answers.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        x = np.random.default_rng(0).standard_normal(work.shape, np.float32)
        on_tensorflow.export(work, x, folder)
    return folder


def stand_in(value: np.ndarray, seed: int) -> tf.Tensor:
    """Uniform noise with the mean and the variance of the weights that it replaces."""
    if value.dtype != np.float32 or value.size == 1:
        return tf.constant(value)
    noise = tf.raw_ops.StatelessRandomUniform(shape=value.shape, seed=[seed, 0], dtype=tf.float32)
    return (noise - 0.5) * float(value.std() * 12**0.5) + float(value.mean())


def seeding_graph(prefix: Path) -> bytes:
    """Its node "save" writes a checkpoint with the same keys to the fed "prefix"."""
    reader = tf.train.load_checkpoint(str(prefix))
    keys = sorted(reader.get_variable_to_shape_map())
    with tf.Graph().as_default() as graph:
        tensors = [
            tf.constant(value) if isinstance(value, bytes) else stand_in(np.asarray(value), seed)
            for seed, value in enumerate(map(reader.get_tensor, keys))
        ]
        tf.raw_ops.SaveV2(
            prefix=tf.compat.v1.placeholder(tf.string, [], "prefix"),
            tensor_names=keys,
            shape_and_slices=[""] * len(keys),
            tensors=tensors,
            name="save",
        )
    return bytes(graph.as_graph_def().SerializeToString())


def main() -> None:
    for name, work in WORKLOADS.items():
        source, target = exported(name, work), Path(sys.argv[1], name)
        (target / "model/variables").mkdir(parents=True)
        shutil.copy(source / "model/saved_model.pb", target / "model")
        (target / "seed.pb").write_bytes(seeding_graph(source / "model/variables/variables"))
        (target / "step.txt").write_text(str(np.load(source / "answers.npz")["node"]))


if __name__ == "__main__":
    main()
