"""Synthesises the accelerator for Xilinx 7-series with Yosys, and simulates the demo's layers."""

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1] / "src"
RTL = sorted(str(path) for path in (SOURCE / "devices/fpga/rtl").glob("*.sv"))
# Input and output channels at once.
DEFAULT, OTHERS = (2, 3), [(1, 1), (4, 4)]
XC7Z020 = {"LUTs": 53_200, "flip-flops": 106_400, "DSPs": 220, "block RAMs": 140}
# What each kind of cell takes. Some LUTs serve as inverters, shift registers or memory.
CELLS = [
    (r"LUT\d|INV|SRL\w+|RAM(32|64)X1S", "LUTs", 1),
    (r"RAM(32|64)X1D|RAM128X1S", "LUTs", 2),
    (r"RAM(32|64)M|RAM128X1D|RAM256X1S", "LUTs", 4),
    (r"FD[RSCP]E", "flip-flops", 1),
    (r"DSP48E1", "DSPs", 1),
    (r"RAMB18E1", "block RAMs", 0.5),
    (r"RAMB36E1", "block RAMs", 1),
]
FREE_CELLS = r"CARRY4|MUXF[78]|BUFG|[IO]BUF"


def synthesize(folder: Path, inputs: int, outputs: int) -> dict[str, float]:
    script = (
        f"chparam -set INPUTS {inputs} -set OUTPUTS {outputs} conv_accelerator; "
        "synth_xilinx -family xc7 -flatten -top conv_accelerator; check -assert; tee -o cells.txt stat"
    )
    subprocess.run(["yosys", "-qq", "-l", "yosys.log", "-p", script, *RTL], cwd=folder, check=True)
    used = dict.fromkeys(XC7Z020, 0.0)
    for cell, count in re.findall(r"^ +(\S+) +(\d+)$", (folder / "cells.txt").read_text(), re.M):
        kinds = [(kind, size) for pattern, kind, size in CELLS if re.fullmatch(pattern, cell)]
        if not kinds and not re.fullmatch(FREE_CELLS, cell):
            sys.exit(f"the size of the cell {cell} is not known")
        for kind, size in kinds:
            used[kind] += size * int(count)
    return used


def simulate(folder: Path, inputs: int, outputs: int) -> list[str]:
    program = [HERE / "cycles.cc", SOURCE / "devices/fpga/accelerator.cc"]
    flags = f"--cc --exe --build -Wall --prefix Vaccelerator --top-module conv_accelerator -GINPUTS={inputs} -GOUTPUTS={outputs}"
    command = [
        "verilator",
        *flags.split(),
        "-CFLAGS",
        f"-std=c++20 -I{SOURCE}",
        *RTL,
        *map(str, program),
    ]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    lines = subprocess.check_output(folder / "obj_dir/Vaccelerator", text=True).splitlines()
    return [f"{int(clocks):,} ({float(busy):.0%} busy)" for clocks, busy in map(str.split, lines)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where to work")
    parser.add_argument("--default-only", action="store_true", help="skip the other sizes")
    options = parser.parse_args()

    def measure(size: tuple[int, int]) -> tuple[dict[str, float], list[str]]:
        folder = options.build.resolve() / "fpga-report" / f"{size[0]}x{size[1]}"
        folder.mkdir(parents=True, exist_ok=True)
        return synthesize(folder, *size), simulate(folder, *size)

    sizes = [DEFAULT] if options.default_only else [DEFAULT, *OTHERS]
    with ThreadPoolExecutor() as pool:
        found = dict(zip(sizes, pool.map(measure, sizes), strict=True))
    print(
        f"| channels in x out | {' | '.join(XC7Z020)} | first layer, clocks | second layer, clocks |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for (inputs, outputs), (used, clocks) in sorted(found.items()):
        shares = [f"{count:,g} ({count / XC7Z020[kind]:.0%})" for kind, count in used.items()]
        print(f"| {inputs} x {outputs} | {' | '.join(shares + clocks)} |")
    if any(count >= 0.3 * XC7Z020[kind] for kind, count in found[DEFAULT][0].items()):
        sys.exit("the default size takes 30% or more of something on an XC7Z020")


if __name__ == "__main__":
    main()
