"""Runs the examples of each way to train, and plots accuracy against the examples seen."""

import argparse
import re
import subprocess
from pathlib import Path

from chart import Curves, write_curves

# The flags of `weft launch`, if any, and the example.
WAYS = {
    "one process, Adagrad": ("", "downpour"),
    "Downpour, 4 replicas": ("--workers 4 --ps 2 --replicas", "downpour"),
    "4 workers and a backup": ("--workers 5 --ps 2", "backup_workers"),
    "Sandblaster, linear model": ("--workers 4 --ps 2", "sandblaster 100"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bin", type=Path, help="the folder of weft and its examples")
    parser.add_argument("chart", type=Path, help="the SVG file to write")
    options = parser.parse_args()
    curves: Curves = {}
    for name, (flags, example) in WAYS.items():
        program, *arguments = example.split()
        launch = [options.bin / "weft", "launch", *flags.split(), "--"] if flags else []
        output = subprocess.check_output([*launch, options.bin / program, *arguments], text=True)
        found = re.findall(r"after (\d+) examples.* accuracy (\S+)", output)
        curves[name] = sorted((int(seen), 100 * float(share)) for seen, share in found)
        print(f"{name}: {curves[name][-1][1]:.2f}% after {curves[name][-1][0]} examples")
    write_curves(curves, ("examples seen", "test accuracy, %"), options.chart)


if __name__ == "__main__":
    main()
