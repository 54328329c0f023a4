#!/usr/bin/env python3
"""Times weft on Keras's float32, mixed_bfloat16 and int8 exports of one workload, in turns.

Each answer is first checked against Keras's. A speed-up is float32's time over the other's.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import median

import numpy as np
from workloads import WORKLOADS, Workload

FORMS = ("float32", "mixed_bfloat16", "int8")


def export(work: Workload, form: str, folder: Path) -> None:
    """Writes folder/model, an input x.npy, and Keras's answer y.npy."""
    from on_tensorflow import apply, keras

    keras.utils.set_random_seed(0)
    keras.config.set_dtype_policy("float32" if form == "int8" else form)
    given = keras.Input(work.shape[1:], name="x")
    model = keras.Model(given, keras.ops.cast(apply(work.layers, given, False), "float32"))
    if form == "int8":
        model.quantize("int8")
    model.export(folder / "model", verbose=False)
    x = np.random.default_rng(0).standard_normal(work.shape, np.float32)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", model(x).numpy())


def checked_command(form: str, options: argparse.Namespace) -> list[str]:
    folder = options.cache / options.workload / form
    if not (folder / "y.npy").exists():
        folder.mkdir(parents=True, exist_ok=True)
        export(WORKLOADS[options.workload], form, folder)
    flags = [f"{folder}/model", f"--input=x={folder}/x.npy", f"--threads={options.threads}"]
    subprocess.run([options.weft, "run", *flags, "--out-dir", folder / "out"], check=True)
    got, want = np.load(folder / "out/0.npy"), np.load(folder / "y.npy")
    allowed = 1e-3 if form == "float32" else 0.05
    if not np.linalg.norm(got - want) <= allowed * np.linalg.norm(want):
        raise ValueError(f"weft's answer in {form} differs from Keras's")
    return [options.weft, "bench", *flags, f"--seconds={options.seconds}", "--json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True, help="the weft program")
    parser.add_argument("--workload", default="infer_transformer", choices=WORKLOADS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.7)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/weft-peers/keras")
    options = parser.parse_args()
    commands = {form: checked_command(form, options) for form in FORMS}
    rounds = [
        {form: json.loads(subprocess.check_output(command)) for form, command in commands.items()}
        for _ in range(options.rounds)
    ]
    for form in FORMS:
        time = median(each[form]["median_ms"] for each in rounds)
        speedup = median(each["float32"]["median_ms"] / each[form]["median_ms"] for each in rounds)
        peak = median(each[form]["peak_rss_mib"] for each in rounds)
        print(f"{form:16}{time:8.2f} ms{speedup:8.2f}x{peak:8.0f} MiB")


if __name__ == "__main__":
    main()
