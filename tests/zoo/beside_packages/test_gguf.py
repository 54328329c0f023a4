"""GGUF files that the gguf package writes: their tensors, and their tokenizers."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from common import SMOLLM2, Comparison, package_tokenizer, published
from test_steps import BYTES, LLAMA3, bpe, byte_level, with_byte_tokens
from tokenizers import Tokenizer, normalizers, processors

FORMATS = "F32 F16 BF16 Q8_0 Q4_0 Q4_1 Q5_0 Q5_1 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS".split()


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def start_tokenizer(path: Path, tokenizer: Tokenizer, model: str) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, "llama")
    added = tokenizer.get_added_tokens_decoder()
    tokens = [tokenizer.id_to_token(id) for id in range(tokenizer.get_vocab_size())]
    kind = gguf.TokenType
    writer.add_tokenizer_model(model)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            kind.CONTROL if id in added else kind.BYTE if token in BYTES else kind.NORMAL
            for id, token in enumerate(tokens)
        ]
    )
    return writer


def merges_of(tokenizer: Tokenizer) -> list[list[str]]:
    merges: list[list[str]] = json.loads(tokenizer.to_str())["model"]["merges"]
    return merges


class Gguf(Comparison):
    def test_formats(self) -> None:
        chance = np.random.default_rng(1)
        writer = gguf.GGUFWriter(self.folder / "all.gguf", "llama")
        expected: dict[str, Any] = {}
        for name in FORMATS:
            kind = gguf.GGMLQuantizationType[name]
            weights, size = gguf.GGML_QUANT_SIZES[kind]
            blocks = chance.integers(0, 256, (4 * 150 * 768 // weights, size), dtype=np.uint8)
            with np.errstate(all="ignore"):
                is_tame = (np.abs(gguf.dequantize(blocks, kind)) < 1e30).all(axis=1)
            rows = blocks[is_tame][: 150 * 768 // weights].reshape(150, -1)
            writer.add_tensor(name, rows, raw_dtype=kind)
            expected[name] = gguf.dequantize(rows, kind)
        finish(writer)
        self.weft(gguf=self.folder / "all.gguf", folder=self.folder)
        for name, values in expected.items():
            for suffix in [".npy"] + [".rows.npy"] * ("Q" in name):
                ours = np.load(self.folder / (name + suffix))
                np.testing.assert_array_equal(ours, values, err_msg=name + suffix)

    def test_byte_level(self) -> None:
        begin = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
        for family, theirs in {
            "smollm": package_tokenizer(published(SMOLLM2)),
            "gpt-2": package_tokenizer(published("openai-community/gpt2")),
            "llama-bpe": byte_level(LLAMA3, True, post_processor=begin),
            "qwen2": byte_level(LLAMA3.replace("{1,3}", ""), False, normalizer=normalizers.NFC()),
        }.items():
            with self.subTest(family):
                writer = start_tokenizer(self.folder / "a.gguf", theirs, "gpt2")
                writer.add_tokenizer_pre(family)
                writer.add_token_merges([" ".join(merge) for merge in merges_of(theirs)])
                if family == "llama-bpe":
                    writer.add_bos_token_id(1)
                finish(writer)
                self.compare(self.folder / "a.gguf", theirs)

    def test_sentence_piece(self) -> None:
        marks = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        whole = json.loads(with_byte_tokens(bpe({"fuse_unk": True}, normalizer=marks)).to_str())
        # As transformers converts one: every way to spell a token, in the order of their scores.
        ids = whole["model"]["vocab"]
        whole["model"]["merges"] = [
            [token[:cut], token[cut:]]
            for token in sorted(ids, key=ids.get)[3:]
            for cut in range(1, len(token))
            if token[:cut] in ids and token[cut:] in ids
        ]
        theirs = Tokenizer.from_str(json.dumps(whole))
        writer = start_tokenizer(self.folder / "a.gguf", theirs, "llama")
        writer.add_token_scores([-float(id) for id in range(len(ids))])
        writer.add_add_bos_token(False)
        finish(writer)
        self.compare(self.folder / "a.gguf", theirs, has_byte_tokens=True)
