"""Each way in which Keras spells attention becomes weft's primitive."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from comparison import Case, compare, export, keras, reals


def weft(*arguments):
    return subprocess.check_output([Path(os.environ["WEFT_BIN"]) / "weft", *arguments], text=True)


def causal(layer, x):
    return layer(x, x, use_causal_mask=True)


def plain(length):
    return Case(
        lambda layer, x: layer(x, x),
        (reals(1, length, 16),),
        lambda: keras.layers.MultiHeadAttention(4, 8),
    )


x = (reals(2, 9, 16),)
CASES = {
    "plain": plain(9),
    "causal": Case(causal, x, lambda: keras.layers.MultiHeadAttention(4, 8)),
    "by products": Case(causal, x, lambda: keras.layers.MultiHeadAttention(4, 8, dropout=0.1)),
    "grouped": Case(causal, x, lambda: keras.layers.GroupQueryAttention(8, 4, 2)),
    "without heads": Case(
        lambda layer, x: layer([x, x], use_causal_mask=True), x, keras.layers.Attention
    ),
}


class AttentionTest(unittest.TestCase):
    def exported(self, case):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        return export(case, {"x0": keras.ops.convert_to_tensor(case.inputs[0])}, folder)[0]

    def test_it_is_one_op_with_the_same_results(self):
        for name, case in CASES.items():
            with self.subTest(name):
                self.assertIn("_Attention", weft("show", self.exported(case), "--prepared"))
                compare(case)

    def test_its_gradient_stores_no_scores(self):
        case = plain(2048)  # They would take 64 MiB.
        model = self.exported(case)
        folder = model.parent
        np.save(folder / "x.npy", case.inputs[0])
        flags = ["--of", "objective", "--wrt", "x0", "--memory", "16", "--device", "cpu"]
        weft("grad", model, "--input", f"x0={folder}/x.npy", *flags, "--out-dir", folder)
        self.assertEqual(np.load(folder / "0.npy").shape, (1, 2048, 16))
