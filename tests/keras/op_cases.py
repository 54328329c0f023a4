"""A use of each function of keras.ops and of its modules."""

import numpy as np
from comparison import Case, integers, keras, reals, tf

ops = keras.ops

NOT_EXPORTED = {
    "bartlett": "branches in Python on a tensor, so TensorFlow cannot trace it",
    "isin": "branches in Python on a tensor, so TensorFlow cannot trace it",
    "convert_to_numpy": "gives a NumPy array",
    "dtype": "gives a Python string",
    "is_tensor": "gives a Python bool",
}

CASES = {}


def add(names, inputs, *arguments, call=None, has_gradient=True, tolerance=2e-4, **options):
    """Each function takes the inputs and then the arguments, unless `call` says how to use it."""
    for name in names.split():

        def compute(*x, name=name):
            function = getattr(ops, name, None) or getattr(ops.image, name)
            return call(function, *x) if call else function(*x, *arguments, **options)

        CASES.setdefault(name, []).append(
            Case(compute, tuple(inputs), None, has_gradient, tolerance)
        )


x, y, cube, vector = reals(3, 4), reals(3, 4), reals(2, 4, 6), reals(7)
fraction, positive = reals(3, 4, low=0.1, high=0.9), reals(3, 4, low=1.1, high=3)
i, j = integers(3, 4, low=1, high=30), integers(3, 4, low=1)
gaps = np.where(np.eye(3, 4), np.nan, x).astype(np.float32)
extremes = np.array([np.nan, np.inf, -np.inf, -0.0, 1.5], np.float32)
square = reals(4, 4) + 4 * np.eye(4, dtype=np.float32)
definite = square @ square.T
images, volumes = reals(2, 6, 8, 4), reals(1, 4, 4, 6, 2)
photos = reals(2, 12, 12, 3, low=0, high=1)

# Elementwise.
add("abs absolute arcsinh arctan cbrt ceil conj conjugate copy cos cosh deg2rad erf erfc", [x])
add("exp exp2 expm1 fabs floor i0 imag isreal negative rad2deg real reciprocal sign", [x])
add("sin sinc sinh square tan tanh trunc angle stop_gradient array convert_to_tensor", [x])
add("celu elu gelu glu hard_shrink hard_sigmoid hard_silu hard_tanh leaky_relu log_sigmoid", [x])
add("relu relu6 selu sigmoid silu soft_shrink softplus softsign sparse_plus sparse_sigmoid", [x])
add("squareplus tanh_shrink softmax log_softmax sparsemax", [x])
add("arccos arcsin arctanh erfinv", [fraction])
add("arccosh lgamma log log10 log1p log2 rsqrt sqrt", [positive])
add("isfinite isinf isnan isneginf isposinf signbit nan_to_num", [extremes], has_gradient=False)
add("add arctan2 copysign divide divide_no_nan floor_divide fmax fmin fmod heaviside", [x, y])
add("hypot logaddexp logaddexp2 maximum minimum mod multiply subtract true_divide polar", [x, y])
add("nextafter", [x, y], has_gradient=False, tolerance=0)
add("float_power power", [positive, y])
add("gammainc", [positive, fraction])
add("ldexp", [x, j])
add("equal greater greater_equal less less_equal not_equal isclose allclose", [i % 5, j])
add("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", [i, j])
add("left_shift right_shift gcd lcm", [i, j])
add("bitwise_invert bitwise_not", [i])
add("logical_and logical_or logical_xor", [x > 0, y > 0])
add("logical_not", [x > 0])
add("clip threshold", [x], -0.5, 1.0)
add("round", [x], 1)
add("cast saturate_cast", [x * 60], "int8")
add("saturate_cast", [x * 600], "uint8")
add("view", [x], "int32")
add("where", [x > 0, x, y])
add("select", [x, y], call=lambda f, x, y: f([x > 1, y > 0], [x, y], 0.5))

