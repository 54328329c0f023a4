#!/usr/bin/env python3
"""Compares the gradients of MiniLM's ONNX file, and examples/tune_minilm.cc's step, with PyTorch's."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from published import MINILM, tokens
from speed import option_parser, timer_of, weft_flags

# isort: split
from measures import in_turns


def compare_gradients(weft: str, path: Path, encoder: torch.nn.Module, folder: Path) -> None:
    """Of the sum of the last feed-forward layer's activations, which no norm evens out."""
    feeds, seen = tokens(4, 24, types=True), []
    hook = encoder.get_submodule("encoder.layer.5.intermediate").register_forward_hook(
        lambda _layer, _inputs, output: seen.append(output)
    )
    encoder(**{name: torch.from_numpy(value) for name, value in feeds.items()})
    hook.remove()
    seen[0].sum().backward()
    wanted = {name: p.grad.numpy() for name, p in encoder.named_parameters() if p.grad is not None}
    # The exporter renamed each matrix, and transposed it.
    graph = onnx.load(path).graph
    for node in graph.node:
        name = node.name.removeprefix("/").removesuffix("MatMul").replace("/", ".") + "weight"
        if node.op_type == "MatMul" and name in wanted:
            wanted[node.input[1]] = wanted.pop(name).T
    of = next(
        node.input[0] for node in graph.node if node.name == "/encoder/layer.5/output/dense/MatMul"
    )
    asked = [word for name in wanted for word in ("--wrt", name)]
    subprocess.run(
        [
            weft,
            "grad",
            *weft_flags(path, feeds, folder),
            "--of",
            of,
            *asked,
            "--out-dir",
            folder / "out",
        ],
        check=True,
    )
    # A key's bias has a gradient of zero, so each side has only rounding there.
    errors = [
        np.linalg.norm(np.load(folder / f"out/{i}.npy") - want) / np.linalg.norm(want)
        for i, (name, want) in enumerate(wanted.items())
        if not name.endswith("key.bias")
    ]
    print(
        f"{len(errors)} gradients differ from PyTorch's by at most {max(errors):.1e} of their norms"
    )


def main() -> None:
    options = option_parser(__doc__).parse_args()
    folder = options.cache / "tuning"
    path = Path(hf_hub_download(MINILM, "onnx/model.onnx", local_dir=folder))
    hf_hub_download(MINILM, "vocab.txt", local_dir=folder)
    # The file has no dropout, so neither has this.
    encoder = transformers.AutoModel.from_pretrained(
        "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
    ).eval()
    compare_gradients(options.weft, path, encoder, folder)

    feeds = {name: torch.from_numpy(value) for name, value in tokens(16, 32, types=True).items()}
    centres, labels = torch.zeros(384, 6, requires_grad=True), torch.arange(16) % 6
    optimizer = torch.optim.Adam([*encoder.parameters(), centres], lr=1e-4, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        total = (encoder(**feeds)[0] * feeds["attention_mask"][..., None]).sum(1)
        logits = torch.nn.functional.normalize(total) @ centres * 1000
        torch.nn.functional.cross_entropy(logits, labels).backward()
        optimizer.step()

    def example_ms() -> float:
        command = [Path(options.weft).with_name("tune_minilm"), folder, folder / "tuned.onnx", "12"]
        return float(
            re.findall(r"median step: (\S+)", subprocess.check_output(command, text=True))[0]
        )

    in_turns("training step", {"torch": timer_of(step), "weft": example_ms})


if __name__ == "__main__":
    main()
