"""Times SVM training on Fashion-MNIST beside LIBSVM and scikit-learn-intelex, and plots it."""

import argparse
import gzip
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
from chart import Curves, write_curves

DATA = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
FLAGS = ["-q", "-c", "10", "-g", "0.01"]
TEST_ROWS = 2000


def load(part: str, rows: int) -> tuple[np.ndarray, np.ndarray]:
    images = gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes())[16:]
    labels = gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes())[8:]
    return np.frombuffer(images, np.uint8).reshape(-1, 784)[:rows], np.frombuffer(labels, np.uint8)[
        :rows
    ]


def as_text(part: str, rows: int, folder: Path) -> str:
    path = folder / f"fashion-{part}-{rows}"
    if not path.exists():
        words = np.array(
            [[f" {i + 1}:{level / 255:.6g}" for level in range(256)] for i in range(784)], object
        )
        with path.open("w") as file:
            for image, label in zip(*load(part, rows), strict=True):
                file.write(f"{label}{''.join(words[image.nonzero()[0], image[image > 0]])}\n")
    return str(path)


def by_command(tools: list[str], weft: str, rows: int, folder: Path) -> tuple[float, float]:
    """The whole process, with its reading and writing. weft scores both sides' models."""
    data, model = as_text("train", rows, folder), str(folder / "model")
    start = time.perf_counter()
    subprocess.run([*tools, "svm-train", *FLAGS, data, model], check=True)
    seconds = time.perf_counter() - start
    test = as_text("t10k", TEST_ROWS, folder)
    printed = subprocess.check_output([weft, "svm-predict", test, model, os.devnull], text=True)
    return seconds, float(re.findall(r"([\d.]+)%", printed)[0])


def by_intelex(rows: int) -> tuple[float, float]:
    """Only `fit`, on float32 in memory."""
    from sklearnex.svm import SVC

    (images, labels), (test, wanted) = load("train", rows), load("t10k", TEST_ROWS)
    features, model = images / np.float32(255), SVC(C=10, gamma=0.01, cache_size=100)
    start = time.perf_counter()
    model.fit(features, labels)
    return time.perf_counter() - start, 100 * model.score(test / np.float32(255), wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", help="the weft program")
    parser.add_argument("folder", type=Path, help="for the data as text, and the charts")
    parser.add_argument("--rows", type=int, nargs="+", default=[300, 1000, 3000, 10_000, 60_000])
    parser.add_argument("--libsvm-up-to", type=int, default=10_000, help="it takes minutes beyond")
    options = parser.parse_args()
    times: Curves = {}
    accuracies: Curves = {}
    by_intelex(100)
    for rows in options.rows:
        found = {
            "weft": by_command([options.weft], options.weft, rows, options.folder),
            "scikit-learn-intelex": by_intelex(rows),
        }
        if rows <= options.libsvm_up_to:
            found["LIBSVM"] = by_command([], options.weft, rows, options.folder)
        for name, (seconds, accuracy) in found.items():
            print(f"{rows:6} rows  {name:21} {seconds:7.2f} s  {accuracy:.2f}%", flush=True)
            times.setdefault(name, []).append((rows, seconds))
            accuracies.setdefault(name, []).append((rows, accuracy))
    write_curves(times, ("training rows", "seconds"), options.folder / "svm_time.svg", log_y=True)
    write_curves(
        accuracies, ("training rows", "test accuracy, %"), options.folder / "svm_accuracy.svg"
    )


if __name__ == "__main__":
    main()
