#include "weft/module.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "train/settings.h"

namespace weft {

std::string Members::joined(const std::string& path, std::string_view name) {
  return path + (path.empty() || name.empty() ? "" : ".") + std::string(name);
}

std::string_view Members::take_name(std::string_view& names) {
  names.remove_prefix(std::min(names.find_first_not_of(", "), names.size()));
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  names.remove_prefix(name.size());
  return name.substr(0, name.find_last_not_of('_') + 1);
}

void Members::name(const std::string& prefix, Location where) const {
  for (const Entry& entry : entries_) {
    train::expect(!entry.layer || entry.layer->owned_.empty(),
                  "the layer \"" + entry.path + "\" has been called, so its variables have names",
                  where);
  }
  std::set<const Layer*> seen;
  for (const Entry& entry : entries_) {
    if (entry.layer && seen.insert(entry.layer).second)
      entry.layer->path_ = joined(prefix, entry.path);
  }
}

std::vector<Layer::Owned> Members::owned() const {
  std::vector<Layer::Owned> all;
  std::multimap<std::string, Graph> seen;
  const auto add_once = [&](const Layer::Owned& one) {
    const Graph graph = one.variable.graph();
    const auto [first, last] = seen.equal_range(one.variable.name());
    if (std::any_of(first, last, [&](const auto& other) { return other.second == graph; })) return;
    seen.emplace(one.variable.name(), graph);
    all.push_back(one);
  };
  for (const Entry& entry : entries_) {
    if (entry.layer) std::ranges::for_each(entry.layer->owned_, add_once);
    if (entry.variable) {
      const DType dtype = entry.variable.dtype();
      add_once({entry.variable, is_float(dtype) || is_complex(dtype), false});
    }
  }
  return all;
}

std::vector<Layer::Owned> Members::owned_once_called(Location where) const {
  std::vector<Layer::Owned> all = owned();
  if (all.empty() && !entries_.empty()) {
    throw Error(Code::failed_precondition,
                "the module has no variables; its layers make theirs when they are first called",
                {}, where);
  }
  return all;
}

void Members::set_frozen(bool is_frozen) const {
  for (const Entry& entry : entries_) {
    if (entry.layer) entry.layer->is_frozen_ = is_frozen;
  }
  for (const Layer::Owned& one : owned()) one.variable.set_trainable(one.is_learned && !is_frozen);
}

void name_variables(const Members& module, const std::string& prefix, Location where) {
  module.name(prefix, where);
}

Variables variables_of(const Members& module, Location where) {
  Variables variables;
  for (const auto& one : module.owned_once_called(where)) variables.push_back(one.variable);
  return variables;
}

std::int64_t parameter_count(const Members& module, Location where) {
  std::int64_t count = 0;
  for (const Variable& variable : variables_of(module, where)) {
    if (!variable.trainable()) continue;
    train::expect(variable.shape().is_static(),
                  "the size of \"" + variable.name() + "\" is not known", where);
    count += variable.shape().count();
  }
  return count;
}

void freeze(const Members& module) { module.set_frozen(true); }
void unfreeze(const Members& module) { module.set_frozen(false); }

RestoreOptions from_pytorch(const Members& module, Location where) {
  std::map<std::string, Dims> orders;
  for (const auto& one : module.owned_once_called(where)) {
    Dims& order = orders[one.variable.name()];
    if (!one.is_kernel) continue;
    order.resize(one.variable.shape().rank() - 2);
    std::iota(order.begin(), order.end(), 2);
    order.insert(order.end(), {1, 0});
  }
  return {
      .key_of =
          [orders](const std::string& name) {
            return orders.contains(name) ? std::optional(name) : std::nullopt;
          },
      .allow_cast = true,
      .transpose =
          [orders](const std::string& name) {
            return orders.contains(name) ? orders.at(name) : Dims();
          },
  };
}

}  // namespace weft
