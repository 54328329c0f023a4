#include "graph/op/function_signature.h"

#include <algorithm>

#include "core/text.h"
#include "graph/op/registry.h"

namespace weft {
namespace {

// What a defective node gives is unknown, and that node is the one to report.
bool dtypes_fit(DType a, DType b) { return a == b || a == DType::unknown || b == DType::unknown; }

void check_parameters(const Function& function, std::span<const Output> arguments) {
  require(function.parameters.size() == arguments.size(), "its function ", quote(function.name),
          " takes ", function.parameters.size(), " arguments, got ", arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const DType taken = function.parameters[i]->outputs[0].dtype;
    require(dtypes_fit(taken, arguments[i].type().dtype), "its function ", quote(function.name),
            " takes ", taken, " as argument ", i, ", got ", arguments[i].type().dtype);
  }
}

void check_results(const Function& function, std::span<const TensorType> outputs) {
  require(function.results.size() == outputs.size(), "has ", outputs.size(),
          " outputs, but its function ", quote(function.name), " gives ", function.results.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const DType given = function.results[i].type().dtype;
    require(dtypes_fit(given, outputs[i].dtype), "output ", i, " must be ", outputs[i].dtype,
            ", but its function ", quote(function.name), " gives ", given);
  }
}

}  // namespace

bool runs_functions(const Node& node) {
  const Role role = node.op ? node.op->def.role : Role::compute;
  return role == Role::call || role == Role::branch || role == Role::select || role == Role::loop;
}

int selector_count(const Node& node) {
  return node.op->def.role == Role::branch || node.op->def.role == Role::select ? 1 : 0;
}

std::vector<FunctionRef> producing_functions(const Node& node) {
  switch (node.op->def.role) {
    case Role::call: return {node.attr<FunctionRef>("f")};
    case Role::branch:
      return {node.attr<FunctionRef>("then_branch"), node.attr<FunctionRef>("else_branch")};
    case Role::select: return node.attr<std::vector<FunctionRef>>("branches");
    case Role::loop: return {node.attr<FunctionRef>("body")};
    default: return {};
  }
}

void check_function_signatures(const Node& node) {
  const std::span arguments = std::span(node.inputs).subspan(selector_count(node));
  const std::vector<FunctionRef> functions = producing_functions(node);
  require(!functions.empty(), "needs at least one branch");
  for (const FunctionRef& function : functions) {
    check_parameters(*function, arguments);
    check_results(*function, node.outputs);
  }
  if (node.op->def.role != Role::loop) return;
  const Function& condition = *node.attr<FunctionRef>("cond");
  check_parameters(condition, arguments);
  require(condition.results.size() == 1, "its condition ", quote(condition.name),
          " must give one value, got ", condition.results.size());
}

Output through_identities(Output output) {
  while (output.node->is("Identity") && !output.node->defect) output = output.node->inputs[0];
  return output;
}

int forwarded_parameter(const Function& function, int result) {
  const Node* source = through_identities(function.results[result]).node;
  if (!source->is("_Arg")) return -1;
  const auto& parameters = function.parameters;
  if (result < std::ssize(parameters) && parameters[result] == source) return result;
  const auto found = std::ranges::find(parameters, source);
  return found == parameters.end() ? -1 : static_cast<int>(found - parameters.begin());
}

}  // namespace weft
