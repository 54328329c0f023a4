// Attention that no kernel takes whole runs a band of queries at a time, so that only those
// queries' scores are stored.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "devices/gpu/specialize/specialize.h"

namespace weft::gpu {
namespace {

// A product, the maps along its rows, and the product that ends them.
struct Chain {
  std::vector<int> positions;
  // What lies between them, and nothing else reads.
  std::set<int> buffers;
};

class Bander {
 public:
  Bander(Program& program, const Target& target)
      : program_(program), target_(target), readers_(program.buffers.size()) {
    for (int i = 0; i < std::ssize(program.instructions); ++i) {
      for (const View& view : program.instructions[i].operands) readers_[view.buffer].insert(i);
    }
  }

  void run() {
    originals_ = std::exchange(program_.instructions, {});
    std::map<int, Chain> by_end;
    std::vector<bool> is_taken(originals_.size());
    for (int i = 0; i < std::ssize(originals_); ++i) {
      if (const std::optional<Chain> chain = is_taken[i] ? std::nullopt : chain_from(i);
          chain && std::ranges::none_of(chain->positions, [&](int k) { return is_taken[k]; })) {
        for (const int position : chain->positions) is_taken[position] = true;
        by_end[chain->positions.back()] = *chain;
      }
      if (by_end.contains(i)) add_bands(by_end[i]);
      if (!is_taken[i]) program_.instructions.push_back(originals_[i]);
    }
  }

 private:
  // One of the chain's views with an axis for each of the scores' leading axes, and one more.
  static std::optional<View> by_row(const View& view, Dims scores) {
    const int64_t rows = product(scores) / scores.back();
    scores.back() = view.count() / rows;
    return view.count() % rows == 0 ? reshaped(view, scores) : std::nullopt;
  }

  bool reads_own_rows(const View& view, const Dims& scores, const Chain& chain) const {
    const std::optional<View> rows = by_row(view, scores);
    if (!rows || !chain.buffers.contains(view.buffer)) return rows.has_value();
    View starts = *rows;
    starts.dims.back() = 1;
    const auto held = int64_t(program_.buffers[view.buffer].bytes / size_of(view.dtype));
    const int64_t row_length = held / starts.count();
    return view.offset == 0 && collapsed(starts).strides == Dims{row_length} &&
           (row_length == 1 || rows->strides.back() == 1);
  }

  bool can_join(const Instruction& instruction, const Dims& scores, const Chain& chain) const {
    const auto fits = [&](const View& view) { return reads_own_rows(view, scores, chain); };
    const int64_t rows = product(scores) / scores.back();
    if (const Map* map = std::get_if<Map>(&instruction.primitive)) {
      return (map->is_flat() || map->rows == rows) &&
             std::ranges::count(map->steps, Map::Extent::column, &Map::Step::extent) == 0 &&
             std::ranges::all_of(instruction.operands, fits) &&
             std::ranges::all_of(instruction.results, fits);
    }
    return std::holds_alternative<Matmul>(instruction.primitive) &&
           instruction.operands[0].dims == scores && fits(instruction.operands[0]) &&
           !chain.buffers.contains(instruction.operands[1].buffer);
  }

  std::optional<Chain> chain_from(int first) const {
    if (!std::holds_alternative<Matmul>(originals_[first].primitive)) return std::nullopt;
    const View& scores = originals_[first].results[0];
    const Axes& dims = scores.dims;
    if (program_.buffers[scores.buffer].bytes <= target_.max_score_bytes ||
        scores.count() == dims.back())
      return std::nullopt;
    Chain chain;
    for (std::set<int> waiting{first}; !waiting.empty();) {
      const int position = waiting.extract(waiting.begin()).value();
      const Instruction& instruction = originals_[position];
      chain.positions.push_back(position);
      if (position > first && !can_join(instruction, dims, chain)) break;
      if (position > first && std::holds_alternative<Matmul>(instruction.primitive)) {
        const bool shrinks = instruction.results[0].count() < scores.count();
        return waiting.empty() && shrinks ? std::optional(chain) : std::nullopt;
      }
      for (const View& result : instruction.results) {
        chain.buffers.insert(result.buffer);
        waiting.insert(readers_[result.buffer].begin(), readers_[result.buffer].end());
      }
    }
    return std::nullopt;
  }

  // A band is `count` places of one axis, under one place of each axis before it.
  void add_bands(const Chain& chain) {
    const View scores = originals_[chain.positions[0]].results[0];
    const auto most = int64_t(target_.max_score_bytes / size_of(scores.dtype));
    std::size_t axis = 0;
    while (axis + 2 < scores.dims.size() && product(scores.dims, axis + 1) > most) ++axis;
    const int64_t size = scores.dims[axis];
    const int64_t count = std::clamp<int64_t>(most / product(scores.dims, axis + 1), 1, size);
    Instruction join{Copy(), {}, {}, originals_[chain.positions.back()].origin};
    for (int64_t outer = 0; outer < product(scores.dims, 0, axis); ++outer) {
      for (int64_t first = 0; first < size; first += count) {
        Dims starts(scores.dims.size()), sizes = scores.dims;
        starts[axis] = first;
        sizes[axis] = std::min(count, size - first);
        for (int64_t rest = outer, i = int64_t(axis); i-- > 0; rest /= scores.dims[i]) {
          starts[i] = rest % scores.dims[i];
          sizes[i] = 1;
        }
        add_band(chain, starts, sizes, join);
      }
    }
    program_.instructions.push_back(std::move(join));
  }

  void add_band(const Chain& chain, const Dims& starts, const Dims& sizes, Instruction& join) {
    const Dims scores = originals_[chain.positions[0]].results[0].dims;
    const std::size_t row_axes = scores.size() - 1;
    const auto cut = [&](View view, std::size_t axes) {
      for (std::size_t i = 0; i < axes; ++i) {
        view.offset += starts[i] * view.strides[i];
        view.dims[i] = sizes[i];
      }
      return view;
    };
    const auto part_of = [&](const View& view) { return cut(*by_row(view, scores), row_axes); };
    std::map<int, int> own_buffers;
    for (const int position : chain.positions) {
      Instruction part = originals_[position];
      Map* map = std::get_if<Map>(&part.primitive);
      for (View& operand : part.operands) {
        const bool has_rows = map || &operand == part.operands.data();
        operand = has_rows ? part_of(operand) : cut(operand, row_axes - 1);
        if (const auto own = own_buffers.find(operand.buffer); own != own_buffers.end())
          operand = {own->second, operand.dtype, 0, operand.dims, operand.strides};
      }
      for (View& result : part.results) {
        const View whole = part_of(result);
        program_.buffers.push_back({.bytes = whole.count() * size_of(whole.dtype)});
        result = dense_view(own_buffers[whole.buffer] = int(program_.buffers.size()) - 1,
                            whole.dtype, whole.dims);
        if (position != chain.positions.back()) continue;
        join.operands.push_back(result);
        join.results.push_back(whole);
      }
      if (map) {
        const int64_t rows = product(sizes, 0, row_axes);
        map->columns = map->count() / product(scores, 0, row_axes);
        map->rows = rows;
      }
      program_.instructions.push_back(std::move(part));
    }
  }

  Program& program_;
  const Target& target_;
  std::vector<std::set<int>> readers_;
  std::vector<Instruction> originals_;
};

}  // namespace

void split_into_bands(Program& program, const Target& target) { Bander(program, target).run(); }

}  // namespace weft::gpu
