"""The workloads of native_step.cc in PyTorch, driven as that is.

Usage: torch_steps.py WORKLOAD THREADS SECONDS eager|compiled [bf16]
"ready" is followed by the MiB that the imports took.
"""

import itertools
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))

import torch
import torch._dynamo  # An optimiser would import it later, when it counted as the workload's memory.
from measures import median_ms, peak_mib
from torch import Tensor, nn
from torch.nn import functional
from torch_networks import GaussianProcess, GraphNetwork, Llama, Recommender, UNet

Step = Callable[[], object]
IS_COMPILED, AUTOCASTS = "compiled" in sys.argv, "bf16" in sys.argv
BATCH = 64


def training(
    model: nn.Module,
    batches: Iterable[tuple[Tensor, ...]],
    sparse: Iterable[Tensor] = (),
    dynamic: bool = False,
) -> Step:
    """`model` gives the loss of a batch."""
    tables = list(sparse)
    dense = [p for p in model.parameters() if not any(p is table for table in tables)]
    optimizers = [torch.optim.Adam(dense, lr=1e-5, fused=True)]
    if tables:
        optimizers.append(torch.optim.SparseAdam(tables, lr=1e-5))
    loss_of = torch.compile(model, dynamic=dynamic) if IS_COMPILED else model
    stream = itertools.cycle(batches)

    def step() -> None:
        with torch.autocast("cpu", torch.bfloat16, enabled=AUTOCASTS):
            loss = loss_of(*next(stream))
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()

    return step


def language_model(sequences: int, length: int) -> Step:
    return training(Llama(length), [(torch.randint(256, (sequences, length + 1)),)])


def diffusion() -> Step:
    images = torch.randn(BATCH, 1, 28, 28).to(memory_format=torch.channels_last)
    return training(UNet().to(memory_format=torch.channels_last), [(images, torch.randn(BATCH))])


def recommender() -> Step:
    items, people = 2_000_000, 1024
    model = Recommender(items)
    batches = [(torch.randint(items, (people, 17)), torch.randint(2, (people,))) for _ in range(64)]
    return training(model, batches, sparse=model.table.parameters())


def gaussian_process() -> Step:
    return training(
        GaussianProcess().double(), [(torch.randn(1000, 4).double(), torch.randn(1000, 1).double())]
    )


def graph_network() -> Step:
    nodes, classes = torch.randn(2000, 16), torch.randint(8, (2000,))
    ends = torch.randint(1000, (12_001,))
    counts = [1000 + i * 387 % 1000 for i in range(1000)]
    batches = [(nodes[:n], classes[:n], ends[: 6 * n], ends[1 : 6 * n + 1]) for n in counts]
    return training(GraphNetwork(), batches, dynamic=True)


def per_example(model: nn.Module, shape: tuple[int, ...]) -> Step:
    weights = {name: p.detach() for name, p in model.named_parameters()}

    def loss_of(weights: dict[str, Tensor], x: Tensor, label: Tensor) -> Tensor:
        logits = torch.func.functional_call(model, weights, (x[None],))
        return functional.cross_entropy(logits, label[None])

    each = torch.vmap(torch.func.grad(loss_of), in_dims=(None, 0, 0))
    chosen = torch.compile(each) if IS_COMPILED else each
    x, labels = torch.randn(BATCH, *shape), torch.arange(BATCH) % 10
    return torch.autocast("cpu", torch.bfloat16, enabled=AUTOCASTS)(
        lambda: chosen(weights, x, labels)
    )


def mlp() -> nn.Module:
    return nn.Sequential(
        nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
    )


def cnn() -> nn.Module:
    layers = []
    for inputs, filters in ((1, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, filters, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(7 * 7 * 64, 128), nn.ReLU(), nn.Linear(128, 10)
    )


WORKLOADS: dict[str, Callable[[], Step]] = {
    "llama": lambda: language_model(8, 256),
    "llama_4096": lambda: language_model(1, 4096),
    "unet": diffusion,
    "recommender": recommender,
    "per_example": lambda: per_example(mlp(), (784,)),
    "per_example_cnn": lambda: per_example(cnn(), (1, 28, 28)),
    "gaussian_process": gaussian_process,
    "graph_network": graph_network,
}


def main() -> None:
    name, threads, seconds = sys.argv[1:4]
    torch.set_num_threads(int(threads))
    imports = peak_mib()
    step = WORKLOADS[name]()
    median_ms(step, float(seconds))
    print("ready", imports, flush=True)
    for _ in sys.stdin:
        print(median_ms(step, float(seconds)), flush=True)


if __name__ == "__main__":
    main()
