"""Times each workload beside PyTorch, at each precision."""

import json

from answers import PRECISIONS, model_flags
from harness import Harness, Section, quoted, stop
from peer import Peer

MODES = ["eager", "graph", "compiled"]
# Where launches cost more than arithmetic, weft aims at twice PyTorch's speed, and else at its.
LAUNCH_BOUND = {"train_mlp", "train_cnn", "train_lstm", "infer_tiny_mlp", "infer_lstm"}


class Benchmarks:
    def __init__(
        self, harness: Harness, names: list[str], precisions: list[str], has_peer: bool
    ) -> None:
        self.harness = harness
        self.entries = [(name, precision) for precision in precisions for name in names]
        self.peers = {entry: Peer(harness, *entry) for entry in self.entries if has_peer}

    def close(self) -> None:
        for peer in self.peers.values():
            stop(peer.child)

    def time_weft(self, name: str, precision: str, until: float) -> float:
        flags = [*model_flags(self.harness, name), *PRECISIONS[precision][0]]
        flags += ["--device", self.harness.device, "--steps", "5", "--seconds", "0.2", "--json"]
        outcome = self.harness.weft(["bench", *flags], until)
        return float(json.loads(outcome.stdout)["median_ms"]) if outcome.status == 0 else 0

    def time_all(self, ready_until: float, until: float) -> Section:
        for peer in self.peers.values():
            peer.await_ready(ready_until)
        rows = [
            f"| median ms | precision | weft | {' | '.join(MODES)} | speed-up | aim | met |",
            "|---|---|--:|--:|--:|--:|--:|--:|---|",
        ]
        verdicts = []
        for name, precision in self.entries:
            ours = self.time_weft(name, precision, until)
            theirs = self.peers[name, precision].time(until) if self.peers else {}
            speed_up = min(theirs.values(), default=0) / ours if ours else 0
            aim = 2 if name in LAUNCH_BOUND else 1
            # A missing figure could have been the fastest.
            is_whole = ours and len(theirs) == len(MODES)
            verdicts.append("no" if 0 < speed_up < aim else "yes" if is_whole else "unknown")
            figures = [ours, *(theirs.get(mode) for mode in MODES), speed_up]
            cells = " | ".join(f"{x:.3g}" if x else "-" for x in figures)
            rows.append(f"| {name} | {precision} | {cells} | {aim} | {verdicts[-1]} |")
            print(rows[-1], flush=True)
        for peer in self.peers.values():
            log = peer.log.read_text(errors="replace")
            if not peer.version or "Traceback" in log:
                rows += ["", f"{peer.log.stem} lacks a mode:", *quoted(log or "out of time", 4)]
        met = verdicts.count("yes")
        version = max((peer.version for peer in self.peers.values()), default="")
        return Section(
            "Speed",
            "FAILED" if "no" in verdicts else "passed" if met == len(verdicts) else "not run",
            f"{met} of {len(verdicts)} meet their aim, {verdicts.count('no')} miss it; "
            f"PyTorch {version or 'did not run'}",
            rows,
        )
