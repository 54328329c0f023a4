"""weft launch, weft worker and weft cluster, as a user runs them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import TRAIN, WEFT, ProcessTest, free_addresses

GRAPH = """
node { name: "a" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "value" value { tensor { dtype: DT_FLOAT float_val: 7 } } } }
node { name: "y" op: "CheckNumerics" input: "a" device: "/job:worker/task:1"
       attr { key: "T" value { type: DT_FLOAT } } attr { key: "message" value { s: "" } } }
"""


def descendants(pid):
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    return [each for child in children.split() for each in (child, *descendants(child))]


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


class Starting(ProcessTest):
    def test_launch_gives_the_status_of_its_program(self):
        self.output_of(WEFT, "launch", "--", "sh", "-c", "exit 7", status=7)
        self.assertIn("cannot run", self.output_of(WEFT, "launch", "--", "/absent", status=127))

    def test_each_replica_has_its_own_task(self):
        show = "import json, os; os.write(1, b'%d ' % json.loads(os.environ['TF_CONFIG'])['task']['index'])"
        output = self.output_of(
            WEFT, "launch", "--workers=3", "--replicas", "--", sys.executable, "-c", show
        )
        self.assertEqual(sorted(output.split()), ["0", "1", "2"])

    def test_launch_leaves_no_process_however_it_ends(self):
        for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGKILL):
            program = ["sh", "-c", "echo started; exec sleep 600"]
            launch = self.start(
                WEFT, "launch", "--workers=2", "--ps=1", "--", *program, TMPDIR=self.folder
            )
            launch.expect("started")
            family = descendants(launch.child.pid)
            self.assertEqual(len(family), 4)
            launch.signal(stop)
            launch.status()
            deadline = time.monotonic() + 20
            while any(map(is_running, family)) and time.monotonic() < deadline:
                time.sleep(0.01)
            self.assertFalse(any(map(is_running, family)))

    def test_grpc_prints_only_when_asked(self):
        if subprocess.call(["pkg-config", "--atleast-version=1.64", "grpc++"]) == 0:
            self.skipTest("this gRPC writes to the program's Abseil log")
        addresses = free_addresses(1)
        task = self.start_task(self.new_cluster(addresses), "worker", 0)
        other = self.new_cluster(addresses, name="other", timeout=1)
        graph = self.folder / "graph.pbtxt"
        graph.write_text(GRAPH)
        run = [WEFT, "run", graph, "--output=a", f"--cluster={other}"]
        for flags in [], ["--insecure"]:
            said = self.output_of(*run, *flags, status=1)
            self.assertRegex(said, r"\Aweft: (UNAVAILABLE|PERMISSION_DENIED).*\n\Z")
        self.assertIn("Handshake failed", self.output_of(*run, status=1, GRPC_VERBOSITY="ERROR"))
        task.signal(signal.SIGTERM)
        self.assertEqual(task.status(), 0)
        self.assertNotIn("Handshake failed", task.output)

    def test_workers_serve_their_own_cluster_alone_and_stop_cleanly(self):
        addresses = free_addresses(2)
        cluster = self.new_cluster(addresses)
        other = self.new_cluster(addresses, name="other")
        self.assertEqual(cluster.with_name("tls.key").stat().st_mode & 0o077, 0)
        config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": 1}}
        tasks = [
            self.start(WEFT, "worker", f"--cluster={cluster}", SLURM_PROCID=0),
            self.start(
                WEFT, "worker", TF_CONFIG=json.dumps(config), WEFT_CREDENTIALS=cluster.parent
            ),
        ]
        for index, task in enumerate(tasks):
            task.expect(f"/job:worker/task:{index} listens on {addresses[index]}")
        self.assertEqual(
            self.output_of(WEFT, "cluster", "status", f"--cluster={cluster}").count("up:"), 2
        )

        graph = self.folder / "graph.pbtxt"
        graph.write_text(GRAPH)
        run = [WEFT, "run", graph, "--output=y", "--failure-timeout=1"]
        self.assertIn("7", self.output_of(*run, f"--cluster={cluster}"))
        self.assertIn("PERMISSION_DENIED", self.output_of(*run, f"--cluster={other}", status=1))
        self.assertIn(
            "UNAVAILABLE", self.output_of(*run, f"--cluster={cluster}", "--insecure", status=1)
        )

        for task in tasks:
            task.signal(signal.SIGTERM)
            self.assertEqual(task.status(), 0)
        self.assertIn(
            "2 of 2 tasks are down",
            self.output_of(
                WEFT, "cluster", "status", f"--cluster={cluster}", "--failure-timeout=0.2", status=1
            ),
        )

    def test_a_worker_without_credentials_does_not_start(self):
        self.assertIn(
            "--insecure", self.output_of(WEFT, "worker", "--listen=127.0.0.1:0", status=1)
        )

    def test_both_ways_of_training_match_one_process(self):
        alone = self.score_alone(20)
        for way, flag in (("ps", "--ps=2"), ("all-reduce", "--replicas")):
            command = [WEFT, "launch", "--workers=3", flag, "--", TRAIN, way, 20, self.folder / way]
            self.assertAlmostEqual(self.start(*command).score()[0], alone[0], delta=1e-4)

    @unittest.skipUnless(shutil.which("mpirun"), "needs Open MPI")
    def test_training_under_mpirun(self):
        cluster = self.new_cluster(free_addresses(2))
        flags = ["--oversubscribe", "--bind-to", "none", "-n", 2]
        flags += ["--mca", "oob_tcp_if_include", "lo", "--mca", "plm_rsh_agent", "false"]
        flags += ["--allow-run-as-root"] if os.getuid() == 0 else []
        command = ["mpirun", *flags, TRAIN, "all-reduce", 20, self.folder / "mpi"]
        score = self.start(*command, WEFT_CLUSTER=cluster).score()
        self.assertAlmostEqual(score[0], self.score_alone(20)[0], delta=1e-4)
