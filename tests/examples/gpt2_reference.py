"""GPT-2 in float64 NumPy, with no cache."""

import json
import struct

import numpy as np


def random_weights(config, tokens, context):
    width = config["n_embd"]
    shapes = {"wte.weight": (tokens, width), "wpe.weight": (context, width)}
    layers = {"ln_f": (width,)}
    for i in range(config["n_layer"]):
        layers |= {
            f"h.{i}.ln_1": (width,),
            f"h.{i}.ln_2": (width,),
            f"h.{i}.attn.c_attn": (width, 3 * width),
            f"h.{i}.attn.c_proj": (width, width),
            f"h.{i}.mlp.c_fc": (width, 4 * width),
            f"h.{i}.mlp.c_proj": (4 * width, width),
        }
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.5, shape).astype("<f4") for name, shape in shapes.items()}
    weights["ln_f.bias"] *= 0.1
    weights["wpe.weight"] *= 10
    # So that it writes only printable ASCII.
    weights["wte.weight"][94:] *= 0.01
    return weights


def write_safetensors(weights, path):
    header, data = {}, b""
    for name, array in weights.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[f"transformer.{name}"] = {
            "dtype": "F32",
            "shape": array.shape,
            "data_offsets": offsets,
        }
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def logits(config, weights, tokens):
    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def affine(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count = len(tokens)
    x = weights["wte.weight"][tokens].astype(float) + weights["wpe.weight"][:count]
    for i in range(config["n_layer"]):
        mixed = affine(norm(x, f"h.{i}.ln_1"), f"h.{i}.attn.c_attn")
        q, k, v = mixed.reshape(count, 3, config["n_head"], -1).transpose(1, 2, 0, 3)
        shares = np.tril(np.exp(q @ k.swapaxes(1, 2) / np.sqrt(q.shape[-1])))
        attended = shares / shares.sum(-1, keepdims=True) @ v
        x = x + affine(attended.swapaxes(0, 1).reshape(count, -1), f"h.{i}.attn.c_proj")
        h = affine(norm(x, f"h.{i}.ln_2"), f"h.{i}.mlp.c_fc")
        h = h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3)))
        x = x + affine(h, f"h.{i}.mlp.c_proj")
    return norm(x, "ln_f") @ weights["wte.weight"].T
