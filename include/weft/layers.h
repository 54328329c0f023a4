#pragma once

// A layer makes its variables on its first call, in its input's graph and under its name, such as
// "dense/kernel" and then "dense_1/kernel". Later calls share them. Channels are the last axis,
// whose size must be known. For 16-bit inputs the variables are f32, and are cast as they are used.

#include <cstdint>
#include <string>

#include "weft/init.h"
#include "weft/ops/nn.h"

#pragma GCC visibility push(default)
namespace weft {

enum class Mode { training, inference };

// For VariableOptions::layer_number.
std::uint64_t next_layer_number();

struct DenseOptions {
  std::string name = "dense";
  bool use_bias = true;
  Initializer initializer = init::glorot_uniform();
};

// x times a kernel, plus a bias, along the last axis.
class Dense {
 public:
  explicit Dense(std::int64_t units, DenseOptions options = {})
      : units_(units), options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  // A layer's variables convert to false until its first call.
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t units_;
  DenseOptions options_;
  Variable kernel_, bias_;
  std::uint64_t number_ = next_layer_number();
};

struct Conv2DOptions {
  std::string name = "conv";
  Size2 strides = {1, 1};
  Padding padding = Padding::valid;
  Size2 dilations = {1, 1};
  // Each group of the input's channels has its share of the filters to itself.
  std::int64_t groups = 1;
  bool use_bias = true;
  Initializer initializer = init::glorot_uniform();
};

// conv2d of [batch, height, width, channels] with a kernel, plus a bias.
class Conv2D {
 public:
  Conv2D(std::int64_t filters, Size2 window, Conv2DOptions options = {})
      : filters_(filters), window_(window), options_(std::move(options)) {}
  Value operator()(const Value& images, Location where = here());

  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t filters_;
  Size2 window_;
  Conv2DOptions options_;
  Variable kernel_, bias_;
  std::uint64_t number_ = next_layer_number();
};

struct LocallyConnectedOptions {
  std::string name = "local";
  Size2 strides = {1, 1};
  // By default, Glorot's uniform for each position.
  Initializer initializer;
};

// Like a convolution without padding, but each position has weights of its own.
class LocallyConnected {
 public:
  LocallyConnected(std::int64_t filters, Size2 window, LocallyConnectedOptions options = {})
      : filters_(filters), window_(window), options_(std::move(options)) {}
  Value operator()(const Value& images, Location where = here());

  // [height, width, window * channels, filters], for the output's height and width.
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t filters_;
  Size2 window_;
  LocallyConnectedOptions options_;
  Variable kernel_, bias_;
  std::uint64_t number_ = next_layer_number();
};

struct BatchNormOptions {
  std::string name = "batch_norm";
  // How much of the moving averages each training step keeps.
  double momentum = 0.99;
  double epsilon = 1e-3;
};

// Normalises each channel over all other axes. Training uses the batch's mean and variance, and
// every step that computes its result moves the averages that inference uses.
class BatchNorm {
 public:
  explicit BatchNorm(BatchNormOptions options = {}) : options_(std::move(options)) {}
  Value operator()(const Value& x, Mode mode, Location where = here());

  const Variable& scale() const { return scale_; }
  const Variable& offset() const { return offset_; }
  const Variable& moving_mean() const { return moving_mean_; }
  const Variable& moving_variance() const { return moving_variance_; }

 private:
  BatchNormOptions options_;
  Variable scale_, offset_, moving_mean_, moving_variance_;
  std::uint64_t number_ = next_layer_number();
};

struct LayerNormOptions {
  std::string name = "layer_norm";
  double epsilon = 1e-3;
};

// Normalises along the last axis.
class LayerNorm {
 public:
  explicit LayerNorm(LayerNormOptions options = {}) : options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  const Variable& scale() const { return scale_; }
  const Variable& offset() const { return offset_; }

 private:
  LayerNormOptions options_;
  Variable scale_, offset_;
  std::uint64_t number_ = next_layer_number();
};

struct DropoutOptions {
  std::string name = "dropout";
};

// Training zeroes each element with probability `rate`, and scales the rest up to keep the mean.
// Each such call keeps its place in its random stream in a variable, so checkpoints hold it.
class Dropout {
 public:
  explicit Dropout(double rate, DropoutOptions options = {})
      : rate_(rate), options_(std::move(options)) {}
  Value operator()(const Value& x, Mode mode, Location where = here()) const;

 private:
  double rate_;
  DropoutOptions options_;
};

struct EmbeddingOptions {
  std::string name = "embedding";
  DType dtype = f32;
  Initializer initializer = init::uniform(-0.05, 0.05);
};

// Gives each integer in [0, count) a trainable vector, as a new last axis.
class Embedding {
 public:
  Embedding(std::int64_t count, std::int64_t width, EmbeddingOptions options = {})
      : count_(count), width_(width), options_(std::move(options)) {}
  Value operator()(const Value& ids, Location where = here());

  const Variable& table() const { return table_; }

 private:
  std::int64_t count_, width_;
  EmbeddingOptions options_;
  Variable table_;
  std::uint64_t number_ = next_layer_number();
};

}  // namespace weft
#pragma GCC visibility pop
