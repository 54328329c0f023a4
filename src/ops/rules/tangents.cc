#include <algorithm>

#include "graph/autodiff/differentiable.h"
#include "graph/autodiff/forward.h"
#include "graph/op/registry.h"
#include "ops/rules/rules.h"

namespace weft {
namespace {

Value sum_of(const Values& terms) { return terms.size() < 2 ? terms.at(0) : call("AddN", terms); }

}  // namespace

Values tangent_of_copy(const Forward& op) { return op.dxs(); }

Values tangent_of_linear(const Forward& op) {
  Values inputs = op.ins();
  for (int i = 0; i < op.input_count(); ++i) {
    const DType dtype = inputs[i].dtype();
    if (is_differentiable(dtype) || dtype == DType::variant) inputs[i] = op.dx(i);
  }
  return op.apply(inputs);
}

Values tangent_of_product(const Forward& op) {
  Values terms;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!op.has_dx(i)) continue;
    Values inputs = op.ins();
    inputs[i] = op.dx(i);
    terms.push_back(op.apply(inputs)[0]);
  }
  return {sum_of(terms)};
}

// For real numbers, the derivative by each input is a diagonal matrix, and so its own transpose.
Values tangent_of_elementwise(const Forward& op) {
  const OpDef& def = op.node().op->def;
  const bool is_diagonal = def.broadcasts || op.input_count() == 1 || def.shape == all_inputs_alike;
  if (!def.gradient || !is_diagonal || !is_float(op.out_dtype())) return {};
  for (int i = 0; i < op.input_count(); ++i) {
    if (op.has_dx(i) && op.in(i).dtype() != op.out_dtype()) return {};
  }
  const Shape& shape = op.out().shape();
  Values terms;
  for (int i = 0; i < op.input_count(); ++i) {
    if (!op.has_dx(i)) continue;
    const bool is_whole = !def.broadcasts || (shape.is_static() && op.dx(i).shape() == shape);
    const Value dx = is_whole ? op.dx(i) : broadcast_to(op.dx(i), shape_of(op.out()));
    std::vector<bool> wanted(op.input_count());
    wanted[i] = true;
    const Values slopes = def.gradient(Backward(op.node(), op.ins(), op.outs(), {dx}, wanted));
    if (i < std::ssize(slopes) && slopes[i]) terms.push_back(slopes[i]);
  }
  return {terms.empty() ? Value() : sum_of(terms)};
}

}  // namespace weft
