"""Fails if a folder of src/ includes from one that is not below it."""

import re
import sys
from pathlib import Path

# From the bottom up. Folders in one layer do not see each other.
LAYERS = [
    ["core"],
    ["formats", "program"],
    ["graph", "devices"],
    ["ops"],
    ["transforms"],
    ["runtime"],
    ["distributed"],
    ["cli"],
]
PUBLIC_API_ONLY = {"train", "svm"}


def main() -> int:
    level = {folder: i for i, layer in enumerate(LAYERS) for folder in layer}
    faults = 0
    for path in sorted(Path("src").rglob("*.[ch]*")):
        own = path.parts[1]
        for used in re.findall(r'^#include "(\w+)/', path.read_text(), re.MULTILINE):
            is_below = own not in PUBLIC_API_ONLY and level.get(used, len(LAYERS)) < level[own]
            if used not in (own, "weft", "proto") and not is_below:
                print(f"{path}: {own}/ must not include from {used}/")
                faults += 1
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
