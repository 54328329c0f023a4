"""Runs weft's programs as real processes, in a folder of their own."""

import os
import queue
import re
import signal
import socket
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

BIN = Path(os.environ["WEFT_BIN"])
WEFT, TRAIN = BIN / "weft", BIN / "distributed_mnist"
PATIENCE = 120


def free_addresses(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
    for listener in listeners:
        listener.close()
    return addresses


class Process:
    def __init__(self, command, variables):
        self.child = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.output, self.lines = "", queue.Queue()
        self.reader = threading.Thread(target=self.read)
        self.reader.start()

    def read(self):
        with self.child.stdout as stream:
            for line in stream:
                self.output += line
                self.lines.put(line)
        self.lines.put(None)

    def expect(self, pattern):
        """The match in the next line that has one."""
        while line := self.lines.get(timeout=PATIENCE):
            if match := re.search(pattern, line):
                return match
        raise AssertionError(f"{self.child.args} ended without {pattern!r}:\n{self.output}")

    def signal(self, number):
        self.child.send_signal(number)

    def status(self):
        status = self.child.wait(PATIENCE)
        self.reader.join()
        return status

    def kill(self):
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
        self.status()

    def score(self):
        """The loss and accuracy that a training ends with."""
        loss, accuracy = self.expect(r"test loss (\S+) accuracy (\S+)").groups()
        assert self.status() == 0, self.output
        return float(loss), float(accuracy)


class ProcessTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="weft-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *command, **variables):
        process = Process(command, variables)
        self.addCleanup(process.kill)
        return process

    def output_of(self, *command, status=0, **variables):
        process = self.start(*command, **variables)
        self.assertEqual(process.status(), status, process.output)
        return process.output

    def new_cluster(self, workers, servers=(), name="cluster", timeout=3, more=()):
        flags = [f"--worker={each}" for each in workers] + [f"--ps={each}" for each in servers]
        flags += more
        self.output_of(
            WEFT, "cluster", "init", self.folder / name, f"--failure-timeout={timeout}", *flags
        )
        return self.folder / name / "cluster.json"

    def start_task(self, cluster, job, index, prefix=()):
        flags = [f"--cluster={cluster}", f"--job={job}", f"--task={index}", "--threads=1"]
        task = self.start(*prefix, WEFT, "worker", *flags, f"--allow-write={self.folder}")
        task.expect("listens on")
        return task

    def score_alone(self, steps):
        return self.start(TRAIN, "all-reduce", steps, self.folder / "alone").score()

    def assert_as_good(self, score, alone):
        """Rounding differs, and grows over hundreds of steps."""
        self.assertGreater(score[1], 0.78)
        self.assertAlmostEqual(score[1], alone[1], delta=0.01)
