"""Times SVM training on the CPU, on the GPU and as the placer chooses, dense and sparse."""

import re
import time

import numpy as np
from harness import Harness, Section

# The features, and how many of them each row has.
FORMS = {"dense": (200, 200), "sparse": (5000, 40)}
SIZES = [500, 2000, 8000, 24_000]
# The best counts: one timing is too noisy, and the first also calibrates and compiles.
ROUNDS = 4


def write_rows(harness: Harness, form: str, rows: int) -> str:
    features, length = FORMS[form]
    random = np.random.default_rng(0)
    direction = random.standard_normal(features)
    path = harness.folder / f"svm-{form}"
    with path.open("w") as file:
        for _ in range(rows):
            indices = np.sort(random.choice(features, length, replace=False))
            values = random.standard_normal(length) / length**0.5
            label = int(values @ direction[indices] + 0.3 * random.standard_normal() > 0)
            print(
                label,
                *(
                    f"{i + 1}:{x:.3f}"
                    for i, x in zip(indices.tolist(), values.tolist(), strict=True)
                ),
                file=file,
            )
    return str(path)


def train(
    harness: Harness, data: str, flags: list[str], until: float
) -> tuple[float, float] | None:
    """The seconds and the objective, which is NaN after a failure. None if time ran out."""
    start = time.monotonic()
    outcome = harness.weft(["svm-train", "-g", "0.5", *flags, data, f"{data}.model"], until)
    if outcome.status is None:
        return None
    found = re.search(r"obj = ([^,]+)", outcome.stdout)
    return time.monotonic() - start, float(found[1] if found else "nan")


def sweep_svm(harness: Harness, until: float) -> Section:
    lines = [
        f"| rows | form | CPU s | {harness.device.upper()} s | placed s | over the better | objectives |",
        "|--:|---|--:|--:|--:|--:|---|",
    ]
    verdicts = []
    for rows, form in [(rows, form) for rows in SIZES for form in FORMS]:
        if harness.left(until) == 0:
            break
        data = write_rows(harness, form, rows)
        contenders = [["--device", "cpu"], ["--device", harness.device], []]
        runs = [train(harness, data, flags, until) for flags in contenders * ROUNDS]
        if None in runs:
            break
        seconds, objectives = np.array(runs).T
        cpu, device, placed = seconds.reshape(ROUNDS, -1).min(axis=0)
        agree = np.allclose(objectives, objectives[0], 1e-3, 0)
        verdicts.append(agree and placed <= 1.2 * min(cpu, device) + 0.03)
        lines.append(
            f"| {rows} | {form} | {cpu:.2f} | {device:.2f} | {placed:.2f} | {placed / min(cpu, device):.2f}x | {'agree' if agree else 'DIFFER'} |"
        )
    verdict = "not run" if not verdicts else "passed" if all(verdicts) else "FAILED"
    return Section(
        "SVM training",
        verdict,
        f"{sum(verdicts)} of {len(verdicts)} agree and are placed within 20% of the better",
        lines,
    )
