#pragma once

// ONNX computes its shapes and axes with ordinary ops. This works out what it can of such small
// tensors of integers as the graph is built, so that ranks and sizes stay known.

#include <map>
#include <optional>

#include "graph/ir/node.h"
#include "weft/value.h"

namespace weft::onnx {

// In row-major order. A bool is 0 or 1.
using PartialInts = std::vector<std::optional<std::int64_t>>;

class KnownInts {
 public:
  static constexpr std::int64_t max_count = 2 * max_rank;

  // Null unless it has a static shape of at most `max_count` elements.
  const PartialInts* of(const Value& value);

 private:
  PartialInts evaluate(const Node& node) const;

  std::map<Output, PartialInts> values_;
  // How many of each function's nodes have been looked at.
  std::map<const Function*, std::size_t> progress_;
};

}  // namespace weft::onnx
