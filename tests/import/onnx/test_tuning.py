"""examples/tune_minilm.cc, on a tiny encoder that has MiniLM's inputs and output."""

import os
import re
import string
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from running import run

PROGRAM = Path(os.environ["WEFT_BIN"]) / "tune_minilm"
INPUTS = ["input_ids", "attention_mask", "token_type_ids"]
WIDTH = 32


def vocabulary() -> list[str]:
    paths = [
        Path("/usr/share/games/fortunes", name) for name in ("computers", "politics", "science")
    ]
    text = "".join(path.read_text(errors="replace") for path in paths).lower()
    words = [word for word, _ in Counter(re.findall("[a-z]{2,}", text)).most_common(3000)]
    return ["[PAD]", "[CLS]", "[SEP]", *string.punctuation, *words]


def encoder(words: int) -> onnx.ModelProto:
    """Its embeddings start small, so that the example's low learning rate soon tells."""
    random = np.random.default_rng(0)
    weights = {
        "words": random.normal(0, 1e-3, (words, WIDTH)),
        "types": random.normal(0, 1e-5, (2, WIDTH)),
        "kernel": np.eye(WIDTH),
    }
    graph = helper.make_graph(
        [
            helper.make_node("Gather", ["words", "input_ids"], ["word"]),
            helper.make_node("Gather", ["types", "token_type_ids"], ["type"]),
            helper.make_node("Add", ["word", "type"], ["token"]),
            helper.make_node("MatMul", ["token", "kernel"], ["mixed"]),
            helper.make_node("Tanh", ["mixed"], ["last_hidden_state"]),
        ],
        "encoder",
        [helper.make_tensor_value_info(name, TensorProto.INT64, ["n", "t"]) for name in INPUTS],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, ["n", "t", WIDTH])],
        [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in weights.items()
        ],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


@unittest.skipUnless(PROGRAM.exists(), "the examples are not built")
class Tuning(unittest.TestCase):
    def test_it_learns_topics_and_saves_a_model_that_the_runtime_runs(self) -> None:
        words = vocabulary()
        original = encoder(len(words))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "onnx").mkdir()
            (folder / "vocab.txt").write_text("\n".join(words))
            onnx.save(original, folder / "onnx/model.onnx")
            command = [PROGRAM, folder, folder / "tuned.onnx", "600"]
            output = subprocess.check_output(command, text=True, timeout=300)
            tuned = onnx.load(folder / "tuned.onnx")
        before, after = map(float, re.findall(r"(\S+) of held-out", output))
        self.assertGreater(after, before + 0.1)

        for old, new in zip(original.graph.initializer, tuned.graph.initializer, strict=True):
            self.assertNotEqual(old.raw_data, new.raw_data, old.name)
        feeds = dict.fromkeys(INPUTS, np.zeros((1, 40), np.int64))
        feeds["input_ids"] = np.arange(40)[None]
        want = onnxruntime.InferenceSession(tuned.SerializeToString()).run(None, feeds)[0]
        np.testing.assert_allclose(run(tuned, feeds)[0], want, atol=1e-6)
