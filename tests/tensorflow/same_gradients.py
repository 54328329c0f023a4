"""Fails unless TensorFlow finds the same gradients in two SavedModels.

usage: same_gradients.py ORIGINAL COPY
"""

import sys

import numpy as np
import tensorflow as tf


def gradient_norms(path, inputs):
    model = tf.saved_model.load(path)
    call = model.signatures["serving_default"]
    with tf.GradientTape() as tape:
        outputs = call(**inputs)
    return sorted(tf.norm(each) for each in tape.gradient(outputs, call.trainable_variables))


if __name__ == "__main__":
    original, copy = sys.argv[1:]
    given = {key: tf.constant(value) for key, value in np.load(f"{original}.in.npz").items()}
    expected = gradient_norms(original, given)
    assert expected
    np.testing.assert_allclose(gradient_norms(copy, given), expected, rtol=1e-4)
