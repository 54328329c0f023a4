#pragma once

#include <absl/container/flat_hash_map.h>

#include "graph/ir/node.h"
#include "runtime/lower/symbol.h"

namespace weft {

struct ListValue;

bool is_symbolic_list_op(const Node& node);

// Carries out the ops on lists as a program is built. A list is a real one, whose elements are
// stand-ins for Prims, so an op that only moves elements is its own host function.
class SymbolicLists {
 public:
  explicit SymbolicLists(ProgramBuilder& program) : program_(program) {}

  // Throws Declined if a size or an index depends on data.
  Symbols lower(const Node& node, const Symbols& inputs);

 private:
  Tensor stand_in(Prim element);
  Prim behind(const Tensor& element) const;
  Tensor with_rows(ListValue list, Prim rows);
  Prim stack(const ListValue& list, const Shape& element_shape);
  Symbols join(const ListValue& list, const Shape& element_shape);
  Tensor zeros_like(const ListValue& list);
  Tensor sum(const Tensors& lists);

  ProgramBuilder& program_;
  // By the address of a stand-in's shape, which its copies share.
  absl::flat_hash_map<const Shape*, std::pair<Tensor, Prim>> elements_;
};

}  // namespace weft
