#pragma once

// The parts of published models. Each is a module, whose variables, if it has any, are made when it
// is loaded. Only the library constructs them, and a name is that of the checkpoint's tensors, less
// ".weight" or ".bias".

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "weft/module.h"
#include "weft/ops/attention.h"
#include "weft/ops/rope.h"

// Declared here so that they are not exported.
namespace weft::zoo {
class Loader;
struct Matrix;
}  // namespace weft::zoo

#pragma GCC visibility push(default)
namespace weft::zoo {

using Activation = Value (*)(const Value& x, Location where);

// One tensor, in f32.
struct Weight {
  Value value;
  // Empty for a constant.
  Variable variable;
  WEFT_MEMBERS(variable)
};

struct LinearPart {
  std::string name;
  std::int64_t outputs = 0;
};

struct LinearOptions {
  bool has_bias = false;
  // Whether the checkpoint has [inputs, outputs], as GPT-2's does.
  bool is_transposed = false;
  // Whether it has a row for each token. Such a matrix keeps 8 bits, and takes no adapter.
  bool is_table = false;
};

// One or more linear layers of one input, whose outputs lie side by side.
class Linear {
 public:
  Linear() = default;
  Linear(Loader& loader, const std::vector<LinearPart>& parts, std::int64_t inputs,
         const LinearOptions& options = {});

  // Of f32 [..., inputs].
  Value operator()(const Value& x) const;
  // A table's rows, as f32 [ids..., inputs].
  Value rows(const Value& ids) const;

  WEFT_MEMBERS(variables_)

 private:
  struct Adapter {
    Variable down, up;
    double scale = 1;
    // How many outputs lie on each side of its own.
    std::int64_t before = 0, after = 0;
  };

  std::shared_ptr<const std::vector<Matrix>> matrices_;
  Value bias_;
  std::vector<Adapter> adapters_;
  Variables variables_;
};

struct NormKind {
  // Or else a layer norm, which has a bias.
  bool is_rms = false;
  double epsilon = 1e-5;
};

class Norm {
 public:
  Norm() = default;
  Norm(Loader& loader, const std::string& name, std::int64_t width, NormKind kind);
  Value operator()(const Value& x) const;

  Weight weight, bias;
  WEFT_MEMBERS(weight, bias)

 private:
  NormKind kind_;
};

struct BlockNames {
  std::string attention_norm;
  // Of queries, keys and values, or of one layer that gives all three.
  std::vector<std::string> projections;
  std::string output, mlp_norm;
  // With two, the activation of the first multiplies the second.
  std::vector<std::string> up;
  std::string down;
};

struct BlockOptions {
  std::int64_t width = 0, hidden = 0, heads = 0, key_heads = 0, head_width = 0;
  Activation activation = nullptr;
  NormKind norm;
  // Whether a norm follows each residual sum, as in BERT, and does not start each branch.
  bool norms_follow = false;
  LinearOptions projections, output, mlp;
  std::optional<RopeOptions> rope;
  AttendOptions attention;
};

struct BlockInputs {
  // For rope: [time] or [batch, time].
  Value positions;
  // As in AttendOptions.
  Value lengths, bias;
  // As for KeyValueCache::attend.
  KeyValueCache* cache = nullptr;
  Value position;
  // i32 [batch]. With it, the result is [batch, 1, width]: each sequence's at this time alone.
  Value only_at;
};

// Self-attention and a two-layer network, on [batch, time, width].
class Block {
 public:
  Block(Loader& loader, const std::string& prefix, const BlockNames& names, BlockOptions options);
  Value operator()(const Value& x, const BlockInputs& inputs = {}) const;

  Norm attention_norm, mlp_norm;
  Linear projections, output, up, down;
  WEFT_MEMBERS(attention_norm, projections, output, mlp_norm, up, down)

 private:
  Value attended(const Value& x, const BlockInputs& inputs) const;
  Value transformed(const Value& x) const;

  std::string scope_;
  BlockOptions options_;
  bool is_gated_;
};

}  // namespace weft::zoo
#pragma GCC visibility pop
