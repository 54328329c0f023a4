"""The networks of the examples and of native_step.cc, in PyTorch. Each gives a batch's loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import relu, silu

WIDTH, HIDDEN, HEAD = 192, 512, 32


class LlamaBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.norm = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.query, self.key, self.value, self.output, self.gate, self.up = (
            nn.Linear(WIDTH, units, bias=False)
            for units in (WIDTH, 2 * HEAD, 2 * HEAD, WIDTH, HIDDEN, HIDDEN)
        )
        self.down = nn.Linear(HIDDEN, WIDTH, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        def turned(y: Tensor) -> Tensor:
            first, second = y.chunk(2, -1)
            return y * cos + torch.cat((-second, first), -1) * sin

        normed = self.attention_norm(x)
        q, k, v = (
            part(normed).unflatten(-1, (-1, HEAD)).transpose(1, 2)
            for part in (self.query, self.key, self.value)
        )
        mixed = functional.scaled_dot_product_attention(
            turned(q), turned(k), v, is_causal=True, enable_gqa=True
        )
        h = x + self.output(mixed.transpose(1, 2).flatten(2))
        normed = self.norm(h)
        return h + self.down(silu(self.gate(normed)) * self.up(normed))


class Llama(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.embedding, self.output = nn.Embedding(256, WIDTH), nn.Linear(WIDTH, 256, bias=False)
        self.blocks, self.norm = nn.ModuleList(LlamaBlock() for _ in range(4)), nn.RMSNorm(WIDTH)
        angles = torch.arange(length)[:, None] * 10_000 ** (-torch.arange(0, HEAD, 2) / HEAD)
        self.cos, self.sin = angles.cos().repeat(1, 2), angles.sin().repeat(1, 2)

    def forward(self, lines: Tensor) -> Tensor:
        x = self.embedding(lines[:, :-1])
        for block in self.blocks:
            x = block(x, self.cos, self.sin)
        logits = self.output(self.norm(x))
        return functional.cross_entropy(logits.flatten(0, 1), lines[:, 1:].flatten())


def conv3x3(inputs: int, width: int, stride: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, width, 3, stride, padding=1)


class UNetBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.GroupNorm(8, inputs), nn.GroupNorm(8, width)
        self.conv1, self.conv2 = conv3x3(inputs, width), conv3x3(width, width)
        self.time = nn.Linear(128, width)
        self.skip = nn.Conv2d(inputs, width, 1) if inputs != width else nn.Identity()

    def forward(self, x: Tensor, when: Tensor) -> Tensor:
        h = self.conv1(silu(self.norm1(x))) + self.time(when)[..., None, None]
        return self.conv2(silu(self.norm2(h))) + self.skip(x)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.time = nn.Sequential(nn.Linear(32, 128), nn.SiLU(), nn.Linear(128, 128), nn.SiLU())
        self.first, self.middle = conv3x3(1, 32), UNetBlock(64, 64)
        self.down = nn.ModuleList([UNetBlock(32, 32), UNetBlock(32, 64)])
        self.shrink = nn.ModuleList(conv3x3(width, width, 2) for width in (32, 64))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(64, width, 2, 2) for width in (64, 32))
        self.up = nn.ModuleList([UNetBlock(128, 64), UNetBlock(64, 32)])
        self.last = nn.Sequential(nn.GroupNorm(8, 32), nn.SiLU(), conv3x3(32, 1))

    def forward(self, images: Tensor, times: Tensor) -> Tensor:
        angles = times[:, None] * 2 ** torch.linspace(0, 7.5, 16)
        when = self.time(torch.cat((angles.sin(), angles.cos()), -1))
        x, across = self.first(images), []
        for down, shrink in zip(self.down, self.shrink, strict=True):
            across.append(down(x, when))
            x = shrink(across[-1])
        x = self.middle(x, when)
        for up, grow in zip(self.up, self.grow, strict=True):
            x = up(torch.cat((grow(x), across.pop()), 1), when)
        return functional.mse_loss(self.last(x), images)


class Recommender(nn.Module):
    def __init__(self, items: int) -> None:
        super().__init__()
        self.table = nn.Embedding(items, 32, sparse=True)
        self.hidden, self.output = nn.Linear(96, 64), nn.Linear(64, 2)

    def forward(self, ids: Tensor, clicked: Tensor) -> Tensor:
        rows = self.table(ids)
        taste, offer = rows[:, :-1].mean(1), rows[:, -1]
        logits = self.output(relu(self.hidden(torch.cat((taste, offer, taste * offer), 1))))
        return functional.cross_entropy(logits, clicked)


class GaussianProcess(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.scales, self.variance, self.noise = (
            nn.Parameter(torch.zeros(shape)) for shape in (4, (), ())
        )

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        z = x / self.scales.exp()
        lengths = z.square().sum(1, keepdim=True)
        kernel = self.variance.exp() * torch.exp(-0.5 * (lengths + lengths.T - 2 * z @ z.T))
        factor = torch.linalg.cholesky(kernel + self.noise.exp() * torch.eye(len(x), dtype=x.dtype))
        whitened = torch.linalg.solve_triangular(factor, y, upper=False)
        return 0.5 * whitened.square().sum() + factor.diagonal().log().sum()


class GraphNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(16, 64), nn.Linear(64, 8)
        self.messages, self.updates = (
            nn.ModuleList(nn.Linear(128, 64) for _ in range(3)) for _ in range(2)
        )

    def forward(self, x: Tensor, labels: Tensor, source: Tensor, target: Tensor) -> Tensor:
        h = self.first(x)
        for message, update in zip(self.messages, self.updates, strict=True):
            ends = torch.cat((h.index_select(0, source), h.index_select(0, target)), 1)
            total = torch.zeros_like(h).index_add_(0, target, relu(message(ends)))
            h = h + relu(update(torch.cat((h, total), 1)))
        return functional.cross_entropy(self.last(h), labels)
