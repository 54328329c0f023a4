#include <string>

#include "core/dims.h"
#include "core/dtypes.h"
#include "graph/build/backward.h"
#include "graph/build/builder.h"
#include "weft/ops/complex.h"
#include "weft/ops/math.h"

namespace weft {
namespace {

// Both operands as Values: a literal takes the dtype of the other.
Values resolve_pair(const Operand& x, const Operand& y) {
  const Value& model = x.value() ? x.value() : y.value();
  if (!model) {
    throw Error(Code::invalid_argument, "one of the two operands must be a Value", {}, x.where());
  }
  return {x.resolve(model.graph(), model.dtype()), y.resolve(model.graph(), model.dtype())};
}

Value binary(std::string_view op, const Operand& x, const Operand& y) {
  return call(op, resolve_pair(x, y), {}, x.where());
}

Value unary(std::string_view op, const Operand& x) {
  if (!x.value()) throw Error(Code::invalid_argument, "the operand must be a Value", {}, x.where());
  return call(op, {x.value()}, {}, x.where());
}

Value to_real(std::string_view op, const Value& z, Location where) {
  return call(op, {z}, {{"Tout", real_type_of(z.dtype())}}, where);
}

Value index_constant(const Value& beside, const Tensor& indices, Location where) {
  return beside.graph().constant(indices.cast(i32), where);
}

Value all_axes(const Value& x, Location where) {
  if (x.shape().has_rank()) {
    return index_constant(x, Tensor::of(first_axes(x.shape().rank())), where);
  }
  return call("Range",
              {index_constant(x, Tensor::scalar(0), where), call("Rank", {x}, {}, where),
               index_constant(x, Tensor::scalar(1), where)},
              {}, where);
}

Value reduction(std::string_view op, const Value& x, const ReduceOptions& options, Location where) {
  const Value axes =
      options.axes ? index_constant(x, Tensor::of(*options.axes), where) : all_axes(x, where);
  Value result = call(op, {x, axes}, {{"keep_dims", options.keep_dims}}, where);
  if (!options.axes && !options.keep_dims) refine_shape(result, Shape());
  return result;
}

}  // namespace

Value operator+(const Operand& x, const Operand& y) {
  const Values operands = resolve_pair(x, y);
  return call(operands[0].dtype() == DType::string ? "Add" : "AddV2", operands, {}, x.where());
}

Value operator/(const Operand& x, const Operand& y) {
  const Values operands = resolve_pair(x, y);
  return call(is_integer(operands[0].dtype()) ? "TruncateDiv" : "RealDiv", operands, {}, x.where());
}

Value operator-(const Operand& x, const Operand& y) { return binary("Sub", x, y); }
Value operator*(const Operand& x, const Operand& y) { return binary("Mul", x, y); }
Value operator%(const Operand& x, const Operand& y) { return binary("TruncateMod", x, y); }
Value operator-(const Operand& x) { return unary("Neg", x); }
Value operator<(const Operand& x, const Operand& y) { return binary("Less", x, y); }
Value operator<=(const Operand& x, const Operand& y) { return binary("LessEqual", x, y); }
Value operator>(const Operand& x, const Operand& y) { return binary("Greater", x, y); }
Value operator>=(const Operand& x, const Operand& y) { return binary("GreaterEqual", x, y); }
Value equal(const Operand& x, const Operand& y) { return binary("Equal", x, y); }
Value not_equal(const Operand& x, const Operand& y) { return binary("NotEqual", x, y); }
Value logical_and(const Operand& x, const Operand& y) { return binary("LogicalAnd", x, y); }
Value logical_or(const Operand& x, const Operand& y) { return binary("LogicalOr", x, y); }
Value logical_not(const Operand& x) { return unary("LogicalNot", x); }
Value maximum(const Operand& x, const Operand& y) { return binary("Maximum", x, y); }
Value minimum(const Operand& x, const Operand& y) { return binary("Minimum", x, y); }
Value pow(const Operand& x, const Operand& y) { return binary("Pow", x, y); }

Value where(const Value& condition, const Operand& x, const Operand& y) {
  const Values choices = resolve_pair(x, y);
  return call("SelectV2", {condition, choices[0], choices[1]}, {}, x.where());
}

Value make_complex(const Operand& real, const Operand& imaginary) {
  const Values parts = resolve_pair(real, imaginary);
  return call("Complex", parts, {{"Tout", parts[0].dtype() == f64 ? c128 : c64}}, real.where());
}

Value real_part(const Value& z, Location where) {
  return is_complex(z.dtype()) ? to_real("Real", z, where) : z;
}

Value imaginary_part(const Value& z, Location where) {
  return is_complex(z.dtype()) ? to_real("Imag", z, where) : call("ZerosLike", {z}, {}, where);
}

Value conjugate(const Value& z, Location where) {
  return is_complex(z.dtype()) ? call("Conj", {z}, {}, where) : z;
}

Value phase(const Value& z, Location where) {
  return is_complex(z.dtype()) ? to_real("Angle", z, where)
                               : call("Atan2", {imaginary_part(z, where), z}, {}, where);
}

Value abs(const Value& x, Location where) {
  return is_complex(x.dtype()) ? to_real("ComplexAbs", x, where) : call("Abs", {x}, {}, where);
}

Value sign(const Value& x, Location where) { return call("Sign", {x}, {}, where); }
Value floor(const Value& x, Location where) { return call("Floor", {x}, {}, where); }
Value square(const Value& x, Location where) { return call("Square", {x}, {}, where); }
Value sqrt(const Value& x, Location where) { return call("Sqrt", {x}, {}, where); }
Value rsqrt(const Value& x, Location where) { return call("Rsqrt", {x}, {}, where); }
Value exp(const Value& x, Location where) { return call("Exp", {x}, {}, where); }
Value log(const Value& x, Location where) { return call("Log", {x}, {}, where); }
Value log1p(const Value& x, Location where) { return call("Log1p", {x}, {}, where); }
Value sin(const Value& x, Location where) { return call("Sin", {x}, {}, where); }
Value cos(const Value& x, Location where) { return call("Cos", {x}, {}, where); }
Value tanh(const Value& x, Location where) { return call("Tanh", {x}, {}, where); }
Value sigmoid(const Value& x, Location where) { return call("Sigmoid", {x}, {}, where); }
Value erf(const Value& x, Location where) { return call("Erf", {x}, {}, where); }

Value cast(const Value& x, DType dtype, Location where) {
  return x.dtype() == dtype ? x : call("Cast", {x}, {{"DstT", dtype}}, where);
}

Value sum(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Sum", x, options, where);
}

Value mean(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Mean", x, options, where);
}

Value prod(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Prod", x, options, where);
}

Value max(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Max", x, options, where);
}

Value min(const Value& x, const ReduceOptions& options, Location where) {
  return reduction("Min", x, options, where);
}

Value argmax(const Value& x, int axis, Location where) {
  return call("ArgMax", {x, index_constant(x, Tensor::scalar(axis), where)}, {{"output_type", i32}},
              where);
}

Value matmul(const Value& a, const Value& b, MatmulOptions options, Location where) {
  if (a.shape().rank() == 2 && b.shape().rank() == 2) {
    return call("MatMul", {a, b},
                {{"transpose_a", options.transpose_a}, {"transpose_b", options.transpose_b}},
                where);
  }
  // That op conjugates what it transposes.
  return call("BatchMatMulV2",
              {options.transpose_a ? conjugate(a, where) : a,
               options.transpose_b ? conjugate(b, where) : b},
              {{"adj_x", options.transpose_a}, {"adj_y", options.transpose_b}}, where);
}

Value einsum(std::string_view equation, const Values& inputs, Location where) {
  std::string compact(equation);
  std::erase(compact, ' ');
  return call("Einsum", inputs, {{"equation", compact}}, where);
}

}  // namespace weft
