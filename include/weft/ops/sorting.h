#pragma once

// Sorting and searching. Indices are i32, and a NaN counts as the greatest number.

#include "weft/value.h"

#pragma GCC visibility push(default)
namespace weft {

struct SortOptions {
  bool descending = false;
};

// Equal elements keep their order.
Value sort(const Value& x, int axis = -1, const SortOptions& options = {}, Location where = here());
Value argsort(const Value& x, int axis = -1, const SortOptions& options = {},
              Location where = here());

struct TopKOptions {
  int axis = -1;
  // If not, it takes the least, and ranks a NaN with infinity.
  bool largest = true;
};

struct TopK {
  Value values;
  Value indices;
};

// The `k` greatest elements along an axis, the greatest first.
TopK top_k(const Value& x, const Operand& k, const TopKOptions& options = {},
           Location where = here());

enum class SearchSide {
  left,   // Before the elements that are equal.
  right,  // After them.
};

// Where each of `values` would go in a vector that is in ascending order.
Value searchsorted(const Value& sorted, const Operand& values, SearchSide side = SearchSide::left,
                   Location where = here());

struct UniqueElements {
  // In ascending order.
  Value values;
  // For each element of the input, its index in `values`.
  Value inverse;
  Value counts;
};

// No gradient flows through it.
UniqueElements unique(const Value& x, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
