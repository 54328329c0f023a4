#pragma once

// The loops of attention over a tile of scores, all but its products.

#include <cstdint>

namespace weft::cpu {

struct ScoreTile {
  // How far apart its rows are. Loops may use the columns up to a whole vector past the last.
  static constexpr std::int64_t width = 64;

  float* cells;
  std::int64_t rows, columns;
};

// An element for each cell of a tile.
struct Patch {
  const void* start;
  std::int64_t row_stride;
  // Whether one element serves its whole row. Otherwise they are adjacent.
  bool repeats;
};

// It may be read up to two vectors past the end of a row.
struct FloatRows {
  const float* start;
  std::int64_t rows, columns, stride;
};

// A softmax so far: its greatest score, and the sum of the exponentials of the scores less that.
struct Running {
  float greatest, total;
};

struct ScoreLoops {
  void (*add)(ScoreTile tile, Patch terms);
  void (*multiply)(ScoreTile tile, Patch factors);
  // The mask is of bools. Where it is false, the cell becomes `fill`.
  void (*select)(ScoreTile tile, Patch mask, float fill);
  // Random words become 0 or the factor that keeps the mean, in place.
  void (*draw)(void* words, std::int64_t count, float dropout);

  // These turn scores into exponentials. Where all are minus infinity, those are zeros.

  // For one whole softmax, along a row of any length that has room for a vector after its end.
  Running (*exponentiate_row)(float* scores, std::int64_t count);
  // For the next part of the softmax of each column, whose `sums` so far it scales to match.
  void (*exponentiate_columns)(ScoreTile scores, float* greatest, float* totals, ScoreTile sums);

  void (*column_dots)(ScoreTile a, const float* b, float* dots);
  // Scores become weights, and the weights' gradients become those of the scores. The others are
  // by column: what was taken off the scores, one over their total, and the gradients' mean.
  void (*differentiate)(ScoreTile scores, float* gradients, const float* shifts,
                        const float* inverses, const float* means);

  // These round to bf16, and make words of two that are in adjacent rows, or in adjacent columns.
  // An odd one's partner is zero. Rows of words are `stride` apart, and written in whole vectors.
  void (*pair_rows)(FloatRows from, float* words, std::int64_t stride);
  void (*pair_columns)(FloatRows from, float* words, std::int64_t stride);
};

const ScoreLoops& score_loops();

}  // namespace weft::cpu
