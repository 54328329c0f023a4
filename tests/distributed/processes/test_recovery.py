"""Training carries on after its processes are killed and restarted."""

import signal
import time

from harness import PATIENCE, TRAIN, ProcessTest, free_addresses

STEPS = 600


class Recovery(ProcessTest):
    def setUp(self):
        super().setUp()
        self.checkpoints = self.folder / "checkpoints"

    def last_checkpoint(self):
        state = (self.checkpoints / "checkpoint").read_text()
        return int(state.splitlines()[0].rstrip('"').rsplit("-", 1)[1])

    def kill_while_saving(self, victim, is_saving):
        """Freezes it until it is caught with a checkpoint half written. Gives the last whole one."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if not is_saving():
                time.sleep(0.0001)
                continue
            victim.signal(signal.SIGSTOP)
            time.sleep(0.1)
            if is_saving():
                victim.kill()
                return self.last_checkpoint()
            victim.signal(signal.SIGCONT)
        self.fail("no checkpoint was being saved")

    def assert_resumes_from(self, trainer, saved):
        self.assertGreater(int(trainer.expect(r"^step (\d+)")[1]), saved)

    def test_parameter_servers_and_workers(self):
        addresses = free_addresses(4)
        cluster = self.new_cluster(addresses[:2], addresses[2:])
        tasks = {
            (job, i): self.start_task(cluster, job, i) for job in ("worker", "ps") for i in (0, 1)
        }
        client = self.start(TRAIN, "ps", STEPS, self.checkpoints, WEFT_CLUSTER=cluster)
        client.expect("^step 75")

        for job, index, is_mid_checkpoint in (
            ("ps", 0, True),
            ("ps", 1, False),
            ("worker", 1, False),
        ):
            if is_mid_checkpoint:
                saved = self.kill_while_saving(
                    tasks[job, index], (self.checkpoints / "unfinished").exists
                )
            else:
                saved = self.last_checkpoint()
                tasks[job, index].kill()
            client.expect(f"recovering from .*(UNAVAILABLE|ABORTED).*/job:{job}/task:{index}")
            tasks[job, index] = self.start_task(cluster, job, index)
            self.assert_resumes_from(client, saved)
        self.assert_as_good(client.score(), self.score_alone(STEPS))

    def test_ranks(self):
        cluster = self.new_cluster(free_addresses(3))

        def start_rank(rank):
            command = [TRAIN, "all-reduce", STEPS, self.checkpoints]
            return self.start(*command, WEFT_CLUSTER=cluster, WEFT_RANK=rank)

        ranks = [start_rank(rank) for rank in range(3)]
        ranks[0].expect("^step 75")
        saved = self.kill_while_saving(ranks[0], lambda: any(self.checkpoints.glob("*tmp*")))
        ranks[1].expect("recovering from .*(UNAVAILABLE|ABORTED)")
        ranks[0] = start_rank(0)
        self.assert_resumes_from(ranks[0], saved)

        saved = self.last_checkpoint()
        ranks[2].kill()
        ranks[0].expect("recovering from .*/job:worker/task:2")
        ranks[2] = start_rank(2)
        self.assert_resumes_from(ranks[0], saved)
        self.assert_as_good(ranks[0].score(), self.score_alone(STEPS))
        self.assertEqual([rank.status() for rank in ranks], [0, 0, 0])
