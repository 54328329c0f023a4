"""A use of each class of keras.layers, in training mode where that differs."""

import numpy as np
from comparison import Case, integers, keras, reals, tf

layers = keras.layers

NOT_EXPORTED = {
    "FlaxLayer": "needs JAX, and exports a program for XLA in place of ops",
    "JaxLayer": "needs JAX, and exports a program for XLA in place of ops",
    "TorchModuleWrapper": "works only with PyTorch as Keras's backend",
    "TFSMLayer": "only calls another SavedModel",
    "InputLayer": "computes nothing",
    "InputSpec": "is no layer",
    "Layer": "is a base class",
    "Wrapper": "is a base class",
}

CASES = {}


def add(names, inputs, *arguments, call=None, tolerance=2e-4, needs_graph=False, **options):
    """`arguments` and `options` make each layer, and `call` uses it on the inputs."""

    def train(layer, *x):
        return layer(list(x) if len(x) > 1 else x[0], training=True)

    for name in names.split():

        def make(name=name):
            made = [part.make() if isinstance(part, Inner) else part for part in arguments]
            return getattr(layers, name)(*made, **options)

        case = Case(
            call or train, tuple(inputs), make, tolerance=tolerance, needs_graph=needs_graph
        )
        CASES.setdefault(name, []).append(case)


class Inner:
    """An argument that holds layers, which are made only when the case runs."""

    def __init__(self, make):
        self.make = make


def augment_with_few_bins(layer, images):
    layer.equalization.bins = 4  # Each is a dozen nodes, which TensorFlow is slow to trace.
    return layer(images, training=True)


rows, steps = reals(3, 6), reals(2, 5, 4)
spatial = {1: reals(2, 7, 4), 2: reals(2, 6, 7, 4), 3: reals(2, 4, 5, 4, 2)}
photos = reals(4, 12, 12, 3, low=0, high=255)
words = np.array([[b"ash", b"elm"], [b"oak", b"fir"]])

add("ELU LeakyReLU PReLU Softmax Identity Flatten UnitNormalization", [steps])
add("ReLU", [steps], 1.5, 0.1, 0.2)
add("Activation", [rows], "mish")
add("Lambda", [rows], lambda x: x * x)
add("Masking", [steps * (steps[..., :1] > 0)])
add("Dense TernaryDense", [steps], 3)
add("EinsumDense", [steps], "abc,cde->abde", (5, 2, 3), bias_axes="de")
add("Embedding", [integers(2, 3)], 5, 4, mask_zero=True)
add("ReversibleEmbedding", [integers(2, 3)], 5, 4, call=lambda f, x: f(f(x), reverse=True))
add("ActivityRegularization", [rows], 0.1)

add("Add Average Concatenate Maximum Minimum Multiply Subtract", [rows, reals(3, 6)])
add("Dot", [steps, reals(2, 3, 4)], 2, normalize=True)

add("Attention AdditiveAttention", [steps, reals(2, 3, 4)], dropout=0.2)
causal = {"call": lambda layer, x: layer(x, x, use_causal_mask=True)}
add("MultiHeadAttention", [steps], 2, 3, **causal)
add("GroupQueryAttention", [steps], 3, 4, 2, **causal)

add("BatchNormalization LayerNormalization RMSNormalization", [spatial[2]])
add("BatchNormalization", [spatial[2]], call=lambda layer, x: layer(x))
add("GroupNormalization", [spatial[2]], 2)
add("SpectralNormalization", [rows], Inner(lambda: layers.Dense(3)))

for rank, x in spatial.items():
    add(f"Conv{rank}D Conv{rank}DTranspose", [x], 3, 3, strides=2, padding="same")
    add(f"AveragePooling{rank}D MaxPooling{rank}D", [x], 3, 2, "same")
    add(f"AdaptiveAveragePooling{rank}D AdaptiveMaxPooling{rank}D", [x], 3)
    add(f"GlobalAveragePooling{rank}D GlobalMaxPooling{rank}D UpSampling{rank}D", [x])
    add(f"Cropping{rank}D ZeroPadding{rank}D", [x], 1)
    add(f"SpatialDropout{rank}D", [x], 0.4)
    add(f"ConvLSTM{rank}D", [np.stack([x, -x], 1)], 2, 2)
    if rank < 3:
        add(f"DepthwiseConv{rank}D", [x], 3, depth_multiplier=2, dilation_rate=2)
        add(f"SeparableConv{rank}D", [x], 3, 2)
