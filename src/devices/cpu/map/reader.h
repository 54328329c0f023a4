#pragma once

#include <optional>

#include "devices/cpu/epilogue.h"

namespace weft::cpu {

// Finds the patterns among a map's steps that an epilogue can stand for.
class MapReader {
 public:
  static constexpr int none = -1;

  MapReader(const Program& program, const Instruction& instruction)
      : program_(program),
        map_(std::get<Map>(instruction.primitive)),
        operands_(instruction.operands) {}

  bool applies(int step, Fn fn) const;
  // The step that applies a function to this one, if nothing else needs it.
  int only_user(int step) const;
  // The other argument of a step of two. Unless their order is of no account, it is the second.
  int partner(int user, int step) const;
  // A stored cast of this step.
  int stored_bf16_of(int step) const;
  std::optional<View> loaded_by(int step) const;

  // Each of these moves `at` on over some steps that nothing else needs, or leaves it and fails.

  bool pass(int& at, Fn fn, DType dtype) const;
  // Gives the constant, which is no NaN.
  std::optional<float> pass_with_constant(int& at, Fn fn) const;
  // Up to a cast to bytes. The levels take in a clamp that came before.
  std::optional<Quantizing> pass_quantizing(int& at, float lowest, float highest) const;
  // From a byte, or from a float that is only scaled.
  std::optional<Dequantizing> pass_dequantizing(int& at) const;

 private:
  std::optional<float> constant_of(int step) const;
  float pass_factors(int& at) const;

  const Program& program_;
  const Map& map_;
  const std::vector<View>& operands_;
};

}  // namespace weft::cpu
