#pragma once

#include <set>

#include "runtime/session/session_access.h"

namespace weft::test {

using Places = std::multiset<std::string>;

// Where a step's nodes of one op are, such as "CPU:0".
inline Places places_of(const Step& step, std::string_view op, const Tensors& feeds = {}) {
  Places places;
  for (const Node& node : step_graph(step, feeds).nodes) {
    if (node.is(op)) places.insert(node.device.substr(node.device.find(':') + 1));
  }
  return places;
}

}  // namespace weft::test
