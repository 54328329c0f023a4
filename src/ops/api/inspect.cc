#include "weft/inspect.h"

#include <ostream>

#include "ops/api/typed_call.h"
#include "weft/ops/reductions.h"

namespace weft {

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }
std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name_of(dtype); }

std::ostream& operator<<(std::ostream& out, const Value& value) {
  return out << (value ? cat(value.name(), ": ", value.dtype(), value.shape()) : "no value");
}

std::ostream& operator<<(std::ostream& out, const Variable& variable) {
  return out << (variable ? cat(variable.name(), ": ", variable.dtype(), variable.shape())
                          : "no variable");
}

Value print(const Value& x, std::string_view label, Location where) {
  const TypedCall typed("print", x, where);
  return call("Print", {x, x},
              {{"message", cat(label.empty() ? x.name() : std::string(label), ": ")}});
}

Value check_finite(const Value& x, std::string_view message, Location where) {
  return call("CheckNumerics", {x}, {{"message", std::string(message)}}, where);
}

Effect assert_that(const Value& condition, std::string_view message, Location where) {
  const TypedCall typed("assert_that", condition, where);
  Graph graph = condition.graph();
  return graph.effect("Assert",
                      {all(condition), graph.constant(Tensor::scalar(std::string(message)))});
}

}  // namespace weft
