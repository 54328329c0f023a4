#include "runtime/profile/numerics.h"

#include <algorithm>
#include <cmath>

#include "core/dtypes.h"
#include "graph/op/blame.h"
#include "graph/state/variable_state.h"

namespace weft {

NumericsCheck::Worst NumericsCheck::worst_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::resource && tensor.count() == 1) {
    const auto* variable = dynamic_cast<const VariableState*>(objects_of(tensor)[0].get());
    if (!variable || !is_float(real_type_of(variable->dtype))) return Worst::finite;
    const std::shared_lock lock(variable->mutex);
    return variable->value.outline() ? worst_of(variable->value.shared()) : Worst::finite;
  }
  if (is_complex(tensor.dtype()))
    return worst_of(
        Tensor::wrap(real_type_of(tensor.dtype()), tensor.bytes(), {2 * tensor.count()}));
  if (!is_float(tensor.dtype())) return Worst::finite;
  Worst worst = Worst::finite;
  const Tensor wide = tensor.cast(f64);
  for (const double x : wide.data<double>()) {
    if (std::isnan(x)) return Worst::nan;
    if (std::isinf(x)) worst = Worst::infinity;
  }
  return worst;
}

NumericsCheck::NumericsCheck(const Node& node, std::span<const Tensor> inputs) : node_(node) {
  for (const Tensor& input : inputs) {
    before_ = std::max(before_, worst_of(input));
    if (input.dtype() == DType::resource) handles_.push_back(input);
  }
  // An infinite constant, such as a mask, is meant.
  for (const Output& input : node.inputs) {
    if (const Tensor* value = constant_value(input)) before_ = std::max(before_, worst_of(*value));
  }
}

void NumericsCheck::finish(const Tensors& outputs) const {
  if (node_.is("Const") || node_.is("Identity")) return;
  for (const Tensors* tensors : {&outputs, &handles_}) {
    for (const Tensor& tensor : *tensors) {
      if (tensors == &outputs && tensor.dtype() == DType::resource) continue;
      const Worst worst = worst_of(tensor);
      if (worst <= before_) continue;
      throw blame(node_, Error(Code::invalid_argument,
                               worst == Worst::nan ? "made a NaN" : "made an infinity"));
    }
  }
}

}  // namespace weft
