"""Each example learns what it should, at a small size."""

import json
import re
import signal
import struct
import unittest
from pathlib import Path

from harness import BIN, ProcessTest

try:
    import numpy as np
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
except ImportError:
    np = None

needs_packages = unittest.skipUnless(np, "run `make python` first")


class Models(ProcessTest):
    def numbers(self, pattern, program, *arguments):
        output = self.output_of(BIN / program, *arguments)
        self.assertRegex(output, pattern)
        return [float(number) for number in list(re.finditer(pattern, output))[-1].groups()]

    @needs_packages
    def test_char_lstm_learns_resumes_exactly_and_logs(self):
        whole = self.output_of(BIN / "char_lstm", 300)
        # Counting single characters gives about 4.7.
        self.assertLess(float(whole.split()[-1]), 3.3)

        for number, awaited in ((signal.SIGINT, "step 100/"), (signal.SIGTERM, "resuming")):
            run = self.start(BIN / "char_lstm", 300, self.folder)
            run.expect(awaited)
            run.signal(number)
            run.expect("stopped")
            self.assertEqual(run.status(), 0)
        resumed = self.output_of(BIN / "char_lstm", 300, self.folder)
        self.assertEqual(resumed.split("evaluation")[1], whole.split("evaluation")[1])

        logs = EventAccumulator(str(self.folder)).Reload()
        self.assertEqual([event.step for event in logs.Scalars("training/bits")], [100, 200, 300])
        self.assertAlmostEqual(
            logs.Scalars("evaluation/bits")[0].value, float(whole.split()[-1]), 5
        )
        self.assertEqual(logs.Histograms("lstm/bias")[0].histogram_value.num, 512)
        self.assertIn("lstm/kernel", [node.name for node in logs.Graph().node])

    def test_autoencoder(self):
        error, accuracy = self.numbers(r"test error (\S+) accuracy (\S+)", "autoencoder", 600)
        # The mean image has an error of 0.087.
        self.assertLess(error, 0.018)
        self.assertGreater(accuracy, 0.72)

    def test_gan(self):
        picture = self.folder / "samples.png"
        distances = self.numbers(r"image (\S+), .* sample (\S+)", "gan", 2500, picture)
        # Always giving the mean image scores 0.087 on the second.
        self.assertLess(max(distances), 0.06)
        self.assertEqual(struct.unpack(">II", picture.read_bytes()[16:24]), (224, 224))

    def test_llama(self):
        # The bytes' frequencies alone give 4.8.
        self.assertLess(self.numbers(r"held-out bits per byte (\S+)", "llama", 80)[0], 4.3)

    def test_diffusion(self):
        picture = self.folder / "samples.png"
        (loss,) = self.numbers(r"loss (\S+)", "diffusion", 40, picture)
        # Always guessing zero scores 0.84.
        self.assertLess(loss, 0.6)
        self.assertEqual(struct.unpack(">II", picture.read_bytes()[16:24]), (224, 224))

    def test_cart_pole(self):
        self.assertGreater(self.numbers(r"up for (\S+)", "cart_pole", 60)[0], 190)

    def test_gaussian_mixture(self):
        output = self.output_of(BIN / "gaussian_mixture", 15)
        likelihoods = [float(number) for number in re.findall(r"likelihood (\S+)", output)]
        self.assertEqual((len(likelihoods), likelihoods), (15, sorted(likelihoods)))
        self.assertGreater(float(output.split()[-1]), 0.6)

    def test_decision_forest(self):
        self.assertGreater(self.numbers(r"accuracy (\S+)", "decision_forest", 10)[0], 0.78)

    def test_topic_model(self):
        topics, without = self.numbers(r"perplexity (\S+), .* (\S+)", "topic_model", 30)
        self.assertLess(topics, 0.9 * without)

    @needs_packages
    def test_gpt2(self):
        model = Path(__file__).parents[1] / "zoo/models/cases/gpt2"
        output = self.output_of(BIN / "gpt2", model, "at the!", 12, self.folder / "y.npy")
        flags = ["--prompt", "at the!", "--tokens", 12, "--json"]
        expected = json.loads(self.output_of(BIN / "weft", "generate", model, *flags))
        self.assertEqual(output.split(), ("at the!" + expected["text"]).split())
        logits = np.load(self.folder / "y.npy")
        self.assertEqual(logits.shape, (7, 259))
        self.assertEqual(logits[-1].argmax(), expected["tokens"][0])
