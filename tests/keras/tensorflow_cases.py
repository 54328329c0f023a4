"""Uses of TensorFlow's own functions whose corners only TensorFlow can settle."""

import struct

import numpy as np
from comparison import Case, integers, reals, tf

raw = tf.raw_ops

CASES = {}


def add(name, compute, *inputs, has_gradient=True, tolerance=2e-4):
    CASES.setdefault(name, []).append(Case(compute, inputs, None, has_gradient, tolerance))


def parts(tensors):
    return tf.nest.flatten(tensors, expand_composites=True)


def quantize(x, low, high, dtype, **options):
    levels, low, high = raw.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, **options)
    options.pop("round_mode", None)
    restored = raw.Dequantize(input=levels, min_range=low, max_range=high, **options)
    return tf.bitcast(levels, dtype.name[1:]), low, high, restored


def quantize_every_way(x):
    results = []
    for dtype in (tf.qint8, tf.quint8, tf.qint16, tf.quint16):
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED"):
            for low, high in ((-1.3, 1.7), (0.5, 1.0), (0.0, 0.0)):
                results.append(quantize(x, low, high, dtype, mode=mode))
    limits = [-1.0, -2.0, 0.0], [1.0, 0.5, 3.0]
    scaled = {"mode": "SCALED", "narrow_range": True, "round_mode": "HALF_TO_EVEN"}
    return results + [quantize(x, *limits, tf.qint8, axis=0, **options) for options in ({}, scaled)]


add("quantize", quantize_every_way, reals(3, 5), has_gradient=False)

images = reals(2, 9, 7, 2)
for kernel in "lanczos1 lanczos5 gaussian box triangle keyscubic mitchellcubic".split():
    add(
        "scale_and_translate",
        lambda x, kernel=kernel: [
            raw.ScaleAndTranslate(
                images=x,
                size=[5, 12],
                scale=[0.5, 1.7],
                translation=[0.0, -1.2],
                kernel_type=kernel,
                antialias=antialias,
            )
            for antialias in (False, True)
        ],
        images,
    )

ties = np.round(images)
add(
    "dilation",
    lambda x, f: tf.nn.dilation2d(x, f, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]),
    ties,
    np.zeros((3, 2, 2), np.float32),
)
add(
    "fused_convolution",
    lambda x, f: [
        raw.FusedResizeAndPadConv2D(
            input=x,
            size=[6, 11],
            paddings=[[0, 0], [2, 1], [0, 3], [0, 0]],
            filter=f,
            mode=mode,
            strides=[1, 2, 1, 1],
            padding="SAME",
            resize_align_corners=mode == "REFLECT",
        )
        for mode in ("REFLECT", "SYMMETRIC")
    ],
    images[:1],  # For the others, TensorFlow differs from its own ops before they were fused.
    reals(3, 3, 2, 4),
    has_gradient=False,
)

logits, lengths = reals(20, 3, 6, low=-3, high=3), np.array([20, 11, 0], np.int32)
for collapses, merges in ((False, True), (False, False), (True, True)):
    add(
        "ctc_loss",
        lambda x, collapses=collapses, merges=merges: tf.compat.v1.nn.ctc_loss(
            tf.sparse.from_dense([[1, 1, 2, 4], [3, 3, 0, 0], [1, 0, 0, 0]]),
            x,
            [20, 11, 1],
            collapses,
            merges,
        ),
        logits,
    )
add(
    "ctc_decoders",
    lambda x: parts(tf.nn.ctc_greedy_decoder(x, lengths, blank_index=-2)),
    logits,
    has_gradient=False,
)
for width in (3, 20):
    add(
        "ctc_decoders",
        lambda x, width=width: parts(
            tf.compat.v1.nn.ctc_beam_search_decoder(x, [20, 11, 4], width, 3)
        ),
        logits,
        has_gradient=False,
    )

for shape in ((2, 5, 3), (2, 3, 5)):
    matrices = reals(*shape), reals(*shape[:2], 2)
    add(
        "least_squares",
        lambda a, b: raw.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=0.3),
        *matrices,
    )
add(
    "least_squares",
    lambda a, b: tf.linalg.lstsq(a, b, fast=False),
    np.ones((4, 3), np.float32),
    reals(4, 2),
    has_gradient=False,
)
add("tridiagonal", tf.linalg.tridiagonal_solve, reals(2, 3, 5), reals(2, 5, 2))
add("tridiagonal", tf.linalg.tridiagonal_matmul, reals(2, 3, 5), reals(2, 5, 2))
add(
    "tridiagonal",
    tf.linalg.tridiagonal_solve,
    np.ones((3, 2), np.float32),
    reals(2, 1),
    has_gradient=False,
)

add(
    "gamma",
    lambda alpha: tf.random.stateless_gamma([40, 4], [7, 3], alpha),
    np.float32([0.3, 1, 1.2, 30]),
)

add(
    "edit_distance",
    lambda a, b: tf.edit_distance(tf.sparse.from_dense(a), tf.sparse.from_dense(b)),
    integers(4, 3, 2, high=3),
    integers(3, 3, 4, high=3),
)

