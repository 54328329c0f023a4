#!/usr/bin/env python3
"""Checks weft on this machine's GPU, and writes a report. Needs Python 3.10, NumPy and PyTorch."""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

sys.dont_write_bytecode = True

from benchmarks import Benchmarks
from cases import check_cases
from harness import CORES, Harness, Section, quoted
from svm_sweep import sweep_svm
from workloads import WORKLOADS

OP_TESTS, KERNEL_TESTS = "test_devices_gpu_rows", "test_devices_gpu_kernels"


def check_devices(harness: Harness) -> Section:
    outcome = harness.weft(["devices"], 0.1)
    found = outcome.status == 0 and f"{harness.device.upper()}:0" in outcome.stdout
    return Section(
        "Devices",
        "passed" if found else "FAILED",
        f"weft finds {'a' if found else 'no'} {harness.device.upper()}",
        quoted(outcome.stdout + outcome.stderr),
    )


def run_tests(harness: Harness, title: str, command: list[str], until: float) -> Section:
    if harness.device != "gpu":
        return Section(title, "not run", "it needs a GPU")
    outcome = harness.run([*command, "[gpu]"], until, WEFT_TEST_GPU="real")
    if outcome.status != 0:
        return Section(title, "FAILED", str(outcome), quoted(outcome.stdout, 400))
    totals = re.findall(r"\d+ samples.*|All tests passed.*", outcome.stdout)
    return Section(title, "passed", "; ".join(totals))


def sanitize(harness: Harness, tool: str, until: float) -> Section:
    """The kernel tests use every kind of generated kernel."""
    title = f"compute-sanitizer {tool}"
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    program = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH')}:{toolkit}/bin")
    if not program:
        return Section(title, "not run", "it is not installed")
    command = [program, "--tool", tool, "--error-exitcode", "1", *harness.program(KERNEL_TESTS)]
    return run_tests(harness, title, command, until)


def sections(harness: Harness, names: list[str]) -> Iterator[Section]:
    """Each part must end by its share of the whole time, and leaves what it spares to the next."""
    devices = check_devices(harness)
    yield devices
    if devices.verdict != "passed":
        return
    with closing(Benchmarks(harness, names)) as benchmarks:
        yield run_tests(harness, "Kernel tests", harness.program(KERNEL_TESTS), 0.2)
        yield run_tests(harness, "Op tests", harness.program(OP_TESTS), 0.4)
        yield benchmarks.check_answers(0.52)
        yield sanitize(harness, "memcheck", 0.58)
        yield sanitize(harness, "racecheck", 0.64)
        yield check_cases(harness, 0.72, 0.77)
        yield benchmarks.time_all(0.77, 0.9)
    yield sweep_svm(harness, 0.98)


def report(done: list[Section], harness: Harness) -> str:
    lines = [
        f"# weft on the {harness.device.upper()}",
        "",
        f"{time.strftime('%Y-%m-%d %H:%M %Z')}, {platform.platform()}, {CORES} cores, "
        f"{time.monotonic() - harness.start:.0f} s.",
        "",
        "| part | verdict | |",
        "|---|---|---|",
        *(f"| {part.title} | {part.verdict} | {part.summary.replace('|', '/')} |" for part in done),
    ]
    for part in done:
        lines += ["", f"## {part.title}", "", *part.details] if part.details else []
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"))
    parser.add_argument("--minutes", type=float, default=8, help="the most time to take")
    parser.add_argument("--match", default="", help="only the workloads whose names match")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu", help="cpu rehearses")
    options = parser.parse_args()
    names = [name for name in WORKLOADS if re.search(options.match, name)]
    if not names:
        parser.error(f"--match fits none of {', '.join(WORKLOADS)}")
    if not os.access(options.report.parent, os.W_OK):
        parser.error(f"cannot write {options.report}")

    done: list[Section] = []
    with tempfile.TemporaryDirectory(prefix="weft-gpu-") as folder:
        harness = Harness(Path(folder), options.device, 60 * options.minutes)
        for part in sections(harness, names):
            print(f"{part.title}: {part.verdict}: {part.summary}", flush=True)
            done.append(part)
            # After each part, so that a machine that is lost leaves what it found.
            draft = options.report.with_name(options.report.name + ".tmp")
            draft.write_text(report(done, harness))
            draft.replace(options.report)
    print(f"The report is {options.report}.")
    return 1 if any(part.verdict == "FAILED" for part in done) else 0


if __name__ == "__main__":
    sys.exit(main())
