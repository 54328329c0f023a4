#include "devices/cpu/attention/scores.h"

#include <limits>

#include "devices/cpu/simd/random_bits.h"

namespace weft::cpu::attention {
namespace {

using Change = Attend::Change;

constexpr float infinity = std::numeric_limits<float>::infinity();
// A row of random words starts with its block of four, and ends with a whole vector.
constexpr int64_t spare_words = 32;

}  // namespace

Scores::Scores(const Problem& problem, const Frame& frame, Scratch& scratch, bool is_row)
    : problem_(problem), frame_(frame), is_row_(is_row) {
  const int64_t cells = is_row ? problem.key_count : tile_cells;
  const bool drops = problem.form.rules.dropout > 0;
  copy_ = scratch.take(problem.form.changes.empty() ? 0 : cells);
  words_ = scratch.take(drops ? cells + spare_words : 0);
  drawn_ = scratch.take(drops ? cells : 0);
}

void Scores::move_to(const Queries& queries, Run keys) {
  queries_ = queries;
  keys_ = keys;
  is_drawn_ = false;
}

ScoreTile Scores::tile(float* cells) const {
  return is_row_ ? ScoreTile{cells, 1, keys_.count()}
                 : ScoreTile{cells, keys_.count(), queries_.run.count()};
}

template <class Visitor>
void Scores::for_each(Visitor visit) const {
  const Operand* next = problem_.operands.data() + Attend::first_change;
  for (const Change change : problem_.form.changes) {
    const Operand& operand = *next++;
    visit(change, operand, change == Change::mask ? *frame_.at<float>(next++->address) : 0);
  }
}

template <class T>
Patch Scores::patch_of(const Operand& operand) {
  const T* start =
      operand.at<T>(frame_, queries_.batch, queries_.head, queries_.run.first, keys_.first);
  Strides strides = operand.strides();
  if (!is_row_) std::swap(strides.row, strides.column);
  if (strides.column == 0 || strides.column == 1) return {start, strides.row, strides.column == 0};
  const ScoreTile shape = tile(nullptr);
  copy_matrix(start, strides, copy_, {ScoreTile::width, 1}, shape.rows, shape.columns, sizeof(T));
  return {copy_, ScoreTile::width, false};
}

Patch Scores::drawn() {
  const Patch patch{drawn_, ScoreTile::width, false};
  if (std::exchange(is_drawn_, true)) return patch;
  const auto stream = [&](Attend::Operand which) {
    return frame_.at<std::uint64_t>(problem_.operands[which].address);
  };
  const int64_t head = queries_.batch * problem_.key_heads * problem_.group + queries_.head;
  const int64_t count = keys_.count(), queries = queries_.run.count();
  for (int64_t i = 0; i < queries; ++i) {
    const int64_t first =
        (head * problem_.query_count + queries_.run.first + i) * problem_.key_count + keys_.first;
    float* const row = words_ + i * count;
    fill_random_words(*stream(Attend::random_key), stream(Attend::random_counter), first / 4,
                      first % 4 + count, reinterpret_cast<std::uint32_t*>(row));
    std::memmove(row, row + first % 4, count * sizeof(float));
  }
  problem_.loops.draw(words_, queries * count, problem_.form.rules.dropout);
  copy_matrix(words_, {1, count}, drawn_, {is_row_ ? 1 : ScoreTile::width, 1}, count, queries,
              sizeof(float));
  return patch;
}

void Scores::apply_window(float* scores) const {
  const AttentionRules& rules = problem_.form.rules;
  const int64_t start = problem_.offset(frame_, queries_.batch) + queries_.run.first;
  const int64_t count = queries_.run.count();
  if (keys_.end - 1 <= start + rules.after && keys_.first >= start + count - 1 - rules.before)
    return;
  for (int64_t key = keys_.first; key < keys_.end; ++key, scores += ScoreTile::width) {
    const auto column = [&](int64_t position) {
      return scores + std::clamp<int64_t>(position - start, 0, count);
    };
    std::fill(scores, column(key - rules.after), -infinity);
    std::fill(column(key + rules.before + 1), scores + count, -infinity);
  }
}

void Scores::adjust(float* scores) {
  for_each([&](Change change, const Operand& operand, float fill) {
    if (change == Change::bias) problem_.loops.add(tile(scores), patch_of<float>(operand));
    if (change == Change::mask) problem_.loops.select(tile(scores), patch_of<bool>(operand), fill);
  });
  if (!is_row_) apply_window(scores);
}

void Scores::mask_gradients(float* gradients) {
  for_each([&](Change change, const Operand& operand, float fill) {
    if (change == Change::mask && fill != -infinity)
      problem_.loops.select(tile(gradients), patch_of<bool>(operand), 0);
  });
}

void Scores::gate(float* weights) {
  for_each([&](Change change, const Operand& operand, float) {
    if (change == Change::gate) problem_.loops.multiply(tile(weights), patch_of<float>(operand));
  });
  if (problem_.form.rules.dropout > 0) problem_.loops.multiply(tile(weights), drawn());
}

}  // namespace weft::cpu::attention