add("UpSampling2D", [spatial[2]], interpolation="lanczos3")
add("Permute", [steps], (2, 1))
add("RepeatVector", [rows], 2)
add("Reshape", [steps], (-1, 2))

add("AlphaDropout Dropout GaussianDropout GaussianNoise", [rows], 0.3)

add("GRU LSTM SimpleRNN", [steps], 3, return_sequences=True, return_state=True)
add("GRUCell SimpleRNNCell", [rows, reals(3, 2)], 2, call=lambda cell, x, h: cell(x, [h]))
add("LSTMCell", [rows, reals(3, 2)], 2, call=lambda cell, x, h: cell(x, [h, -h]))
add(
    "StackedRNNCells",
    [rows, reals(3, 2)],
    Inner(lambda: [layers.GRUCell(2), layers.SimpleRNNCell(2)]),
    call=lambda cell, x, h: cell(x, [h, -h]),
)
add("RNN", [steps], Inner(lambda: layers.LSTMCell(3, dropout=0.2)), go_backwards=True)
add("Bidirectional", [steps], Inner(lambda: layers.GRU(3)))
add("TimeDistributed", [steps], Inner(lambda: layers.Dense(3)))

for mode in ("one_hot", "multi_hot", "count"):
    add("CategoryEncoding", [integers(3, 4)], 5, mode)
add("Discretization", [rows], [-1.0, 0.0, 0.5])
add("Hashing", [words], 7)
add("Hashing", [integers(2, 3)], 7, salt=[1, 2], output_mode="multi_hot")
add("HashedCrossing", [words[0], integers(2)], 7)
add("IntegerLookup", [integers(3, 4)], vocabulary=[1, 3], num_oov_indices=2, output_mode="count")
add("IntegerLookup", [integers(3, 4)], vocabulary=[1, 3], output_mode="count", sparse=True)
add("StringLookup", [words], vocabulary=["oak", "ash"])
add("StringLookup", [integers(2, 3)], vocabulary=["oak", "ash"], invert=True)
sentences = np.array([b"The oak, the ash.", b"An elm"])
vocabulary = ["the", "oak", "the ash", "elm"]
add("TextVectorization", [sentences], vocabulary=vocabulary, output_sequence_length=5)
add("TextVectorization", [sentences], vocabulary=vocabulary, ngrams=2, output_mode="count")
add("TextVectorization", [sentences], vocabulary=["a", "e"], split="character")
add("TextVectorization", [sentences], vocabulary=vocabulary, ragged=True)
add("TextVectorization", [sentences], vocabulary=vocabulary, output_mode="multi_hot", sparse=True)
add("Normalization", [rows], mean=0.5, variance=2.0)
add("Rescaling", [rows], 0.5, 1.0)
add("Pipeline", [photos], Inner(lambda: [layers.Rescaling(0.5), layers.RandomFlip()]))
add("MelSpectrogram", [reals(2, 200)], 64, 32, num_mel_bins=8, tolerance=2e-3)
add("STFTSpectrogram", [reals(2, 100, 1)], "magnitude", 32, 16)

add("CenterCrop RandomCrop", [photos], 7, 8)
add("Resizing", [photos], 5, 17, antialias=True)
add("Resizing", [photos], 9, 5, "bicubic", crop_to_aspect_ratio=True)
add("Equalization", [photos], bins=8)
add("AutoContrast RandomFlip RandomGaussianBlur RandomGrayscale", [photos])
add("RandomInvert RandomErasing RandomElasticTransform RandomPerspective", [photos])
add("CutMix MixUp Mosaic", [photos])
add("RandAugment", [photos], call=augment_with_few_bins)
add("AugMix", [photos], num_chains=2, chain_depth=1, call=augment_with_few_bins, needs_graph=True)
add("ContrastLimitedAdaptiveHistogramEqualization", [photos], tile_grid_size=(2, 2))
add("RandomBrightness RandomColorDegeneration RandomContrast RandomHue", [photos], 0.4)
add("RandomRotation RandomSaturation RandomSharpness RandomZoom", [photos], 0.4)
add("RandomShear RandomTranslation Solarization", [photos], 0.3, 0.2)
add("RandomColorJitter", [photos], (0, 255), 0.2, 0.2, 0.2, 0.2)
add("RandomPosterization", [photos], 4)
add(
    "MaxNumBoundingBoxes",
    [photos, reals(4, 3, 4), integers(4, 3)],
    5,
    bounding_box_format="xyxy",
    call=lambda layer, images, boxes, labels: layer(
        {"images": images, "bounding_boxes": {"boxes": boxes, "labels": tf.cast(labels, "float32")}}
    ),
)
