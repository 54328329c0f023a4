"""Training between two network namespaces, over a slow link that is cut for a while."""

import fcntl
import os
import select
import struct
import subprocess
import threading
import time
import unittest
from collections import deque

from harness import TRAIN, ProcessTest

NAMES, HOSTS = ["ann", "bob"], ["10.77.0.1", "10.77.0.2"]
DELAY, BYTES_PER_SECOND = 0.002, 25e6
STEPS, TIMEOUT = 80, 3


def ip(*words):
    subprocess.run(["ip", *words], check=True, capture_output=True)


def open_tun(name):
    set_interface, tun_without_header = 0x400454CA, 0x1001
    descriptor = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(
        descriptor, set_interface, struct.pack("16sH22x", name.encode(), tun_without_header)
    )
    return descriptor


class Link(threading.Thread):
    """Carries packets between two TUN devices, since not every kernel has netem."""

    def __init__(self, ends):
        super().__init__()
        self.ends, self.is_cut, self.is_closed = ends, False, False

    def run(self):
        other = dict(zip(self.ends, reversed(self.ends), strict=True))
        flying = {end: deque() for end in self.ends}
        free_at = dict.fromkeys(self.ends, 0.0)
        while not self.is_closed:
            readable = select.select(self.ends, [], [], DELAY / 2)[0]
            now = time.monotonic()
            for end in readable:
                packet = os.read(end, 1 << 16)
                if not self.is_cut:
                    free_at[end] = max(free_at[end], now) + len(packet) / BYTES_PER_SECOND
                    flying[end].append((free_at[end] + DELAY, packet))
            for end, packets in flying.items():
                while packets and packets[0][0] <= now:
                    os.write(other[end], packets.popleft()[1])

    def close(self):
        self.is_closed = True
        self.join()


class Network(ProcessTest):
    def setUp(self):
        super().setUp()
        names = [f"weft{os.getpid()}{side}" for side in "ab"]
        ends = []
        for name, host in zip(names, HOSTS, strict=True):
            try:
                ip("netns", "add", name)
                self.addCleanup(ip, "netns", "delete", name)
                ends.append(open_tun(name))
            except (OSError, subprocess.CalledProcessError) as error:
                raise unittest.SkipTest(f"cannot make network namespaces: {error}") from error
            self.addCleanup(os.close, ends[-1])
            ip("link", "set", name, "netns", name)
            ip("-n", name, "address", "add", f"{host}/24", "dev", name)
            ip("-n", name, "link", "set", name, "mtu", "30000", "up")
            ip("-n", name, "link", "set", "lo", "up")
        self.on = [["ip", "netns", "exec", name] for name in names]
        self.link = Link(ends)
        self.link.start()
        self.addCleanup(self.link.close)

    def check_that_it_outlasts_a_cut(self, trainer, lost_task):
        trainer.expect("^step 25")
        self.link.is_cut, start = True, time.monotonic()
        trainer.expect(f"recovering from .*(UNAVAILABLE|ABORTED).*{lost_task}")
        self.assertLess(time.monotonic() - start, 3 * TIMEOUT)
        self.link.is_cut = False
        self.assertAlmostEqual(trainer.score()[0], self.score_alone(STEPS)[0], delta=5e-3)

    def test_parameter_server(self):
        cluster = self.new_cluster([f"{HOSTS[0]}:2222"], [f"{HOSTS[1]}:2222"], timeout=TIMEOUT)
        self.start_task(cluster, "worker", 0, self.on[0])
        self.start_task(cluster, "ps", 0, self.on[1])
        client = self.start(
            *self.on[0], TRAIN, "ps", STEPS, self.folder / "ps", WEFT_CLUSTER=cluster
        )
        self.check_that_it_outlasts_a_cut(client, "/job:ps/task:0")

    def test_all_reduce(self):
        cluster = self.new_cluster([f"{host}:2222" for host in HOSTS], timeout=TIMEOUT)
        command = [TRAIN, "all-reduce", STEPS, self.folder / "ranks"]
        ranks = [
            self.start(*self.on[i], *command, WEFT_CLUSTER=cluster, WEFT_RANK=i) for i in (0, 1)
        ]
        self.check_that_it_outlasts_a_cut(ranks[0], "/job:worker/task:")

    def use_debians_hosts_files(self):
        """Each machine takes its own name for 127.0.1.1."""
        for side, own in enumerate(NAMES):
            hosts = self.folder / f"hosts_{own}"
            hosts.write_text(f"127.0.1.1 {own}\n{HOSTS[1 - side]} {NAMES[1 - side]}\n")
            self.on[side] += ["sh", "-c", 'mount --bind "$0" /etc/hosts && exec "$@"', hosts]
        if self.start(*self.on[0], "true").status() != 0:
            self.skipTest("cannot mount a hosts file")

    def test_own_names_at_loopback(self):
        self.use_debians_hosts_files()
        for flags in [], ["--trusted-network"]:
            name = f"cluster{len(flags)}"
            cluster = self.new_cluster([f"{host}:2222" for host in NAMES], name=name, more=flags)
            command = [TRAIN, "all-reduce", 5, self.folder / f"run{len(flags)}"]
            ranks = [
                self.start(*self.on[i], *command, WEFT_CLUSTER=cluster, WEFT_RANK=i) for i in (0, 1)
            ]
            self.assertEqual([rank.status() for rank in ranks], [0, 0], ranks[0].output)
