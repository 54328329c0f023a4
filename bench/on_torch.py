"""Builds a workload with PyTorch and runs it eagerly, compiled, or in ONNX Runtime or OpenVINO."""

import os
from collections.abc import Callable
from pathlib import Path

os.environ.setdefault("TORCHINDUCTOR_FREEZING", "1")

import numpy as np
import torch
from torch import nn
from workloads import Layers, Workload


class Of(nn.Module):
    """A function of some modules and the input."""

    def __init__(self, function: Callable, *parts: nn.Module) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(*self.parts, x)


def attention(width: int, heads: int) -> nn.Module:
    def attend(project: nn.Module, merge: nn.Module, x: torch.Tensor) -> torch.Tensor:
        q, k, v = project(x).reshape(*x.shape[:2], 3, heads, -1).permute(2, 0, 3, 1, 4)
        return merge(
            nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape)
        )

    return Of(attend, nn.Linear(width, 3 * width), nn.Linear(width, width))


def module_for(layer: tuple, x: torch.Tensor) -> nn.Module:
    width = x.shape[1 if x.dim() == 4 else -1]
    match layer:
        case ("dense", n):
            return nn.Linear(width, n)
        case ("conv", n, size, stride, bias):
            return nn.Conv2d(width, n, size, stride, size // 2, bias=bias)
        case ("depthwise", size, stride):
            return nn.Conv2d(width, width, size, stride, size // 2, groups=width, bias=False)
        case ("batch_norm",):
            return nn.BatchNorm2d(width)
        case ("layer_norm",):
            return nn.LayerNorm(width)
        case ("max_pool", size, stride):
            return nn.MaxPool2d(size, stride, (size - 1) // 2)
        case ("mean",):
            return Of(lambda x: x.mean((2, 3) if x.dim() == 4 else 1))
        case ("flatten",):
            return nn.Flatten()
        case ("attention", heads):
            return attention(width, heads)
        case ("lstm", n):
            return Of(lambda lstm, x: lstm(x)[0][:, -1], nn.LSTM(width, n, batch_first=True))
        case ("residual", body, shortcut):
            return Of(lambda f, g, x: f(x) + g(x), build(body, x), build(shortcut, x))
    return {"relu": nn.ReLU(True), "relu6": nn.ReLU6(True), "gelu": nn.GELU()}[layer[0]]


@torch.no_grad()
def build(layers: Layers, x: torch.Tensor) -> nn.Sequential:
    model = nn.Sequential()
    for layer in layers:
        model.append(module_for(layer, x))
        x = model[-1](x.clone())
    return model


def onnx_runner(
    peer: str, model: nn.Module, x: torch.Tensor, folder: Path, threads: int
) -> Callable:
    path, feeds = str(folder / "model.onnx"), {"x": x.contiguous().numpy()}
    torch.onnx.export(model, (x,), path, input_names=["x"], opset_version=20, dynamo=False)
    if peer == "openvino":
        import openvino

        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "INFERENCE_NUM_THREADS": threads,
            "PERFORMANCE_HINT": "LATENCY",
        }
        request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
        return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options)
    return lambda: session.run(None, feeds)


def runner(peer: str, work: Workload, value: np.ndarray, folder: Path, threads: int) -> Callable:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    x = torch.from_numpy(value)
    x = x.permute(0, 3, 1, 2) if x.dim() == 4 else x
    model = build(work.layers, x).to(memory_format=torch.channels_last).train(work.train)
    if peer in ("onnxruntime", "openvino"):
        return onnx_runner(peer, model, x, folder, threads)
    torch.set_grad_enabled(work.train)
    forward = torch.compile(model) if peer == "inductor" else model
    if not work.train:
        return lambda: forward(x)
    adam, labels = torch.optim.Adam(model.parameters(), 1e-5, fused=True), torch.arange(len(x)) % 10

    def step() -> None:
        adam.zero_grad()
        nn.functional.cross_entropy(forward(x), labels).backward()
        adam.step()

    return step
