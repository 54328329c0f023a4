#include "runtime/scans/counters.h"

#include <algorithm>

#include "core/dtypes.h"
#include "core/tensors.h"
#include "graph/op/function_signature.h"

namespace weft {
namespace {

std::optional<Extent> limit_of(const Node& loop, Output limit, const KnownLists& lists) {
  const Node& source = *through_identities(limit).node;
  const bool is_length = source.is("TensorListLength");
  const int variable =
      variable_of(*loop.attr<FunctionRef>("cond"), is_length ? source.inputs[0] : limit);
  if (variable < 0) return lists.outside(limit);
  if (forwarded_parameter(*loop.attr<FunctionRef>("body"), variable) != variable)
    return std::nullopt;
  if (!is_length) return lists.outside(loop.inputs[variable]);
  const ListContent* list = lists.find(loop.inputs[variable]);
  return list && list->kind != ListContent::Kind::empty ? std::optional(list->size) : std::nullopt;
}

}  // namespace

bool is_integer_constant(Output value, int64_t wanted) {
  const Tensor* constant = constant_value(through_identities(value));
  return constant && is_integer(constant->dtype()) && constant->shape().rank() == 0 &&
         to_ints(*constant)[0] == wanted;
}

int variable_of(const Function& function, Output value) {
  const auto found = std::ranges::find(function.parameters, through_identities(value).node);
  return found == function.parameters.end() ? -1 : int(found - function.parameters.begin());
}

int step_of(const Function& body, int variable) {
  if (variable < 0) return 0;
  const Output result = through_identities(body.results[variable]);
  const Node& next = *result.node;
  const int sign = next.is("AddV2") || next.is("Add") ? 1 : next.is("Sub") ? -1 : 0;
  const DType dtype = result.type().dtype;
  if (sign == 0 || (dtype != i32 && dtype != i64) || variable_of(body, next.inputs[0]) != variable)
    return 0;
  return sign * (is_integer_constant(next.inputs[1], 1) - is_integer_constant(next.inputs[1], -1));
}

std::vector<ScanLoop::Bound> find_bounds(const Node& loop, const KnownLists& lists) {
  const Function& condition = *loop.attr<FunctionRef>("cond");
  const auto only_compares = [](const Node& node) {
    constexpr std::string_view ops[] = {"_Arg", "Const",   "Identity",   "NoOp",
                                        "Less", "Greater", "LogicalAnd", "TensorListLength"};
    return std::ranges::count(ops, node.op_name) > 0;
  };
  if (!std::ranges::all_of(condition.nodes, only_compares)) return {};
  std::vector<ScanLoop::Bound> bounds;
  for (std::vector<Output> terms{condition.results[0]}; !terms.empty();) {
    const Node& term = *through_identities(terms.back()).node;
    terms.pop_back();
    if (term.is("LogicalAnd") && terms.size() + bounds.size() < loop.inputs.size()) {
      terms.insert(terms.end(), term.inputs.begin(), term.inputs.end());
      continue;
    }
    if (!term.is("Less") && !term.is("Greater")) return {};
    const int counter = variable_of(condition, term.inputs[0]), step = term.is("Less") ? 1 : -1;
    const std::optional<Extent> limit = limit_of(loop, term.inputs[1], lists);
    if (!limit || step_of(*loop.attr<FunctionRef>("body"), counter) != step) return {};
    bounds.push_back({loop.inputs[counter], step, *limit});
  }
  return bounds;
}

}  // namespace weft
