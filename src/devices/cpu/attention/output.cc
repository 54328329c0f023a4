// Attention's output, by a softmax that is kept up to date from one tile of keys to the next.

#include <limits>

#include "devices/cpu/attention/scores.h"
#include "devices/cpu/simd/dots.h"

namespace weft::cpu::attention {
namespace {

// Stores the query's statistics, and gives what its sums are to be multiplied by.
float finish(const Problem& problem, const Frame& frame, const Queries& queries, int64_t index,
             Running softmax) {
  const auto [shift, inverse] = problem.statistics_of(softmax);
  float* const statistics =
      problem.results[1].at(frame, queries.batch, queries.head, queries.run.first + index);
  statistics[0] = shift;
  return statistics[problem.results[1].strides().column] = inverse;
}

class ByTiles {
 public:
  ByTiles(const Problem& problem, const Frame& frame, Scratch& scratch)
      : problem_(problem),
        frame_(frame),
        scores_(problem, frame, scratch),
        cells_(scratch.take(tile_cells)),
        queries_(scratch.take(problem.width * tile_queries)),
        sums_(scratch.take(problem.value_width * tile_queries)),
        keys_(scratch.take(problem.key_count * problem.width)),
        values_(scratch.take(problem.key_count * problem.value_width)) {}

  void run(int64_t number) {
    const Task task = problem_.task(number);
    problem_.pack(frame_, task, Attend::keys, keys_);
    problem_.pack(frame_, task, Attend::values, values_);
    problem_.for_each_tile(task, [&](const Queries& queries) { attend(queries); });
  }

 private:
  void attend(const Queries& queries) {
    const Problem& p = problem_;
    const float scale = p.scale(frame_);
    const Tile scaled = p.operands[Attend::queries].to_columns(frame_, queries, queries_);
    p.loops.multiply(p.widened(scaled), {&scale, 0, true});
    const Tile sums{sums_, p.value_width, scaled.columns};
    float greatest[tile_queries], totals[tile_queries] = {};
    std::ranges::fill(greatest, -std::numeric_limits<float>::infinity());
    const Run seen = p.keys_for(frame_, queries.batch, queries.run);
    if (seen.count() == 0) std::fill_n(sums_, sums.rows * Tile::width, 0.0F);
    for (int64_t first = seen.first, step = keys_in_tile(seen); first < seen.end; first += step) {
      const bool has_sums = first > seen.first;
      scores_.move_to(queries, {first, std::min(first + step, seen.end)});
      const Tile weights = scores_.tile(cells_);
      p.multiply({keys_ + first * p.width, p.key_lines.row_offsets, p.key_lines.column_offsets},
                 scaled, weights, false);
      scores_.adjust(cells_);
      p.loops.exponentiate_columns(weights, greatest, totals, has_sums ? sums : Tile{});
      scores_.gate(cells_);
      p.multiply({values_ + first * p.value_width, p.value_lines.column_offsets,
                  p.value_lines.row_offsets},
                 weights, sums, has_sums);
    }
    bool is_kept[tile_queries];
    for (int64_t i = 0; i < sums.columns; ++i) {
      totals[i] = finish(p, frame_, queries, i, {greatest[i], totals[i]});
      is_kept[i] = totals[i] != 0;
    }
    p.loops.multiply(p.widened(sums), {totals, 0, false});
    if (std::count(is_kept, is_kept + sums.columns, false) > 0)
      p.loops.select(sums, {is_kept, 0, false}, 0);
    p.results[0].from_columns(frame_, queries, sums_);
  }

  const Problem& problem_;
  const Frame& frame_;
  Scores scores_;
  float *cells_, *queries_, *sums_, *keys_, *values_;
};

// For queries too few to fill a vector, as in decoding. It reads the keys and values where they
// are.
class ByRows {
 public:
  static bool suits(const Problem& p) {
    const auto is_along_memory = [&](Attend::Operand which) {
      return p.operands[which].strides().column == 1;
    };
    return p.query_count <= std::max<int64_t>(p.gemm.lanes / 4, 2) && p.width >= min_dot_depth &&
           p.value_width % p.gemm.read_columns == 0 && p.results[0].strides().column == 1 &&
           std::ranges::all_of(std::array{Attend::queries, Attend::keys, Attend::values},
                               is_along_memory);
  }

  ByRows(const Problem& problem, const Frame& frame, Scratch& scratch)
      : problem_(problem),
        frame_(frame),
        scores_(problem, frame, scratch, true),
        cells_(scratch.take(problem.key_count + Tile::width)) {}

  void run(int64_t head) {
    const int64_t heads = problem_.key_heads * problem_.group;
    for (int64_t i = 0; i < problem_.query_count; ++i)
      attend({head / heads, head % heads, {i, i + 1}});
  }

 private:
  void attend(const Queries& query) {
    const Problem& p = problem_;
    const Operand &keys = p.operands[Attend::keys], &values = p.operands[Attend::values];
    const Run seen = p.keys_for(frame_, query.batch, query.run);
    const int64_t key_head = query.head / p.group;
    const float scale = p.scale(frame_);
    scores_.move_to(query, seen);
    Running softmax{};
    if (seen.count() > 0) {
      dots_(p.operands[Attend::queries].at(frame_, query),
            keys.at(frame_, query.batch, key_head, seen.first), seen.count(), keys.strides().row,
            p.width, cells_, 1);
      p.loops.multiply(scores_.tile(cells_), {&scale, 0, true});
      scores_.adjust(cells_);
      softmax = p.loops.exponentiate_row(cells_, seen.count());
      scores_.gate(cells_);
    }
    const float inverse = finish(p, frame_, query, 0, softmax);
    float* const output = p.results[0].at(frame_, query);
    std::fill_n(output, p.value_width, 0.0F);
    if (inverse == 0) return;
    for (int64_t first = 0; first < seen.count(); first += tile_keys) {
      p.multiply({cells_ + first, p.tile_lines.row_offsets, p.tile_lines.column_offsets},
                 values.at(frame_, query.batch, key_head, seen.first + first), values.strides().row,
                 output, 0, {1, p.value_width, std::min(tile_keys, seen.count() - first)}, true);
    }
    p.loops.multiply({output, 1, p.value_width}, {&inverse, 0, true});
  }

  const Problem& problem_;
  const Frame& frame_;
  Scores scores_;
  float* cells_;
  DotLoop dots_ = dot_loop(f32);
};

template <class Worker>
Kernel kernel_of(Problem&& problem, int64_t tasks) {
  const std::size_t bytes = scratch_bytes_of<Worker>(problem);
  return {[problem = std::move(problem), tasks](const Frame& frame) {
            run_tasks<Worker>(problem, frame, tasks);
          },
          0, bytes};
}

}  // namespace

Kernel compile_output(Problem problem) {
  const int64_t heads = problem.batches * problem.key_heads * problem.group;
  const int64_t tasks = problem.task_count();
  return ByRows::suits(problem) ? kernel_of<ByRows>(std::move(problem), heads)
                                : kernel_of<ByTiles>(std::move(problem), tasks);
}

}  // namespace weft::cpu::attention
