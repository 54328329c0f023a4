#pragma once

// What the kernels of attention share. A tile has a key in each row and a query in each column, so
// that a softmax needs nothing from other lanes, and narrow heads fill the vectors too.

#include "devices/cpu/kernel.h"
#include "devices/cpu/simd/gemm.h"
#include "devices/cpu/simd/key_rows.h"
#include "devices/cpu/simd/score_tiles.h"

namespace weft::cpu::attention {

inline constexpr int64_t tile_queries = ScoreTile::width, tile_keys = 96;
inline constexpr int64_t tile_cells = tile_queries * tile_keys;

struct Run {
  int64_t count() const { return end - first; }

  int64_t first, end;
};

// As many keys as each tile takes of these, so that the last is not much shorter.
inline int64_t keys_in_tile(Run keys) {
  const int64_t tiles = std::max<int64_t>(ceil_div(keys.count(), tile_keys), 1);
  return round_up(ceil_div(keys.count(), tiles), gemm_tile_rows);
}

// Some queries of one head.
struct Queries {
  int64_t batch, head;
  Run run;
};

struct Operand {
  template <class T = float>
  T* at(const Frame& frame, int64_t batch, int64_t head, int64_t row, int64_t column = 0) const {
    const Axes& strides = view.strides;
    return frame.at<T>(address) + batch * strides[0] + head * strides[1] + row * strides[2] +
           column * strides[3];
  }
  float* at(const Frame& frame, const Queries& queries) const {
    return at(frame, queries.batch, queries.head, queries.run.first);
  }
  // Of the keys or the values, if their columns are adjacent.
  KeyRows rows(const Frame& frame, int64_t batch, int64_t head, Run run) const;
  Strides strides() const { return {view.strides[2], view.strides[3]}; }
  int64_t width() const { return view.dims[3]; }

  // A row of the operand to or from each column of a tile.
  ScoreTile to_columns(const Frame& frame, const Queries& queries, float* cells) const;
  void from_columns(const Frame& frame, const Queries& queries, const float* cells) const;

  View view;
  Address address;
};

// Hands out a kernel's scratch memory. Without any, it only counts.
class Scratch {
 public:
  explicit Scratch(std::byte* memory = nullptr) : memory_(memory) {}
  float* take(int64_t count) {
    std::byte* const start = memory_ ? memory_ + bytes_ : nullptr;
    bytes_ += whole_lines(count * sizeof(float));
    return reinterpret_cast<float*>(start);
  }
  // Loops may read a little past the last part.
  std::size_t bytes() const { return bytes_ + 2 * memory_alignment; }

 private:
  std::byte* memory_;
  std::size_t bytes_ = 0;
};

// A matrix with adjacent columns, or its transpose, as the first factor of a product.
struct Lines {
  Lines(int64_t rows, int64_t row_stride, int64_t columns, int64_t column_stride = 1);

  std::vector<int64_t> row_offsets, column_offsets;
};

// One task: every `step`th tile of the queries that share a key head.
struct Task {
  int64_t batch, key_head, first, step;
};

struct Problem {
  Problem(const Attend& attention, const Site& site);

  float scale(const Frame& frame) const {
    return *frame.at<float>(operands[Attend::scale].address);
  }
  int64_t offset(const Frame& frame, int64_t batch) const;
  // Those that any of the queries sees.
  Run keys_for(const Frame& frame, int64_t batch, Run queries) const;
  // What was taken off the scores, and what makes weights of their exponentials.
  std::pair<float, float> statistics_of(Running softmax) const;

  // Tasks are whole key heads, unless those are too few for the threads.
  int64_t task_count() const { return batches * key_heads * parts; }
  int64_t pieces() const { return pieces_for(nanoseconds, threads); }
  Task task(int64_t number) const;
  template <class Visitor>
  void for_each_tile(const Task& task, Visitor visit) const {
    const int64_t tiles = ceil_div(query_count, tile_queries);
    for (int64_t i = task.first; i < group * tiles && !Interruption::is_pending(); i += task.step) {
      const int64_t first = i % tiles * tile_queries;
      visit(Queries{task.batch,
                    task.key_head * group + i / tiles,
                    {first, std::min(first + tile_queries, query_count)}});
    }
  }
  // Copies the rows of the keys or the values that the task sees, to the same rows of `to`.
  void pack(const Frame& frame, const Task& task, Attend::Operand which, float* to) const;

  // With its columns up to a whole vector, which is quicker than a ragged end.
  ScoreTile widened(ScoreTile tile) const {
    return {tile.cells, tile.rows, round_up(tile.columns, gemm.lanes)};
  }

  Attend form;
  std::vector<Operand> operands, results;
  int64_t batches, key_heads, group, query_count, key_count, width, value_width;
  double nanoseconds;
  int threads;
  int64_t parts = 1;
  Lines key_lines, value_lines, tile_lines{tile_keys, ScoreTile::width, tile_keys};
  GemmKernel gemm = gemm_kernel(f32), pair_gemm = gemm_kernel(bf16);
  // The words between rows of operands that are rounded to pairs of bf16, or 0 if none are.
  int64_t pair_stride = 0;
  Lines pair_lines{0, 0, 0};
  const ScoreLoops& loops = score_loops();
};

// Runs `Worker(problem, frame, scratch).run(first, last)` over `tasks`.
template <class Worker>
void run_tasks(const Problem& problem, const Frame& frame, int64_t tasks, int64_t pieces) {
  parallel_for(
      std::min(problem.threads, frame.threads), tasks,
      [&](int64_t first, int64_t last, int thread) {
        Scratch scratch(frame.scratch_of(thread));
        Worker(problem, frame, scratch).run(first, last);
      },
      pieces);
}

template <class Worker>
std::size_t scratch_bytes_of(const Problem& problem) {
  Scratch scratch;
  const Frame frame{};
  [[maybe_unused]] const Worker worker(problem, frame, scratch);
  return scratch.bytes();
}

Kernel compile_output(Problem problem);
Kernel compile_gradients(Problem problem);

}  // namespace weft::cpu::attention
