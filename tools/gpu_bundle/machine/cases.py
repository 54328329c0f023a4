"""Runs conformance cases: folders of a model, case.json and arrays.npz with the right answers."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from harness import CORES, Harness, Outcome, Section, announce, quoted


def arguments(folder: Path, case: dict[str, Any]) -> list[str]:
    words = ["grad" if "of" in case else "run", str(folder / case["model"])]
    for key in ("signature", "of", "steps"):
        words += [f"--{key}", str(case[key])] if key in case else []
    if "restore" in case:
        words += ["--restore", str(folder / case["restore"])]
    for i, name in enumerate(case["inputs"]):
        words += ["--input", f"{name}={folder}/in{i}.npy"]
    for key in ("init", "target"):
        for name in case.get(key, []):
            words += [f"--{key}", name]
    for name in case["outputs"]:
        words += ["--wrt" if "of" in case else "--output", name]
    return [*words, "--out-dir", str(folder / "out")]


def complaint(folder: Path, case: dict[str, Any], outcome: Outcome) -> str:
    """What is wrong with a run, if anything."""
    if "error" in case:
        is_right = outcome.status == 1 and all(word in outcome.stderr for word in case["error"])
        return "" if is_right else f"expected {case['error']}, got {outcome}"
    if outcome.status != 0:
        return str(outcome)
    answers = np.load(folder / "arrays.npz")
    for i, name in enumerate(case["outputs"]):
        got, want = np.load(folder / f"out/{i}.npy"), answers[f"out{i}"]
        are_strings = got.dtype.kind == want.dtype.kind == "S"
        if got.shape != want.shape or (got.dtype != want.dtype and not are_strings):
            return f"{name} is {got.dtype}{got.shape}, expected {want.dtype}{want.shape}"
        if want.dtype.kind == "f":
            right = np.isclose(got, want, case["rtol"], case["atol"], equal_nan=True)
        else:
            right = np.asarray(got == want)
        if not right.all():
            return f"{name}: {(~right).sum()} of {right.size} elements differ"
    return ""


def check_cases(harness: Harness, match: str, start_until: float, until: float) -> Section:
    """A case that has started has until the later time, so that a hang is a failure."""
    folders = sorted(path.parent for path in harness.folder.glob("cases/*/*/case.json"))
    folders = [path for path in folders if re.search(match, f"{path.parent.name}/{path.name}")]
    if not folders:
        return Section("Conformance", "not run", "the bundle has no such cases")
    random.Random(0).shuffle(folders)  # so that any number of them samples every group

    def check(folder: Path) -> str | None:
        if harness.left(start_until) == 0:
            return None
        case = json.loads((folder / "case.json").read_text())
        arrays = np.load(folder / "arrays.npz")
        for i in range(len(case["inputs"])):
            np.save(folder / f"in{i}.npy", arrays[f"in{i}"])
        outcome = harness.weft([*arguments(folder, case), "--device", harness.device], until)
        why = complaint(folder, case, outcome)
        return why and announce(f"{folder.parent.name}/{folder.name}: {why}")

    with ThreadPoolExecutor(min(CORES, 12)) as pool:
        results = [result for result in pool.map(check, folders) if result is not None]
    failures = sorted(filter(None, results))
    return Section(
        "Conformance",
        "FAILED" if failures else "passed" if results else "not run",
        f"{len(results) - len(failures)} passed, {len(failures)} failed, "
        f"no time for {len(folders) - len(results)}",
        quoted("\n".join(failures), 200) if failures else [],
    )
