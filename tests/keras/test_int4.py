"""The products of Keras's int4 layers run on their codes."""

import tempfile
import unittest
import warnings
from pathlib import Path

import numpy as np
from comparison import keras, reals, run_weft
from test_attention import weft


class Int4Test(unittest.TestCase):
    def check(self, block: int, folded: int, shuffles: bool = False) -> None:
        given = keras.Input((5, 160), name="x")
        mixed = keras.layers.MultiHeadAttention(4, 24)(given, given)
        last = keras.layers.Dense(37)
        model = keras.Model(given, last(mixed))
        with warnings.catch_warnings(action="ignore"):
            model.quantize(config=keras.quantizers.Int4QuantizationConfig(block_size=block))
        if shuffles:
            last.g_idx.assign(np.roll(last.g_idx.numpy(), 1))
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        model.export(folder / "model", verbose=False)
        for x in reals(1, 5, 160), reals(9, 5, 160):
            np.save(folder / "x.npy", x)
            arguments = ["run", folder / "model", "--input", f"x={folder}/x.npy"]
            run_weft(arguments, "--output", {"output_0": model(x)}, folder, 2e-5)
        self.assertRegex(
            weft("show", folder / "model", "--prepared"), rf"_NibbleProduct +{folded}\n"
        )

    def test_groups(self) -> None:
        self.check(128, 5)

    def test_columns(self) -> None:
        self.check(-1, 5)

    def test_groups_out_of_order_are_left_alone(self) -> None:
        self.check(32, 4, shuffles=True)