# Along axes.
add("amax amin argmax argmin argsort average count_nonzero cumprod cumsum diff", [x], axis=1)
add("logsumexp max mean median min norm normalize prod ptp sort std sum trapezoid", [x], axis=1)
add("var flip unstack layer_normalization rms_normalization", [x], axis=1)
add("nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian", [gaps], axis=1)
add("nanmin nanprod nanstd nansum nanvar", [gaps], axis=1)
add("all any", [x > -1], axis=0)
add("quantile percentile", [x], 0.4, axis=1)
add("nanquantile nanpercentile", [gaps], 0.4, axis=1)
add("moments", [cube], [0, 1])
add("argpartition top_k", [x], 2)
add("in_top_k", [integers(3, high=4), x], 2)
add("segment_max segment_min segment_prod segment_sum", [x, np.array([1, 0, 1])], 2)
add("bincount", [j])
add("bincount", [j[0], vector[:4]], 8, has_gradient=False)
add("histogram", [vector], 4, has_gradient=False)
add("unique", [j[0]], return_inverse=True, return_counts=True)
add("nonzero", [x > 0])
add("digitize", [x], np.array([-1.0, 0.0, 0.5], np.float32))
add("searchsorted", [np.sort(vector), x[0]])
add("corrcoef cov", [x])
add("correlate", [vector, x[0]], "same")

# Making and moving.
add("empty_like ones_like zeros_like ndim shape size ravel transpose fliplr flipud rot90", [x])
add("diag diagflat diagonal trace tril triu", [x], 1)
add("empty ones zeros", [], (2, 3))
add("full", [], (2, 3), 1.5)
add("full_like", [x], 1.5)
add("eye identity tri", [], 3)
add("blackman hamming hanning arange", [np.int32(6)])
add("kaiser", [np.int32(6)], 3.0)
add("geomspace linspace logspace", [fraction[0], positive[0]], 4)
add("vander", [vector], 3)
add("one_hot multi_hot", [j], 5)
add("unravel_index", [j], (2, 3))
add("column_stack concatenate dstack hstack stack vstack", [x, y], call=lambda f, *x: f(list(x)))
add("append", [x, y])
add("meshgrid", [vector, x[0]])
add("array_split dsplit hsplit split vsplit", [cube], 2)
add("broadcast_to", [x], (2, 3, 4))
add("expand_dims squeeze", [x[:1]], 0)
add("moveaxis swapaxes", [cube], 0, 2)
add("rearrange", [cube], "a (b c) d -> d (a b) c", b=2)
add("reshape tile", [x], (2, 6))
add("repeat roll", [x], 2, 1)
add("pad", [x], ((1, 0), (2, 1)), "reflect")
add("get_item", [cube], (1, slice(None, None, -2)))
add("take take_along_axis", [x, j % 4], 1)
add("slice", [x, np.array([1, 2], np.int32)], (2, 2))
add("slice_update", [x, np.array([1, 2], np.int32), y[:2, :2]], has_gradient=False)
places = np.array([[0, 1], [2, 3]], np.int32)
add("scatter", [places, vector[:2]], (3, 4))
add("scatter_update", [x, places, vector[:2]])

# Linear algebra. Factors whose signs are arbitrary are squared.
add("dot matmul", [x, square])
add("cdist inner kron outer vdot tensordot", [x, y])
add("cross", [x.T, y.T])
add("einsum", [cube, x], call=lambda f, a, b: f("abc,db->adc", a, b))
add("cholesky cholesky_inverse logdet", [definite])
add("det inv slogdet matrix_rank", [square])
add("lu_factor", [square], has_gradient=False)
add("matrix_power", [square], -2)
add("pinv", [x])
add("solve solve_triangular", [square, x.T])
add("lstsq", [x.T, y.T])
add("eigh", [definite], call=lambda f, a: [part**2 for part in f(a)], tolerance=1e-3)
add("qr svd", [square], call=lambda f, a: [part**2 for part in f(a)], tolerance=1e-3)
add("eig", [square], call=lambda f, a: ops.sort(ops.abs(f(a)[0])), has_gradient=False)


# Sparse tensors.
def on_sparse(function, *dense):
    return function(
        *(tf.sparse.from_dense(part * tf.cast(part * part > 1, "float32")) for part in dense)
    )


add(
    "add subtract multiply maximum minimum divide",
    [square - 2, definite / 9],
    call=on_sparse,
    has_gradient=False,
)
add("matmul", [x, square], call=lambda f, x, y: on_sparse(lambda x: f(x, y), x))
add("sum", [x], call=lambda f, x: on_sparse(lambda x: f(x, 1), x), has_gradient=False)
add("one_hot multi_hot", [j], 5, sparse=True)

