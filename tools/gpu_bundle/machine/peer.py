"""PyTorch's side of one benchmark, in a process of its own."""

import json
import os
import queue
import subprocess
import sys
import threading

from harness import HERE, Harness, stop


class Peer:
    """It warms up in the background from the start, since compiling takes minutes."""

    def __init__(self, harness: Harness, name: str, precision: str) -> None:
        self.harness, self.version = harness, ""
        self.log = harness.folder / f"torch-{name}-{precision}.log"
        device = "cuda" if harness.device == "gpu" else "cpu"
        # The compilers share the cores with each other and with the tests.
        variables = {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ}
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                [sys.executable, "-B", HERE / "torch_server.py", device, name, precision],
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

    def time(self, until: float) -> dict[str, float]:
        """Milliseconds for each mode that works."""
        if self.child.poll() is not None or not self.child.stdin:
            return {}
        self.child.stdin.write("\n")
        if line := self.read(until):
            return dict(json.loads(line))
        stop(self.child)
        return {}
