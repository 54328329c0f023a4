#pragma once

#include <cstdint>
#include <vector>

namespace weft {

// What attention does besides its two products and its softmax.
struct AttentionRules {
  // Which rows of weights are zeros where a softmax gives NaN.
  enum class Blanks : std::uint8_t { none, rows_that_see_nothing, rows_with_nan };
  static constexpr std::int64_t unbounded = std::int64_t{1} << 40;

  bool has_window() const { return before < unbounded || after < unbounded; }

  // How many keys a query sees on each side of its own position.
  std::int64_t before = unbounded, after = unbounded;
  // The share of the weights that is dropped.
  float dropout = 0;
  Blanks blanks = Blanks::none;
};

// softmax(scale q k') v in f32, in memory linear in the lengths. All its views have any strides.
// Keys and values may both be f16 or bf16 instead, if their rows are adjacent elements, at
// least 16.
//
// It gives the output [batch, heads, queries, value width], and the statistics [batch, heads,
// queries, 2] of each softmax. Its gradient takes those two and the output's gradient as its last
// operands, and gives the gradients of the first three.
struct Attend {
  enum Operand : std::uint8_t {
    queries,  // [batch, heads, queries, width]
    keys,     // [batch, key heads, keys, width]. Adjacent heads share a key head.
    values,   // [batch, key heads, keys, value width]
    scale,
    offsets,  // i64 [batch]: the position of the first query among the keys.
    lengths,  // i64 [batch]: how many of the keys exist.
    // Dropout keeps the weights for which uniform numbers of this Philox stream, in row-major
    // order, are at least its rate. Both are dense.
    random_key,
    random_counter,
    first_change,
  };
  // Each has an operand [batch, heads, queries, keys].
  enum class Change : std::uint8_t {
    bias,  // It is added to the scores.
    mask,  // Where it is false, the scores become a scalar, which is one more operand.
    gate,  // It multiplies the weights.
  };

  AttentionRules rules;
  // In the order in which they apply.
  std::vector<Change> changes;
  bool is_gradient = false;
  // Whether the operands of its products may be rounded to bf16.
  bool may_round = false;
};

}  // namespace weft