# Signals.
add("extract_sequences", [cube], 3, 2)
add("fft fft2 ifft2 irfft", [x, y], call=lambda f, *parts: f(parts))
add("rfft", [x])
add("stft", [reals(2, 24)], 8, 4, 8)
add("istft", [reals(4, 5), reals(4, 5)], call=lambda f, *parts: f(parts, 8, 4, 8))
add(
    "view_as_complex view_as_real",
    [x[:, :2]],
    call=lambda _, x: ops.view_as_real(ops.view_as_complex(x)),
)

# Networks.
add("adaptive_average_pool adaptive_max_pool average_pool max_pool", [images], 3)
add("conv depthwise_conv", [images, reals(3, 2, 4, 2)], 2, "same")
add("conv_transpose", [images, reals(3, 2, 2, 4)], 2)
add("separable_conv", [images, reals(3, 2, 4, 1), reals(1, 1, 4, 3)])
add("depth_to_space space_to_depth unfold", [images], 2)
add("fold", [reals(2, 8, 6)], (3, 4), 2)
add("batch_normalization", [x, y[0], positive[0]], 1)
add("dot_product_attention", [images, -images, images * images], is_causal=True)
add("binary_crossentropy categorical_crossentropy", [positive / 3, fraction])
add("sparse_categorical_crossentropy", [integers(3, high=4), x], True)
add("psnr", [x, y], 2.0)
frames, lengths = reals(2, 9, 5), np.array([9, 6], np.int32)
add("ctc_loss", [integers(2, 3, low=1), frames, np.array([3, 2], np.int32), lengths])
add("ctc_decode", [frames, lengths], has_gradient=False)
add("ctc_decode", [frames, lengths], "beam_search", 4, 2, has_gradient=False)

# Images.
add("rgb_to_grayscale rgb_to_hsv sobel_edges gaussian_blur", [photos])
add("hsv_to_rgb", [photos], has_gradient=False)
add("elastic_transform", [photos], 2.0, 1.0, seed=3)
add("crop_images pad_images", [photos], 1, 2, 0, 3)
add("extract_patches", [images], 3, 2)
add("extract_patches_3d", [volumes], 2)
add("reconstruct_patches", [images], 2, (12, 16))
add("ssim", [photos, photos**2], filter_size=5)
for method in ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5"):
    add("resize", [photos], (5, 17), method, antialias=True)
slant = np.array([[0.9, 0.3, -4.2, -0.2, 1.4, 2.1, 0.01, 0.0]] * 2, np.float32)
for mode in ("constant", "nearest", "wrap", "reflect"):
    add("affine_transform", [photos, slant], fill_mode=mode)
add("affine_transform", [photos, slant], "nearest", fill_value=0.5, has_gradient=False)
add("map_coordinates", [x, reals(2, 5, low=-1, high=4)], 1, "mirror")
corners = np.array([[[0, 0], [11, 0], [0, 11], [11, 11]]] * 2, np.float32)
add("perspective_transform", [photos, corners, corners + reals(2, 4, 2)], tolerance=2e-3)
add(
    "scale_and_translate",
    [x, positive[0, :2], y[0, :2]],
    call=lambda f, x, scale, shift: f(x, (5, 7), scale, shift, (0, 1), "cubic"),
)


# Functions of functions.
def reversing_gradient(x):
    return x * x, lambda upstream: -upstream


add("cond", [x], call=lambda f, x: f(x[0, 0] > 0, lambda: x * x, lambda: ops.sin(x)))
add("switch", [np.int32(1), x], call=lambda f, i, x: f(i, [ops.sin, ops.cos], x))
add("fori_loop", [x], call=lambda f, x: f(0, 3, lambda _, x: ops.sin(x), x))
add("while_loop", [positive], call=lambda f, x: f(lambda x: x[0, 0] < 9, lambda x: [x * 2], [x]))
add("map vectorized_map", [x], call=lambda f, x: f(ops.cumsum, x))
add("vectorize", [x], call=lambda f, x: f(ops.sin, signature="(m,n)->(m,n)")(x))
add("scan", [x], call=lambda f, x: f(lambda total, row: (total * row, total + row), x[0], x))
add("associative_scan", [vector], call=lambda f, x: f(ops.multiply, x))
add("custom_gradient", [x], call=lambda f, x: f(reversing_gradient)(x))
add("grad", [x], call=lambda f, x: f(lambda x: ops.sum(ops.tanh(x) * x))(x))
add("jvp", [x, y], call=lambda f, x, y: f(ops.tanh, (x,), (y,)))
