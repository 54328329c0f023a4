"""Usage: extract_examples.py FOLDER PAGE...

Writes the pages' C++ into FOLDER: a block that has a `main` as PAGE_program.cc, and all the others as
examples.cc, where each is a method of a class that has the names of givens.h.
"""

import re
import sys
from pathlib import Path

folder = Path(sys.argv[1])
includes = ['#include "docs/givens.h"']
examples = []
for page in map(Path, sys.argv[2:]):
    text = page.read_text()
    for block in re.finditer(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, block.start(1)) + 1
        code = f'#line {line} "{page}"\n{block[1]}'
        if "int main(" in code:
            (folder / f"{page.stem.lower()}_program.cc").write_text(code)
            continue
        include = re.compile(r"^#include.*", re.MULTILINE)
        includes += include.findall(code)
        body = include.sub("", code)
        examples.append(f"struct Example{len(examples)} : Givens {{ void run() {{\n{body}}} }};")
(folder / "examples.cc").write_text("\n".join(includes + examples))
