"""Opens MODEL in ONNX Runtime, feeds it the .npy files in FOLDER, and prints what `weft bench --json`
does. Python's and NumPy's own memory is left out.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def peak_mib() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def report_first_answer(model: Path, feeds: dict[str, np.ndarray]) -> None:
    before = peak_mib()
    import onnxruntime

    start = time.perf_counter()
    onnxruntime.InferenceSession(model).run(None, feeds)
    first_ms = 1e3 * (time.perf_counter() - start)
    print(json.dumps({"first_ms": first_ms, "peak_rss_mib": peak_mib() - before}))


if __name__ == "__main__":
    report_first_answer(
        Path(sys.argv[1]), {file.stem: np.load(file) for file in Path(sys.argv[2]).glob("*.npy")}
    )
