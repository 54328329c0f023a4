#include "graph/op/lowering.h"

#include "core/dtypes.h"

namespace weft {

Prim Lowering::in(int input) const {
  const LoweringInput& source = inputs_[input];
  const Prim value = source.variable ? source.variable->current : source.prim;
  if (!value) fail(Code::failed_precondition, name(input), " has no value yet");
  return value;
}

Prims Lowering::ins(int first, int last) const {
  Prims values;
  for (int i = first; i < last; ++i) values.push_back(in(i));
  return values;
}

void Lowering::assign(int input, Prim value) {
  VariableValue* variable = inputs_[input].variable;
  require(variable != nullptr, name(input), " must be a variable");
  const DType dtype = content(input).dtype;
  require(value.dtype() == dtype || (is_narrow_float(dtype) && value.dtype() == f32),
          "cannot assign ", value.dtype(), " to a variable of ", dtype);
  *variable = {.current = cast(value, dtype), .is_assigned = true};
}

Prim Lowering::full(Term value, int output) const {
  return weft::full(program_, out_dtype(output), out_shape(output), value);
}

}  // namespace weft
