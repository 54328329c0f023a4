#!/usr/bin/env python3
"""Times what happens only once: opening ResNet-50, and meeting a new sequence length.

Run peers.py first, with the same --cache: it exports the models that this opens.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from statistics import median

from measures import report_first_answer
from workloads import WORKLOADS

ROUNDS = 7


def open_with_onnxruntime(folder: Path) -> None:
    import numpy as np

    x = np.ascontiguousarray(np.load(folder / "x.npy").transpose(0, 3, 1, 2))
    report_first_answer(folder / "model.onnx", {"x": x})


def compare_opening(weft: str, folder: Path) -> None:
    flags = ["--input", f"x={folder}/x.npy", "--seconds", "0", "--json"]
    commands = {
        "weft": [weft, "bench", str(folder / "model"), *flags],
        "onnxruntime": [sys.executable, __file__, "--weft", weft, "--open", str(folder)],
    }
    runs: dict[str, list[dict[str, float]]] = {who: [] for who in commands}
    for _ in range(ROUNDS):
        for who, command in commands.items():
            runs[who].append(json.loads(subprocess.check_output(command)))
    for who, results in runs.items():
        first, peak = (median(run[key] for run in results) for key in ("first_ms", "peak_rss_mib"))
        print(f"{who:12} first answer {first:5.0f} ms, peak {peak:4.0f} MiB", flush=True)


def export_for_any_length(folder: Path) -> None:
    import keras
    import tensorflow as tf
    from on_tensorflow import apply

    work = WORKLOADS["infer_transformer"]
    x = keras.Input((None, work.shape[-1]))
    model = keras.Model(x, apply(work.layers, x, False))
    module = tf.Module()
    module.state = [v.value for v in model.variables]
    spec = tf.TensorSpec((1, None, work.shape[-1]), name="x")
    module.step = tf.function(lambda x: {"y": model(x)}, input_signature=[spec])
    tf.saved_model.save(module, str(folder), signatures=module.step)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the weft program")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/weft-peers")
    parser.add_argument("--open", type=Path, help=argparse.SUPPRESS)
    o = parser.parse_args()
    if o.open:
        return open_with_onnxruntime(o.open)
    exported = next(o.cache.glob("infer_resnet50-*/model.onnx"), None)
    if exported is None:
        sys.exit(f"{o.cache} has no ResNet-50 yet: run peers.py first")
    compare_opening(o.weft, exported.parent)
    model = o.cache / "transformer_of_any_length"
    if not model.exists():
        export_for_any_length(model)
    width = str(WORKLOADS["infer_transformer"].shape[-1])
    subprocess.run([Path(o.weft).with_name("new_shapes"), model, width], check=True)


if __name__ == "__main__":
    main()
