"""Compares weft's SVMs with LIBSVM's on the data sets in a folder, for each type and kernel."""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

KERNELS = ["-t 0", "-t 1", "-t 2", "-t 3 -g 0.001"]


def settings_for(data: Path) -> list[str]:
    rows = [line.split() for line in data.read_text().splitlines()]
    regresses = len({row[0] for row in rows}) > 20
    is_scaled = all(abs(float(entry.split(":")[1])) <= 1 for row in rows for entry in row[1:])
    types = ["-s 3 -p 0.01", "-s 4"] if regresses else ["-s 0", "-s 1 -n 0.45", "-s 2"]
    kernels = KERNELS if is_scaled else ["-t 2"]
    return [f"{kind} {kernel}" for kind in types for kernel in kernels] + [f"{types[0]} -c 1e5"]


def solve(tools: list[str], flags: str, data: Path) -> tuple[list[float], list[float], bool]:
    """The objectives, the predictions on the test set if there is one, and whether it converged."""
    test = Path(f"{data}.t") if Path(f"{data}.t").exists() else data
    with tempfile.TemporaryDirectory() as folder:
        train = [*tools, "svm-train", *flags.split(), str(data), f"{folder}/model"]
        printed = subprocess.check_output(train, text=True, stderr=subprocess.STDOUT)
        subprocess.run(
            [*tools, "svm-predict", "-q", str(test), f"{folder}/model", f"{folder}/out"], check=True
        )
        predictions = [float(word) for word in Path(folder, "out").read_text().split()]
    objectives = [float(number) for number in re.findall(r"obj = ([^,]+)", printed)]
    return objectives, predictions, not re.search("max number|stopped short", printed)


def compare(weft: str, flags: str, data: Path) -> tuple[str, bool]:
    (ours, our_labels, we_end), (theirs, their_labels, they_end) = (
        solve(tools, flags, data) for tools in ([weft], [])
    )
    gap = max(((a - b) / (abs(b) or 1) for a, b in zip(ours, theirs, strict=True)), key=abs)
    # Regression's values agree if they are within a hundredth of their range.
    margin = (max(their_labels) - min(their_labels)) / 100 if flags[3] in "34" else 0
    same = sum(abs(a - b) <= margin for a, b in zip(our_labels, their_labels, strict=True)) / len(
        our_labels
    )
    agrees = abs(gap) <= 1e-3 and same >= 0.995
    notes = (
        ["DIFFERS"] * (not agrees)
        + ["LIBSVM stops short"] * (not they_end)
        + ["weft stops short"] * (not we_end)
    )
    return (
        f"{data.name:14} {flags:30} {gap:9.1e} {same:8.2%}  {', '.join(notes)}",
        agrees or not they_end,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", help="the weft program")
    parser.add_argument("folder", type=Path, help="NAME, and perhaps NAME.t, for each set")
    parser.add_argument("--flags", default="", help="more flags for both, such as '-e 1e-5'")
    parser.add_argument("--match", default="", help="only where 'NAME FLAGS' matches")
    options = parser.parse_args()
    sets = [path for path in sorted(options.folder.iterdir()) if path.suffix != ".t"]
    cases = [
        (f"{flags} {options.flags}", data)
        for data in sets
        for flags in settings_for(data)
        if re.search(options.match, f"{data.name} {flags}")
    ]
    print(f"{'set':14} {'flags':30} objective   labels")
    verdicts = []
    with ThreadPoolExecutor(2) as pool:
        for line, is_fine in pool.map(lambda case: compare(options.weft, *case), cases):
            print(line, flush=True)
            verdicts.append(is_fine)
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
