#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/attr.h"
#include "weft/error.h"

// Declared here so that it is not exported.
namespace weft {
struct GraphAccess;
}

#pragma GCC visibility push(default)
namespace weft {

class Graph;
class Subscript;
struct Node;

// One output of one node: a tensor that a session can compute. A cheap handle, which keeps its
// graph alive. A default-constructed Value converts to false, and any other use throws.
class Value {
 public:
  Value() = default;

  explicit operator bool() const { return node_ != nullptr; }
  DType dtype() const;
  // What is known of the shape before the graph runs.
  const Shape& shape() const;
  // "node" for a node's first output, otherwise such as "node:1".
  std::string name() const;
  Graph graph() const;
  // As NumPy's. See weft/ops/indexing.h. It is const so that `x[0] = y` does not compile.
  const Value operator[](const Subscript& subscript) const;

 private:
  friend struct GraphAccess;
  std::shared_ptr<Node> node_;
  int index_ = 0;
};

using Values = std::vector<Value>;

// A node that is run for what it does, such as an assignment, and not for a value.
class Effect {
 public:
  Effect() = default;
  // The node that computes `value`.
  Effect(const Value& value);

  explicit operator bool() const { return node_ != nullptr; }
  std::string name() const;
  Graph graph() const;

 private:
  friend struct GraphAccess;
  std::shared_ptr<Node> node_;
};

using Effects = std::vector<Effect>;

// An argument that may be a Value, a Variable or a literal. A literal takes the dtype of the
// argument beside it, and must fit it; two Values are never promoted.
class Operand {
 public:
  template <class T>
  Operand(const T& value, Location where = here()) requires std::is_convertible_v<T, Value>
      : value_(value), where_(where) {}

  template <class T>
  Operand(T literal, Location where = here()) requires std::is_arithmetic_v<T>
      : literal_(Tensor::scalar(literal)), where_(where) {}

  // False for a literal.
  const Value& value() const { return value_; }
  Location where() const { return where_; }
  // The Value itself, or the literal as a constant of `dtype` in `graph`.
  Value resolve(Graph graph, DType dtype) const;

 private:
  Value value_;
  Tensor literal_;
  Location where_;
};

// Adds any op in docs/ops.md, by TensorFlow's names for it and its attributes, to the graph of
// its inputs. Attributes that follow from the inputs, or have defaults, may be left out.
// Like every function that adds a node, it throws at once if the shapes or dtypes cannot fit.
Values apply(std::string_view op, const Values& inputs, Attrs attrs = {}, Location where = here());
// Without this, `apply("AddN", values)` would find std::apply.
template <class Inputs>
Values apply(const char* op, Inputs&& inputs,
             Location where = here()) requires std::is_convertible_v<Inputs, const Values&> {
  return weft::apply(std::string_view(op), inputs, {}, where);
}

// Runs all of `effects`, which must not be empty.
Effect group(const Effects& effects, Location where = here());

}  // namespace weft
#pragma GCC visibility pop
