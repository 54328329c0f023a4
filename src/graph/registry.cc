#include "graph/registry.h"

#include <algorithm>
#include <map>

#include "core/text.h"

namespace weft {

struct Registry::Table {
  std::map<std::string, Op, std::less<>> ops;
};

Registry::Registry(const Registry* parent) : parent_(parent), table_(std::make_unique<Table>()) {}
Registry::~Registry() = default;

void Registry::add(const OpDef& def, std::any closure) {
  Schema schema = parse_schema(def.schema);
  const std::string name = schema.name;
  if (find(name)) fail(Code::already_exists, "there is already an op called ", name);
  table_->ops.emplace(name, Op{def, std::move(schema), std::move(closure)});
}

void Registry::add(std::span<const OpDef> family) {
  for (const OpDef& def : family) add(def);
}

const Op* Registry::find(std::string_view name) const {
  const auto found = table_->ops.find(name);
  if (found != table_->ops.end()) return &found->second;
  return parent_ ? parent_->find(name) : nullptr;
}

const Op& Registry::get(std::string_view name) const {
  if (const Op* op = find(name)) return *op;
  std::vector<std::string_view> names;
  for (const Op* op : all()) names.push_back(op->schema.name);
  fail(Code::not_found, "there is no op called ", quote(name), suggest(name, names));
}

std::vector<const Op*> Registry::all() const {
  std::vector<const Op*> ops = parent_ ? parent_->all() : std::vector<const Op*>();
  for (const auto& [name, op] : table_->ops) ops.push_back(&op);
  std::sort(ops.begin(), ops.end(),
            [](const Op* a, const Op* b) { return a->schema.name < b->schema.name; });
  return ops;
}

}  // namespace weft
