// Attention's gradients, for which each tile of weights is computed again from the statistics.

#include "devices/cpu/attention/products.h"
#include "devices/cpu/attention/scores.h"

namespace weft::cpu::attention {
namespace {

// The gradients of a task's keys, and then of its values.
int64_t sum_count(const Problem& p) { return p.key_count * (p.width + p.value_width); }

void store_sums(const Problem& p, const Frame& frame, const Task& task, const float* sums) {
  for (const Attend::Operand which : {Attend::keys, Attend::values}) {
    const Operand& to = p.results[which];
    copy_matrix(sums, {to.width(), 1}, to.at(frame, task.batch, task.key_head, 0), to.strides(),
                p.key_count, to.width(), sizeof(float));
    sums += p.key_count * to.width();
  }
}

// Where a head has several tasks, each leaves its sums in the shared scratch.
void add_parts(const Problem& p, const Frame& frame) {
  const int64_t count = sum_count(p);
  parallel_for(frame.threads, p.batches * p.key_heads, [&](int64_t first, int64_t last, int) {
    for (int64_t task = first * p.parts; task < last * p.parts; task += p.parts) {
      float* const sums = reinterpret_cast<float*>(frame.shared_scratch) + task * count;
      for (int64_t part = 1; part < p.parts; ++part)
        p.loops.add({sums, 1, count}, {sums + part * count, 0, false});
      store_sums(p, frame, p.task(task), sums);
    }
  });
}

// Some queries' rows of an operand, both ways round.
struct BothWays {
  BothWays(const Problem& p, const Operand& source, Scratch& scratch)
      : operand(source),
        stride(round_up(source.width(), p.gemm.lanes)),
        rows(scratch.take(tile_queries * stride)),
        columns{scratch.take(source.width() * tile_queries)} {}

  void read(const Frame& frame, const Queries& queries) {
    columns = operand.to_columns(frame, queries, columns.cells);
    copy_matrix(operand.at(frame, queries), operand.strides(), rows, {stride, 1},
                queries.run.count(), operand.width(), sizeof(float));
  }

  const Operand& operand;
  int64_t stride;
  float* rows;
  ScoreTile columns;
};

class Differentiator {
 public:
  Differentiator(const Problem& p, const Frame& frame, Scratch& scratch)
      : problem_(p),
        frame_(frame),
        scores_(p, frame, scratch),
        products_(p, scratch),
        queries_(p, p.operands[Attend::queries], scratch),
        seeds_(p, p.operands.back(), scratch),
        weights_(scratch.take(tile_cells)),
        gradients_(scratch.take(tile_cells)),
        query_sums_(scratch.take(std::max(p.width, p.value_width) * tile_queries)),
        keys_(scratch.take(p.key_count * p.width)),
        values_(scratch.take(p.key_count * p.value_width)),
        sums_(scratch.take(p.parts == 1 ? sum_count(p) : 0)) {}

  void run(int64_t first, int64_t last) {
    for (; first < last; ++first) run_task(first);
  }

 private:
  void run_task(int64_t number) {
    const Problem& p = problem_;
    const Task task = p.task(number);
    p.pack(frame_, task, Attend::keys, keys_);
    p.pack(frame_, task, Attend::values, values_);
    if (p.parts > 1)
      sums_ = reinterpret_cast<float*>(frame_.shared_scratch) + number * sum_count(p);
    std::fill_n(sums_, sum_count(p), 0.0F);
    p.for_each_tile(task, [&](const Queries& queries) { differentiate(queries); });
    if (p.parts == 1) store_sums(p, frame_, task, sums_);
  }

  void differentiate(const Queries& queries) {
    const Problem& p = problem_;
    const float scale = p.scale(frame_);
    const Patch by_scale{&scale, 0, true};
    const int64_t count = queries.run.count();
    queries_.read(frame_, queries);
    p.loops.multiply(p.widened(queries_.columns), by_scale);
    p.loops.multiply({queries_.rows, 1, count * queries_.stride}, by_scale);
    seeds_.read(frame_, queries);
    float statistics[2 * tile_queries] = {}, means[tile_queries];
    p.operands.end()[-2].to_columns(frame_, queries, statistics);
    p.loops.column_dots(p.operands.end()[-3].to_columns(frame_, queries, query_sums_),
                        seeds_.columns.cells, means);

    const ScoreTile query_sums{query_sums_, p.width, count};
    const Run seen = p.keys_for(frame_, queries.batch, queries.run);
    if (seen.count() == 0) std::fill_n(query_sums_, p.width * ScoreTile::width, 0.0F);
    for (int64_t first = seen.first, step = keys_in_tile(seen); first < seen.end; first += step) {
      scores_.move_to(queries, {first, std::min(first + step, seen.end)});
      const ScoreTile weights = scores_.tile(weights_), gradients = scores_.tile(gradients_);
      const float *keys = keys_ + first * p.width, *values = values_ + first * p.value_width;
      products_.multiply({keys, p.key_lines}, queries_.columns, weights, false);
      scores_.adjust(weights_);
      products_.multiply({values, p.value_lines}, seeds_.columns, gradients, false);
      scores_.gate(gradients_);
      p.loops.differentiate(weights, gradients_, statistics, statistics + tile_queries, means);
      scores_.gate(weights_);
      scores_.mask_gradients(gradients_);
      add_product(weights, seeds_, sums_ + p.key_count * p.width + first * p.value_width);
      add_product(gradients, queries_, sums_ + first * p.width);
      products_.multiply({keys, p.key_lines, true}, gradients, query_sums, first > seen.first);
    }
    p.loops.multiply(p.widened(query_sums), by_scale);
    p.results[Attend::queries].from_columns(frame_, queries, query_sums_);
  }

  void add_product(ScoreTile tile, const BothWays& factor, float* sums) const {
    const int64_t width = factor.operand.width();
    products_.multiply({tile.cells, problem_.tile_lines}, factor.rows, factor.stride, sums, width,
                       {tile.rows, width, tile.columns}, true);
  }

  const Problem& problem_;
  const Frame& frame_;
  Scores scores_;
  Products products_;
  BothWays queries_, seeds_;
  float *weights_, *gradients_, *query_sums_, *keys_, *values_, *sums_;
};

}  // namespace

Kernel compile_gradients(Problem problem) {
  const std::size_t own_bytes = scratch_bytes_of<Differentiator>(problem);
  const std::size_t shared_bytes =
      problem.parts == 1 ? 0 : problem.task_count() * sum_count(problem) * sizeof(float);
  return {[problem = std::move(problem)](const Frame& frame) {
            run_tasks<Differentiator>(problem, frame, problem.task_count(), problem.pieces());
            if (problem.parts > 1) add_parts(problem, frame);
          },
          shared_bytes, own_bytes};
}

}  // namespace weft::cpu::attention
