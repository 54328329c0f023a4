#pragma once

#include "devices/cpu/conv/geometry.h"
#include "devices/cpu/operation.h"

namespace weft::cpu {

// One instruction of a chain. Its result is some items, such as images or matrices, each of which
// is some lines, such as their rows.
struct Link {
  // What a band takes of an operand.
  enum class Cut { whole, item, lines };

  Instruction instruction;
  std::vector<Cut> cuts;
  // The lines of its operands that each line of its result needs.
  Slide lines;
};

// Instructions of one result each, which only the next reads, and in order.
struct Chain {
  std::vector<Link> links;
  int64_t items = 0;
  int64_t bands_per_item = 0;
};

// Whether any run of lines of one item is a view too.
bool can_cut(const View& view, int64_t items, int64_t lines);

// What the links read from outside the chain, in order.
std::vector<View> outer_operands(const Chain& chain);

// The site's operands are those, and its result is in the place of the last link's.
Kernel compile_chain(const Chain& chain, const Site& site);

}  // namespace weft::cpu
