"""The ways to train on a cluster, with real processes."""

import gzip
import os
import re
import unittest
from pathlib import Path

from harness import BIN, WEFT, ProcessTest, free_addresses

try:
    import numpy as np
    from scipy import optimize, special
except ImportError:
    np = None

DATA = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
STEPS = 2400


def last_accuracy(output):
    return float(re.findall(r"accuracy (\S+)", output)[-1])


def scipy_objective(count, ridge=1e-3):
    def read(name, start, size):
        with gzip.open(DATA / name) as file:
            return np.frombuffer(file.read(start + size)[start:], np.uint8)

    x = read("train-images-idx3-ubyte.gz", 16, count * 784).reshape(count, 784) / 255
    wanted = np.eye(10)[read("train-labels-idx1-ubyte.gz", 8, count)]

    def objective(flat):
        kernel, bias = flat[:-10].reshape(784, 10), flat[-10:]
        logs = special.log_softmax(x @ kernel + bias, axis=1)
        error = (np.exp(logs) - wanted) / count
        loss = ridge / 2 * (kernel**2).sum() - (wanted * logs).sum() / count
        return loss, np.append(x.T @ error + ridge * kernel, error.sum(0))

    limits = {"ftol": 1e-10, "gtol": 1e-8}
    return optimize.minimize(
        objective, np.zeros(7850), jac=True, method="L-BFGS-B", options=limits
    ).fun


class Replicas(ProcessTest):
    def launched(self, workers, program, *arguments):
        flags = [f"--workers={workers}", "--ps=2"]
        return self.output_of(WEFT, "launch", *flags, "--", BIN / program, *arguments)

    def start_downpour(self, name):
        """Gives what starts a replica."""
        addresses = free_addresses(6)
        cluster = self.new_cluster(addresses[:4], addresses[4:], name, timeout=20)
        for index in (0, 1):
            self.start_task(cluster, "ps", index)
        return lambda rank: self.start(
            BIN / "downpour", STEPS, WEFT_CLUSTER=cluster, WEFT_RANK=rank
        )

    def test_downpour_matches_one_process_also_when_a_replica_dies(self):
        alone = last_accuracy(self.output_of(BIN / "downpour", STEPS))
        self.assertGreater(alone, 0.83)
        for fate in ("lives", "dies", "returns"):
            with self.subTest(fate):
                start = self.start_downpour(fate)
                replicas = [start(rank) for rank in range(4)]
                if fate != "lives":
                    while int(replicas[0].expect(r"after (\d+)")[1]) < STEPS * 100 / 2:
                        pass
                    replicas.pop().kill()
                if fate == "returns":
                    replicas.append(start(3))
                for replica in replicas:
                    self.assertEqual(replica.status(), 0, replica.output)
                    self.assertAlmostEqual(last_accuracy(replica.output), alone, delta=0.01)

    def test_backup_workers(self):
        self.assertGreater(last_accuracy(self.launched(3, "backup_workers", 300)), 0.81)

    @unittest.skipUnless(np, "run `make python` first")
    def test_sandblaster_reaches_scipys_loss(self):
        expected = scipy_objective(1000)
        alone = self.output_of(BIN / "sandblaster", 2000, 1000)
        for output in (alone, self.launched(2, "sandblaster", 2000, 1000)):
            found = float(re.search(r"objective (\S+)", output)[1])
            self.assertAlmostEqual(found / expected, 1, delta=1e-4)

    def test_own_layer_and_optimizer_on_servers(self):
        alone = last_accuracy(self.output_of(BIN / "own_optimizer", 400))
        self.assertGreater(alone, 0.8)
        self.assertAlmostEqual(
            last_accuracy(self.launched(1, "own_optimizer", 400)), alone, delta=0.01
        )

    def test_recommender_learns_alone_and_on_servers(self):
        alone = self.output_of(BIN / "recommender", 200, 20_000)
        for output in (alone, self.launched(1, "recommender", 200, 20_000)):
            self.assertGreater(last_accuracy(output), 0.85)
