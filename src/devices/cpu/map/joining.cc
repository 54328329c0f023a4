// Simple loops are bound by their loads and stores, so two steps in one take about half the time.

#include <algorithm>

#include "devices/cpu/map/plan.h"

namespace weft::cpu {
namespace {

using Kind = TileStep::Kind;

class Joiner {
 public:
  Joiner(const Map& map, std::vector<TileStep>& steps)
      : map_(map), steps_(steps), uses_(steps.size()), is_joined_(steps.size()) {
    for (const TileStep& step : steps) {
      for (int k = 0; k < step.argument_count; ++k) ++uses_[step.arguments[k]];
    }
    for (const int stored : map.stored) ++uses_[stored];
  }

  void run() {
    for (const auto join : {&Joiner::join_bf16_rounding, &Joiner::join_clamped_bytes}) {
      for (int number = 0; number < std::ssize(steps_); ++number) {
        if (steps_[number].kind == Kind::convert) (this->*join)(number);
      }
    }
    for (const auto join :
         {&Joiner::join_choice, &Joiner::join_blend, &Joiner::join_decoding,
          &Joiner::join_steps_from_zero, &Joiner::join_steps, &Joiner::join_pair}) {
      for (int number = 0; number < std::ssize(steps_); ++number) {
        if (is_plain(number)) (this->*join)(number);
      }
    }
  }

 private:
  bool is_plain(int number) const {
    return steps_[number].kind == Kind::apply && !is_joined_[number];
  }
  bool is_private(int number) const { return is_plain(number) && uses_[number] == 1; }
  Fn fn(int number) const { return map_.steps[number].fn; }
  int argument(int number, int k) const { return steps_[number].arguments[k]; }
  DType dtype(int number) const { return map_.steps[number].dtype; }
  bool is_private_cast(int number) const {
    return steps_[number].kind == Kind::convert && uses_[number] == 1;
  }

  void join_bf16_rounding(int widening) {
    const int narrow = argument(widening, 0);
    if (dtype(widening) != f32 || dtype(narrow) != bf16 || !is_private_cast(narrow)) return;
    const int value = argument(narrow, 0);
    if (dtype(value) != f32) return;
    if (const TileLoop loop = is_private(value) ? vector_bf16_rounding_loop(fn(value)) : nullptr)
      return replace(widening, loop, {narrow, value}, {argument(value, 0), argument(value, 1)});
    replace(widening, vector_bf16_rounding_loop(Fn::cast), {narrow}, {value});
  }

  void join_clamped_bytes(int cast) {
    const int outer = argument(cast, 0);
    if ((dtype(cast) != u8 && dtype(cast) != i8) || dtype(outer) != f32 || !is_private(outer))
      return;
    const int inner = argument(outer, 0);
    const TileLoop loop =
        is_private(inner) ? vector_clamped_bytes_loop(fn(inner), fn(outer)) : nullptr;
    if (!loop) return;
    replace(cast, loop, {outer, inner},
            {argument(inner, 0), argument(inner, 1), argument(outer, 1)});
  }

  void join_decoding(int product) {
    if (fn(product) != Fn::mul || dtype(product) != f32) return;
    const int steps = argument(product, 0), scale = argument(product, 1);
    const bool has_zero = is_private(steps) && fn(steps) == Fn::sub;
    const int cast = has_zero ? argument(steps, 0) : steps;
    if (!is_private_cast(cast)) return;
    if (const TileLoop loop = vector_decoding_loop(dtype(argument(cast, 0)), has_zero))
      replace(product, loop, {steps, cast},
              {argument(cast, 0), has_zero ? argument(steps, 1) : scale, scale});
  }

  // The loop for a rounding and the step that it rounds. Otherwise null.
  TileLoop steps_loop(int rounding, bool has_zero) const {
    const int scaled = argument(rounding, 0);
    const bool joins = fn(rounding) == Fn::round && dtype(rounding) == f32 && is_private(scaled);
    return joins ? vector_steps_loop(fn(scaled), has_zero) : nullptr;
  }

  void join_steps_from_zero(int sum) {
    const int rounding = argument(sum, 0);
    if (fn(sum) != Fn::add || !is_private(rounding)) return;
    const int scaled = argument(rounding, 0);
    if (const TileLoop loop = steps_loop(rounding, true))
      replace(sum, loop, {rounding, scaled},
              {argument(scaled, 0), argument(scaled, 1), argument(sum, 1)});
  }

  void join_steps(int rounding) {
    const int scaled = argument(rounding, 0);
    if (const TileLoop loop = steps_loop(rounding, false))
      replace(rounding, loop, {scaled}, {argument(scaled, 0), argument(scaled, 1)});
  }

  void join_choice(int number) {
    const int test = argument(number, 0);
    if (fn(number) != Fn::select || steps_[number].element_bytes != 4 || !is_private(test)) return;
    if (const TileLoop loop = vector_choice_loop(fn(test), map_.steps[argument(test, 0)].dtype))
      replace(number, loop, {test},
              {argument(test, 0), argument(test, 1), argument(number, 1), argument(number, 2)});
  }

  void join_blend(int sum) {
    if (fn(sum) != Fn::add || map_.steps[sum].dtype != f32) return;
    for (const int i : {0, 1}) {
      const int product = argument(sum, i);
      if (!is_private(product) || fn(product) != Fn::mul) continue;
      for (const int k : {0, 1}) {
        const int gap = argument(product, k);
        if (!is_private(gap) || fn(gap) != Fn::sub) continue;
        return replace(
            sum, vector_blend_loop(), {product, gap},
            {argument(gap, 0), argument(gap, 1), argument(product, 1 - k), argument(sum, 1 - i)});
      }
    }
  }

  void join_pair(int outer) {
    if (arity(fn(outer)) != 2 || map_.steps[outer].dtype != f32) return;
    for (const int k : {0, 1}) {
      const int inner = argument(outer, k);
      const TileLoop loop =
          is_private(inner) ? vector_pair_loop(fn(inner), fn(outer), k == 1) : nullptr;
      if (!loop) continue;
      return replace(
          outer, loop, {inner},
          {argument(inner, 0), argument(inner, arity(fn(inner)) - 1), argument(outer, 1 - k)});
    }
  }

  void replace(int number, TileLoop loop, std::initializer_list<int> absorbed,
               std::initializer_list<int> arguments) {
    TileStep& step = steps_[number];
    step.kind = Kind::apply;
    step.loop = loop;
    step.argument_count = static_cast<int>(arguments.size());
    std::ranges::copy(arguments, step.arguments.begin());
    is_joined_[number] = true;
    for (const int other : absorbed) {
      steps_[other].kind = Kind::absorbed;
      steps_[other].argument_count = 0;
    }
  }

  const Map& map_;
  std::vector<TileStep>& steps_;
  std::vector<int> uses_;
  std::vector<bool> is_joined_;
};

}  // namespace

void join_steps(const Map& map, std::vector<TileStep>& steps) { Joiner(map, steps).run(); }

}  // namespace weft::cpu
