#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

// One way to call a model: the values that a caller feeds and fetches, under public names.
struct Signature {
  // A wrong name's error lists the nearest ones.
  const Value& input(std::string_view name) const;
  const Value& output(std::string_view name) const;

  std::map<std::string, Value> inputs;
  std::map<std::string, Value> outputs;
  // The outputs' names, if the file gives them an order.
  std::vector<std::string> output_order;
};

using Signatures = std::map<std::string, Signature>;
using NamedTensors = std::map<std::string, Tensor>;

inline constexpr char default_signature[] = "serving_default";

}  // namespace weft
#pragma GCC visibility pop
