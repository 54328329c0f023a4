"""Runs the test programs on the GPU. An illegal access spoils a process's CUDA context for good,
so whatever follows a failure runs in a new process."""

import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

from harness import CORES, Harness, Section, announce, quoted

OP_TESTS, KERNEL_TESTS = "test_devices_gpu_rows", "test_devices_gpu_kernels"
ROWS_TEST = "ops match their rows on a GPU"
PROCESSES = min(CORES, 8)


def section(title: str, count: int, failures: list[str]) -> Section:
    verdict = "FAILED" if failures else "passed" if count else "not run"
    details = [line for failure in failures for line in quoted(failure)]
    return Section(title, verdict, f"{count - len(failures)} of {count} pass", details)


def run_tests(
    harness: Harness, title: str, program: str, match: str, until: float, *wrapper: str
) -> Section:
    command = harness.program(program)
    listing = harness.run([*command, "[gpu]", "--list-test-names-only"], until).stdout
    names = [name for name in listing.splitlines() if name != ROWS_TEST and re.search(match, name)]

    def check(name: str) -> str:
        pattern = name.replace(",", "\\,")
        outcome = harness.run([*wrapper, *command, pattern], until, WEFT_TEST_GPU="real")
        return "" if outcome.status == 0 else announce(f"{name}: {outcome}\n{outcome.stdout}")

    with ThreadPoolExecutor(PROCESSES) as pool:
        return section(title, len(names), list(filter(None, pool.map(check, names))))


def sanitize(harness: Harness, tool: str, match: str, until: float) -> Section:
    """The kernel tests use every kind of generated kernel."""
    title = f"compute-sanitizer {tool}"
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    program = shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH')}:{toolkit}/bin")
    if not program:
        return Section(title, "not run", "it is not installed")
    wrapper = [program, "--tool", tool, "--error-exitcode", "1"]
    return run_tests(harness, title, KERNEL_TESTS, match, until, *wrapper)


def run_ops(harness: Harness, match: str, until: float) -> Section:
    command = harness.program(OP_TESTS)
    listing = harness.run([*command, "[lowered ops]"], until).stdout
    ops = [op for op in re.findall(r"^op (\w+)$", listing, re.MULTILINE) if re.search(match, op)]
    failures = []

    def check(left: list[str]) -> None:
        while left:
            outcome = harness.run(
                [*command, ROWS_TEST], until, WEFT_TEST_GPU="real", WEFT_TEST_OPS=" ".join(left)
            )
            passed = re.findall(r"^passed (\w+)$", outcome.stdout, re.MULTILINE)
            left = left[len(passed) :]
            if left:
                why = re.sub(r"(?m)^passed \w+\n", "", outcome.stdout)
                failures.append(announce(f"{left.pop(0)}: {outcome}\n{why}"))

    with ThreadPoolExecutor(PROCESSES) as pool:
        list(pool.map(check, [ops[i::PROCESSES] for i in range(PROCESSES)]))
    return section("Op tests", len(ops), failures)
