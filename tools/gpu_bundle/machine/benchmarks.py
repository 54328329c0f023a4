"""Checks each workload's answers against weft's CPU device, and times it beside PyTorch."""

import json
import os
import queue
import statistics
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import CORES, HERE, Harness, Section, quoted, stop
from workloads import WORKLOADS

ROUNDS = 3
# Where launches cost more than arithmetic, weft aims at twice PyTorch's speed, and else at its.
LAUNCH_BOUND = {"train_mlp", "train_cnn", "infer_tiny_mlp"}


class Failure(Exception):
    pass


class TorchServer:
    """It warms up in the background from the start, since compiling takes minutes."""

    def __init__(self, harness: Harness, mode: str, names: list[str]) -> None:
        self.harness, self.version = harness, ""
        self.log = harness.folder / f"torch-{mode}-{names[0]}.log"
        device = "cuda" if harness.device == "gpu" else "cpu"
        # The ten compilers share the cores with each other and with the tests.
        variables = {"TORCHINDUCTOR_COMPILE_THREADS": "2", **os.environ}
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                [sys.executable, "-B", HERE / "torch_server.py", device, mode, *names],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                bufsize=1,
                env=variables,
                start_new_session=True,
            )
        self.lines: queue.Queue[str | None] = queue.Queue()
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        for line in self.child.stdout or []:
            self.lines.put(line)
        self.lines.put(None)

    def read(self, until: float) -> str | None:
        try:
            return self.lines.get(timeout=self.harness.left(until))
        except queue.Empty:
            return None

    def await_ready(self, until: float) -> None:
        """One that is late is stopped, so that it does not slow the others."""
        while line := self.read(until):
            if line.startswith("ready "):
                self.version = line.split()[1]
                return
        stop(self.child)

    def time(self, name: str, until: float) -> float | None:
        if self.child.poll() is not None or not self.child.stdin:
            return None
        self.child.stdin.write(f"{name}\n")
        if line := self.read(until):
            return float(line)
        stop(self.child)
        return None


class Benchmarks:
    def __init__(self, harness: Harness, names: list[str]) -> None:
        self.harness, self.names = harness, names
        self.eager = TorchServer(harness, "eager", names)
        self.compiled = {name: TorchServer(harness, "compiled", [name]) for name in names}
        self.servers = [self.eager, *self.compiled.values()]
        self.failures: dict[str, str] = {}

    def close(self) -> None:
        for server in self.servers:
            stop(server.child)

    def weft(self, arguments: list[str], until: float) -> str:
        outcome = self.harness.weft(arguments, until)
        if outcome.status != 0:
            raise Failure(f"weft {arguments[0]}: {outcome}")
        return outcome.stdout

    def flags(self, name: str, device: str) -> list[str]:
        folder = self.harness.folder / "models" / name
        feed = f"x={folder}/x.npy"
        return [str(folder / "model"), "--input", feed, "--output", "y", "--device", device]

    def check_workload(self, name: str, until: float) -> None:
        work, folder = WORKLOADS[name], self.harness.folder / "models" / name
        np.save(folder / "x.npy", np.random.default_rng(0).standard_normal(work.shape, np.float32))
        np.save(folder / "prefix.npy", np.array(os.fsencode(folder / "model/variables/variables")))
        seeding = ["--input", f"prefix={folder}/prefix.npy", "--allow-write", str(folder)]
        self.weft(
            ["run", str(folder / "seed.pb"), *seeding, "--target", "save", "--device", "cpu"], until
        )

        def answers(*more: str) -> list[np.ndarray]:
            found = []
            for device in (self.harness.device, "cpu"):
                self.weft(
                    ["run", *self.flags(name, device), *more, "--out-dir", str(folder)], until
                )
                found.append(np.load(folder / "0.npy"))
            return found

        got, want = answers()
        if not np.allclose(got, want, 0, 1e-3 * abs(want).max()):
            raise Failure(f"differs from the CPU by up to {abs(got - want).max():.3g}")
        if work.train:
            later = answers("--target", (folder / "step.txt").read_text(), "--steps", "5")
            if not np.allclose(later[0] - got, later[1] - want, 0.05, 0):
                raise Failure(f"5 steps take the loss to {later[0]}, but on the CPU to {later[1]}")

    def check_answers(self, until: float) -> Section:
        def check(name: str) -> None:
            try:
                self.check_workload(name, until)
            except Failure as failure:
                self.failures[name] = str(failure)

        with ThreadPoolExecutor(max(1, CORES // 3)) as pool:
            list(pool.map(check, self.names))
        return Section(
            "Workloads' answers",
            "FAILED" if self.failures else "passed",
            f"{len(self.names) - len(self.failures)} of {len(self.names)} agree with the CPU",
            [f"- {name}: {why}" for name, why in self.failures.items()],
        )

    def time_weft(self, name: str, until: float) -> float | None:
        flags = [*self.flags(name, self.harness.device), "--steps", "5", "--seconds", "0.5"]
        outcome = self.harness.weft(["bench", *flags, "--json"], until)
        return json.loads(outcome.stdout)["median_ms"] if outcome.status == 0 else None

    def time_all(self, ready_until: float, until: float) -> Section:
        for server in self.servers:
            server.await_ready(ready_until)
        names = [name for name in self.names if name not in self.failures]
        times: dict[str, list[list[float]]] = {name: [[], [], []] for name in names}
        # Whole rounds come first, so that every workload has a figure if time runs out.
        for name in names * ROUNDS:
            if self.harness.left(until) == 0:
                break
            turn = [self.time_weft(name, until)]
            turn += [server.time(name, until) for server in (self.eager, self.compiled[name])]
            for column, time in zip(times[name], turn, strict=True):
                column += [time] if time else []
        return self.tabulate(times)

    def tabulate(self, times: dict[str, list[list[float]]]) -> Section:
        rows = [
            "| median ms | weft | eager | compiled | speed-up | aim | met |",
            "|---|--:|--:|--:|--:|--:|---|",
        ]
        verdicts = []
        for name, columns in times.items():
            ours, *theirs = [statistics.median(column) if column else 0 for column in columns]
            speed_up = min(filter(None, theirs), default=0) / ours if ours else 0
            aim = 2 if name in LAUNCH_BOUND else 1
            # A missing figure could have been the fastest.
            met = "no" if 0 < speed_up < aim else "yes" if ours and all(theirs) else "unknown"
            figures = [f"{x:.3g}" if x else "-" for x in (ours, *theirs, speed_up)]
            rows.append(f"| {name} | {' | '.join(figures)} | {aim} | {met} |")
            verdicts.append(met)
        for server in self.servers:
            if not server.version:
                rows += ["", f"{server.log.stem} did not get ready:"]
                rows += quoted(server.log.read_text(errors="replace") or "out of time", 4)
        met_count = verdicts.count("yes")
        return Section(
            "Speed",
            "FAILED"
            if "no" in verdicts
            else "passed"
            if met_count == len(self.names)
            else "not run",
            f"{met_count} of {len(self.names)} meet their aim, {verdicts.count('no')} miss it; "
            f"PyTorch {self.eager.version or 'did not run'}, float32 without TF32",
            rows,
        )
