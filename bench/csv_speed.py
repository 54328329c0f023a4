#!/usr/bin/env python3
"""Times csv_source beside numpy.loadtxt, on tables of floats."""

import argparse
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

# Rows, columns, and how a number is written.
TABLES = [(1000, 5, "%.3f"), (200_000, 12, "%.6g"), (5000, 784, "%d"), (50_000, 30, "%.18e")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", type=Path, required=True, help="the weft program")
    reader = parser.parse_args().weft.with_name("read_csv")
    print(f"{'table':24}{'numpy ms':>10}{'weft ms':>10}{'speed-up':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns, form in TABLES:
            values = np.random.default_rng(0).uniform(0, 255, (rows, columns))
            np.savetxt(path, values, form, ",")
            load = partial(np.loadtxt, str(path), np.float32, delimiter=",")
            theirs = 1e3 * median(timeit.repeat(load, number=1, repeat=3))
            ours = float(subprocess.check_output([reader, path, str(columns)]))
            name = f"{rows} x {columns}, {form}"
            print(f"{name:24}{theirs:10.1f}{ours:10.1f}{theirs / ours:10.2f}")


if __name__ == "__main__":
    main()
