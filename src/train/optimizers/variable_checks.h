#pragma once

#include <set>

#include "train/settings.h"
#include "weft/graph.h"

namespace weft::train {

// That they are of `graph`, hold floats, and are each listed once.
inline void check_variables(const Variables& variables, const Graph& graph, Location where) {
  std::set<std::string> names;
  for (const Variable& variable : variables) {
    const std::string subject = "variable \"" + variable.name() + "\" ";
    expect(variable.graph() == graph, subject + "belongs to another graph", where);
    expect(names.insert(variable.name()).second, subject + "is listed twice", where);
    expect(!is_complex(variable.dtype()), subject + "is complex; keep its parts in two variables",
           where);
    expect(is_float(variable.dtype()), subject + "does not hold floats", where);
  }
}

}  // namespace weft::train