words = np.array([[b"ash", b""], [b"oak", b"fir"]])
add("fingerprint", lambda x, y: [tf.fingerprint(z) for z in (x, x[0], y)], words, integers(3, 2))


def map_rows(values):
    rows = tf.RaggedTensor.from_nested_row_lengths(values, ([2, 0, 2], [1, 3, 0, 2]))
    spec = tf.RaggedTensorSpec([None, None, 2], ragged_rank=1)
    return parts(tf.map_fn(lambda row: tf.sin(row), rows, fn_output_signature=spec))


add("ragged_variants", map_rows, reals(6, 2))
add(
    "bincount",
    lambda x, w: [
        tf.math.bincount(form(x), form(w), minlength=4, maxlength=4, axis=-1)
        for form in (lambda x: tf.RaggedTensor.from_tensor(x, [1, 3]), tf.sparse.from_dense)
    ],
    integers(2, 3, low=1, high=6),
    reals(2, 3),
    has_gradient=False,
)

add(
    "bincount",
    lambda x: [
        parts(tf.sparse.bincount(values, axis=-1, **limit))
        for values in (x, x[0], tf.sparse.from_dense(x), tf.RaggedTensor.from_tensor(x, [1, 3]))
        for limit in ({}, {"minlength": 9}, {"maxlength": 3})
    ],
    integers(2, 3, low=1, high=6),
)

malformed = "aé\U0001f600\t".encode() + b"\xff\xd8\x00z"
add(
    "transcode",
    lambda x: [
        tf.io.decode_raw(
            tf.strings.unicode_transcode(x, source, target, errors, 63, True), tf.uint8
        )
        for source in (
            "UTF-8",
            "UTF-16-BE",
            "utf-16le",
            "UTF-16",
            "UTF-32-BE",
            "ISO-8859-1",
            "US-ASCII",
        )
        for target, errors in (
            ("UTF-8", "replace"),
            ("UTF-16-BE", "ignore"),
            ("UTF-32-BE", "replace"),
        )
    ],
    np.array(malformed),
)
add(
    "transcode",
    lambda x: tf.strings.unicode_transcode(x, "Shift_JIS", "UTF-8"),
    np.array(["織物a".encode("shift_jis")]),
)


def sequence_example(steps):
    example = tf.train.SequenceExample()
    for key in ("id", "ids"):
        example.context.feature[key].int64_list.value.extend(range(steps))
    for step in range(steps):
        lists = example.feature_lists.feature_list
        lists["pair"].feature.add().float_list.value.extend([step, 0.5])
        for key in ("words", "rows"):
            lists[key].feature.add().bytes_list.value.extend([b"ash", b"elm"][:step])
    return example.SerializeToString()


def parse_sequences(parse, serialized):
    context = {
        "id": tf.io.VarLenFeature(tf.int64),
        "ids": tf.io.RaggedFeature(tf.int64),
        "size": tf.io.FixedLenFeature([], tf.float32, 7),
    }
    lists = {
        "pair": tf.io.FixedLenSequenceFeature([2], tf.float32, allow_missing=True),
        "words": tf.io.VarLenFeature(tf.string),
        "rows": tf.io.RaggedFeature(tf.string),
    }
    return parts(parse(serialized, context, lists))


sequences = [sequence_example(steps) for steps in (3, 0, 2)]
add("sequence_examples", lambda: parse_sequences(tf.io.parse_sequence_example, sequences))
add("sequence_examples", lambda: parse_sequences(tf.io.parse_single_sequence_example, sequences[0]))


def bmp(depth, height):
    pixels = (
        integers(abs(height), (3 * depth // 8 + 3) // 4 * 4, high=256).astype(np.uint8).tobytes()
    )
    return (
        struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, 3, height, 1, depth)
        + pixels
    )


def gif_frame(left, top, width, height, transparent=None, is_interlaced=False):
    """With 128 colours and a reset before each pixel, every code is one byte."""
    control = b"" if transparent is None else b"\x21\xf9\x04\x01\0\0" + bytes([transparent, 0])
    codes = b"".join(bytes([128, color]) for color in integers(height * width, high=4)) + b"\x81"
    place = struct.pack("<B4HB", 0x2C, left, top, width, height, 0x40 * is_interlaced)
    return control + place + bytes([7, len(codes)]) + codes + b"\0"


screen = b"GIF89a" + struct.pack("<2H3B", 5, 9, 0x86, 0, 0) + bytes(range(7, 135)) * 3
frames = [
    gif_frame(0, 0, 4, 9, is_interlaced=True),
    gif_frame(1, 2, 4, 3, 1),
    gif_frame(0, 0, 4, 9, 2),
]
gif = screen + b"".join(frames) + b";"
add(
    "gif",
    lambda: [
        tf.io.decode_gif(gif),
        tf.io.decode_image(gif, dtype=tf.float32, expand_animations=False),
    ],
)
off_center = screen + gif_frame(1, 1, 3, 3, 1) + b";"
add("gif", lambda: tf.io.decode_image(off_center))
bmps = [bmp(depth, height) for depth in (8, 24, 32) for height in (2, -2)]
add("bmp", lambda: [tf.io.decode_bmp(file, channels) for file in bmps for channels in (0, 3, 4)])
