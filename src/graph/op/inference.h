#pragma once

#include <span>
#include <string_view>

#include "core/dims.h"
#include "core/text.h"
#include "graph/ir/node.h"
#include "graph/op/op_def.h"

namespace weft {

// A node as every function of an OpDef sees it. Inputs and outputs are numbered flat, so that each
// tensor of a list counts. To refuse, use `require` or `fail` with only the clause that follows
// the node's name.
class OpContext {
 public:
  explicit OpContext(const Node& node) : node_(node) {}

  const Node& node() const { return node_; }
  int input_count() const { return static_cast<int>(node_.inputs.size()); }
  int output_count() const { return static_cast<int>(node_.outputs.size()); }
  DType out_dtype(int output = 0) const { return node_.outputs[output].dtype; }

  template <class T>
  const T& attr(std::string_view name) const {
    return node_.attr<T>(name);
  }
  // For code that serves several versions of an op.
  bool has_attr(std::string_view name) const { return find_attr(node_.attrs, name) != nullptr; }

 private:
  const Node& node_;
};

// What a shape rule sees.
class Inference : public OpContext {
 public:
  // `values` has an entry for each input, empty where the value is not known.
  Inference(const Node& node, std::span<const TensorType> inputs, std::span<const Tensor> values);

  DType dtype(int input) const { return inputs_[input].dtype; }
  const Shape& shape(int input) const { return inputs_[input].shape; }
  int rank(int input) const { return shape(input).rank(); }
  // What a handle holds. Its dtype and rank are unknown if that is not known.
  const TensorType& content(int input) const;
  // The schema's name for an input, for messages.
  std::string_view name(int input) const;

  // The value of a `const` input: whole, as a flat list of integers, or as its only integer.
  const Tensor& value(int input) const;
  Dims ints(int input) const;
  int64_t integer(int input) const;
  // The same, for a vector of sizes, none of which may be negative.
  Shape sizes(int input) const;
  // Whether `value` would succeed. Any input that comes from a Const may be known.
  bool knows(int input) const { return static_cast<bool>(values_[input]); }

  // These pass an unknown rank, and otherwise throw with the input's name and shape.
  void require_rank(int input, int rank) const;
  void require_min_rank(int input, int rank) const;

  // Records what the handle that an output is will hold.
  void set_content(int output, TensorType content);

  // Runs the node's shape rule, and gives the outputs' types.
  std::vector<TensorType> infer();

 private:
  std::span<const TensorType> inputs_;
  std::span<const Tensor> values_;
  std::vector<TensorType> outputs_;
};

// What `lower` and `host` see: the same with real shapes, and the result of the shape rule.
class Execution : public Inference {
 public:
  Execution(const Node& node, std::span<const TensorType> inputs, std::span<const Tensor> values)
      : Inference(node, inputs, values), inferred_(infer()) {}

  const Shape& out_shape(int output = 0) const { return inferred_[output].shape; }

 private:
  std::vector<TensorType> inferred_;
};

}  // namespace weft
