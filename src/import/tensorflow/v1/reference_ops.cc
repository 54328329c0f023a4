#include "import/tensorflow/v1/reference_ops.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "core/text.h"

namespace weft {
namespace {

constexpr std::pair<std::string_view, int> variables_of_optimizers[] = {
    {"GradientDescent", 1},
    {"ProximalGradientDescent", 1},
    {"Adagrad", 2},
    {"AdagradV2", 2},
    {"AddSign", 2},
    {"Momentum", 2},
    {"PowerSign", 2},
    {"ProximalAdagrad", 2},
    {"AdaMax", 3},
    {"Adadelta", 3},
    {"AdagradDA", 3},
    {"Adam", 3},
    {"Ftrl", 3},
    {"FtrlV2", 3},
    {"RMSProp", 3},
    {"CenteredRMSProp", 4},
};

// Whether `name` is `prefix` followed by one of `endings`.
bool is_one_of(std::string_view name, std::string_view prefix,
               std::initializer_list<std::string_view> endings) {
  return name.starts_with(prefix) &&
         std::ranges::find(endings, name.substr(prefix.size())) != endings.end();
}

bool has_string_handle(std::string_view name) {
  return is_one_of(name, "",
                   {"HashTable", "MutableHashTable", "MutableHashTableOfTensors", "FIFOQueue",
                    "PaddingFIFOQueue", "RandomShuffleQueue"}) ||
         is_one_of(name, "InitializeTable", {"", "FromTextFile"}) ||
         is_one_of(name, "LookupTable", {"Export", "Find", "Import", "Insert", "Size"}) ||
         is_one_of(name, "Queue",
                   {"Close", "Dequeue", "DequeueMany", "DequeueUpTo", "Enqueue", "EnqueueMany",
                    "IsClosed", "Size"});
}

}  // namespace

ReferenceOp reference_op(std::string_view name) {
  using Kind = ReferenceOp::Kind;
  if (is_one_of(name, "", {"Variable", "VariableV2", "TemporaryVariable"}))
    return {Kind::variable, "VarHandleOp"};
  if (is_one_of(name, "Assign", {"", "Add", "Sub"}))
    return {Kind::update, cat(name, "VariableOp"), 1, true};
  if (is_one_of(name, "Scatter", {"Update", "Add", "Sub", "Mul", "Div", "Min", "Max"}))
    return {Kind::update, cat("Resource", name), 1, true};
  if (is_one_of(name, "ScatterNd", {"Update", "Add", "Sub", "Min", "Max"}) ||
      name == "StridedSliceAssign") {
    return {Kind::update, cat("Resource", name)};
  }
  for (const auto& [optimizer, variables] : variables_of_optimizers) {
    if (is_one_of(name, "Apply", {optimizer}) || is_one_of(name, "SparseApply", {optimizer}))
      return {Kind::update, cat("Resource", name), variables};
  }
  if (name == "CountUpTo") return {Kind::query, "ResourceCountUpTo"};
  if (name == "IsVariableInitialized") return {Kind::query, "VarIsInitializedOp"};
  if (name == "DestroyTemporaryVariable") return {Kind::query, "ReadVariableOp", 1, true};
  if (is_one_of(name, "Ref", {"Identity", "Switch", "Merge", "Enter", "Exit", "NextIteration"}))
    return {Kind::forward, std::string(name.substr(3))};
  if (has_string_handle(name)) return {Kind::string_handle, cat(name, "V2")};
  return {};
}

}  // namespace weft
