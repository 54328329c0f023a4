#include "devices/gpu/codegen/expressions.h"

#include "core/dtypes.h"

namespace weft::gpu {
namespace {

std::string conversion(DType from, DType to, const std::string& x) {
  if (from == to) return x;
  if (is_narrow_float(from)) return conversion(f32, to, cat("widened(", x, ')'));
  if (is_narrow_float(to)) return cat("to_", to, "(f32(", x, "))");
  if (is_float(from) && is_integer(to)) return cat(to, "(truncated(", x, "))");
  return cat(to, '(', x, ')');
}

// The name in C's library, of those that only floats have.
const char* library_name(Fn fn) {
  switch (fn) {
    case Fn::abs: return "fabs";
    case Fn::floor: return "floor";
    case Fn::ceil: return "ceil";
    case Fn::round: return "rint";
    case Fn::sqrt: return "sqrt";
    case Fn::exp: return "exp";
    case Fn::expm1: return "expm1";
    case Fn::log: return "log";
    case Fn::log1p: return "log1p";
    case Fn::sin: return "sin";
    case Fn::cos: return "cos";
    case Fn::tan: return "tan";
    case Fn::asin: return "asin";
    case Fn::acos: return "acos";
    case Fn::atan: return "atan";
    case Fn::sinh: return "sinh";
    case Fn::cosh: return "cosh";
    case Fn::tanh: return "tanh";
    case Fn::asinh: return "asinh";
    case Fn::acosh: return "acosh";
    case Fn::atanh: return "atanh";
    case Fn::erf: return "erf";
    case Fn::erfc: return "erfc";
    case Fn::lgamma: return "lgamma";
    case Fn::rem: return "fmod";
    case Fn::pow: return "pow";
    case Fn::atan2: return "atan2";
    default: return nullptr;
  }
}

std::string float_expression(Fn fn, DType dtype, const std::string& x, const std::string& y) {
  const char* const suffix = dtype == f32 ? "f" : "";
  if (const char* name = library_name(fn))
    return cat(name, suffix, '(', x, arity(fn) == 2 ? ", " + y : "", ')');
  switch (fn) {
    case Fn::neg: return cat('-', x);
    case Fn::sigmoid: return cat("1 / (1 + exp", suffix, "(-", x, "))");
    case Fn::add: return cat(x, " + ", y);
    case Fn::sub: return cat(x, " - ", y);
    case Fn::mul: return cat(x, " * ", y);
    case Fn::div: return cat(x, " / ", y);
    default: fail(Code::unimplemented, "is not defined for ", dtype);
  }
}

std::string integer_expression(Fn fn, DType dtype, const std::string& x, const std::string& y) {
  const auto call = [&](const char* name) { return cat(name, '(', x, ", ", y, ')'); };
  const std::string count = cat('(', y, " & ", 8 * size_of(dtype) - 1, ')');
  switch (fn) {
    case Fn::neg: return cat("negated(", x, ')');
    case Fn::abs: return dtype == u64 ? x : cat(x, " < 0 ? negated(", x, ") : ", x);
    case Fn::bit_not: return cat(dtype == boolean ? '!' : '~', x);
    case Fn::add: return call("sum");
    case Fn::sub: return call("difference");
    case Fn::mul: return call("product");
    case Fn::div: return call("integer_quotient");
    case Fn::rem: return call("integer_remainder");
    case Fn::pow: return call("integer_power");
    case Fn::bit_and: return call("both");
    case Fn::bit_or: return call("either");
    case Fn::bit_xor: return cat(x, " ^ ", y);
    case Fn::shift_left: return cat(dtype, "(Wraps<", dtype, ">(", x, ") << ", count, ')');
    case Fn::shift_right: return cat(x, " >> ", count);
    default: fail(Code::unimplemented, "is not defined for ", dtype);
  }
}

}  // namespace

std::string expression(Fn fn, DType from, DType to, const std::array<std::string, 3>& arguments) {
  const auto& [x, y, z] = arguments;
  switch (fn) {
    case Fn::cast: return conversion(from, to, x);
    case Fn::second: return y;
    case Fn::select: return cat(x, " ? ", y, " : ", z);
    case Fn::equal: return cat(x, " == ", y);
    case Fn::not_equal: return cat(x, " != ", y);
    case Fn::less: return cat(x, " < ", y);
    case Fn::less_equal: return cat(x, " <= ", y);
    case Fn::min:
    case Fn::max: return cat(combiner(fn, from), '(', x, ", ", y, ')');
    default: return (is_float(from) ? float_expression : integer_expression)(fn, from, x, y);
  }
}

std::string expression_of(const std::vector<Map::Step>& steps, const Map::Step& applied) {
  std::array<std::string, 3> arguments;
  for (int k = 0; k < arity(applied.fn); ++k) arguments[k] = cat('v', applied.arguments[k]);
  const DType from = steps[applied.arguments[arity(applied.fn) - 1]].dtype;
  return expression(applied.fn, from, applied.dtype, arguments);
}

std::string combiner(Fn combine, DType dtype) {
  const char* name = nullptr;
  switch (combine) {
    case Fn::add: name = "sum"; break;
    case Fn::mul: name = "product"; break;
    case Fn::min: name = "least"; break;
    case Fn::max: name = "greatest"; break;
    case Fn::bit_and: name = is_float(dtype) ? nullptr : "both"; break;
    case Fn::bit_or: name = is_float(dtype) ? nullptr : "either"; break;
    default: break;
  }
  if (!name) fail(Code::unimplemented, "is not defined for ", dtype);
  return cat(name, '<', dtype, '>');
}

}  // namespace weft::gpu
