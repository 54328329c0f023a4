#include "graph/op/blame.h"

#include "core/text.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

constexpr std::size_t max_described_inputs = 8;

std::string origin_text(const Node& producer) {
  const bool is_read = producer.is("ReadVariableOp") && !producer.inputs.empty();
  const Node& origin = is_read ? *producer.inputs[0].node : producer;
  const bool is_variable = is_read || origin.is("VarHandleOp");
  std::string text = cat(is_variable ? "variable" : origin.op_name, ' ', quote(origin.name));
  if (origin.where.file) text += cat(" (", origin.where.file, ':', origin.where.line, ')');
  return text;
}

// A node that failed to fit its schema may have any number of inputs.
std::string input_label(const Node& node, std::size_t input) {
  const bool matches = node.op && node.op->schema.inputs.size() == node.inputs.size();
  return matches ? node.op->schema.inputs[input].name : cat("input ", input);
}

}  // namespace

Error blame(const Node& node, const Error& error, std::span<const TensorType> inputs) {
  if (!error.node().empty()) return error;
  std::string message = cat(node.op_name, ' ', quote(node.name), ": ", error.message());
  for (std::size_t i = 0; i < std::min(node.inputs.size(), max_described_inputs); ++i) {
    const Output& input = node.inputs[i];
    if (std::size_t(input.index) >= input.node->outputs.size()) continue;
    const TensorType& type = i < inputs.size() ? inputs[i] : input.type();
    message += cat("\n  ", input_label(node, i), ": ", type.dtype, type.shape, "  from ",
                   origin_text(*input.node));
  }
  return {error.code(), message, node.name, node.where};
}

}  // namespace weft
