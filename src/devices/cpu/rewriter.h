#pragma once

#include <absl/container/flat_hash_map.h>

#include "devices/cpu/operation.h"

namespace weft::cpu {

// Appends the CPU's own operations to a program. Each gives its result.
class Rewriter {
 public:
  explicit Rewriter(Program& program) : program_(program) {}

  // Of the instructions that follow.
  void set_origin(int origin) { origin_ = origin; }

  View temporary(DType dtype, const Dims& dims);
  View zeros(DType dtype, const Dims& dims);
  void copy(std::vector<View> from, std::vector<View> to);
  void sum_rows(const View& matrix, const View& result);
  View dense(const View& view);
  // A dense copy, unless it has that dtype already.
  View cast(const View& view, DType dtype);
  View cast(const View& view, const View& result);
  bool has_cast() const { return has_cast_; }
  // An operation that only moves its operand's elements. Equal names mean equal moves.
  View rearrange(std::string name, const View& operand, const Dims& dims,
                 std::function<Kernel(const Site&)> compile,
                 decltype(Operation::undo) undo = nullptr);
  View add(Operation operation, std::vector<View> operands, const View& result);
  View multiply(const char* name, const Product& product, const View& a, const View& b,
                const View& result);

 private:
  Program& program_;
  absl::flat_hash_map<View, View> packed_;
  int origin_ = 0;
  bool has_cast_ = false;
};

}  // namespace weft::cpu
