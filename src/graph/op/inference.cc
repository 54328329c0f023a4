#include "graph/op/inference.h"

#include "core/tensors.h"
#include "graph/op/registry.h"

namespace weft {

Inference::Inference(const Node& node, std::span<const TensorType> inputs,
                     std::span<const Tensor> values)
    : OpContext(node), inputs_(inputs), values_(values) {}

const TensorType& Inference::content(int input) const {
  static const TensorType unknown;
  return inputs_[input].content ? *inputs_[input].content : unknown;
}

std::string_view Inference::name(int input) const {
  for (const ArgSchema& arg : node().op->schema.inputs) {
    input -= tensor_count(arg, node());
    if (input < 0) return arg.name;
  }
  return "an input";
}

const Tensor& Inference::value(int input) const {
  if (!knows(input)) fail(Code::internal, "reads ", name(input), ", which is not a const input");
  return values_[input];
}

Dims Inference::ints(int input) const { return to_ints(value(input)); }

int64_t Inference::integer(int input) const {
  const Dims values = ints(input);
  require(values.size() == 1, name(input), " must be one integer, got the shape ", shape(input));
  return values[0];
}

Shape Inference::sizes(int input) const {
  require(rank(input) <= 1, name(input), " must be a vector, got the shape ", shape(input));
  require(shape(input).count() <= max_rank, name(input), " has more than ", max_rank, " sizes");
  const Dims dims = ints(input);
  for (const int64_t size : dims) require(size >= 0, name(input), " has a negative size: ", dims);
  return dims;
}

void Inference::require_rank(int input, int rank) const {
  if (!shape(input).has_rank() || this->rank(input) == rank) return;
  fail(Code::invalid_argument, name(input), " must have rank ", rank, ", got ", shape(input));
}

void Inference::require_min_rank(int input, int rank) const {
  if (!shape(input).has_rank() || this->rank(input) >= rank) return;
  fail(Code::invalid_argument, name(input), " must have rank ", rank, " or more, got ",
       shape(input));
}

void Inference::set_content(int output, TensorType content) {
  // A lowering may call its shape rule again, after the outputs have been handed over.
  if (std::size_t(output) >= outputs_.size()) return;
  outputs_[output].content = std::make_shared<const TensorType>(std::move(content));
}

std::vector<TensorType> Inference::infer() {
  const Op& op = *node().op;
  bool is_informed = true;
  int input = 0;
  for (const ArgSchema& arg : op.schema.inputs) {
    for (const int end = input + tensor_count(arg, node()); input < end; ++input) {
      is_informed &= shape(input).has_rank() && (!arg.is_const || knows(input));
    }
  }
  outputs_.assign(output_count(), {});
  for (int i = 0; i < output_count(); ++i) outputs_[i].dtype = out_dtype(i);
  if (const auto rule = is_informed && op.def.shape ? op.def.shape : op.def.partial_shape) {
    Shapes shapes = rule(*this);
    if (shapes.size() != outputs_.size()) {
      fail(Code::internal, "has ", outputs_.size(), " outputs, but its rule gave ", shapes.size());
    }
    for (int i = 0; i < output_count(); ++i) outputs_[i].shape = std::move(shapes[i]);
  }
  return std::exchange(outputs_, {});
}

Shapes same_as_input(Inference& op) { return {op.shape(0)}; }

Shapes all_inputs_alike(Inference& op) {
  Shape shape = op.input_count() > 0 ? op.shape(0) : Shape::unknown();
  for (int i = 1; i < op.input_count(); ++i) shape = merge_shapes(shape, op.shape(i), "the inputs");
  return {shape};
}

Shapes broadcast_inputs(Inference& op) {
  Shape shape;
  for (int i = 0; i < op.input_count(); ++i) shape = broadcast_shapes(shape, op.shape(i));
  return {shape};
}

Shapes scalar_outputs(Inference& op) { return Shapes(op.output_count()); }

}  // namespace weft
