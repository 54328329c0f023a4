"""Times workloads with PyTorch. Usage: torch_server.py DEVICE eager|compiled WORKLOAD...

It prints "ready" when all are warm, then one median in milliseconds for each name that it reads.
As in `weft bench`, a call takes its input from host memory and ends with its result there.
"""

import statistics
import sys
import time
from collections.abc import Callable

import torch
from on_torch import build
from workloads import WORKLOADS, Workload

SECONDS = 0.5


def make_step(work: Workload, device: str, is_compiled: bool) -> Callable[[], object]:
    x = torch.randn(work.shape)
    x = x.permute(0, 3, 1, 2) if x.dim() == 4 else x
    model = build(work.layers, x).to(device, memory_format=torch.channels_last).train(work.train)
    labels = torch.arange(len(x), device=device) % 10

    def loss(x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(model(x), labels)

    forward = loss if work.train else model
    if is_compiled:
        forward = torch.compile(forward, mode="reduce-overhead")  # with CUDA Graphs

    def infer() -> object:
        with torch.no_grad():
            return forward(x.to(device)).cpu()

    if not work.train:
        return infer
    adam = torch.optim.Adam(model.parameters(), 1e-5, fused=True)

    def train() -> object:
        adam.zero_grad()
        result = forward(x.to(device))
        result.backward()
        adam.step()
        return result.item()

    return train


def median_ms(step: Callable[[], object]) -> float:
    times: list[float] = []
    end = time.perf_counter() + SECONDS
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main() -> None:
    device, mode, *names = sys.argv[1:]
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    steps = {name: make_step(WORKLOADS[name], device, mode == "compiled") for name in names}
    for step in steps.values():
        for _ in range(5):  # compiles, picks algorithms and records graphs
            step()
    print("ready", torch.__version__, flush=True)
    for line in sys.stdin:
        print(median_ms(steps[line.strip()]), flush=True)


if __name__ == "__main__":
    main()
