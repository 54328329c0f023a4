"""Fourier transforms, for `op_speed.py --rows`."""

import numpy as np
import tensorflow as tf
from row_kit import Input, Row, normal, op, with_gradients

signal = tf.signal


def complex_normal(*shape: int) -> Input:
    return normal(*shape, 2).then(lambda x: x.view(np.complex64)[..., 0])


def magnitudes(sound: tf.Tensor) -> tf.Tensor:
    return tf.abs(signal.stft(sound, 400, 160, 512))


# fmt: off
ROWS = {
    "fourier/lines_of_1024": Row(signal.fft, complex_normal(256, 1024), tolerance=1e-4),
    "fourier/lines_of_1024_c128": Row(signal.fft,
        complex_normal(256, 1024).to("complex128"), tolerance=1e-10),
    "fourier/one_long_line": Row(signal.fft, complex_normal(1 << 20), tolerance=1e-4),
    "fourier/prime_length": Row(signal.fft, complex_normal(128, 1009), tolerance=1e-4),
    "fourier/images": Row(signal.fft2d, complex_normal(4, 256, 256), tolerance=1e-4),
    "fourier/real_frames": Row(signal.rfft, normal(3000, 400), tolerance=1e-4),
    "fourier/real_inverse_odd": Row(op(signal.irfft, [441]), complex_normal(1000, 221)),
    "fourier/spectrogram_train": Row(with_gradients(magnitudes), normal(4, 16_000)),
}
# fmt: on
