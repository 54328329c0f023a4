#include "devices/cpu/attention/problem.h"

#include <cmath>

#include "program/ir/trace.h"

namespace weft::cpu::attention {
namespace {

std::vector<Operand> located(const std::vector<View>& views, const Site& site) {
  std::vector<Operand> operands;
  operands.reserve(views.size());
  for (const View& view : views) operands.push_back({view, site.address(view)});
  return operands;
}

int64_t of_batch(const Operand& operand, const Frame& frame, int64_t batch) {
  const int64_t value = frame.at<int64_t>(operand.address)[batch * operand.view.strides[0]];
  return std::clamp(value, -AttentionRules::unbounded / 2, AttentionRules::unbounded / 2);
}

}  // namespace

KeyRows Operand::rows(const Frame& frame, int64_t batch, int64_t head, Run run) const {
  const Axes& strides = view.strides;
  const int64_t first = batch * strides[0] + head * strides[1] + run.first * strides[2];
  return {frame.at(address) + first * int64_t(traits_of(view.dtype).bytes), run.count(), width(),
          strides[2]};
}

ScoreTile Operand::to_columns(const Frame& frame, const Queries& queries, float* cells) const {
  copy_matrix(at(frame, queries), {view.strides[3], view.strides[2]}, cells, {ScoreTile::width, 1},
              width(), queries.run.count(), sizeof(float));
  return {cells, width(), queries.run.count()};
}

void Operand::from_columns(const Frame& frame, const Queries& queries, const float* cells) const {
  copy_matrix(cells, {1, ScoreTile::width}, at(frame, queries), strides(), queries.run.count(),
              width(), sizeof(float));
}

Lines::Lines(int64_t rows, int64_t row_stride, int64_t columns, int64_t column_stride)
    : row_offsets(rows), column_offsets(columns) {
  for (int64_t i = 0; i < rows; ++i) row_offsets[i] = i * row_stride;
  for (int64_t i = 0; i < columns; ++i) column_offsets[i] = i * column_stride;
}

Problem::Problem(const Attend& attention, const Site& site)
    : form(attention),
      operands(located(site.instruction.operands, site)),
      results(located(site.instruction.results, site)),
      batches(site.operand(Attend::keys).dims[0]),
      key_heads(site.operand(Attend::keys).dims[1]),
      group(site.operand(Attend::queries).dims[1] / key_heads),
      query_count(site.operand(Attend::queries).dims[2]),
      key_count(site.operand(Attend::keys).dims[2]),
      width(operands[Attend::keys].width()),
      value_width(operands[Attend::values].width()),
      nanoseconds(Work(site.program, site.instruction).flops * (0.01 + 0.1 / double(query_count))),
      threads(threads_for(nanoseconds, site.threads)),
      key_lines(tile_keys, width, width),
      value_lines(tile_keys, value_width, value_width) {
  const int64_t tiles = group * ceil_div(query_count, tile_queries);
  while (parts < tiles && task_count() % threads != 0 && task_count() < 4 * threads) ++parts;
  const auto [narrowest, widest] = std::minmax(width, value_width);
  if (!form.may_round || pair_gemm.first != bf16 || narrowest < 16 || widest > 256) return;
  pair_stride = round_up(std::max(widest, tile_keys), 32);
  pair_lines = {pair_stride, 2 * pair_stride, pair_stride, 2};
}

int64_t Problem::offset(const Frame& frame, int64_t batch) const {
  return of_batch(operands[Attend::offsets], frame, batch);
}

Run Problem::keys_for(const Frame& frame, int64_t batch, Run queries) const {
  const int64_t start = offset(frame, batch);
  const int64_t end =
      std::clamp<int64_t>(std::min(of_batch(operands[Attend::lengths], frame, batch),
                                   start + queries.end + form.rules.after),
                          0, key_count);
  return {std::clamp<int64_t>(start + queries.first - form.rules.before, 0, end), end};
}

std::pair<float, float> Problem::statistics_of(Running softmax) const {
  using Blanks = AttentionRules::Blanks;
  const Blanks blanks = form.rules.blanks;
  const bool is_blank = softmax.total == 0
                            ? blanks != Blanks::none
                            : blanks == Blanks::rows_with_nan && std::isnan(softmax.total);
  return {softmax.total == 0 ? 0 : softmax.greatest, is_blank ? 0 : 1 / softmax.total};
}

Task Problem::task(int64_t number) const {
  return {number / parts / key_heads, number / parts % key_heads, number % parts, parts};
}

void Problem::pack(const Frame& frame, const Task& task, Attend::Operand which, float* to) const {
  const Operand& from = operands[which];
  const Run seen = keys_for(frame, task.batch, {0, query_count});
  if (seen.count() == 0) return;
  if (from.view.dtype != f32) {
    return key_loops(from.view.dtype)
        .widen(from.rows(frame, task.batch, task.key_head, seen), to + seen.first * from.width());
  }
  copy_matrix(from.at(frame, task.batch, task.key_head, seen.first), from.strides(),
              to + seen.first * from.width(), {from.width(), 1}, seen.count(), from.width(),
              sizeof(float));
}

}  // namespace weft::cpu::attention

weft::cpu::Kernel weft::cpu::compile(const Attend& attend, const Site& site) {
  attention::Problem problem(attend, site);
  return attend.is_gradient ? compile_gradients(std::move(problem))
                            : compile_output(std::move(problem));
}
