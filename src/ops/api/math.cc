// The functions of <weft/ops/math.h>, and those on the parts of complex numbers.

#include <absl/strings/str_split.h>

#include <algorithm>
#include <string>

#include "core/dtypes.h"
#include "ops/api/typed_call.h"
#include "ops/math/einsum_equation.h"
#include "weft/ops/complex.h"

namespace weft {
namespace {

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

Value on_bits(std::string_view of_bools, std::string_view of_integers, const Operand& x,
              const Operand& y) {
  const Values operands = resolve_pair(x, y);
  return call(operands[0].dtype() == boolean ? of_bools : of_integers, operands, {}, x.where());
}

Value& update(Value& x, Value (*function)(const Operand&, const Operand&), const Operand& y) {
  return x = function(Operand(x, y.where()), y);
}

Value arg_extreme(std::string_view op, const Value& x, int axis, Location where) {
  return call(op, {x, int_scalar(x, axis)}, {{"output_type", i32}}, where);
}

// Each label once, with an ellipsis in front.
std::string einsum_term(const std::string& labels) {
  return (math::has(labels, math::ellipsis) ? "..." : "") + math::without(labels, ".");
}

std::string implicit_output(const std::string& terms) {
  std::string labels = terms;
  std::erase_if(labels, [&](char label) {
    return label == ',' || (label != math::ellipsis && std::ranges::count(terms, label) > 1);
  });
  std::ranges::sort(labels);
  return einsum_term(labels);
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
Value& operator+=(Value& x, const Operand& y) { return update(x, operator+, y); }
Value& operator-=(Value& x, const Operand& y) { return update(x, operator-, y); }
Value& operator*=(Value& x, const Operand& y) { return update(x, operator*, y); }
Value& operator/=(Value& x, const Operand& y) { return update(x, operator/, y); }
Value& operator%=(Value& x, const Operand& y) { return update(x, operator%, y); }
Value& operator&=(Value& x, const Operand& y) { return update(x, operator&, y); }
Value& operator|=(Value& x, const Operand& y) { return update(x, operator|, y); }
Value& operator^=(Value& x, const Operand& y) { return update(x, operator^, y); }
Value floor_divide(const Operand& x, const Operand& y) { return binary("FloorDiv", x, y); }
Value mod(const Operand& x, const Operand& y) { return binary("FloorMod", x, y); }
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

Value logical_xor(const Operand& x, const Operand& y) {
  const Values operands = resolve_pair(x, y);
  const TypedCall typed("logical_xor", operands[0], x.where());
  typed.require(operands[0].dtype() == boolean, "it takes bools, got ", operands[0].dtype());
  return not_equal(operands[0], operands[1]);
}

Value operator&(const Operand& x, const Operand& y) {
  return on_bits("LogicalAnd", "BitwiseAnd", x, y);
}
Value operator|(const Operand& x, const Operand& y) {
  return on_bits("LogicalOr", "BitwiseOr", x, y);
}
Value operator^(const Operand& x, const Operand& y) {
  return on_bits("NotEqual", "BitwiseXor", x, y);
}

Value operator~(const Operand& x) {
  return unary(x.value() && x.value().dtype() == boolean ? "LogicalNot" : "Invert", x);
}

Value left_shift(const Operand& x, const Operand& bits) { return binary("LeftShift", x, bits); }
Value right_shift(const Operand& x, const Operand& bits) { return binary("RightShift", x, bits); }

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

Value sum(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return sum(x, {axes.axes, keep_dims}, where);
}

Value mean(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return mean(x, {axes.axes, keep_dims}, where);
}

Value prod(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return prod(x, {axes.axes, keep_dims}, where);
}

Value max(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return max(x, {axes.axes, keep_dims}, where);
}

Value min(const Value& x, const AxisList& axes, bool keep_dims, Location where) {
  return min(x, {axes.axes, keep_dims}, where);
}

Value argmax(const Value& x, int axis, Location where) {
  return arg_extreme("ArgMax", x, axis, where);
}
Value argmin(const Value& x, int axis, Location where) {
  return arg_extreme("ArgMin", x, axis, where);
}

Value matmul(const Value& a, const Value& b, MatmulOptions options, Location where) {
  if (b.shape().rank() == 1) {
    const Value column = expand_dims(b, 1, where);
    return squeeze(matmul(a, column, {.transpose_a = options.transpose_a}, where), -1, where);
  }
  if (a.shape().rank() == 1) {
    const Value row = expand_dims(a, 0, where);
    return squeeze(matmul(row, b, {.transpose_b = options.transpose_b}, where), -2, where);
  }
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
  const std::size_t arrow = compact.find("->");
  const std::string left = compact.substr(0, arrow);
  const std::string output =
      arrow == compact.npos ? implicit_output(left) : compact.substr(arrow + 2);
  const auto contract = [&](const std::string& from, const std::string& to,
                            const Values& operands) {
    return call("Einsum", operands, {{"equation", cat(from, "->", to)}}, where);
  };
  if (inputs.size() <= 2) return contract(left, output, inputs);

  const std::vector<std::string> terms = absl::StrSplit(left, ',');
  const TypedCall typed("einsum", inputs[0], where);
  typed.require(terms.size() == inputs.size(), "the equation ", quote(equation), " is not one for ",
                inputs.size(), " inputs");
  Value product = inputs[0];
  std::string labels = terms[0];
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output + math::ellipsis;
    for (std::size_t later = i + 1; later < terms.size(); ++later) needed += terms[later];
    const std::string kept =
        i + 1 == terms.size() ? output : einsum_term(math::common(labels + terms[i], needed));
    product = contract(cat(labels, ',', terms[i]), kept, {product, inputs[i]});
    labels = kept;
  }
  return product;
}

}  // namespace weft
