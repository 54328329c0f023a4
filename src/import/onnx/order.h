#pragma once

// What can be told of a file's nodes without knowing their ops.

#include <map>

#include "import/onnx/element_types.h"

namespace weft::onnx {

using WireNodes = google::protobuf::RepeatedPtrField<wire::Node>;

// How deeply functions and subgraphs may nest, and how many nodes there may be once they are
// expanded.
inline constexpr int max_depth = 100;
inline constexpr std::int64_t max_nodes = 1'000'000;

// Each after those that it reads from, and otherwise as in the file. Throws if there is a cycle.
std::vector<const wire::Node*> in_order(const WireNodes& nodes);

// A model's own functions.
class Library {
 public:
  // Throws if the model is past one of the limits.
  explicit Library(const wire::Model& model);

  // Null if the node does not call one.
  const wire::Function* callee(const wire::Node& node) const;

 private:
  std::int64_t expanded_count(const WireNodes& nodes, int depth);

  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const wire::Function*>
      functions_;
  std::map<const wire::Function*, std::int64_t> counts_;
};

}  // namespace weft::onnx
