#include "svm/kernel_matrix.h"

#include <algorithm>

#include "svm/vector_loops.h"
#include "weft/ops/array.h"
#include "weft/ops/math.h"

namespace weft::svm {
namespace {

constexpr std::size_t tile_rows = 256, tile_columns = 512;

// Runs of them, each padded to a round size, so that few shapes need compiling.
std::vector<std::pair<std::size_t, Tensor>> tiles_of(const Ids& ids, std::size_t most) {
  std::vector<std::pair<std::size_t, Tensor>> tiles;
  for (std::size_t first = 0; first < ids.size(); first += most) {
    const std::size_t count = std::min(most, ids.size() - first), unit = count <= 64    ? 16
                                                                         : count <= 320 ? 32
                                                                                        : 64;
    const Tensor tile(i32, {int64_t((count + unit - 1) / unit * unit)});
    std::copy_n(&ids[first], count, tile.data<int>().begin());
    tiles.emplace_back(count, tile);
  }
  return tiles;
}

}  // namespace

SessionOptions suited_to(double multiplications, SessionOptions options) {
  if (multiplications < 2e10 && options.device.empty() && options.plugins.empty())
    options.device = "cpu";
  return options;
}

KernelMatrix::KernelMatrix(const Rows& rows, const Kernel& kernel, double error,
                           SessionOptions options) {
  Features features(rows, kernel, error);
  cost_ = features.cost();
  if (is_cheap(rows.size())) features = Features(rows, kernel, 0);
  Graph graph;
  const Values parts = features.constants(graph, rows);
  const Value few = graph.input("rows", i32, {dynamic}),
              many = graph.input("columns", i32, {dynamic});
  // This way round, only the few rows are rearranged for the product.
  const Value block = transpose(cast(features.kernel({parts, many}, {parts, few}), f32), {1, 0});
  const auto size = double(rows.size());
  step_ = Session(graph, suited_to(size * size * features.cost(), std::move(options)))
              .prepare({{few, many}, {block}});
}

void KernelMatrix::compute(const Ids& rows, const Ids& columns, const Sink& sink) const {
  const auto column_tiles = tiles_of(columns, tile_columns);
  for (std::size_t row = 0; const auto& [height, few] : tiles_of(rows, tile_rows)) {
    for (std::size_t column = 0; const auto& [width, many] : column_tiles) {
      const Tensor block = (*step_)({few, many})[0];
      const std::span<const float> values = block.data<float>();
      for (std::size_t i = 0; i < height; ++i)
        sink(row + i, column, values.subspan(i * many.count(), width));
      column += width;
    }
    row += height;
  }
}

std::vector<double> KernelMatrix::weighted_sums(const Ids& rows, const std::vector<double>& weights,
                                                const Ids& columns) const {
  std::vector<double> sums(columns.size());
  compute(rows, columns, [&](std::size_t row, std::size_t first, std::span<const float> values) {
    add_multiple(&sums[first], weights[row], values.data(), values.size());
  });
  return sums;
}

}  // namespace weft::svm
