#pragma once

// A layer makes its variables on its first call, in its input's graph and under its name, such as
// "dense/kernel" and then "dense_1/kernel". Later calls share them. Channels are the last axis,
// whose size must be known. For 16-bit inputs the variables are f32, and are cast as they are used.
// <weft/module.h> names them after a struct's members instead.

#include <cstdint>
#include <optional>
#include <string>

#include "weft/convolution_layers.h"
#include "weft/init.h"
#include "weft/layer.h"
#include "weft/ops/nn.h"

#pragma GCC visibility push(default)
namespace weft {

struct DenseOptions {
  std::string name = "dense";
  bool use_bias = true;
  Initializer initializer = init::glorot_uniform();
};

// x times a kernel, plus a bias, along the last axis.
class Dense : public Layer {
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
};

struct LocallyConnectedOptions {
  std::string name = "local";
  Size2 strides = {1, 1};
  // By default, Glorot's uniform for each position.
  Initializer initializer;
};

// Like a convolution without padding, but each position has weights of its own.
class LocallyConnected : public Layer {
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
};

struct BatchNormOptions {
  std::string name = "batch_norm";
  // How much of the moving averages each training step keeps.
  double momentum = 0.99;
  double epsilon = 1e-3;
};

// Normalises each channel over all other axes. Training uses the batch's mean and variance, and
// every step that computes its result moves the averages that inference uses.
class BatchNorm : public Layer {
 public:
  BatchNorm() = default;
  explicit BatchNorm(BatchNormOptions options) : options_(std::move(options)) {}
  Value operator()(const Value& x, Mode mode, Location where = here());

  const Variable& scale() const { return scale_; }
  const Variable& offset() const { return offset_; }
  const Variable& moving_mean() const { return moving_mean_; }
  const Variable& moving_variance() const { return moving_variance_; }

 private:
  BatchNormOptions options_;
  Variable scale_, offset_, moving_mean_, moving_variance_;
};

struct LayerNormOptions {
  std::string name = "layer_norm";
  double epsilon = 1e-3;
};

// Normalises along the last axis.
class LayerNorm : public Layer {
 public:
  LayerNorm() = default;
  explicit LayerNorm(LayerNormOptions options) : options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  const Variable& scale() const { return scale_; }
  const Variable& offset() const { return offset_; }

 private:
  LayerNormOptions options_;
  Variable scale_, offset_;
};

struct RMSNormOptions {
  std::string name = "rms_norm";
  double epsilon = 1e-5;
};

// rms_norm, with a scale for each channel.
class RMSNorm : public Layer {
 public:
  RMSNorm() = default;
  explicit RMSNorm(RMSNormOptions options) : options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  const Variable& scale() const { return scale_; }

 private:
  RMSNormOptions options_;
  Variable scale_;
};

struct GroupNormOptions {
  std::string name = "group_norm";
  double epsilon = 1e-5;
};

// group_norm, with a scale and an offset for each channel.
class GroupNorm : public Layer {
 public:
  explicit GroupNorm(std::int64_t groups, GroupNormOptions options = {})
      : groups_(groups), options_(std::move(options)) {}
  Value operator()(const Value& x, Location where = here());

  const Variable& scale() const { return scale_; }
  const Variable& offset() const { return offset_; }

 private:
  std::int64_t groups_;
  GroupNormOptions options_;
  Variable scale_, offset_;
};

struct DropoutOptions {
  std::string name = "dropout";
};

// Training zeroes each element with probability `rate`, and scales the rest up to keep the mean.
// Each such call keeps its place in its random stream in a variable, so checkpoints hold it.
class Dropout : public Layer {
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
class Embedding : public Layer {
 public:
  Embedding(std::int64_t count, std::int64_t width, EmbeddingOptions options = {})
      : count_(count), width_(width), options_(std::move(options)) {}
  Value operator()(const Value& ids, Location where = here());

  const Variable& table() const { return table_; }

 private:
  std::int64_t count_, width_;
  EmbeddingOptions options_;
  Variable table_;
};

// How the rows of a bag become one. A mean is weighted.
enum class Combine { sum, mean, max };

struct EmbeddingBagOptions {
  std::string name = "embedding_bag";
  Combine combine = Combine::mean;
  // An id that fills up short bags, and is left out of them. It may be outside the table.
  std::optional<std::int64_t> padding_id;
  DType dtype = f32;
  Initializer initializer = init::uniform(-0.05, 0.05);
};

struct BagInputs {
  // Where each bag starts in a vector of ids. Without these, a bag is the ids' last axis.
  Value offsets;
  // One for each id, which multiplies its row.
  Value weights;
};

// Gives one vector for each bag of ids, and zeros for an empty one.
class EmbeddingBag : public Layer {
 public:
  EmbeddingBag(std::int64_t count, std::int64_t width, EmbeddingBagOptions options = {})
      : count_(count), width_(width), options_(std::move(options)) {}
  Value operator()(const Value& ids, const BagInputs& inputs = {}, Location where = here());

  const Variable& table() const { return table_; }

 private:
  std::int64_t count_, width_;
  EmbeddingBagOptions options_;
  Variable table_;
};

// rope, with its options kept. It has no variables.
class RoPE : public Layer {
 public:
  RoPE() = default;
  explicit RoPE(RopeOptions options) : options_(std::move(options)) {}
  Value operator()(const Value& x, const Value& positions = {}, Location where = here()) const {
    return rope(x, positions, options_, where);
  }

 private:
  RopeOptions options_;
};

struct ParameterOptions {
  std::string name = "parameter";
  Initializer initializer = init::zeros();
};

// A variable of your own that a module can name, such as a table of positions.
class Parameter : public Layer {
 public:
  explicit Parameter(Dims dims, ParameterOptions options = {})
      : dims_(std::move(dims)), options_(std::move(options)) {}
  // Its value, in the graph and the dtype of the floats that it is to be used with.
  Value operator()(const Value& beside, Location where = here());

  const Variable& variable() const { return variable_; }

 private:
  Dims dims_;
  ParameterOptions options_;
  Variable variable_;
};

}  // namespace weft
#pragma GCC visibility pop
