// Attention's output, by a softmax that is kept up to date from one tile of keys to the next.

#include <bit>
#include <limits>
#include <numeric>

#include "devices/cpu/attention/products.h"
#include "devices/cpu/attention/scores.h"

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
        products_(problem, scratch),
        cells_(scratch.take(tile_cells)),
        queries_(scratch.take(problem.width * tile_queries)),
        sums_(scratch.take(problem.value_width * tile_queries)),
        keys_(scratch.take(problem.key_count * problem.width)),
        values_(scratch.take(problem.key_count * problem.value_width)) {}

  void run(int64_t first, int64_t last) {
    for (; first < last; ++first) {
      const Task task = problem_.task(first);
      problem_.pack(frame_, task, Attend::keys, keys_);
      problem_.pack(frame_, task, Attend::values, values_);
      problem_.for_each_tile(task, [&](const Queries& queries) { attend(queries); });
    }
  }

 private:
  void attend(const Queries& queries) {
    const Problem& p = problem_;
    const float scale = p.scale(frame_);
    const ScoreTile scaled = p.operands[Attend::queries].to_columns(frame_, queries, queries_);
    p.loops.multiply(p.widened(scaled), {&scale, 0, true});
    const ScoreTile sums{sums_, p.value_width, scaled.columns};
    float greatest[tile_queries], totals[tile_queries] = {};
    std::ranges::fill(greatest, -std::numeric_limits<float>::infinity());
    const Run seen = p.keys_for(frame_, queries.batch, queries.run);
    if (seen.count() == 0) std::fill_n(sums_, sums.rows * ScoreTile::width, 0.0F);
    for (int64_t first = seen.first, step = keys_in_tile(seen); first < seen.end; first += step) {
      const bool has_sums = first > seen.first;
      scores_.move_to(queries, {first, std::min(first + step, seen.end)});
      const ScoreTile weights = scores_.tile(cells_);
      products_.multiply({keys_ + first * p.width, p.key_lines}, scaled, weights, false);
      scores_.adjust(cells_);
      p.loops.exponentiate_columns(weights, greatest, totals, has_sums ? sums : ScoreTile{});
      scores_.gate(cells_);
      products_.multiply({values_ + first * p.value_width, p.value_lines, true}, weights, sums,
                         has_sums);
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
  Products products_;
  float *cells_, *queries_, *sums_, *keys_, *values_;
};

// Asks for the keys and then the values, a few rows at a time. A cache is far from the core, and
// its heads are too short for the hardware to notice in time.
struct Lookahead {
  void fetch(int64_t count) {
    for (KeyRows& rows : left) {
      for (; count > 0 && rows.count > 0; --count, --rows.count) {
        for (int64_t i = 0; i < rows.width * element_bytes; i += 64)
          __builtin_prefetch(rows.start + i, 0, 2);
        rows.start += rows.stride * element_bytes;
      }
    }
  }

  std::array<KeyRows, 2> left;
  int64_t element_bytes;
};

// For queries too few to fill a vector, as in decoding. It reads the keys and values where they
// are, once for several heads that share them.
class ByRows {
 public:
  static bool suits(const Problem& p) {
    const auto is_along_memory = [&](Attend::Operand which) {
      return p.operands[which].strides().column == 1;
    };
    return p.query_count <= std::max<int64_t>(p.gemm.lanes / 4, 2) &&
           std::min(p.width, p.value_width) >= KeyRows::min_width &&
           p.results[0].strides().column == 1 &&
           std::ranges::all_of(std::array{Attend::queries, Attend::keys, Attend::values},
                               is_along_memory);
  }

  ByRows(const Problem& problem, const Frame& frame, Scratch& scratch)
      : problem_(problem), frame_(frame), scores_(problem, frame, scratch, true) {
    for (int64_t i = 0; i < std::min(problem.group, most_heads); ++i)
      cells_[i] = scratch.take(problem.key_count + ScoreTile::width);
  }

  void run(int64_t first, int64_t last) {
    const int64_t group = problem_.group, heads = problem_.key_heads * group;
    for (int64_t count = 0; first < last; first += count) {
      count = std::min({last - first, group - first % group, most_heads});
      for (int64_t i = 0; i < problem_.query_count; ++i)
        attend({first / heads, first % heads, {i, i + 1}}, count);
    }
  }

 private:
  static constexpr int64_t most_heads = 8, part_rows = 32, rows_ahead = 48;

  // For `count` heads from that of `query` on.
  void attend(const Queries& query, int64_t count) {
    const Problem& p = problem_;
    const Run seen = p.keys_for(frame_, query.batch, query.run);
    const auto of_head = [&](int64_t i) { return Queries{query.batch, query.head + i, query.run}; };
    const auto rows_of = [&](Attend::Operand which) {
      return p.operands[which].rows(frame_, query.batch, query.head / p.group, seen);
    };
    Lookahead ahead{{rows_of(Attend::keys), rows_of(Attend::values)}, element_bytes_};
    ahead.fetch(rows_ahead);
    const int64_t share = ceil_div(part_rows, count);
    const auto for_each_part = [&](KeyRows rows, auto visit) {
      for (int64_t done = 0; done < seen.count(); done += part_rows) {
        rows.count = std::min(part_rows, seen.count() - done);
        for (int64_t i = 0; i < count; ++i) {
          ahead.fetch(share);
          visit(rows, i, cells_[i] + done);
        }
        rows.start += part_rows * rows.stride * element_bytes_;
      }
    };
    const float scale = p.scale(frame_);
    for_each_part(rows_of(Attend::keys), [&](const KeyRows& keys, int64_t i, float* scores) {
      loops_.score(keys, p.operands[Attend::queries].at(frame_, of_head(i)), scale, scores);
    });
    float inverses[most_heads], *outputs[most_heads];
    for (int64_t i = 0; i < count; ++i) {
      inverses[i] = finish(p, frame_, of_head(i), 0, exponentiate(of_head(i), seen, cells_[i]));
      outputs[i] = p.results[0].at(frame_, of_head(i));
      std::fill_n(outputs[i], p.value_width, 0.0F);
    }
    for_each_part(rows_of(Attend::values),
                  [&](const KeyRows& values, int64_t i, const float* weights) {
                    if (inverses[i] != 0) loops_.mix(values, weights, outputs[i]);
                  });
    for (int64_t i = 0; i < count; ++i)
      p.loops.multiply({outputs[i], 1, p.value_width}, {&inverses[i], 0, true});
  }

  Running exponentiate(const Queries& query, Run seen, float* cells) {
    if (seen.count() == 0) return {};
    scores_.move_to(query, seen);
    scores_.adjust(cells);
    const Running softmax = problem_.loops.exponentiate_row(cells, seen.count());
    scores_.gate(cells);
    return softmax;
  }

  const Problem& problem_;
  const Frame& frame_;
  Scores scores_;
  std::array<float*, most_heads> cells_{};
  int64_t element_bytes_ = int64_t(size_of(problem_.operands[Attend::keys].view.dtype));
  const KeyLoops& loops_ = key_loops(problem_.operands[Attend::keys].view.dtype);
};

template <class Worker>
Kernel kernel_of(Problem&& problem, int64_t tasks, int64_t pieces) {
  const std::size_t bytes = scratch_bytes_of<Worker>(problem);
  return {[problem = std::move(problem), tasks, pieces](const Frame& frame) {
            run_tasks<Worker>(problem, frame, tasks, pieces);
          },
          0, bytes};
}

}  // namespace

Kernel compile_output(Problem problem) {
  const int64_t key_heads = problem.batches * problem.key_heads, pieces = problem.pieces();
  const int64_t tasks = problem.task_count();
  if (!ByRows::suits(problem)) return kernel_of<ByTiles>(std::move(problem), tasks, pieces);
  // Heads that share keys stay together, but for one cut between threads.
  const int64_t each = key_heads % problem.threads == 0 ? key_heads / problem.threads : 1;
  const int64_t heads = key_heads * problem.group;
  return kernel_of<ByRows>(std::move(problem), heads,
                           std::gcd(each, std::bit_floor(uint64_t(pieces))));
}

}  // namespace weft::cpu::attention
