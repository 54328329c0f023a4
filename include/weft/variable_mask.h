#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "weft/graph.h"

#pragma GCC visibility push(default)
namespace weft {

// A choice of variables: all of them, those of a list, or those that pass a test.
class VariableMask {
 public:
  VariableMask() = default;
  VariableMask(Variables list);
  VariableMask(std::initializer_list<Variable> list) : VariableMask(Variables(list)) {}
  template <class Test>
  VariableMask(Test test) requires std::is_invocable_r_v<bool, Test&, const Variable&>
      : test_(std::move(test)) {}

  // Those whose names have `part` in them.
  static VariableMask named(std::string part);
  // Those with two axes or more, which leaves out biases and the scales of norms.
  static VariableMask matrices();

  bool contains(const Variable& variable) const { return !test_ || test_(variable); }
  // Whether it was made with no list or test.
  bool is_all() const { return !test_; }
  // All the others.
  VariableMask operator!() const;

 private:
  std::function<bool(const Variable&)> test_;
};

}  // namespace weft
#pragma GCC visibility pop
