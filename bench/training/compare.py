#!/usr/bin/env python3
"""Times training steps beside PyTorch, eager and compiled, each in a process of its own.

They take turns. A speed-up is the faster peer's time over weft's: the median over the rounds.
With --precision bf16, weft rounds its products' operands, and PyTorch trains under autocast.
"""

import argparse
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean

sys.path.append(str(Path(__file__).resolve().parents[1]))

from measures import in_turns, peak_mib

WORKLOADS = (
    "llama llama_4096 unet recommender per_example per_example_cnn gaussian_process graph_network"
)


class Runner(subprocess.Popen[str]):
    def __init__(self, *command: object) -> None:
        words = [str(word) for word in command]
        super().__init__(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        greeting = self.line().split()
        self.is_ready = greeting[:1] == ["ready"]
        self.imports_mib = sum(map(float, greeting[1:]))

    def line(self) -> str:
        assert self.stdout
        return self.stdout.readline()

    def time(self) -> float:
        print(file=self.stdin, flush=True)
        return float(self.line())


def compare(name: str, options: argparse.Namespace) -> float:
    arguments = (name, options.threads, options.seconds)
    rounding = ["bf16"] if options.precision == "bf16" else []
    native = Path(options.weft).with_name("native_step")
    steps = Path(__file__).with_name("torch_steps.py")
    commands = {"weft": (native, *arguments, *rounding)} | {
        mode: (sys.executable, steps, *arguments, mode, *rounding) for mode in options.modes
    }
    with ExitStack() as stack:
        started = {who: stack.enter_context(Runner(*words)) for who, words in commands.items()}
        runners = {who: runner for who, runner in started.items() if runner.is_ready}
        speedup = in_turns(name, {who: each.time for who, each in runners.items()}, options.rounds)
        peaks = (
            f"  {who} {peak_mib(each.pid) - each.imports_mib:7.0f} MiB"
            for who, each in runners.items()
        )
        print(f"{'':16}{''.join(peaks)}", flush=True)
    return speedup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", required=True)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=0.7)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32")
    parser.add_argument("--modes", nargs="+", default=["eager", "compiled"])
    parser.add_argument("workloads", nargs="*", default=WORKLOADS.split())
    options = parser.parse_args()
    speedups = [compare(name, options) for name in options.workloads]
    print(f"geometric mean {geometric_mean(speedups):.2f}x, lowest {min(speedups):.2f}x")


if __name__ == "__main__":
    main()
