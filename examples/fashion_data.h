#pragma once

// Fashion-MNIST for the examples, from where Debian's dataset-fashion-mnist puts it, or from
// $FASHION_MNIST.

#include <weft/sources.h>
#include <weft/weft.h>

#include <cstdlib>

struct Fashion {
  // `part` is "train" or "t10k".
  explicit Fashion(const std::string& part)
      : images(weft::read_idx(folder() / (part + "-images-idx3-ubyte.gz"))),
        labels(weft::read_idx(folder() / (part + "-labels-idx1-ubyte.gz"))) {}

  static std::filesystem::path folder() {
    const char* const given = std::getenv("FASHION_MNIST");
    return given ? given : "/usr/share/datasets/fashion-mnist";
  }

  // The examples from `first` on, starting over where fewer than `count` are left.
  weft::Tensors batch(std::int64_t first, std::int64_t count) const {
    first %= labels.count() - count + 1;
    return {images.rows(first, count), labels.rows(first, count)};
  }

  weft::Source source() const { return weft::tensor_source({images, labels}); }
  // The first `count` images, as rows of pixels in [0, 1].
  weft::Value pixels(weft::Graph g, std::int64_t count) const {
    return reshape(cast(g.constant(images.rows(0, count)), weft::f32), {count, 28 * 28}) / 255;
  }
  weft::Value classes(weft::Graph g, std::int64_t count) const {
    return g.constant(labels.rows(0, count).cast(weft::i32));
  }

  // u8[n,28,28] and u8[n].
  weft::Tensor images, labels;
};

// Inputs for what `batch` gives, and the same as rows of pixels in [0, 1] and class numbers.
struct FashionInputs {
  explicit FashionInputs(weft::Graph g)
      : feeds{g.input("images", weft::u8, {weft::dynamic, 28, 28}),
              g.input("labels", weft::u8, {weft::dynamic})},
        pixels(reshape(cast(feeds[0], weft::f32), {-1, 28 * 28}) / 255),
        classes(cast(feeds[1], weft::i32)) {}

  weft::Value loss(const weft::Value& logits) const {
    return mean(sparse_softmax_cross_entropy(logits, classes));
  }
  weft::Value accuracy(const weft::Value& logits) const {
    return mean(cast(equal(argmax(logits), classes), weft::f32));
  }

  weft::Values feeds;
  weft::Value pixels, classes;
};
