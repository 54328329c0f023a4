"""The models that speed.py times. Each entry makes its file in a folder, and gives its feeds."""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime import quantization

Feeds = dict[str, np.ndarray]
Model = Callable[[Path], tuple[Path, Feeds]]


def noise(name: str, *shape: int) -> Feeds:
    return {name: np.random.default_rng(0).standard_normal(shape, np.float32)}


def tokens(batch: int, length: int, *, types: bool = False) -> Feeds:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[1:, length * 3 // 4 :] = 0
    return {"input_ids": ids, "attention_mask": mask} | (
        {"token_type_ids": np.zeros_like(ids)} if types else {}
    )


def published(repo: str, file: str, feeds: Feeds) -> Model:
    return lambda folder: (Path(hf_hub_download(repo, file, local_dir=folder)), feeds)


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *values: torch.Tensor) -> torch.Tensor:
        if isinstance(self.model, transformers.PreTrainedModel):
            return self.model(**dict(zip(self.names, values, strict=True)))[0]
        return self.model(*values)


def exported(build: Callable[[], torch.nn.Module], feeds: Feeds) -> Model:
    """As torch.onnx.export writes it by default."""

    def make(folder: Path) -> tuple[Path, Feeds]:
        path = folder / "model.onnx"
        if not path.exists():
            torch.manual_seed(0)
            with contextlib.redirect_stdout(sys.stderr):
                model, values = (
                    FirstOutput(build(), list(feeds)).eval(),
                    tuple(map(torch.from_numpy, feeds.values())),
                )
                torch.onnx.export(model, values, path, input_names=list(feeds))
        return path, feeds

    return make


def quantised(model: Model) -> Model:
    """With QuantizeLinear and DequantizeLinear around its ops, calibrated on its own feeds."""

    def make(folder: Path) -> tuple[Path, Feeds]:
        source, feeds = model(folder)
        path, batches = folder / "int8.onnx", iter([feeds])

        class Reader(quantization.CalibrationDataReader):
            def get_next(self) -> Feeds | None:
                return next(batches, None)

        if not path.exists():
            quantization.quantize_static(
                source,
                path,
                Reader(),
                per_channel=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        return path, feeds

    return make


def hub(name: str, **settings: bool) -> Callable[[], torch.nn.Module]:
    return lambda: transformers.AutoModel.from_pretrained(name, **settings)


MINILM = "Xenova/all-MiniLM-L6-v2"
RESNET50 = exported(
    lambda: timm.create_model("resnet50.a1_in1k", pretrained=True), noise("images", 1, 3, 224, 224)
)

MODELS = {
    "minilm_128": published(MINILM, "onnx/model.onnx", tokens(1, 128, types=True)),
    "minilm_batch": published(MINILM, "onnx/model.onnx", tokens(16, 24, types=True)),
    "minilm_int8": published(MINILM, "onnx/model_quantized.onnx", tokens(1, 128, types=True)),
    "resnet50": RESNET50,
    "resnet50_int8": quantised(RESNET50),
    "vit_base": exported(hub("google/vit-base-patch16-224"), noise("pixel_values", 1, 3, 224, 224)),
    "distilgpt2": exported(hub("distilbert/distilgpt2", use_cache=False), tokens(1, 64)),
}
