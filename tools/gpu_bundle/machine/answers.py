"""Gives each workload its weights, and checks its answers against weft's CPU device."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from gpu_workloads import LARGE, WORKLOADS
from harness import CORES, Harness, Section, announce

# Each precision's flags, and how far an output may be from the CPU's, as a share of its largest.
PRECISIONS = {
    "f32": ([], 1e-4),
    "tf32": (["--tf32"], 1e-2),
    "bf16": (["--precision", "bf16"], 5e-2),
}


class Failure(Exception):
    pass


def folder_of(harness: Harness, name: str) -> Path:
    return harness.folder / "models" / name


def model_flags(harness: Harness, name: str) -> list[str]:
    folder = folder_of(harness, name)
    return [str(folder / "model"), "--input", f"x={folder}/x.npy", "--output", "y"]


def run(harness: Harness, arguments: list[str], until: float) -> None:
    outcome = harness.weft(["run", *arguments], until)
    if outcome.status != 0:
        raise Failure(str(outcome))


def seed(harness: Harness, name: str) -> None:
    folder, shape = folder_of(harness, name), WORKLOADS[name].shape
    np.save(folder / "x.npy", np.random.default_rng(0).standard_normal(shape, np.float32))
    np.save(folder / "prefix.npy", np.array(os.fsencode(folder / "model/variables/variables")))
    seeding = ["--input", f"prefix={folder}/prefix.npy", "--allow-write", str(folder)]
    run(harness, [str(folder / "seed.pb"), *seeding, "--target", "save", "--device", "cpu"], 1)


def answers(harness: Harness, name: str, flags: list[str], until: float) -> list[np.ndarray]:
    """The first output, and the output after a few steps, which a CUDA Graph computes."""
    folder = folder_of(harness, name)
    count = "2" if name in LARGE else "5"
    steps = ["--target", (folder / "step.txt").read_text(), "--steps", count]
    found = []
    for more in [[], steps] if WORKLOADS[name].train else [steps]:
        arguments = [*model_flags(harness, name), *flags, *more, "--out-dir", str(folder)]
        run(harness, arguments, until)
        found.append(np.load(folder / "0.npy"))
    return found


def compare(got: list[np.ndarray], want: list[np.ndarray], tolerance: float) -> str:
    error = abs(got[0] - want[0]).max() / abs(want[0]).max()
    if not error <= tolerance:
        raise Failure(f"differs from the CPU by {error:.3g} of the largest output")
    if not np.allclose(got[-1] - got[0], want[-1] - want[0], 0.05 + 4 * tolerance, 0):
        raise Failure(f"the steps take the loss to {got[-1]}, but on the CPU to {want[-1]}")
    return f"{error:.1e}"


def check_answers(
    harness: Harness, names: list[str], precisions: list[str], until: float
) -> Section:
    failures = []

    def check(name: str) -> str:
        cells, want = [name], None
        threads = ["--threads", "4" if name in LARGE else "1"]
        for precision in precisions:
            flags, tolerance = PRECISIONS[precision]
            try:
                want = want or answers(harness, name, ["--device", "cpu", *threads], until)
                got = answers(harness, name, ["--device", harness.device, *flags], until)
                cells.append(compare(got, want, tolerance))
            except Failure as failure:
                failures.append(announce(f"{name} in {precision}: {failure}"))
                cells.append("FAILED")
        return f"| {' | '.join(cells)} |"

    with ThreadPoolExecutor(CORES) as pool:
        rows = list(pool.map(check, names))
    total = len(names) * len(precisions)
    header = [
        f"| relative error | {' | '.join(precisions)} |",
        "|---" * (len(precisions) + 1) + "|",
    ]
    return Section(
        "Workloads' answers",
        "FAILED" if failures else "passed",
        f"{total - len(failures)} of {total} agree with the CPU",
        [*header, *rows, "", *(f"- {failure}" for failure in failures)],
    )
