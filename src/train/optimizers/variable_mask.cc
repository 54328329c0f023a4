#include "weft/variable_mask.h"

#include <set>

namespace weft {

// By name, so that it also finds the copies that replicas keep on their servers.
VariableMask::VariableMask(Variables list) {
  std::set<std::string> names;
  for (const Variable& variable : list) names.insert(variable.name());
  test_ = [names = std::move(names)](const Variable& variable) {
    return names.contains(variable.name());
  };
}

VariableMask VariableMask::named(std::string part) {
  return [part = std::move(part)](const Variable& variable) {
    return variable.name().find(part) != std::string::npos;
  };
}

VariableMask VariableMask::matrices() {
  return [](const Variable& variable) { return variable.shape().rank() >= 2; };
}

VariableMask VariableMask::operator!() const {
  return [mask = *this](const Variable& variable) { return !mask.contains(variable); };
}

}  // namespace weft
