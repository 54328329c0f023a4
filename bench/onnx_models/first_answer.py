"""Opens MODEL in ONNX Runtime, feeds it the .npy files in FOLDER, and prints what `weft bench --json`
does. Python's and NumPy's own memory is left out.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import numpy as np
from measures import report_first_answer

if __name__ == "__main__":
    report_first_answer(
        Path(sys.argv[1]), {file.stem: np.load(file) for file in Path(sys.argv[2]).glob("*.npy")}
    )
