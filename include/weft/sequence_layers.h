#pragma once

// Layers for sequences, which are [batch, time, channels], and for large vocabularies. They make
// and share their variables as those of <weft/layers.h> do.

#include "weft/layers.h"
#include "weft/ops/attention.h"

#pragma GCC visibility push(default)
namespace weft {

struct RecurrentOptions {
  // By default "lstm" or "gru".
  std::string name;
  Initializer initializer = init::glorot_uniform();
};

struct RecurrentInputs {
  // Each is [batch, units]. Zeros by default.
  Values state;
  // i32 [batch]. Past its length, a sequence keeps its state and gives zeros.
  Value lengths;
};

struct RecurrentOutputs {
  // [batch, time, units]
  Value sequence;
  // After the last step. The first is that step's output.
  Values state;
};

// A cell in a loop of the graph. Its variables are laid out as Keras's are.
class Recurrent : public Layer {
 public:
  RecurrentOutputs operator()(const Value& x, const RecurrentInputs& inputs = {},
                              Location where = here());
  // The state after one step, for a [batch, channels] input. An empty state stands for zeros.
  Values step(const Value& x, const Values& state, Location where = here());

  const Variable& kernel() const { return kernel_; }
  const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  friend class LSTM;
  friend class GRU;
  struct Cell;
  Recurrent(bool is_lstm, std::int64_t units, RecurrentOptions options);

  bool is_lstm_;
  std::int64_t units_;
  RecurrentOptions options_;
  Variable kernel_, recurrent_kernel_, bias_;
};

// Its state is the output and the memory.
class LSTM : public Recurrent {
 public:
  explicit LSTM(std::int64_t units, RecurrentOptions options = {})
      : Recurrent(true, units, std::move(options)) {}
};

// The reset gate acts after the recurrent product, as in cuDNN.
class GRU : public Recurrent {
 public:
  explicit GRU(std::int64_t units, RecurrentOptions options = {})
      : Recurrent(false, units, std::move(options)) {}
};

struct AttentionOptions {
  std::string name = "attention";
  // Each position then sees only itself and those before. The two sequences end together.
  bool causal = false;
  Initializer initializer = init::glorot_uniform();
  bool use_bias = true;
  // How many heads the keys and values have, if fewer than the queries.
  std::optional<std::int64_t> key_heads;
  // If given, the queries and keys are turned by their positions.
  std::optional<RopeOptions> rope;
  // As in AttendOptions. Weights are dropped only in Mode::training.
  std::optional<std::int64_t> window;
  double dropout = 0;
  // How many positions calls with a `position` can keep.
  std::int64_t cache_capacity = 0;
};

struct AttentionInputs {
  // What is attended to. By default, the queries' own sequence.
  Value memory;
  // Bools that broadcast to [batch, heads, queries, keys]: which keys each query may see.
  Value mask;
  // Floats that broadcast likewise, and are added to the scores.
  Value bias;
  // For generating: the input goes on from this position of what earlier such calls were given.
  // See KeyValueCache.
  Value position;
  Mode mode = Mode::inference;
};

// `attend`, with two of its options.
Value scaled_dot_product_attention(const Value& queries, const Value& keys, const Value& values,
                                   bool causal = false, const Value& mask = {},
                                   Location where = here());

// Multi-head attention. The heads share the queries' channels equally, and the result has as many.
class Attention : public Layer {
 public:
  explicit Attention(std::int64_t heads, AttentionOptions options = {})
      : heads_(heads), options_(std::move(options)) {}
  Value operator()(const Value& x, const AttentionInputs& inputs = {}, Location where = here());

 private:
  std::int64_t heads_;
  AttentionOptions options_;
  // For queries, keys, values and the output.
  std::array<Variable, 4> kernels_, biases_;
  KeyValueCache cache_{options_.cache_capacity};
};

struct SampledSoftmaxOptions {
  std::string name = "sampled_softmax";
  Initializer initializer = init::uniform(-0.05, 0.05);
};

// An output layer for very many classes, which must be numbered from the commonest down.
class SampledSoftmax : public Layer {
 public:
  SampledSoftmax(std::int64_t classes, std::int64_t samples, SampledSoftmaxOptions options = {})
      : classes_(classes), samples_(samples), options_(std::move(options)) {}

  // For training: each row's loss among its own class and some that are drawn by Zipf's law.
  // The variables' gradients are sparse. `x` is [batch, channels].
  Value loss(const Value& x, const Value& labels, Location where = here());
  // Of all the classes.
  Value logits(const Value& x, Location where = here());

  // [classes, channels]
  const Variable& kernel() const { return kernel_; }
  const Variable& bias() const { return bias_; }

 private:
  std::int64_t classes_, samples_;
  SampledSoftmaxOptions options_;
  Variable kernel_, bias_;
};

}  // namespace weft
#pragma GCC visibility pop
