#pragma once

#include <any>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "graph/op/op_def.h"
#include "graph/op/schema.h"

namespace weft {

struct Op {
  OpDef def;
  Schema schema;
  // For an op that was defined at run time, what its functions need.
  std::any closure;
};

// Ops by name. An Op stays at its address for as long as its registry lives.
class Registry {
 public:
  // Look-ups fall back on `parent`, which must outlive this.
  explicit Registry(const Registry* parent = nullptr);
  ~Registry();

  // Throws ALREADY_EXISTS if the name is taken.
  void add(const OpDef& def, std::any closure = {});
  void add(std::span<const OpDef> family);

  const Op* find(std::string_view name) const;
  // Throws NOT_FOUND, with the nearest names.
  const Op& get(std::string_view name) const;
  // Sorted by name.
  std::vector<const Op*> all() const;

 private:
  struct Table;
  const Registry* parent_;
  std::unique_ptr<Table> table_;
};

}  // namespace weft
