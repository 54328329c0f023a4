"""llama.cpp, on the same weights as a Hugging Face folder of a Llama with SmolLM's tokenizer."""

import ctypes
import json
import time
from pathlib import Path

import gguf
import llama_cpp
import numpy as np
from safetensors.torch import load_file

FORMATS = {
    "bf16": llama_cpp.LLAMA_FTYPE_MOSTLY_BF16,
    "int8": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0,
    "int4": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0,
}


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [kinds.CONTROL if i in special else kinds.NORMAL for i in range(len(vocabulary))]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_add_bos_token(False)


def write_gguf(folder: Path, path: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads["q_proj"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        x = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):  # GGUF keeps each rotated pair together.
            x = x.reshape(count, 2, -1, x.shape[1]).swapaxes(1, 2).reshape(x.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), x)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


class Peer:
    def __init__(self, folder: Path, weights: str, threads: int, length: int) -> None:
        whole, self.path = (Path(f"{folder}-{kind}.gguf") for kind in ("f32", weights))
        if not whole.exists():
            write_gguf(folder, whole)
        if not self.path.exists():
            settings = llama_cpp.llama_model_quantize_default_params()
            settings.ftype = FORMATS[weights]
            llama_cpp.llama_model_quantize(bytes(whole), bytes(self.path), ctypes.byref(settings))
        self.threads = threads
        self.models = [self.opened(length, flash_attn=flash) for flash in (False, True)]

    def opened(self, length: int, **settings: bool) -> llama_cpp.Llama:
        threads = {"n_threads": self.threads, "n_threads_batch": self.threads}
        return llama_cpp.Llama(str(self.path), n_ctx=length, verbose=False, **threads, **settings)

    def weight_bytes(self) -> int:
        return sum(int(tensor.n_bytes) for tensor in gguf.GGUFReader(self.path).tensors)

    def speeds(self, prompt: list[int], following: list[int]) -> np.ndarray:
        """Tokens a second in each phase, with whichever of its two attentions is faster there."""
        found = []
        for model in self.models:
            model.reset()
            start = time.perf_counter()
            model.eval(prompt)
            middle = time.perf_counter()
            for token in following:
                model.eval([token])
            end = time.perf_counter()
            found.append([len(prompt) / (middle - start), len(following) / (end - middle)])
        return np.max(found, 0)

    def perplexity(self, chunks: np.ndarray) -> float:
        """Over the second half of each chunk."""
        length = chunks.shape[1]
        model, losses = self.opened(length, logits_all=True), []
        for chunk in chunks:
            model.reset()
            model.eval(chunk.tolist())
            logits = model.scores[length // 2 : length - 1].astype(np.float64)
            chosen = logits[np.arange(len(logits)), chunk[length // 2 + 1 :]]
            losses.append(np.logaddexp.reduce(logits, 1) - chosen)
        return float(np.exp(np.mean(losses)))
